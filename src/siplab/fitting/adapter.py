"""The `Step` interface for third-party estimators, and the special cases for scikit-learn's classes."""

from typing import Any

from scipy.sparse import issparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from siplab.errors import InputError
from siplab.fitting.step import Step
from siplab.runtime import private_apis

MAX_SVM_ROWS = 50_000


class ThirdPartyStep(Step):
    """Adapter that describes an estimator which does not subclass `Step`. It is never fitted or saved.

    Parameters
    ----------
    estimator : object
        The estimator. It may declare `needs_profiles`, `reads_labels` and `libraries`.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.needs_profiles = getattr(estimator, "needs_profiles", False)
        self.reads_labels = getattr(estimator, "reads_labels", False)
        self.libraries = getattr(estimator, "libraries", ())

    def check(self) -> None:
        """Raise `InputError` if a parameter violates scikit-learn's constraints."""
        try:
            private_apis.validate_sklearn_params(self.estimator)
        except ValueError as error:
            raise InputError(str(error)) from error

    def check_training(self, row_count: int) -> None:
        """Raise `InputError` if the estimator is an SVM and `row_count` exceeds `MAX_SVM_ROWS`."""
        if isinstance(self.estimator, SVC):
            check_svm_row_count(row_count)


def as_step(estimator: Any) -> Step:
    """Return `estimator` if it is a `Step`, and otherwise an adapter for it."""
    return estimator if isinstance(estimator, Step) else ThirdPartyStep(estimator)


def check_svm_row_count(row_count: int) -> None:
    """Raise `InputError` if `row_count` exceeds `MAX_SVM_ROWS`."""
    if row_count > MAX_SVM_ROWS:
        raise InputError(
            f"An SVM's training time is quadratic in the number of proteins: expected at most {MAX_SVM_ROWS:,}, "
            f"got {row_count:,}. Use classifier=elm or protocol=balanced_holdout."
        )


def is_binary_rbf_svm(estimator: Any) -> bool:
    """Return whether a fitted estimator is a dense two-class RBF `SVC`. Subclasses are excluded."""
    if type(estimator) is not SVC:
        return False
    return estimator.kernel == "rbf" and len(estimator.classes_) == 2 and not issparse(estimator.support_vectors_)


def is_euclidean_knn(estimator: Any) -> bool:
    """Return whether `estimator` is a `KNeighborsClassifier`, not a subclass, with the default metric."""
    if type(estimator) is not KNeighborsClassifier:
        return False
    return estimator.metric == "minkowski" and estimator.p == 2 and estimator.metric_params is None
