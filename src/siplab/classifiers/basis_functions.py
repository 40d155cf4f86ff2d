"""Linear combinations of basis functions (hidden units or Gaussian kernels), computed in blocks by BLAS."""

from collections.abc import Callable

import numpy as np

_ROWS_PER_BLOCK = 2048


def compute_basis_expansion(
    X: np.ndarray, compute_basis: Callable[[np.ndarray], np.ndarray], coef: np.ndarray
) -> np.ndarray:
    """Return `compute_basis(X) @ coef`, with the basis values of only one block of rows in memory at a time."""
    multiply = np.vecdot if coef.ndim == 1 else np.matmul
    block_outputs = []
    for start in range(0, len(X), _ROWS_PER_BLOCK):
        X_block = X[start : start + _ROWS_PER_BLOCK]
        block_outputs.append(multiply(compute_basis(X_block), coef))
    return np.concatenate(block_outputs)


def compute_gaussian_kernel(X: np.ndarray, centers: np.ndarray, gamma: float) -> np.ndarray:
    """Return `exp(-gamma * |x - c|²)` for each row of `X` and of `centers`, in the dtype of the inputs."""
    kernel = X @ centers.T
    kernel -= np.vecdot(X, X)[:, None] / 2
    kernel -= np.vecdot(centers, centers) / 2
    kernel *= 2 * gamma
    return np.exp(kernel, out=kernel)


def compute_kernel_expansion(X: np.ndarray, centers: np.ndarray, gamma: float, coef: np.ndarray) -> np.ndarray:
    """Return the Gaussian kernel matrix of `X` and `centers`, multiplied by `coef`."""
    return compute_basis_expansion(X, lambda X_block: compute_gaussian_kernel(X_block, centers, gamma), coef)
