"""Concatenation and standardization of several features."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, Self, override

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from siplab.data.proteins import to_proteins
from siplab.errors import InputError
from siplab.features.base import Feature, ProteinsLike
from siplab.features.scaling import compute_mean_and_std
from siplab.fitting.composite import CompositeStep
from siplab.fitting.groups import get_groups
from siplab.fitting.introspection import needs_homologs, needs_profiles
from siplab.fitting.routing import fit_transform_clone
from siplab.validation import require_choice

_WEIGHT_PARAM_PREFIX = "weights__"


class Fused(Feature, CompositeStep):
    """The concatenated columns of several features, each column standardized on the training proteins.

    Parameters
    ----------
    parts : mapping of str to estimator
        Named transformers of proteins. Their parameters are nested parameters, such as `parts__nl__k`.
    weights : mapping of str to float, optional
        Multipliers for the standardized columns of the named parts, which compensate for differences in the parts'
        column counts. The default weight is 1. Each weight is also the parameter `weights__NAME`.

    Attributes
    ----------
    parts_ : dict of str to estimator
        The fitted clones of `parts`.
    mean_ : ndarray of shape (n_features,)
        The training mean of each column.
    scale_ : ndarray of shape (n_features,)
        The multiplier of each centered column: its weight divided by its training standard deviation.

    Examples
    --------
    >>> from siplab.features import Composition, Fused, Length
    >>> feature = Fused({"composition": Composition(), "length": Length()}, weights={"length": 3})
    >>> matrix = feature.fit_transform(["MKV", "MKVLAW"])
    >>> matrix.shape
    (2, 22)
    >>> feature.column_names()[-1], matrix[:, -1].round(3).tolist()
    ('length__log_length', [-3.0, 3.0])
    """

    VERSION = 1
    __metadata_request__fit: ClassVar = {"groups": True}
    saved_attributes = ("parts", "mean", "scale")
    estimators_param = "parts"
    is_standardized = True

    def __init__(self, parts: Mapping[str, BaseEstimator], weights: Mapping[str, float] | None = None) -> None:
        self.parts = parts
        self.weights = weights

    @property
    def needs_profiles(self) -> bool:  # type: ignore[override]
        """Whether any part reads PSSMs."""
        return needs_profiles(self.parts)

    @property
    def needs_homologs(self) -> bool:  # type: ignore[override]
        """Whether any part searches the training proteins for homologs."""
        return needs_homologs(self.parts)

    @override
    def check(self) -> None:
        for part_name, weight in (self.weights or {}).items():
            require_choice("A key of feature.weights", part_name, self.parts)
            if not isinstance(weight, Real):
                raise InputError(f"feature.weights.{part_name}: expected a number, got {weight!r}.")

    @override
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        if deep:
            for part_name in self._get_estimators():
                params[f"{_WEIGHT_PARAM_PREFIX}{part_name}"] = self._get_weight(part_name)
        return params

    @override
    def _set_param(self, path: str, value: Any) -> None:
        if not path.startswith(_WEIGHT_PARAM_PREFIX):
            super()._set_param(path, value)
            return
        part_name = path.removeprefix(_WEIGHT_PARAM_PREFIX)
        require_choice(f"The name in '{path}'", part_name, self.parts)
        self.weights = {**(self.weights or {}), part_name: value}

    def fit(self, X: ProteinsLike, y: npt.ArrayLike | None = None, groups: npt.ArrayLike | None = None) -> Self:
        """Fit a clone of each part, and compute the column statistics.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The training proteins or their sequences.
        y : array-like of shape (n_samples,), optional
            The labels, for the supervised parts.
        groups : array-like of shape (n_samples,), optional
            The group of each protein, for the parts that cross-fit.

        Returns
        -------
        Self
            The fitted feature.
        """
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(
        self, X: ProteinsLike, y: npt.ArrayLike | None = None, groups: npt.ArrayLike | None = None
    ) -> np.ndarray:
        """Fit on the training proteins and compute their standardized feature matrix.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The training proteins or their sequences.
        y : array-like of shape (n_samples,), optional
            The labels, for the supervised parts.
        groups : array-like of shape (n_samples,), optional
            The group of each protein. No row depends on a label from its own group.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            One float32 row for each protein.
        """
        self.check()
        proteins = to_proteins(X)
        self.parts_ = {}
        part_matrices = []
        column_weights: list[float] = []
        for part_name, part in self.parts.items():
            fitted_part, part_output = fit_transform_clone(part, proteins, y, get_groups(proteins, groups))
            self.parts_[part_name] = fitted_part
            part_matrix = _validate_part_output(part_name, part_output)
            part_matrices.append(part_matrix)
            column_weights += [self._get_weight(part_name)] * part_matrix.shape[1]
        matrix = np.hstack(part_matrices)
        self.mean_, std = compute_mean_and_std(matrix)
        self.scale_ = (np.array(column_weights) / std).astype(np.float32)
        return self._standardize_in_place(matrix)

    def transform(self, X: ProteinsLike) -> np.ndarray:
        """Compute the feature matrix, standardized with the training statistics.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The proteins or their sequences.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            One float32 row for each protein.
        """
        check_is_fitted(self)
        proteins = to_proteins(X)
        part_matrices = [_validate_part_output(name, part.transform(proteins)) for name, part in self.parts_.items()]
        return self._standardize_in_place(np.hstack(part_matrices))

    @override
    def column_names(self) -> list[str]:
        check_is_fitted(self)
        return [
            f"{part_name}__{column_name}"
            for part_name, part in self.parts_.items()
            for column_name in part.get_feature_names_out()
        ]

    def _get_weight(self, part_name: str) -> float:
        """Return the weight of the part `part_name`, which defaults to 1."""
        return (self.weights or {}).get(part_name, 1)

    def _standardize_in_place(self, matrix: np.ndarray) -> np.ndarray:
        """Subtract `mean_` from `matrix`, multiply it by `scale_`, and return it."""
        if matrix.shape[1] != len(self.mean_):
            raise InputError(
                f"feature.parts: expected {len(self.mean_)} columns, as in training, got {matrix.shape[1]}. "
                "Use the features and vector files that the model was trained with."
            )
        matrix -= self.mean_
        matrix *= self.scale_
        return matrix


def _validate_part_output(part_name: str, output: Any) -> np.ndarray:
    """Return `output` as a dense float32 matrix, or raise `InputError` if it is not 2-D or not finite."""
    if hasattr(output, "toarray"):
        output = output.toarray()
    dimension_count = np.ndim(output)
    if dimension_count != 2:
        raise InputError(
            f"feature.parts.{part_name}: expected a 2-D output, got {dimension_count}-D. "
            "Use a feature that returns one row of finite numbers for each protein."
        )
    matrix = np.asarray(output, np.float32)
    is_finite = np.isfinite(matrix)
    if not is_finite.all():
        raise InputError(
            f"feature.parts.{part_name}: expected finite numbers, got {np.count_nonzero(~is_finite)} NaN or infinite "
            "values. Replace them in the feature."
        )
    return matrix
