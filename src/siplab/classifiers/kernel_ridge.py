"""Kernel ridge regression: exact, or on a subset of centers (Williams and Seeger 2001) to scale to proteomes."""

from typing import Self

import numpy as np
import numpy.typing as npt
from scipy.linalg import cho_factor, cho_solve
from sklearn.utils import check_random_state

from siplab.classifiers.base import Classifier, RandomStateLike, compute_sample_weights, make_signed_targets
from siplab.classifiers.basis_functions import compute_gaussian_kernel, compute_kernel_expansion
from siplab.errors import InputError
from siplab.validation import require_number

MAX_EXACT_ROWS = 30_000
_ROWS_PER_BLOCK = 4096
_JITTER = 0.01  # Keeps the system positive definite despite duplicate centers and float32 rounding errors.
_MIN_SAMPLE_WEIGHT = 1e-12


def _solve_positive_definite(system_matrix: np.ndarray, right_hand_side: np.ndarray) -> np.ndarray:
    """Solve the system by Cholesky decomposition. `system_matrix` is overwritten."""
    cholesky_factor = cho_factor(system_matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(cholesky_factor, right_hand_side.astype(system_matrix.dtype), check_finite=False))


class KernelRidgeClassifier(Classifier):
    """Kernel ridge regression with a Gaussian kernel, fitted to targets of ±1.

    With a fixed `n_centres`, the training time is linear in the number of samples and the working memory is constant.

    Parameters
    ----------
    alpha : float, default=3.0
        Ridge penalty.
    gamma : float, default=1.0
        Kernel coefficient, before division by the total variance of the input.
    n_centres : int or None, default=3000
        Maximum number of training samples that are kernel centers. Positive samples are rare and the most informative,
        so they have priority for up to half of the centers. None computes the exact solution, for at most 30,000
        samples.
    random_state : int, RandomState or None, default=None
        Seed for the selection of the centers.
    group_power : float, default=0.0
        The weight of a sample is multiplied by `group_size ** -group_power`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    centers_ : ndarray of shape (n_centers, n_features)
        The kernel centers.
    gamma_ : float
        The effective kernel coefficient.
    coef_ : ndarray of shape (n_centers,) or (n_centers, n_classes)
        The weight of each center.
    intercept_ : float or ndarray of shape (n_classes,)
        The intercept.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(factor=0.3, random_state=0)
    >>> classifier = KernelRidgeClassifier(n_centres=20, random_state=0).fit(X, y)
    >>> classifier.centers_.shape
    (20, 2)
    >>> classifier.score(X, y)
    1.0
    """

    VERSION = 1
    saved_attributes = ("classes", "centers", "gamma", "coef", "intercept")

    def __init__(
        self,
        alpha: float = 3.0,
        gamma: float = 1.0,
        n_centres: int | None = 3000,
        random_state: RandomStateLike = None,
        group_power: float = 0.0,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.n_centres = n_centres
        self.random_state = random_state
        self.group_power = group_power

    def check(self) -> None:
        """Raise `InputError` if a parameter is invalid."""
        require_number(self, "alpha", 1e-12)
        require_number(self, "gamma", 1e-12)
        require_number(self, "group_power", 0, 1)
        if self.n_centres is not None:
            require_number(self, "n_centres", 2, 20_000, integer=True)

    def fit(
        self,
        X: npt.ArrayLike,
        y: npt.ArrayLike,
        groups: npt.ArrayLike | None = None,
        sample_weight: npt.ArrayLike | None = None,
    ) -> Self:
        """Select the centers and fit their weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            The class labels.
        groups : array-like of shape (n_samples,), optional
            The group of each sample, for `group_power`.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative sample weights. They are normalized to a mean of 1.

        Returns
        -------
        self
            The fitted classifier.
        """
        X, class_indices = self._validate_training_data(X, y)
        targets = make_signed_targets(class_indices)
        weights = compute_sample_weights(len(X), groups, self.group_power, sample_weight).astype(X.dtype)
        total_variance = float(X.var(axis=0).sum())
        self.gamma_ = self.gamma / (total_variance or 1.0)
        self.intercept_ = np.average(targets, axis=0, weights=weights)
        centered_targets = targets - self.intercept_
        if self.n_centres is None:
            self._fit_exact(X, centered_targets, weights)
        else:
            self.centers_ = X[self._select_center_indices(class_indices, self.n_centres)]
            self._fit_approximate(X, centered_targets.astype(X.dtype), weights)
        return self

    def decision_function(self, X: npt.ArrayLike) -> np.ndarray:
        """Compute the decision score of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a score that is positive for `classes_[1]`. Otherwise one column per class.
        """
        X = self._validate_prediction_input(X)
        return compute_kernel_expansion(X, self.centers_, self.gamma_, self.coef_) + self.intercept_

    def _select_center_indices(self, class_indices: np.ndarray, center_count: int) -> np.ndarray:
        """Return at most `center_count` random row indices. Positive rows have priority for half of them."""
        shuffled_indices = check_random_state(self.random_state).permutation(len(class_indices))
        is_positive = class_indices[shuffled_indices] > 0
        has_priority = is_positive & (np.cumsum(is_positive) <= center_count // 2)
        priority_order = np.argsort(~has_priority, kind="stable")
        return shuffled_indices[priority_order[:center_count]]

    def _fit_exact(self, X: np.ndarray, centered_targets: np.ndarray, weights: np.ndarray) -> None:
        """Solve the dual problem, with every row of `X` as a center."""
        if len(X) > MAX_EXACT_ROWS:
            raise InputError(
                f"Exact kernel ridge (n_centres=null) takes cubic time and supports at most {MAX_EXACT_ROWS:,} "
                f"proteins, got {len(X):,}. Set classifier.n_centres=5000."
            )
        system_matrix = compute_gaussian_kernel(X, X, self.gamma_)
        system_matrix[np.diag_indices_from(system_matrix)] += self.alpha / np.maximum(weights, _MIN_SAMPLE_WEIGHT)
        self.centers_ = X
        self.coef_ = _solve_positive_definite(system_matrix, centered_targets)

    def _fit_approximate(self, X: np.ndarray, centered_targets: np.ndarray, weights: np.ndarray) -> None:
        """Solve the normal equations on `centers_`, which are accumulated over blocks of rows."""
        center_count = len(self.centers_)
        sqrt_weights = np.sqrt(weights)
        center_kernel = compute_gaussian_kernel(self.centers_, self.centers_, self.gamma_)
        # Subtracting an estimate of the column means first limits the cancellation error of the float32 sums.
        approximate_means = center_kernel.mean(axis=0)

        gram_matrix = np.zeros_like(center_kernel)
        right_hand_side = np.zeros((center_count, *centered_targets.shape[1:]))
        column_sums = np.zeros(center_count)
        for start in range(0, len(X), _ROWS_PER_BLOCK):
            row_slice = slice(start, start + _ROWS_PER_BLOCK)
            kernel_block = compute_gaussian_kernel(X[row_slice], self.centers_, self.gamma_)
            kernel_block -= approximate_means
            kernel_block *= sqrt_weights[row_slice, None]
            weighted_targets = centered_targets[row_slice].T * sqrt_weights[row_slice]
            gram_matrix += kernel_block.T @ kernel_block
            right_hand_side += (weighted_targets @ kernel_block).T
            column_sums += sqrt_weights[row_slice] @ kernel_block

        system_matrix = np.outer(column_sums, -column_sums / len(X))
        system_matrix += gram_matrix
        system_matrix += self.alpha * center_kernel
        system_matrix[np.diag_indices_from(system_matrix)] += _JITTER * max(1, self.alpha)
        self.coef_ = _solve_positive_definite(system_matrix, right_hand_side)
        column_means = approximate_means + column_sums / len(X)
        self.intercept_ = self.intercept_ - column_means @ self.coef_
