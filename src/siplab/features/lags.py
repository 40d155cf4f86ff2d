"""Lagged statistics along a sequence, from which most descriptors are built.

`series` has one row for each variable, such as a PSSM column or an amino-acid property, and one column for each of the
L sequence positions. Each mean is over the L - `distance` pairs of positions, and is 0 if there is no such pair.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np

Lag = Annotated[int, 1, 100]


def get_lag_range(max_lag: int) -> range:
    """Return the distances from 1 to `max_lag`, inclusive."""
    return range(1, max_lag + 1)


def compute_per_lag(statistic: Callable[[np.ndarray, int], np.ndarray], series: np.ndarray, max_lag: int) -> np.ndarray:
    """Return `statistic(series, distance)` for each distance from 1 to `max_lag`, stacked along a new first axis."""
    return np.array([statistic(series, distance) for distance in get_lag_range(max_lag)])


def count_position_pairs(series: np.ndarray, distance: int) -> int:
    """Return the number of position pairs at `distance`, with a minimum of 1 so that it is a valid divisor."""
    return max(int(series.shape[-1]) - distance, 1)


def compute_mean_products(series: np.ndarray, distance: int) -> np.ndarray:
    """Return the mean of x[i] * x[i + distance] for each row x of `series`."""
    return np.vecdot(series[:, :-distance], series[:, distance:]) / count_position_pairs(series, distance)


def compute_mean_cross_products(series: np.ndarray, distance: int) -> np.ndarray:
    """Return the mean of x[i] * y[i + distance] for each pair of rows x and y of `series`."""
    return series[:, :-distance] @ series[:, distance:].T / count_position_pairs(series, distance)


def compute_mean_squared_differences(series: np.ndarray, distance: int) -> np.ndarray:
    """Return the mean of (x[i] - x[i + distance])² for each row x of `series`."""
    differences = series[:, :-distance] - series[:, distance:]
    return np.vecdot(differences, differences) / count_position_pairs(series, distance)


def compute_mean_squared_cross_differences(series: np.ndarray, distance: int) -> np.ndarray:
    """Return the mean of (x[i] - y[i + distance])² for each pair of rows x and y of `series`."""
    left = series[:, :-distance]
    right = series[:, distance:]
    squared_sums = np.vecdot(left, left)[:, None] + np.vecdot(right, right)
    mean_squares = squared_sums / count_position_pairs(series, distance)
    return np.maximum(mean_squares - 2 * compute_mean_cross_products(series, distance), 0)


def center_rows(series: np.ndarray) -> np.ndarray:
    """Subtract each row's mean. A constant row becomes exactly 0, without rounding error that a ratio would amplify."""
    shifted_series = series - series[:, :1]
    return shifted_series - shifted_series.mean(axis=1, keepdims=True)


def divide_or_default(numerator: np.ndarray, denominator: np.ndarray | float, default: float = 0) -> np.ndarray:
    """Return `numerator / denominator` in the shape of `numerator`, with `default` where `denominator` is 0."""
    quotient = np.full(numerator.shape, float(default))
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)
