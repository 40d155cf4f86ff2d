"""Propagation of groups to steps that scikit-learn's metadata routing cannot reach, such as those inside a stack.

Such a step receives only a list of proteins, so each protein stores its group in the attribute `group`.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt
from sklearn.model_selection import BaseCrossValidator

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.fitting.folds import assign_stratified_folds


def _is_protein_list(X: object) -> bool:
    """Return whether `X` is a non-empty list whose first element is a `Protein`."""
    return isinstance(X, list) and bool(X) and isinstance(X[0], Protein)


def attach_groups(X: Any, groups: Any) -> Any:
    """Return copies of the proteins in `X` with their `group` set, or `X` itself if it is not a list of proteins."""
    if not _is_protein_list(X):
        return X
    proteins = [copy(protein) for protein in X]
    for protein, group in zip(proteins, groups, strict=True):
        vars(protein)["group"] = group
    return proteins


def get_groups(X: Any, groups: npt.ArrayLike | None = None) -> np.ndarray | None:
    """Return the explicit groups as an array, or else the groups attached to the proteins in `X`, or else None."""
    if groups is not None:
        return np.asarray(groups)
    if _is_protein_list(X) and all(hasattr(protein, "group") for protein in X):
        return np.asarray([protein.group for protein in X])
    return None


@dataclass(frozen=True)
class GroupFolds(BaseCrossValidator):
    """Stratified group k-fold splitter, which replaces an integer `cv` of an estimator inside a method.

    Parameters
    ----------
    folds : int
        Number of folds.
    """

    folds: int

    __metadata_request__split: ClassVar = {"groups": True}

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """Return `folds`. The arguments are ignored."""
        return self.folds

    def split(
        self, X: Any, y: Any = None, groups: npt.ArrayLike | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and test indices of each fold. `groups` defaults to the groups attached to `X`."""
        row_groups = get_groups(X, groups)
        if row_groups is None:
            raise InputError(
                "A nested estimator with a cv parameter received groups=None, so it cannot keep homologs in one fold. "
                "Wrap its feature and classifier in siplab.Method, or set cv=StratifiedKFold() to ignore the groups."
            )
        row_folds = assign_stratified_folds(np.asarray(y), row_groups, self.folds, seed=0)
        for fold_index in range(self.folds):
            is_test_row = row_folds == fold_index
            yield np.flatnonzero(~is_test_row), np.flatnonzero(is_test_row)
