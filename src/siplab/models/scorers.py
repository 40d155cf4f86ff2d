"""Fitted classifiers as NumPy arrays, which load safely and independently of library versions.

Each scorer implements the `decision_function` or `predict_proba` that computes the original classifier's scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from siplab.classifiers.basis_functions import compute_kernel_expansion

NEIGHBOR_PARAM_NAMES = ("n_neighbors", "weights", "metric", "p")
_ACTIVATION_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda X: X,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda X: np.maximum(X, 0),
}


@dataclass(frozen=True)
class LinearScorer:
    """A linear model. If `coef` is empty, the score is the constant `intercept`."""

    coef: np.ndarray
    intercept: float | np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return `X @ coef + intercept`."""
        if not len(self.coef):
            return np.full((len(X), *np.shape(self.intercept)), self.intercept, float)
        return np.asarray(X.astype(float) @ self.coef + self.intercept)


@dataclass(frozen=True)
class MLPScorer:
    """A multilayer perceptron with the same `activation` in all hidden layers."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: str

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the class probabilities for each row of `X`."""
        outputs = X
        for layer_index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer_index > 0:
                outputs = _ACTIVATION_FUNCTIONS[self.activation](outputs)
            outputs = outputs @ weights + biases
        if outputs.shape[1] == 1:  # A binary network outputs only the logit of the positive class.
            outputs = np.column_stack([np.zeros_like(outputs), outputs])
        return np.asarray(softmax(outputs, axis=1))


@dataclass(frozen=True)
class KernelScorer:
    """A weighted sum of Gaussian kernels of the rescaled input, `X * scale + offset`."""

    centers: np.ndarray
    coef: np.ndarray
    intercept: float | np.ndarray
    gamma: float
    scale: np.ndarray
    offset: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the decision score of each row of `X`."""
        X_scaled = (X * self.scale + self.offset).astype(self.centers.dtype)
        return np.asarray(compute_kernel_expansion(X_scaled, self.centers, self.gamma, self.coef) + self.intercept)


@dataclass(frozen=True)
class OneVsOneScorer:
    """A multiclass SVM. `pairwise_scorer` returns one margin for each pair of the `class_count` classes."""

    pairwise_scorer: KernelScorer | LinearScorer
    class_count: int

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the number of votes for each class, plus a tie-breaking term from the margins, as `SVC` does."""
        margins = self.pairwise_scorer.decision_function(X)
        class_pairs = np.array(list(combinations(range(self.class_count), 2)))
        first_class_indicators = np.eye(self.class_count)[class_pairs[:, 0]]
        second_class_indicators = np.eye(self.class_count)[class_pairs[:, 1]]
        vote_counts = (margins >= 0) @ first_class_indicators + (margins < 0) @ second_class_indicators
        margin_sums = margins @ (first_class_indicators - second_class_indicators)
        tie_breakers = margin_sums / (3 * (np.abs(margin_sums) + 1))  # In (-1/3, 1/3), so it never outweighs a vote.
        return np.asarray(vote_counts + tie_breakers)


@dataclass(frozen=True)
class NeighborsScorer:
    """A k-nearest neighbors classifier: its training data, and its parameters in `NEIGHBOR_PARAM_NAMES`."""

    X_train: np.ndarray
    labels: np.ndarray
    params: dict[str, Any]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the class distribution among the nearest training rows of each row of `X`."""
        from sklearn.neighbors import KNeighborsClassifier

        allowed_params = {name: self.params[name] for name in NEIGHBOR_PARAM_NAMES}
        classifier = KNeighborsClassifier(**allowed_params).fit(self.X_train, self.labels)
        return np.asarray(classifier.predict_proba(X))
