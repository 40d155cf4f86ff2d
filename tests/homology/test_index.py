from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from support import make_random_sequence, mutate_sequence, require_programs

import siplab
from siplab.features import HomologVote
from siplab.homology import index as index_module
from siplab.homology import programs

# The yeast proteins P0CL27 and P43537 from UniProt. They are 64% identical and consist of repeats.
REPETITIVE_SEQUENCES = [
    "MESIILSIAIFIGVLLGTSVGTFSGSGISAGVGASSGSGISAGVGASSGSSTSVGVGTFGGSSTSVGVGTFGGSSTSVGVGTFSGSRTSPDVDAGSGSSTSPDVGAGSGSSIS"
    "AGVGTFSGSRTSPDVDAGSGSSTSPDVGAGSGSSISAGVGSRIGTGISTTMNARVAVLITAAILSAPVTAIALLEARR",
    "MESIILSIAIFIGVLLGTSVGAGSGSSISPDVDAGSGSRTSPDVDAGSGSRISAGVGTFSGSSTSPDVDAGSGSSTSPDVGAGSGSSISAGVGSRIGTGIGSRIGTGIGTGIG"
    "SRISTSIGSRISPDVGTSSGNRISTGVSTGISTTMNARVAVLITAAILSAPVTAIALLEARR",
]


@pytest.fixture(autouse=True)
def diamond_requirement():
    require_programs("diamond")


@pytest.fixture
def oversized_reference(empty_cache_directory, monkeypatch):
    """Fifty unrelated sequences, which exceed the patched limit of an all-against-all search."""
    monkeypatch.setattr(index_module, "MAX_ALL_PAIRS_SEQUENCES", 10)
    rng = np.random.default_rng(2)
    return [make_random_sequence(rng, 100) for _ in range(50)]


def substitute_residue(sequence, position):
    replacement = "C" if sequence[position] == "W" else "W"
    return sequence[:position] + replacement + sequence[position + 1 :]


def build_homolog_pair_dataset():
    """Return a dataset of 11 pairs of similar sequences. An ID is the pair's index and the index within the pair."""
    rng = np.random.default_rng(0)
    peptides = [make_random_sequence(rng, length) for length in (8, 10, 10, 10, 12, 15, 20, 30, 50)]
    substituted_pairs = [[peptide, substitute_residue(peptide, 4)] for peptide in peptides]
    shifted_pair = ["MKTAYIAKQR", "KTAYIAKQRQ"]
    proteins = [
        siplab.Protein(f"{pair_index}-{member_index}", sequence)
        for pair_index, pair in enumerate([REPETITIVE_SEQUENCES, *substituted_pairs, shifted_pair])
        for member_index, sequence in enumerate(pair)
    ]
    labels = np.arange(len(proteins)) // 2 % 2
    return siplab.Dataset("pairs", proteins, labels)


def test_homologous_pairs_share_fold():
    dataset = build_homolog_pair_dataset()
    for seed in range(4):
        plan = siplab.CrossValidation(folds=2).make_plan(dataset, seed)
        pair_ids = np.array([protein.id.partition("-")[0] for protein in plan.pooled_dataset.proteins])
        train_pair_ids = set(pair_ids[plan.splits[0].train_indices])
        test_pair_ids = set(pair_ids[plan.splits[0].test_indices])
        assert len(train_pair_ids) > 3
        assert len(test_pair_ids) > 3
        assert train_pair_ids.isdisjoint(test_pair_ids)


def test_random_peptides_form_separate_groups():
    rng = np.random.default_rng(1)
    peptides = [make_random_sequence(rng, 10) for _ in range(2000)]
    group_ids = siplab.HomologIndex(peptides).groups()
    assert len(set(group_ids)) > 1990


def test_searches_of_oversized_index_share_one_database(oversized_reference, monkeypatch):
    run_program_spy = Mock(wraps=programs.run_program)
    monkeypatch.setattr(programs, "run_program", run_program_spy)
    rng = np.random.default_rng(3)
    for target_indices in ([3, 7, 7], [40]):
        queries = [mutate_sequence(rng, oversized_reference[index], 0.2) for index in target_indices]
        nearest_hits = siplab.HomologIndex(oversized_reference).nearest([*queries, "MKVLAW"])
        assert nearest_hits["target"].tolist() == [*target_indices, -1]
    homolog_vote = HomologVote().fit(oversized_reference, np.arange(50) % 2)
    assert homolog_vote.transform([oversized_reference[3]])[0, 0] > 0.8
    subcommands = [call.args[1] for call in run_program_spy.call_args_list]
    assert subcommands.count("makedb") == 1
    assert subcommands.count("blastp") == 3


def test_groups_raises_when_index_is_oversized(oversized_reference):
    with pytest.raises(siplab.SiplabError, match="quadratically: expected at most 10 sequences, got 50"):
        siplab.HomologIndex(oversized_reference).groups()


def test_search_matches_precomputed_pairs(small_dataset):
    queries = small_dataset.proteins[:60]
    targets = small_dataset.proteins[40:]
    expected_pairs = np.sort(small_dataset.homologs.pairs(queries, targets))
    actual_pairs = np.sort(siplab.HomologIndex(targets).pairs(queries, targets))
    assert len(expected_pairs) > 25
    np.testing.assert_array_equal(
        actual_pairs[actual_pairs["evalue"] < 1e-3], expected_pairs[expected_pairs["evalue"] < 1e-3]
    )


def test_plan_uses_precomputed_pairs_when_diamond_is_missing(small_dataset, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert len(siplab.CrossValidation().make_plan(small_dataset).splits) == 5


def test_plan_without_precomputed_pairs_raises_when_diamond_is_missing(small_dataset, monkeypatch):
    monkeypatch.setenv("PATH", "")
    siplab.CrossValidation().make_plan(small_dataset)  # An earlier plan of the same proteins must not affect the next.
    with pytest.raises(siplab.SiplabError, match="DIAMOND"):
        siplab.CrossValidation().make_plan(replace(small_dataset, homologs=None))
