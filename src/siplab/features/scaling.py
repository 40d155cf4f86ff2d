"""Column statistics for standardization, as plain arrays that can be cached and saved."""

import numpy as np

_ROWS_PER_BLOCK = 128  # Processing blocks of rows avoids a float64 copy of the complete matrix.
_MIN_RELATIVE_STD = 1e-7  # A smaller standard deviation, relative to the mean, is float32 rounding error.


def compute_mean_and_std(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the float32 mean and standard deviation of each column of `matrix`. The std of a constant column is 1."""
    mean = matrix.mean(axis=0, dtype=float)
    squared_deviations = np.zeros_like(mean)
    for start in range(0, len(matrix), _ROWS_PER_BLOCK):
        deviations = matrix[start : start + _ROWS_PER_BLOCK] - mean
        squared_deviations += np.einsum("ij,ij->j", deviations, deviations)
    std = np.sqrt(squared_deviations / len(matrix))
    std = np.where(std > _MIN_RELATIVE_STD * np.abs(mean), std, 1)
    return mean.astype(np.float32), std.astype(np.float32)
