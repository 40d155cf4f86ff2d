"""POSSUM's descriptors of a PSSM (Wang et al. 2017). PSSM-AC is `siplab.features.AutoCovariance`.

P[i, a] is the score of amino acid a at position i, in a protein of length L. docs/descriptors.md compares each
descriptor with pssmpro.
"""

from itertools import permutations
from typing import Annotated, Literal

import numpy as np

from siplab.data.proteins import Protein
from siplab.features.descriptors.base import ColumnBlock, descriptor, named
from siplab.features.descriptors.residue_tables import BACKGROUND_FREQUENCIES, build_membership_matrix
from siplab.features.lags import (
    Lag,
    center_rows,
    compute_mean_cross_products,
    compute_mean_squared_cross_differences,
    compute_mean_squared_differences,
    compute_per_lag,
    count_position_pairs,
    divide_or_default,
    get_lag_range,
)
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues

Scale = Literal["raw", "sigmoid", "standard", "probability"]

_NATS_PER_SCORE = 0.3176  # The λ of ungapped BLOSUM62, to which PSI-BLAST scales its matrices.
_ZERO_SUM_TOLERANCE = 1e-9  # A sum with a smaller magnitude is rounding error.
_REDUCED_ALPHABET = ("FYW", "ML", "IV", "ATS", "NH", "QED", "RK", "C", "G", "P")
_REDUCED_MEMBERSHIP = build_membership_matrix(_REDUCED_ALPHABET)[:, :UNKNOWN_RESIDUE_INDEX]
_REDUCED_AVERAGING_MATRIX = _REDUCED_MEMBERSHIP / _REDUCED_MEMBERSHIP.sum(axis=1, keepdims=True)
_OFF_DIAGONAL_MASK = ~np.eye(len(AMINO_ACIDS), dtype=bool)
_OFF_DIAGONAL_LABELS = ["".join(pair) for pair in permutations(AMINO_ACIDS, 2)]
_SIGN_LABELS = ("positive", "negative")


def scale_pssm(protein: Protein, scale: Scale = "raw") -> np.ndarray:
    """Return the transposed and transformed PSSM of a protein.

    Parameters
    ----------
    protein : Protein
        A protein with a PSSM.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        "raw" keeps the log-odds scores. "sigmoid" computes 1 / (1 + exp(-P)). "standard" scales each position to mean
        0 and standard deviation 1. "probability" converts each position's scores to amino-acid frequencies.

    Returns
    -------
    ndarray of shape (20, L)
        The float64 scores.
    """
    log_odds = protein.profile.T.astype(float, order="C")
    if scale == "sigmoid":
        return 1 / (1 + np.exp(-log_odds))
    if scale == "standard":
        # Multiplying instead of dividing keeps the deviations integers, so equal scores yield exactly equal results.
        deviations = len(AMINO_ACIDS) * log_odds - log_odds.sum(axis=0)
        return divide_or_default(deviations, np.sqrt(np.square(deviations).mean(axis=0)))
    if scale == "probability":
        frequencies = BACKGROUND_FREQUENCIES[:, None] * np.exp(_NATS_PER_SCORE * log_odds)
        return frequencies / frequencies.sum(axis=0)
    return log_odds


def _name_pair_columns(prefix: str, matrix: np.ndarray) -> list[ColumnBlock]:
    """Name each entry of a 20 x 20 `matrix` with `prefix` and its pair of amino acids."""
    return named(prefix + "_{}{}", matrix, AMINO_ACIDS, AMINO_ACIDS)


def _sum_by_residue(protein: Protein, scores: np.ndarray) -> np.ndarray:
    """Return a 20 x 20 matrix whose row a sums the 20 x L `scores` over the positions where the residue is a."""
    one_hot = np.eye(UNKNOWN_RESIDUE_INDEX + 1, UNKNOWN_RESIDUE_INDEX)[encode_residues(protein.residues)]
    return one_hot.T @ scores.T


def _compute_means_by_sign(series: np.ndarray, power: int) -> np.ndarray:
    """Return, for each row of `series`, the mean of x ** `power` over x >= 0 and of -(|x| ** `power`) over x < 0."""
    positive_parts = np.maximum(series, 0)
    negative_parts = np.maximum(-series, 0)
    negative_counts = np.count_nonzero(negative_parts, axis=1)
    non_negative_counts = series.shape[1] - negative_counts
    sums = np.array([(positive_parts**power).sum(axis=1), -(negative_parts**power).sum(axis=1)])
    return divide_or_default(sums, np.array([non_negative_counts, negative_counts])).T


@descriptor(needs_profiles=True)
def aac_pssm(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """AAC-PSSM: the mean of each PSSM column.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return named("mean_{}", scale_pssm(protein, scale).mean(axis=1), AMINO_ACIDS)


@descriptor(needs_profiles=True)
def d_fpssm(protein: Protein) -> list[ColumnBlock]:
    """D-FPSSM: the sum d of the positive scores in each PSSM column, normalized as (d - min d) / (L max d)."""
    positive_sums = np.maximum(scale_pssm(protein), 0).sum(axis=1)
    divisor = positive_sums.max() * len(protein.sequence)
    return named("positive_{}", divide_or_default(positive_sums - positive_sums.min(), divisor), AMINO_ACIDS)


@descriptor(needs_profiles=True)
def smoothed_pssm(
    protein: Protein, flank: Annotated[int, 0, 100] = 3, rows: Annotated[int, 1, 1000] = 50, scale: Scale = "raw"
) -> list[ColumnBlock]:
    """Smoothed PSSM: the sums of the PSSM rows in a sliding window, at the first `rows` positions.

    Parameters
    ----------
    flank : int, default=3
        Number of positions on each side of the window's center, from 0 to 100.
    rows : int, default=50
        Number of window centers, from 1 to 1000. Centers beyond the end of the sequence yield zeros.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    length = len(protein.sequence)
    centers = np.arange(rows)[:, None]
    positions = np.arange(min(length, rows + flank))
    window_mask = (abs(centers - positions) <= flank) & (centers < length)
    window_sums = window_mask @ scale_pssm(protein, scale).T[: rows + flank]
    return named("row{}_{}", window_sums, range(1, rows + 1), AMINO_ACIDS)


@descriptor(needs_profiles=True)
def ab_pssm(protein: Protein, blocks: Annotated[int, 1, 1000] = 20, scale: Scale = "raw") -> list[ColumnBlock]:
    """AB-PSSM: the mean of each PSSM column in consecutive blocks of equal length.

    Parameters
    ----------
    blocks : int, default=20
        Number of blocks, from 1 to 1000. A protein with fewer residues uses some positions in several blocks.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    boundaries = np.arange(blocks + 1) * len(protein.sequence) // blocks
    block_sums = np.add.reduceat(scale_pssm(protein, scale), boundaries[:-1], axis=1)
    block_means = block_sums / np.maximum(np.diff(boundaries), 1)
    return named("block{}_{}", block_means.T, range(1, blocks + 1), AMINO_ACIDS)


@descriptor(needs_profiles=True)
def pssm_composition(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """PSSM composition: for each amino acid, the sum of the PSSM rows at its positions, divided by L.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return _name_pair_columns("at", _sum_by_residue(protein, scale_pssm(protein, scale)) / len(protein.sequence))


@descriptor(needs_profiles=True)
def rpm_pssm(protein: Protein) -> list[ColumnBlock]:
    """RPM-PSSM, the residue probing method: `pssm_composition` of the positive scores."""
    positive_scores = np.maximum(scale_pssm(protein), 0)
    return _name_pair_columns("at", _sum_by_residue(protein, positive_scores) / len(protein.sequence))


@descriptor(needs_profiles=True)
def s_fpssm(protein: Protein, ceiling: Annotated[int, 1, 127] = 7) -> list[ColumnBlock]:
    """S-FPSSM: for each amino acid, the sum of the filtered PSSM rows at its positions.

    Parameters
    ----------
    ceiling : int, default=7
        Maximum score, from 1 to 127. Higher scores and negative scores are replaced with 0.
    """
    scores = scale_pssm(protein)
    filtered_scores = np.where((scores > 0) & (scores <= ceiling), scores, 0)
    return _name_pair_columns("at", _sum_by_residue(protein, filtered_scores))


@descriptor(needs_profiles=True)
def dpc_pssm(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """DPC-PSSM: the mean of P[i, a] * P[i + 1, b].

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return _name_pair_columns("product", compute_mean_cross_products(scale_pssm(protein, scale), 1))


@descriptor(needs_profiles=True)
def k_separated_bigrams_pssm(protein: Protein, distance: Lag = 1, scale: Scale = "probability") -> list[ColumnBlock]:
    """k-separated bigrams: the sum of P[i, a] * P[i + `distance`, b].

    Parameters
    ----------
    distance : int, default=1
        Distance between the two positions, from 1 to 100.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="probability"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    scores = scale_pssm(protein, scale)
    bigram_sums = compute_mean_cross_products(scores, distance) * count_position_pairs(scores, distance)
    return _name_pair_columns("bigram", bigram_sums)


@descriptor(needs_profiles=True)
def tri_gram_pssm(protein: Protein, scale: Scale = "probability") -> list[ColumnBlock]:
    """Trigrams: the sum of P[i, a] * P[i + 1, b] * P[i + 2, c].

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="probability"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    scores = scale_pssm(protein, scale)
    trigram_sums = [(first_scores * scores[:, 1:-1]) @ scores[:, 2:].T for first_scores in scores[:, :-2]]
    return named("trigram_{}{}{}", trigram_sums, AMINO_ACIDS, AMINO_ACIDS, AMINO_ACIDS)


@descriptor(needs_profiles=True)
def eedp(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """EEDP, the evolutionary differences: the mean of ((P[i - 1, a] - P[i + 1, b]) / 2)².

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return _name_pair_columns("difference", compute_mean_squared_cross_differences(scale_pssm(protein, scale), 2) / 4)


@descriptor(needs_profiles=True)
def edp(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """EDP: the mean of `eedp` over its first amino acid.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    [eedp_block] = eedp.function(protein, scale)
    return named("difference_{}", eedp_block.values.mean(axis=0), AMINO_ACIDS)


@descriptor(needs_profiles=True)
def tpc_pssm(protein: Protein, scale: Scale = "sigmoid") -> list[ColumnBlock]:
    """TPC, the transition probabilities: `dpc_pssm` divided by its sum over the second amino acid.

    With signed scores, that sum can be close to 0.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="sigmoid"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    transitions = compute_mean_cross_products(scale_pssm(protein, scale), 1)
    row_sums = transitions.sum(axis=1, keepdims=True)
    row_sums = np.where(abs(row_sums) > _ZERO_SUM_TOLERANCE, row_sums, 0)
    return _name_pair_columns("transition", divide_or_default(transitions, row_sums))


@descriptor(needs_profiles=True)
def rpssm(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """RPSSM: the mean of (P[i, s] - P[i + 1, t])² / 2 for ten amino-acid groups s and t, then each group's variance.

    The score of a group is the mean of its PSSM columns.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    group_scores = _REDUCED_AVERAGING_MATRIX @ scale_pssm(protein, scale)
    differences = compute_mean_squared_cross_differences(group_scores, 1) / 2
    variances = center_rows(group_scores).var(axis=1)
    return [
        *named("difference_{}_{}", differences, _REDUCED_ALPHABET, _REDUCED_ALPHABET),
        *named("variance_{}", variances, _REDUCED_ALPHABET),
    ]


@descriptor(needs_profiles=True)
def pse_pssm(protein: Protein, distance: Lag = 1, scale: Scale = "standard") -> list[ColumnBlock]:
    """Pse-PSSM: `aac_pssm`, followed by the mean of (P[i, a] - P[i + `distance`, a])².

    Parameters
    ----------
    distance : int, default=1
        Distance between the two positions, from 1 to 100.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="standard"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    differences = compute_mean_squared_differences(scale_pssm(protein, scale), distance)
    return [*aac_pssm.function(protein, scale), *named("difference_{}", differences, AMINO_ACIDS)]


@descriptor(needs_profiles=True)
def dp_pssm(protein: Protein, lag: Lag = 5, scale: Scale = "standard") -> list[ColumnBlock]:
    """DP-PSSM: the mean of each PSSM column and its mean squared difference at each lag, separately for each sign.

    Parameters
    ----------
    lag : int, default=5
        Maximum distance between two positions, from 1 to 100.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="standard"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    scores = scale_pssm(protein, scale)
    distances = get_lag_range(lag)
    lag_means = [_compute_means_by_sign(scores[:, :-distance] - scores[:, distance:], 2) for distance in distances]
    return [
        *named("mean_{}_{}", _compute_means_by_sign(scores, 1), AMINO_ACIDS, _SIGN_LABELS),
        *named("{}_lag{}_{}", np.stack(lag_means, axis=1), AMINO_ACIDS, distances, _SIGN_LABELS),
    ]


@descriptor(needs_profiles=True)
def pssm_cc(protein: Protein, lag: Lag = 10, scale: Scale = "raw") -> list[ColumnBlock]:
    """PSSM-CC: the covariance of P[i, a] and P[i + g, b], for each lag g and each pair of different amino acids.

    Parameters
    ----------
    lag : int, default=10
        The maximum lag g, from 1 to 100.
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    covariances = compute_per_lag(compute_mean_cross_products, center_rows(scale_pssm(protein, scale)), lag)
    return named("lag{}_{}", covariances[:, _OFF_DIAGONAL_MASK], get_lag_range(lag), _OFF_DIAGONAL_LABELS)


@descriptor(needs_profiles=True)
def aadp_pssm(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """AADP-PSSM: `aac_pssm`, followed by `dpc_pssm`.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return [*aac_pssm.function(protein, scale), *dpc_pssm.function(protein, scale)]


@descriptor(needs_profiles=True)
def aatp(protein: Protein, scale: Scale = "sigmoid") -> list[ColumnBlock]:
    """AATP: `aac_pssm`, followed by `tpc_pssm`.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="sigmoid"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return [*aac_pssm.function(protein, scale), *tpc_pssm.function(protein, scale)]


@descriptor(needs_profiles=True)
def medp(protein: Protein, scale: Scale = "raw") -> list[ColumnBlock]:
    """MEDP: `edp`, followed by `eedp`.

    Parameters
    ----------
    scale : {"raw", "sigmoid", "standard", "probability"}, default="raw"
        The transformation of the PSSM scores. See `scale_pssm`.
    """
    return [*edp.function(protein, scale), *eedp.function(protein, scale)]
