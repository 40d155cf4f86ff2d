"""Serialization of objects as a JSON tree plus named arrays.

Decoding instantiates only siplab's types, allowed library types, and the types that the caller trusts by name.

A siplab type is saved under its name in `STORED_TYPES`, with its parameters and the fitted attributes listed in its
`saved_attributes`. A user-defined estimator is saved with its parameters and all its attributes. `third_party`
serializes all other objects.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from siplab.errors import InputError
from siplab.features.homolog_vote import Voters
from siplab.homology.index import HomologIndex
from siplab.models import third_party
from siplab.models.stored_types import STORED_TYPES, from_stored_names, to_stored_names
from siplab.runtime.cache import NamedArrays

_STORED_TYPE_NAMES = {cls: type_name for type_name, cls in STORED_TYPES.items()}
_TRANSIENT_ATTRIBUTES = {"shared_rows", "_metadata_request"}


def encode_object(obj: Any, arrays: NamedArrays, has_probed_parent: bool = False) -> Any:
    """Return `obj` as a JSON-serializable node, and add its arrays to `arrays`.

    `has_probed_parent` is true inside a scikit-learn estimator whose probe output is saved, so `obj` needs no probe.
    """
    cls = type(obj)
    if isinstance(obj, np.generic):
        return obj.item()
    if isinstance(obj, Path):
        return str(obj)
    if isinstance(obj, str | int | float | None):
        return obj
    if cls is np.ndarray:
        return _encode_array(obj, arrays, has_probed_parent)
    if cls in {list, tuple}:
        children = [encode_object(element, arrays, has_probed_parent) for element in obj]
        return {"tuple": children} if cls is tuple else children
    if isinstance(obj, dict):
        key_value_pairs = [list(pair) for pair in obj.items()]
        return {"items": encode_object(key_value_pairs, arrays, has_probed_parent), "bunch": third_party.is_bunch(obj)}
    if cls is HomologIndex:  # A fitted `HomologVote` stores its proteins in `Voters`.
        return None
    if cls is Voters:
        return {"voters": _encode_attributes(obj.to_dict(), arrays, has_probed_parent)}

    if cls in _STORED_TYPE_NAMES:
        type_name = _STORED_TYPE_NAMES[cls]
        params, state = _get_builtin_params_and_state(obj)
    elif third_party.is_user_defined_estimator(obj):
        type_name = third_party.get_import_path(cls)
        params = obj.get_params(deep=False)
        state = to_stored_names(cls, {name: value for name, value in vars(obj).items() if name not in params})
    else:
        return _encode_third_party_object(obj, arrays, has_probed_parent)
    return {
        "type": type_name,
        "settings": _encode_attributes(params, arrays, has_probed_parent),
        "state": _encode_attributes(state, arrays, has_probed_parent),
    }


def _encode_attributes(attributes: Mapping[str, Any], arrays: NamedArrays, has_probed_parent: bool) -> dict[str, Any]:
    return {
        name: encode_object(value, arrays, has_probed_parent)
        for name, value in attributes.items()
        if name not in _TRANSIENT_ATTRIBUTES
    }


def _encode_array(array: np.ndarray, arrays: NamedArrays, has_probed_parent: bool) -> dict[str, Any]:
    if array.dtype.hasobject:  # NumPy would pickle an object array.
        return {"objects": encode_object(array.ravel().tolist(), arrays, has_probed_parent), "shape": array.shape}
    array_name = f"array{len(arrays)}"
    arrays[array_name] = array
    return {"array": array_name}


def _get_builtin_params_and_state(obj: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters and the fitted attributes of an instance of `STORED_TYPES`, keyed by their stored names."""
    cls = type(obj)
    if is_dataclass(cls):
        params = {field.name: getattr(obj, field.name) for field in fields(cls)}
    else:
        params = obj.get_params(deep=False)
    fitted_attributes = {name: vars(obj)[name] for name in _get_saved_attribute_names(cls) if name in vars(obj)}
    state = {name.removesuffix("_"): value for name, value in to_stored_names(cls, fitted_attributes).items()}
    return to_stored_names(cls, params), state


def _encode_third_party_object(obj: Any, arrays: NamedArrays, has_probed_parent: bool) -> dict[str, Any]:
    attributes = third_party.get_object_state(obj)
    if attributes is None:
        return _encode_attributes(third_party.pack_opaque_object(obj), arrays, has_probed_parent=False)
    probe_output = None if has_probed_parent else third_party.compute_probe_output(obj)
    is_probed = has_probed_parent or probe_output is not None
    return {
        "type": third_party.get_import_path(type(obj)),
        "attributes": _encode_attributes(attributes, arrays, is_probed),
        "probe": encode_object(probe_output, arrays),
    }


def decode_object(node: Any, arrays: NamedArrays, trust: Collection[str] = ()) -> Any:
    """Return the object that `encode_object` encoded as `node` and `arrays`. `trust` lists extra importable names."""
    if isinstance(node, list):
        return [decode_object(child, arrays, trust) for child in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    if "objects" in node:
        elements = decode_object(node["objects"], arrays, trust)
        return np.fromiter(elements, object).reshape(node["shape"])
    if "tuple" in node:
        return tuple(decode_object(node["tuple"], arrays, trust))
    if "items" in node:
        key_value_pairs = decode_object(node["items"], arrays, trust)
        return third_party.build_mapping(key_value_pairs, as_bunch=node.get("bunch", False))
    if "voters" in node:
        return Voters.from_dict(**_decode_attributes(node["voters"], arrays, trust))
    if "type" not in node:
        return third_party.unpack_opaque_object(_decode_attributes(node, arrays, trust), trust)
    if node["type"] in STORED_TYPES:
        return _decode_builtin_object(node, arrays, trust)

    cls = third_party.import_trusted_class(node["type"], trust)
    if "attributes" in node:
        attributes = _decode_attributes(node["attributes"], arrays, trust)
        return third_party.restore_object(cls, attributes, decode_object(node["probe"], arrays, trust))
    params = _decode_attributes(node["settings"], arrays, trust)
    state = from_stored_names(cls, _decode_attributes(node["state"], arrays, trust))
    return _instantiate_with_state(cls, params, state)


def _decode_attributes(nodes: Mapping[str, Any], arrays: NamedArrays, trust: Collection[str]) -> dict[str, Any]:
    return {name: decode_object(node, arrays, trust) for name, node in nodes.items()}


def _decode_builtin_object(node: dict[str, Any], arrays: NamedArrays, trust: Collection[str]) -> Any:
    cls = STORED_TYPES[node["type"]]
    params = from_stored_names(cls, _decode_attributes(node["settings"], arrays, trust))
    stored_state = _decode_attributes(node["state"], arrays, trust)
    state = from_stored_names(cls, {f"{name}_": value for name, value in stored_state.items()})
    expected_names = _get_saved_attribute_names(cls)
    unknown_names = sorted(state.keys() - expected_names)
    if unknown_names:
        raise ValueError(f"type '{node['type']}' has unknown attributes {unknown_names}; expected {expected_names}")
    return _instantiate_with_state(cls, params, state)


def _instantiate_with_state(cls: type, params: dict[str, Any], state: dict[str, Any]) -> Any:
    instance = cls(**params)
    vars(instance).update(state)
    return instance


def _get_saved_attribute_names(cls: type) -> list[str]:
    """Return the names of the fitted attributes that a saved model contains for one of siplab's classes."""
    return [f"{name}_" for name in getattr(cls, "saved_attributes", ())]


def find_names_to_trust(node: Any) -> list[str]:
    """Return the import paths in `node` of the classes and functions that are loaded only if they are trusted."""
    type_names = set(_iter_type_names(node))
    return sorted(name for name in type_names if name not in STORED_TYPES and not third_party.is_allowed(name))


def require_trust(node: Any, trust: Collection[str]) -> None:
    """Raise `InputError` if decoding `node` would import a user-defined name that is not in `trust`."""
    untrusted_names = [name for name in find_names_to_trust(node) if name not in trust]
    if untrusted_names:
        trust_flags = " ".join(f"--trust {name}" for name in untrusted_names)
        raise InputError(
            f"The model uses {', '.join(untrusted_names)}, which is not part of siplab or scikit-learn. "
            f"If you trust that code, pass {trust_flags} (in Python, trust=[...])."
        )


def _iter_type_names(node: Any) -> Iterator[str]:
    """Yield the type name of every object in `node`, recursively, including those inside skops archives."""
    if isinstance(node, list):
        for child in node:
            yield from _iter_type_names(child)
    elif isinstance(node, dict):
        if "type" in node and ("state" in node or "attributes" in node):
            yield node["type"]
        if "skops" in node:
            yield from node["skops_types"]
        for child in node.values():
            yield from _iter_type_names(child)
