"""Descriptors that depend only on the sequence. docs/descriptors.md compares each with iFeatureOmega.

The unknown residue X is included in the length L. It is excluded from pairs, triads and classes, and has the mean
value of every property.
"""

from itertools import chain
from typing import Annotated

import numpy as np

from siplab.data.proteins import Protein
from siplab.features.descriptors.base import ColumnBlock, descriptor, named
from siplab.features.descriptors.residue_tables import (
    CTD_CLASSES,
    TRIAD_CLASSES,
    build_membership_matrix,
    load_residue_table,
    load_standardized_properties,
)
from siplab.features.lags import (
    Lag,
    center_rows,
    compute_mean_products,
    compute_mean_squared_differences,
    compute_per_lag,
    count_position_pairs,
    divide_or_default,
    get_lag_range,
)
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues

Weight = Annotated[float, 0, 100]

_CTD_CLASS_LABELS = "123"
_CTD_MEMBERSHIP = build_membership_matrix(chain(*CTD_CLASSES.values()))
_CTD_MEMBERSHIP_WITHOUT_X = _CTD_MEMBERSHIP[:, :UNKNOWN_RESIDUE_INDEX]
_CTD_MEMBERSHIP_BY_PROPERTY = _CTD_MEMBERSHIP_WITHOUT_X.reshape(len(CTD_CLASSES), -1, len(AMINO_ACIDS)).astype(float)
_CTD_PERCENTILES = np.array([0, 25, 50, 75, 100])
_TRIAD_CLASS_INDICES = build_membership_matrix([*TRIAD_CLASSES, "X"]).argmax(axis=0)
_DISTANCE_TABLE_NAMES = ("schneider_wrede", "grantham")
_MIN_PSEUDO_COMPOSITION_DIVISOR = 0.1


def _count_amino_acids(residue_indices: np.ndarray) -> np.ndarray:
    """Return the number of occurrences of each amino acid in `residue_indices`, excluding X."""
    return np.bincount(residue_indices, minlength=UNKNOWN_RESIDUE_INDEX)[:UNKNOWN_RESIDUE_INDEX]


def _count_pairs(residue_indices: np.ndarray, distance: int) -> np.ndarray:
    """Return a 20 x 20 matrix whose entry [a, b] counts the positions i with a at i and b at i + `distance`."""
    alphabet_size = UNKNOWN_RESIDUE_INDEX + 1
    pair_indices = residue_indices[:-distance].astype(np.intp) * alphabet_size + residue_indices[distance:]
    pair_counts = np.bincount(pair_indices, minlength=alphabet_size**2).reshape(alphabet_size, alphabet_size)
    return pair_counts[:UNKNOWN_RESIDUE_INDEX, :UNKNOWN_RESIDUE_INDEX]


def _compute_pair_frequencies(residue_indices: np.ndarray, distance: int) -> np.ndarray:
    """Return the result of `_count_pairs`, divided by the number of position pairs at `distance`."""
    return _count_pairs(residue_indices, distance) / count_position_pairs(residue_indices, distance)


def _get_property_series(protein: Protein, table_name: str) -> tuple[list[str], np.ndarray]:
    """Return the property names of the table `table_name`, and each property's value at every sequence position."""
    property_names, property_values = load_standardized_properties(table_name)
    return property_names, property_values.take(encode_residues(protein.residues), axis=1)


def _compute_pseudo_composition(protein: Protein, factors: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the amino-acid frequencies and `weight * factors`, both divided by 1 + `weight * sum(factors)`.

    This is Chou's normalization. Negative factors can make the divisor 0 or negative, so it has a lower bound.
    """
    divisor = max(1 + weight * factors.sum(), _MIN_PSEUDO_COMPOSITION_DIVISOR)
    frequencies = _count_amino_acids(encode_residues(protein.residues)) / (len(protein.sequence) * divisor)
    return frequencies, factors * (weight / divisor)


def _find_percentile_positions(residue_indices: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Return the 1-based position of each of `_CTD_PERCENTILES` of each CTD class's residues, or 0 if it has none."""
    if not class_counts.any():
        return np.zeros((len(class_counts), len(_CTD_PERCENTILES)))
    # These are flat indices into a matrix of classes x positions, so they are sorted by class and then by position.
    member_indices = np.flatnonzero(_CTD_MEMBERSHIP.take(residue_indices, axis=1))
    class_offsets = class_counts.cumsum() - class_counts
    ranks = np.maximum(class_counts[:, None] * _CTD_PERCENTILES // 100, 1)
    percentile_indices = member_indices.take(class_offsets[:, None] + ranks - 1, mode="clip")
    positions = percentile_indices % len(residue_indices) + 1
    return np.where(class_counts[:, None] > 0, positions, 0)


@descriptor
def dipeptides(protein: Protein) -> list[ColumnBlock]:
    """Dipeptide composition: the frequency of each amino-acid pair among the L - 1 pairs of adjacent residues."""
    return named("{}{}", _compute_pair_frequencies(encode_residues(protein.residues), 1), AMINO_ACIDS, AMINO_ACIDS)


@descriptor
def cksaap(protein: Protein, gap: Annotated[int, 0, 100] = 3) -> list[ColumnBlock]:
    """Composition of k-spaced pairs: the frequency of each amino-acid pair that is separated by k residues.

    Parameters
    ----------
    gap : int, default=3
        The maximum k, from 0 to 100. Each k from 0 to `gap` adds 400 columns.
    """
    frequencies = compute_per_lag(_compute_pair_frequencies, encode_residues(protein.residues), gap + 1)
    return named("gap{}_{}{}", frequencies, range(gap + 1), AMINO_ACIDS, AMINO_ACIDS)


@descriptor
def ctd(protein: Protein) -> list[ColumnBlock]:
    """Composition, transition and distribution, for 13 partitions of the amino acids into three classes.

    Composition is the fraction of residues in each class. Transition is the fraction of adjacent residue pairs with one
    residue in each of two classes. Distribution is the position of a class's first residue and of its 25th, 50th, 75th
    and 100th percentiles, as a percentage of L.
    """
    residue_indices = encode_residues(protein.residues)
    length = len(residue_indices)
    class_counts = _CTD_MEMBERSHIP_WITHOUT_X @ _count_amino_acids(residue_indices)
    pair_frequencies = _compute_pair_frequencies(residue_indices, 1)
    unordered_frequencies = pair_frequencies + pair_frequencies.T
    transition_matrices = _CTD_MEMBERSHIP_BY_PROPERTY @ unordered_frequencies @ _CTD_MEMBERSHIP_BY_PROPERTY.mT
    transitions = transition_matrices[:, [0, 0, 1], [1, 2, 2]]
    distributions = _find_percentile_positions(residue_indices, class_counts) * (100 / length)
    return [
        *named("composition_{}_{}", class_counts / length, CTD_CLASSES, _CTD_CLASS_LABELS),
        *named("transition_{}_{}", transitions, CTD_CLASSES, ("12", "13", "23")),
        *named("distribution_{}_{}_{}", distributions, CTD_CLASSES, _CTD_CLASS_LABELS, _CTD_PERCENTILES),
    ]


@descriptor
def conjoint_triads(protein: Protein) -> list[ColumnBlock]:
    """Conjoint triads: the count f of each triple of seven residue classes, normalized as (f - min f) / max f."""
    class_indices = _TRIAD_CLASS_INDICES.take(encode_residues(protein.residues))
    class_count = len(TRIAD_CLASSES) + 1  # The last class is X, whose triads are discarded.
    triad_indices = class_count**2 * class_indices[:-2] + class_count * class_indices[1:-1] + class_indices[2:]
    count_tensor = np.bincount(triad_indices, minlength=class_count**3).reshape(class_count, class_count, class_count)
    triad_counts = count_tensor[:-1, :-1, :-1].ravel()
    normalized_counts = (triad_counts - triad_counts.min()) / triad_counts.max(initial=1)
    return named("{}_{}_{}", normalized_counts, TRIAD_CLASSES, TRIAD_CLASSES, TRIAD_CLASSES)


@descriptor
def paac(protein: Protein, lag: Lag = 30, weight: Weight = 0.05) -> list[ColumnBlock]:
    """Pseudo amino-acid composition: the amino-acid frequencies, followed by one sequence-order factor for each lag.

    A factor is the mean squared difference in hydrophobicity, hydrophilicity and side-chain mass.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    weight : float, default=0.05
        Weight of the factors relative to the amino-acid frequencies, from 0 to 100.
    """
    _, series = _get_property_series(protein, "chou")
    factors = compute_per_lag(compute_mean_squared_differences, series, lag).mean(axis=1)
    frequencies, scaled_factors = _compute_pseudo_composition(protein, factors, weight)
    return named("{}", frequencies, AMINO_ACIDS) + named("lag{}", scaled_factors, get_lag_range(lag))


@descriptor
def apaac(protein: Protein, lag: Lag = 30, weight: Weight = 0.05) -> list[ColumnBlock]:
    """Amphiphilic `paac`, whose factors are the mean lagged products of hydrophobicity and of hydrophilicity.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    weight : float, default=0.05
        Weight of the factors relative to the amino-acid frequencies, from 0 to 100.
    """
    property_names, series = _get_property_series(protein, "chou")
    factors = compute_per_lag(compute_mean_products, series[:2], lag)
    frequencies, scaled_factors = _compute_pseudo_composition(protein, factors, weight)
    return [
        *named("{}", frequencies, AMINO_ACIDS),
        *named("lag{}_{}", scaled_factors, get_lag_range(lag), property_names[:2]),
    ]


@descriptor
def qso(protein: Protein, lag: Lag = 30, weight: Weight = 0.1) -> list[ColumnBlock]:
    """Quasi-sequence order: `paac` with sums of squared chemical distances as factors, for two distance tables.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    weight : float, default=0.1
        Weight of the factors relative to the amino-acid frequencies, from 0 to 100.
    """
    pair_counts = compute_per_lag(_count_pairs, encode_residues(protein.residues), lag).reshape(lag, -1).astype(float)
    frequencies_by_table = []
    factors_by_table = []
    for table_name in _DISTANCE_TABLE_NAMES:
        _, chemical_distances = load_residue_table(table_name)
        factors = pair_counts @ chemical_distances.ravel() ** 2
        frequencies, scaled_factors = _compute_pseudo_composition(protein, factors, weight)
        frequencies_by_table.append(frequencies)
        factors_by_table.append(scaled_factors)
    return [
        *named("{}_{}", frequencies_by_table, _DISTANCE_TABLE_NAMES, AMINO_ACIDS),
        *named("{}_lag{}", factors_by_table, _DISTANCE_TABLE_NAMES, get_lag_range(lag)),
    ]


@descriptor
def moreau_broto(protein: Protein, lag: Lag = 30) -> list[ColumnBlock]:
    """Moreau-Broto autocorrelation of eight properties, normalized: the mean of x[i] * x[i + g] for each lag g.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    """
    property_names, series = _get_property_series(protein, "aaindex")
    autocorrelations = compute_per_lag(compute_mean_products, series, lag)
    return named("{}_lag{}", autocorrelations.T, property_names, get_lag_range(lag))


@descriptor
def moran(protein: Protein, lag: Lag = 30) -> list[ColumnBlock]:
    """Moran's autocorrelation of eight properties: the covariance at each lag, divided by the variance.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    """
    property_names, series = _get_property_series(protein, "aaindex")
    deviations = center_rows(series)
    variances = np.vecdot(deviations, deviations) / series.shape[1]
    autocorrelations = divide_or_default(compute_per_lag(compute_mean_products, deviations, lag), variances)
    return named("{}_lag{}", autocorrelations.T, property_names, get_lag_range(lag))


@descriptor
def geary(protein: Protein, lag: Lag = 30) -> list[ColumnBlock]:
    """Geary's autocorrelation of eight properties: the mean squared difference at each lag, over 2 x the variance.

    The variance is the sample variance. An undefined value is replaced with 1, which means no correlation.

    Parameters
    ----------
    lag : int, default=30
        Maximum distance between two residues, from 1 to 100.
    """
    property_names, series = _get_property_series(protein, "aaindex")
    length = series.shape[1]
    deviations = center_rows(series)
    numerators = compute_per_lag(compute_mean_squared_differences, deviations, lag) * (length - 1)
    autocorrelations = divide_or_default(numerators, 2 * np.vecdot(deviations, deviations), default=1)
    autocorrelations[length - 1 :] = 1
    return named("{}_lag{}", autocorrelations.T, property_names, get_lag_range(lag))
