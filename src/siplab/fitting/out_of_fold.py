"""The out-of-fold loop that cross-fitting, stacking and calibration share."""

from collections.abc import Callable

import numpy as np

from siplab.runtime.parallelism import raise_if_cancelled


def compute_out_of_fold(fit_and_apply: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: np.ndarray) -> np.ndarray:
    """Compute each row's output from a fit on the other folds.

    Parameters
    ----------
    fit_and_apply : callable
        Takes `train_indices` and `test_indices`, and returns one output row for each test index.
    folds : ndarray of shape (n_samples,)
        The fold of each row.

    Returns
    -------
    ndarray
        The `n_samples` output rows, in the order of `folds`.
    """
    fold_outputs = []
    output_indices = []
    for fold_index in np.unique(folds):
        raise_if_cancelled()
        train_indices = np.flatnonzero(folds != fold_index)
        test_indices = np.flatnonzero(folds == fold_index)
        fold_outputs.append(fit_and_apply(train_indices, test_indices))
        output_indices.append(test_indices)
    input_order = np.argsort(np.concatenate(output_indices))
    return np.concatenate(fold_outputs)[input_order]
