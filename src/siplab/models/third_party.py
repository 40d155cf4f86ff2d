"""Pickle-free serialization of third-party objects, and the allowlist of classes that loading may instantiate.

A regular Python object is saved as its attributes. An opaque object, such as a compiled tree or a function, is saved
with skops.
"""

import re
import sys
import warnings
from collections.abc import Collection
from importlib import import_module
from inspect import isroutine
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from siplab.classifiers.trees import validate_tree
from siplab.errors import InputError
from siplab.runtime import private_apis

_ALLOWED_SKLEARN_MODULES_PATTERN = (
    "_loss|calibration|compose|covariance|cluster|cross_decomposition|decomposition|discriminant_analysis|dummy|"
    "ensemble|feature_extraction|feature_selection|gaussian_process|impute|isotonic|kernel_approximation|kernel_ridge|"
    "linear_model|manifold|metrics|mixture|model_selection|multiclass|naive_bayes|neighbors|neural_network|pipeline|"
    "preprocessing|random_projection|semi_supervised|svm|tree"
)
_ALLOWED_IMPORT_PATH_PATTERN = re.compile(
    rf"(?!.*tests)(sklearn\.({_ALLOWED_SKLEARN_MODULES_PATTERN})|torch\.nn\.modules|scipy\.interpolate)(\.\w+)+"
)
_PROBE_METHOD_NAMES = ("decision_function", "predict_proba", "transform")
_PROBE_ROW_COUNT = 4
_MAX_FEATURE_COUNT = 2**31  # The bound for a tree that does not store its number of features.


def is_allowed(import_path: str) -> bool:
    """Return whether `import_path` is in a side-effect-free module of scikit-learn, SciPy or torch."""
    return bool(_ALLOWED_IMPORT_PATH_PATTERN.fullmatch(import_path))


def get_import_path(cls: type) -> str:
    """Return the dotted import path of `cls`. For a scikit-learn class, prefer the public module."""
    module_name = cls.__module__
    if module_name.startswith("sklearn."):
        public_module_name = module_name.partition("._")[0]
        if getattr(sys.modules[public_module_name], cls.__name__, None) is cls:
            module_name = public_module_name
    return f"{module_name}.{cls.__qualname__}"


def import_trusted_class(import_path: str, trust: Collection[str]) -> Any:
    """Import the object at `import_path`. Raise `ValueError` unless it is in `trust` or is an allowed library class."""
    is_trusted = import_path in trust
    if not is_trusted and not is_allowed(import_path):
        raise ValueError(f"{import_path} is not trusted: expected an allowed library class or a name in `trust`")
    module_name, _, class_name = import_path.rpartition(".")
    try:
        cls = getattr(import_module(module_name), class_name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{import_path} cannot be imported ({error}). Add the directory of its module to PYTHONPATH."
        ) from error
    # An allowed module also exposes its functions, and the names that it imports from other modules.
    if not is_trusted and not (isinstance(cls, type) and is_allowed(f"{cls.__module__}.{cls.__name__}")):
        raise ValueError(f"{import_path} is not trusted: expected a class defined in an allowed module, got {cls!r}")
    return cls


def is_user_defined_estimator(obj: object) -> bool:
    """Return whether `obj` is an estimator instance whose class is not in an allowed library module."""
    return hasattr(obj, "get_params") and not isinstance(obj, type) and not is_allowed(get_import_path(type(obj)))


def is_bunch(mapping: dict[Any, Any]) -> bool:
    """Return whether `mapping` is a scikit-learn `Bunch`."""
    return isinstance(mapping, Bunch)


def build_mapping(key_value_pairs: list[Any], as_bunch: bool) -> dict[Any, Any]:
    """Return `key_value_pairs` as a `Bunch` if `as_bunch` is true, else as a dict."""
    mapping = dict(key_value_pairs)
    return Bunch(**mapping) if as_bunch else mapping


def get_object_state(obj: object) -> dict[str, Any] | None:
    """Return the attributes of a regular Python object, or None if `obj` is opaque."""
    if isinstance(obj, type) or isroutine(obj) or _is_tensor(obj) or not hasattr(obj, "__dict__"):
        return None
    state = obj.__getstate__() or {}
    has_default_reduce = type(obj).__reduce__ is object.__reduce__
    return state if isinstance(state, dict) and has_default_reduce else None


def restore_object(cls: type, attributes: dict[str, Any], expected_probe_output: np.ndarray | None) -> Any:
    """Create an instance of `cls` from the `attributes` that `get_object_state` returned.

    An estimator saved by a different scikit-learn version must reproduce `expected_probe_output`.
    """
    saved_version = attributes.get("_sklearn_version", sklearn.__version__)
    instance: Any = object.__new__(cls)
    if hasattr(instance, "__setstate__"):
        with warnings.catch_warnings(action="ignore"):  # The probe replaces scikit-learn's version warning.
            instance.__setstate__(attributes)
    else:
        vars(instance).update(attributes)

    tree = attributes.get("tree_")
    if tree and hasattr(tree, "children_left"):
        children = np.column_stack([tree.children_left, tree.children_right])
        validate_tree(children, tree.feature, instance.n_features_in_)
    if cls.__name__ == "TreePredictor":
        children = private_apis.get_child_indices(instance.nodes)
        validate_tree(children, instance.nodes["feature_idx"], _MAX_FEATURE_COUNT)

    if expected_probe_output is not None and saved_version != sklearn.__version__:
        _verify_probe_output(instance, expected_probe_output, saved_version)
    return instance


def _verify_probe_output(estimator: BaseEstimator, expected: np.ndarray, saved_version: str) -> None:
    """Raise `InputError` if the probe output of `estimator` differs from the `expected` output of `saved_version`."""
    actual = compute_probe_output(estimator)
    is_reproduced = (
        actual is not None
        and actual.shape == expected.shape
        and np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
    )
    if not is_reproduced:
        raise InputError(
            f"The model's {type(estimator).__name__} was saved with scikit-learn {saved_version}, and its output "
            f"differs in {sklearn.__version__}. Install scikit-learn=={saved_version}, or retrain the model."
        )


def compute_probe_output(obj: object) -> np.ndarray | None:
    """Return the output of a fitted scikit-learn estimator for a fixed random matrix, or None for any other `obj`."""
    if not isinstance(obj, BaseEstimator):
        return None
    method_names = [name for name in _PROBE_METHOD_NAMES if getattr(obj, name, None)]
    if not method_names:
        return None
    try:
        X_probe = np.random.RandomState(0).rand(_PROBE_ROW_COUNT, obj.n_features_in_).astype(np.float32)
        return np.asarray(getattr(obj, method_names[0])(X_probe), float)
    except Exception:  # The estimator is not fitted, or its input is proteins.
        return None


def pack_opaque_object(obj: Any) -> dict[str, Any]:
    """Return a tensor, or an object that skops supports, as a dict of arrays and JSON values."""
    if _is_tensor(obj):
        return {"tensor": obj.detach().cpu().numpy(), "parameter": type(obj).__name__ == "Parameter"}
    import skops.io

    try:
        archive = skops.io.dumps(obj)
        untrusted_types = skops.io.get_untrusted_types(data=archive)
        skops.io.loads(archive, untrusted_types)  # Some unsupported objects fail only on loading.
    except Exception as error:
        raise InputError(
            f"This model cannot be saved without pickle: it contains an object of type '{type(obj).__name__}'. "
            "Store the state of user-defined classes in numbers, strings, lists, dicts and arrays."
        ) from error
    return {"skops": np.frombuffer(archive, np.uint8), "skops_types": untrusted_types}


def unpack_opaque_object(packed_fields: dict[str, Any], trust: Collection[str]) -> Any:
    """Return the object that `pack_opaque_object` converted to `packed_fields`. `trust` lists extra allowed types."""
    if "tensor" in packed_fields:
        import torch

        tensor = torch.tensor(packed_fields["tensor"])
        return torch.nn.Parameter(tensor, requires_grad=False) if packed_fields["parameter"] else tensor
    import skops.io

    trusted_types = [name for name in packed_fields["skops_types"] if name in trust or is_allowed(name)]
    return skops.io.loads(packed_fields["skops"].tobytes(), trusted_types)


def _is_tensor(obj: object) -> bool:
    """Return whether `obj` is a torch tensor, without importing torch."""
    return "torch" in sys.modules and isinstance(obj, sys.modules["torch"].Tensor)
