"""Selection of the database sequences that determine a protein's profile."""

from collections.abc import Sequence

import numpy as np

from siplab.homology.blosum import load_blosum62
from siplab.homology.diamond import Hit
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues

ALIGNMENT_FIELDS = ("qstart", "qseq_gapped", "sseq_gapped")
"""The DIAMOND output fields of the hits that this module accepts."""

_ALPHABET_SIZE = UNKNOWN_RESIDUE_INDEX + 1
_GAP_BYTE = ord("-")
_MAX_DISTANT_IDENTITY = 0.6
_NEAR_DUPLICATE_IDENTITY = 0.94
_MIN_RETAINED_SEQUENCES = 30
_KMER_LENGTH = 10
_KMER_SAMPLING_MODULUS = 5
_TIE_BREAK_SCALE = 0.02
_GOLDEN_RATIO_CONJUGATE = 0.618034


def build_alignment(query: str, hits: Sequence[Hit]) -> np.ndarray:
    """Return the residue codes of `query` and its `hits`, with one row for each and one column per query position.

    Unaligned positions contain `UNKNOWN_RESIDUE_INDEX`.
    """
    alignment = np.full((len(hits) + 1, len(query)), UNKNOWN_RESIDUE_INDEX, np.uint8)
    alignment[0] = encode_residues(query)
    for row, (query_start, gapped_query, gapped_subject) in zip(alignment[1:], hits, strict=True):
        is_query_position = np.frombuffer(gapped_query, np.uint8) != _GAP_BYTE
        subject_codes = encode_residues(gapped_subject.decode())[is_query_position]
        start_index = int(query_start) - 1
        row[start_index : start_index + len(subject_codes)] = subject_codes
    return alignment


def compute_consensus(alignment: np.ndarray) -> str:
    """Return the residue with the best expected BLOSUM62 score in each column of `alignment`, or X if it is empty."""
    column_count = alignment.shape[1]
    bin_indices = alignment + _ALPHABET_SIZE * np.arange(column_count)
    sequence_weights = _compute_henikoff_weights(alignment, bin_indices)
    residue_weights = np.repeat(sequence_weights, column_count)
    weighted_counts = np.bincount(bin_indices.ravel(), residue_weights, _ALPHABET_SIZE * column_count)
    amino_acid_counts = weighted_counts.reshape(-1, _ALPHABET_SIZE)[:, :UNKNOWN_RESIDUE_INDEX]
    expected_scores = np.einsum("la,ab->lb", amino_acid_counts, load_blosum62()[:UNKNOWN_RESIDUE_INDEX])
    best_residues = np.array(list(AMINO_ACIDS))[expected_scores.argmax(axis=1)]
    return "".join(np.where(amino_acid_counts.any(axis=1), best_residues, "X"))


def select_distant_hits(alignment: np.ndarray, hits: Sequence[Hit], max_hit_count: int) -> list[str]:
    """Return the aligned segments of up to `max_hit_count` `hits` with low identity to the query and to each other."""
    is_aligned = alignment != UNKNOWN_RESIDUE_INDEX
    aligned_lengths = np.maximum(is_aligned.sum(axis=1), 1)
    max_identities = np.zeros(len(alignment))
    selected_row_index = 0  # The query.
    segments: list[str] = []
    while len(segments) < max_hit_count:
        is_match = (alignment == alignment[selected_row_index]) & is_aligned
        max_identities = np.maximum(max_identities, is_match.sum(axis=1) / aligned_lengths)
        selected_row_index = int(max_identities.argmin())
        if selected_row_index == 0 or max_identities[selected_row_index] > _MAX_DISTANT_IDENTITY:
            break
        _, _, gapped_subject = hits[selected_row_index - 1]
        segments.append(gapped_subject.decode().replace("-", ""))
    return segments


def select_diverse_sequences(sequences: Sequence[str], max_sequence_count: int) -> list[str]:
    """Return up to `max_sequence_count` of `sequences` in input order, dropping the most redundant ones first.

    The first `_MIN_RETAINED_SEQUENCES` are always retained. Later near-duplicates are always dropped, because
    PSI-BLAST would align and then discard them.
    """
    if len(sequences) <= _MIN_RETAINED_SEQUENCES:
        return list(sequences)
    # A low-discrepancy sequence distributes the ties evenly over the list.
    tie_breakers = np.arange(len(sequences)) * _GOLDEN_RATIO_CONJUGATE % 1
    redundancies = _compute_redundancies(sequences) + _TIE_BREAK_SCALE * tie_breakers
    redundancies[:_MIN_RETAINED_SEQUENCES] = 0
    selected_count = max(max_sequence_count, _MIN_RETAINED_SEQUENCES)
    selected_indices = np.sort(np.argsort(redundancies, kind="stable")[:selected_count])
    redundancy_threshold = _NEAR_DUPLICATE_IDENTITY**_KMER_LENGTH
    return [sequences[index] for index in selected_indices if redundancies[index] < redundancy_threshold]


def _compute_henikoff_weights(alignment: np.ndarray, bin_indices: np.ndarray) -> np.ndarray:
    """Return Henikoff's position-based weight of each row. `bin_indices` identifies each (column, residue) pair."""
    bin_count = _ALPHABET_SIZE * alignment.shape[1]
    residue_counts = np.bincount(bin_indices.ravel(), minlength=bin_count).reshape(-1, _ALPHABET_SIZE)
    distinct_counts = np.count_nonzero(residue_counts[:, :UNKNOWN_RESIDUE_INDEX], axis=1, keepdims=True)
    bin_weights = 1 / np.maximum(residue_counts * distinct_counts, 1)
    bin_weights[:, UNKNOWN_RESIDUE_INDEX] = 0
    aligned_lengths = np.maximum((alignment != UNKNOWN_RESIDUE_INDEX).sum(axis=1), 1)
    return bin_weights.ravel()[bin_indices].sum(axis=1) / aligned_lengths


def _compute_redundancies(sequences: Sequence[str]) -> np.ndarray:
    """Return the maximum fraction of each sequence's sampled k-mers that it shares with any single earlier sequence."""
    sequence_count = len(sequences)
    kmers, sequence_indices = _sample_kmers(sequences)
    sorted_kmers, sorted_indices = np.divmod(np.sort(kmers * sequence_count + sequence_indices), sequence_count)
    later_indices = sorted_indices[1:]
    earlier_indices = sorted_indices[:-1]
    is_shared = (sorted_kmers[1:] == sorted_kmers[:-1]) & (later_indices != earlier_indices)
    pair_keys = later_indices[is_shared] * sequence_count + earlier_indices[is_shared]
    unique_pair_keys, shared_counts = np.unique(pair_keys, return_counts=True)
    max_shared_counts = np.zeros(sequence_count, int)
    np.maximum.at(max_shared_counts, unique_pair_keys // sequence_count, shared_counts)
    kmer_counts = np.bincount(sequence_indices, minlength=sequence_count)
    return max_shared_counts / np.maximum(kmer_counts, 1)


def _sample_kmers(sequences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the k-mer codes that are divisible by `_KMER_SAMPLING_MODULUS`, and the sequence index of each."""
    lengths = np.array([len(sequence) for sequence in sequences])
    padding = "X" * (_KMER_LENGTH - 1)
    residue_codes = encode_residues("".join(sequences) + padding).astype(np.int64)
    kmers = np.zeros(lengths.sum(), np.int64)
    for offset in range(_KMER_LENGTH):
        kmers = kmers * _ALPHABET_SIZE + residue_codes[offset : offset + len(kmers)]
    sampled_positions = np.flatnonzero(kmers % _KMER_SAMPLING_MODULUS == 0)
    sequence_indices = np.repeat(np.arange(len(sequences)), lengths)
    return kmers[sampled_positions], sequence_indices[sampled_positions]
