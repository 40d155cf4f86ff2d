import numpy as np
from support import make_random_sequence, mutate_sequence

from siplab.homology.profiles import prefilter


def make_unrelated_sequences(rng):
    return [make_random_sequence(rng, 300) for _ in range(40)]


def test_selection_drops_near_duplicates():
    rng = np.random.default_rng(2)
    sequences = make_unrelated_sequences(rng)
    near_duplicates = [mutate_sequence(rng, sequence, 0.01) for sequence in sequences]
    assert prefilter.select_diverse_sequences(sequences + near_duplicates, 100) == sequences


def test_selection_respects_max_sequence_count():
    sequences = make_unrelated_sequences(np.random.default_rng(2))
    assert len(prefilter.select_diverse_sequences(sequences, 35)) == 35


def test_consensus_prefers_majority_residue_over_query():
    hits = [[b"2", b"A-WC", b"DGW-"], [b"1", b"MAW", b"MDW"], [b"2", b"AW", b"DW"]]
    alignment = prefilter.build_alignment("MAWC", hits)
    assert prefilter.compute_consensus(alignment) == "MDWC"
