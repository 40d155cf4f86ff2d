"""Out-of-fold transformation for steps that learn from the labels."""

from typing import Any, Self

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator, TransformerMixin, clone

from siplab.data.proteins import Protein
from siplab.fitting.folds import assign_stratified_folds
from siplab.fitting.groups import get_groups
from siplab.fitting.indexing import take_rows
from siplab.fitting.out_of_fold import compute_out_of_fold
from siplab.fitting.step import Step

_FOLD_COUNT = 3


def transform_out_of_fold(
    transformer: BaseEstimator, X: Any, y: Any, groups: npt.ArrayLike | None = None
) -> np.ndarray:
    """Transform each row of `X` with a clone of `transformer` that was fitted without that row's group."""
    labels = np.asarray(y)
    row_groups = get_groups(X, groups)
    if row_groups is None:
        row_groups = _build_default_groups(X, len(labels))
    row_folds = assign_stratified_folds(labels, row_groups, _FOLD_COUNT, seed=0)

    def transform_fold(train_indices: np.ndarray, test_indices: np.ndarray) -> Any:
        fitted_transformer = clone(transformer).fit(take_rows(X, train_indices), labels[train_indices])
        return fitted_transformer.transform(take_rows(X, test_indices))

    return compute_out_of_fold(transform_fold, row_folds)


def _build_default_groups(X: Any, row_count: int) -> np.ndarray:
    """Return one group for each distinct sequence if `X` contains proteins, and otherwise one for each row."""
    samples = take_rows(X, np.arange(row_count))
    return np.asarray([sample.digest if isinstance(sample, Protein) else index for index, sample in enumerate(samples)])


class CrossFitted(TransformerMixin, Step):
    """Wrapper of a supervised transformer that outputs out-of-fold values for the training rows.

    Parameters
    ----------
    transformer : estimator
        A transformer that learns from the labels.

    Attributes
    ----------
    transformer_ : estimator
        A clone of `transformer` that is fitted on all training rows.
    """

    VERSION = 1
    saved_attributes = ("transformer",)

    def __init__(self, transformer: BaseEstimator) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: npt.ArrayLike, groups: npt.ArrayLike | None = None) -> Self:
        """Fit a clone of `transformer` on all rows of `X`. `groups` is ignored."""
        self.transformer_ = clone(self.transformer).fit(X, y)
        return self

    def fit_transform(self, X: Any, y: npt.ArrayLike, groups: npt.ArrayLike | None = None) -> np.ndarray:
        """Fit on `X` and return its out-of-fold values, with each of the `groups` in one fold."""
        self.fit(X, y)
        return transform_out_of_fold(self.transformer, X, y, groups)

    def transform(self, X: Any) -> Any:
        """Transform `X` with `transformer_`."""
        return self.transformer_.transform(X)

    def get_feature_names_out(self, input_features: npt.ArrayLike | None = None) -> np.ndarray:
        """Return the output column names of `transformer_`."""
        return np.asarray(self.transformer_.get_feature_names_out(input_features))
