"""Out-of-fold scores of any classifier."""

import numpy as np
from sklearn.base import BaseEstimator

from siplab.classifiers.base import ClassifierInput, compute_classifier_scores, to_class_columns
from siplab.fitting.indexing import take_rows
from siplab.fitting.out_of_fold import compute_out_of_fold
from siplab.fitting.routing import fit_clone


def score_out_of_fold(
    classifier: BaseEstimator,
    X: ClassifierInput,
    y: np.ndarray,
    groups: np.ndarray | None,
    sample_weight: np.ndarray | None,
    folds: np.ndarray,
) -> np.ndarray:
    """Score each row with a clone of `classifier` that is fitted on the other folds.

    A rare class may occur in one fold only. That class is assigned the fold's minimum score, or, if the other folds
    contain a single class, all scores of the fold are 0.

    Parameters
    ----------
    classifier : estimator
        A classifier with `decision_function` or `predict_proba`.
    X : array-like or list of Protein
        The classifier's input.
    y, folds : ndarray of shape (n_samples,)
        The label and the fold index of each row.
    groups, sample_weight : ndarray of shape (n_samples,) or None
        The group and the weight of each row.

    Returns
    -------
    ndarray of shape (n_samples,) or (n_samples, n_classes)
        The score of the positive class for two classes, else one column per class.
    """
    classes = np.unique(y)

    def score_fold(train_indices: np.ndarray, test_indices: np.ndarray) -> np.ndarray:
        shape = (len(test_indices), len(classes))
        train_classes = np.unique(y[train_indices])
        if len(train_classes) < 2:
            return np.zeros(shape)
        fit_arguments = [take_rows(argument, train_indices) for argument in (X, y, groups, sample_weight)]
        fitted_classifier = fit_clone(classifier, *fit_arguments)
        test_scores = to_class_columns(compute_classifier_scores(fitted_classifier, take_rows(X, test_indices)))
        fold_scores = np.full(shape, test_scores.min())
        fold_scores[:, np.searchsorted(classes, train_classes)] = test_scores
        return fold_scores

    scores = compute_out_of_fold(score_fold, folds)
    return scores[:, 1] if len(classes) == 2 else scores
