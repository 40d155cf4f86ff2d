"""Fixed-length summaries of a PSSM, whose scores are P[position, amino acid] for a protein of length L."""

from typing import override

import numpy as np

from siplab.data.proteins import Protein
from siplab.features.base import FixedFeature
from siplab.features.lags import compute_mean_products, compute_per_lag, get_lag_range
from siplab.io.alphabet import AMINO_ACIDS
from siplab.validation import require_positive_integers


class AutoCovariance(FixedFeature):
    """SIPEC's auto covariance (AC): the mean of P[i] * P[i + g] for each centered PSSM column and each lag g.

    The 20 x `lag` columns are ordered by lag, then by amino acid. A lag of at least L yields zeros.

    Parameters
    ----------
    lag : int, default=5
        The maximum lag g.
    """

    VERSION = 1
    needs_profiles = True

    def __init__(self, lag: int = 5) -> None:
        self.lag = lag

    @override
    def check(self) -> None:
        require_positive_integers(self, "lag")

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        series = protein.profile.T.astype(np.float32, order="C")
        series -= series.mean(axis=1, keepdims=True)
        return compute_per_lag(compute_mean_products, series, self.lag).ravel()

    @override
    def column_names(self) -> list[str]:
        return [f"lag{lag}_{amino_acid}" for lag in get_lag_range(self.lag) for amino_acid in AMINO_ACIDS]


class DiscreteCosine(FixedFeature):
    """The low-frequency `rows` x 20 block of the PSSM's orthonormal 2-D DCT-II.

    Parameters
    ----------
    rows : int, default=20
        Number of frequencies along the sequence. The block of a shorter protein is padded with zeros.
    """

    VERSION = 1
    needs_profiles = True

    def __init__(self, rows: int = 20) -> None:
        self.rows = rows

    @override
    def check(self) -> None:
        require_positive_integers(self, "rows")

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        from scipy.fft import dctn

        coefficients = dctn(protein.profile.astype(float), norm="ortho")[: self.rows]
        padding = np.zeros(len(AMINO_ACIDS) * self.rows - coefficients.size)
        return np.concatenate([coefficients.ravel(), padding])

    @override
    def column_names(self) -> list[str]:
        return [f"dct{row}_{column}" for row in range(self.rows) for column in range(len(AMINO_ACIDS))]


class ProfileProduct(FixedFeature):
    """The 20 x 20 matrix PᵀP / L of a PSSM P with L rows, flattened to 400 columns."""

    VERSION = 1
    needs_profiles = True

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        scores = protein.profile.astype(float)
        return (scores.T @ scores).ravel() / len(scores)

    @override
    def column_names(self) -> list[str]:
        return [first + second for first in AMINO_ACIDS for second in AMINO_ACIDS]
