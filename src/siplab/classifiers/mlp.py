"""A multilayer perceptron with dropout, which scikit-learn's `MLPClassifier` does not support.

It is implemented in NumPy, so that folds can be trained in concurrent threads.
"""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
import numpy.typing as npt
from scipy.special import softmax

from siplab.classifiers.base import Classifier, compute_sample_weights, to_decision_scores
from siplab.runtime.parallelism import raise_if_cancelled
from siplab.validation import require_number, require_positive_integers

# Drawing an input dropout mask costs more than the layer itself, so each batch takes a random slice of a fixed pool.
_MASK_POOL_BATCH_COUNT = 8

_WARMUP_FRACTION = 0.2
_INITIAL_RATE_MULTIPLIER = 0.04

_BETA1 = 0.9
_BETA2 = 0.999
_ONE_MINUS_BETA1 = 0.1
_ONE_MINUS_BETA2 = 0.001
_EPSILON = 1e-7


def compute_gradients(
    parameters: list[np.ndarray],
    X: np.ndarray,
    class_indices: np.ndarray,
    sample_weight: np.ndarray,
    hidden_mask: np.ndarray,
) -> list[np.ndarray]:
    """Return the gradient of the mean weighted cross-entropy with respect to each of `parameters`.

    The hidden activations are multiplied by the dropout mask `hidden_mask`.
    """
    hidden_weights, hidden_biases, output_weights, output_biases = parameters
    activations = np.maximum(X @ hidden_weights + hidden_biases, 0) * hidden_mask
    output_deltas = softmax(activations @ output_weights + output_biases, axis=1)
    output_deltas[np.arange(len(X)), class_indices] -= 1
    output_deltas *= sample_weight[:, None] / len(X)
    hidden_deltas = (output_deltas @ output_weights.T) * hidden_mask * (activations > 0)
    return [X.T @ hidden_deltas, hidden_deltas.sum(axis=0), activations.T @ output_deltas, output_deltas.sum(axis=0)]


def _compute_one_cycle_schedule(step_count: int) -> np.ndarray:
    """Return the learning rate multiplier of each step: a cosine warmup followed by a cosine decay."""
    progress = np.arange(step_count) / step_count
    warmup_cosines = np.cos(np.pi * progress / _WARMUP_FRACTION)
    decay_cosines = np.cos(np.pi * (progress - _WARMUP_FRACTION) / (1 - _WARMUP_FRACTION))
    warmup_multipliers = _INITIAL_RATE_MULTIPLIER + (1 - _INITIAL_RATE_MULTIPLIER) * (1 - warmup_cosines) / 2
    decay_multipliers = (1 + decay_cosines) / 2
    return np.where(progress < _WARMUP_FRACTION, warmup_multipliers, decay_multipliers)


def _apply_adam_step(
    parameter: np.ndarray, gradient: np.ndarray, moments: np.ndarray, learning_rate: float, step: int
) -> None:
    """Update `parameter` and `moments` in place. `gradient` is overwritten, and `step` starts at 1.

    The moments are stored without their factors of `1 - beta`, which the bias correction applies instead.
    """
    first_moment, second_moment = moments
    first_moment *= _BETA1
    first_moment += gradient
    second_moment *= _BETA2
    second_moment += np.square(gradient, out=gradient)
    denominator = np.sqrt(second_moment, out=gradient)
    denominator += _EPSILON
    update = np.divide(first_moment, denominator, out=gradient)
    second_moment_correction = ((1 - _BETA2**step) / _ONE_MINUS_BETA2) ** 0.5
    update *= learning_rate * _ONE_MINUS_BETA1 / (1 - _BETA1**step) * second_moment_correction
    parameter -= update


def _initialize_layer(input_count: int, output_count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the weights and biases of a dense layer, drawn uniformly from ±1 / sqrt(`input_count`)."""
    bound = input_count**-0.5
    weights = rng.uniform(-bound, bound, (input_count, output_count))
    biases = rng.uniform(-bound, bound, output_count)
    return [weights.astype(np.float32), biases.astype(np.float32)]


def _draw_dropout_mask(shape: tuple[int, int], probability: float, rng: np.random.Generator) -> np.ndarray:
    """Return a mask whose elements are 0 with `probability`, and `1 / (1 - probability)` otherwise."""
    return (rng.random(shape, np.float32) >= probability) / np.float32(1 - probability)


class DropoutMLPClassifier(Classifier):
    """Multilayer perceptron with one ReLU layer and dropout, trained with AdamW on the cross-entropy.

    The input should be standardized.

    Parameters
    ----------
    n_hidden : int, default=192
        Number of hidden units.
    input_dropout : float, default=0.4
        Dropout probability of the inputs in training.
    dropout : float, default=0.5
        Dropout probability of the hidden units in training.
    epochs : int, default=10
        Number of passes over the training set.
    batch_size : int, default=256
        Maximum number of samples per step.
    learning_rate : float, default=0.0015
        Peak learning rate of the one-cycle schedule.
    weight_decay : float, default=4.0
        Each step shrinks the weights by the learning rate times this value.
    group_power : float, default=0.25
        The weight of a sample is multiplied by `group_size ** -group_power`, which down-weights large families.
    random_state : int, default=0
        Seed of the initial weights, the dropout masks and the batch order.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    layers_ : list of ndarray
        The hidden weights, hidden biases, output weights and output biases, in float16.
    """

    VERSION = 1
    saved_attributes = ("classes", "layers")

    def __init__(
        self,
        n_hidden: int = 192,
        input_dropout: float = 0.4,
        dropout: float = 0.5,
        epochs: int = 10,
        batch_size: int = 256,
        learning_rate: float = 0.0015,
        weight_decay: float = 4.0,
        group_power: float = 0.25,
        random_state: int = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.input_dropout = input_dropout
        self.dropout = dropout
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.group_power = group_power
        self.random_state = random_state

    def check(self) -> None:
        """Raise `InputError` if a parameter is invalid."""
        require_positive_integers(self, "n_hidden", "epochs", "batch_size")
        require_number(self, "input_dropout", 0, 0.99)
        require_number(self, "dropout", 0, 0.99)
        require_number(self, "learning_rate", 0, 1)
        require_number(self, "group_power", 0, 1)
        require_number(self, "weight_decay", 0)

    def fit(
        self,
        X: npt.ArrayLike,
        y: npt.ArrayLike,
        groups: npt.ArrayLike | None = None,
        sample_weight: npt.ArrayLike | None = None,
    ) -> Self:
        """Train the network.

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
        row_count, feature_count = X.shape
        weights = compute_sample_weights(row_count, groups, self.group_power, sample_weight)
        rng = np.random.default_rng(self.random_state)

        parameters = _initialize_layer(feature_count, self.n_hidden, rng)
        parameters += _initialize_layer(self.n_hidden, len(self.classes_), rng)
        adam_moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]
        mask_pool_size = _MASK_POOL_BATCH_COUNT * min(self.batch_size, row_count)
        input_mask_pool = _draw_dropout_mask((mask_pool_size, feature_count), self.input_dropout, rng)

        batches_per_epoch = math.ceil(row_count / self.batch_size)
        schedule = self.learning_rate * _compute_one_cycle_schedule(self.epochs * batches_per_epoch)
        batches = self._iter_batches(row_count, batches_per_epoch, rng)
        for step, (batch_indices, learning_rate) in enumerate(zip(batches, schedule.tolist(), strict=True), start=1):
            raise_if_cancelled()
            batch_size = len(batch_indices)
            X_batch = X[batch_indices].astype(np.float32, copy=False)
            mask_offset = rng.integers(mask_pool_size - batch_size)
            X_batch *= input_mask_pool[mask_offset : mask_offset + batch_size]
            hidden_mask = _draw_dropout_mask((batch_size, self.n_hidden), self.dropout, rng)
            gradients = compute_gradients(
                parameters, X_batch, class_indices[batch_indices], weights[batch_indices], hidden_mask
            )
            for parameter, gradient, moments in zip(parameters, gradients, adam_moments, strict=True):
                parameter *= 1 - learning_rate * self.weight_decay
                _apply_adam_step(parameter, gradient, moments, learning_rate, step)

        self.layers_ = [parameter.astype(np.float16) for parameter in parameters]  # Halves the size of a saved model.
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
            The log-odds of `classes_[1]` for two classes, else one logit per class.
        """
        X = self._validate_prediction_input(X)
        dtype = X.dtype
        parameters = [parameter.astype(dtype) for parameter in self.layers_]
        hidden_weights, hidden_biases, output_weights, output_biases = parameters
        activations = np.maximum(X @ hidden_weights + hidden_biases, 0)
        logits = activations @ output_weights + output_biases
        return to_decision_scores(logits.astype(float))

    def _iter_batches(self, row_count: int, batches_per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield the row indices of each batch of all epochs."""
        for _ in range(self.epochs):
            yield from np.array_split(rng.permutation(row_count), batches_per_epoch)
