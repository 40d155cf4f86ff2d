"""Behavior that all features share: edge-case inputs, caching and cross-fitting."""

import importlib

import numpy as np
import pytest
from sklearn.base import clone
from support import make_random_sequence

from siplab.data.proteins import Protein
from siplab.features import (
    AutoCovariance,
    Composition,
    DiscreteCosine,
    FittedFeature,
    Fused,
    KmerSkipGram,
    Length,
    StackedAutoEncoder,
)
from siplab.homology.blosum import build_blosum_profile

TITIN_LENGTH = 35_000
FEATURES = [
    AutoCovariance(),
    DiscreteCosine(),
    Composition(),
    Length(),
    KmerSkipGram(epochs=1),
    StackedAutoEncoder(epochs=1),
]
PLUGIN_TEMPLATE = """
from siplab.features import FixedFeature

calls = []

class ScoreSum(FixedFeature):
    needs_profiles = True

    def __init__(self, multiplier=1):
        self.multiplier = multiplier

    def vector(self, protein):
        calls.append(protein)
        return [self.multiplier * protein.profile.sum() + {offset}]
"""


class LabelLookup(FittedFeature):
    """Outputs 1 for a protein that is a positive in the training set, and otherwise 0."""

    reads_labels = True

    def learn(self, proteins, labels):
        return {"positives": np.array([protein.digest for protein in proteins])[labels == 1]}

    def apply(self, proteins):
        return np.isin([protein.digest for protein in proteins], self.state_["positives"])[:, None]


def transform_constant_pssm(feature, score):
    """Return the single output value of `feature` for one residue whose 20 PSSM scores equal `score`."""
    return feature.transform([Protein("p", "A", np.full((1, 20), score, np.int8))]).item()


@pytest.fixture(scope="module", params=FEATURES, ids=lambda feature: type(feature).__name__)
def edge_case_matrix(request, small_dataset):
    """The rows of nonstandard residues, their standardized equivalent, two minimal sequences and a very long one."""
    long_sequence = make_random_sequence(np.random.default_rng(0), TITIN_LENGTH)
    proteins = [
        Protein("p", sequence, build_blosum_profile(Protein("p", sequence).residues))
        for sequence in ("MUOBZJXKVLAW", "MCKXXXXKVLAW", "M", "XX", long_sequence)
    ]
    return clone(request.param).fit([*small_dataset.proteins[:20], *proteins]).transform(proteins)


@pytest.fixture
def import_plugin(tmp_path, monkeypatch, empty_cache_directory):
    """A function that writes and imports a module with a cached feature, whose source code contains `offset`."""
    monkeypatch.syspath_prepend(tmp_path)

    def import_module(offset=0):
        module_name = f"plugin_{tmp_path.name}_{offset}"
        (tmp_path / f"{module_name}.py").write_text(PLUGIN_TEMPLATE.format(offset=offset))
        importlib.invalidate_caches()
        return importlib.import_module(module_name)

    return import_module


def test_edge_case_proteins_have_finite_rows(edge_case_matrix):
    assert np.isfinite(edge_case_matrix).all()


def test_nonstandard_residues_equal_their_standard_form(edge_case_matrix):
    np.testing.assert_array_equal(edge_case_matrix[0], edge_case_matrix[1])


def test_cache_reuses_row_across_instances(import_plugin):
    plugin = import_plugin()
    assert [transform_constant_pssm(plugin.ScoreSum(), 1) for _ in range(2)] == [20, 20]
    assert len(plugin.calls) == 1


def test_cache_key_includes_pssm(import_plugin):
    plugin = import_plugin()
    assert [transform_constant_pssm(plugin.ScoreSum(), score) for score in (1, 2)] == [20, 40]


def test_cache_key_includes_parameters(import_plugin):
    plugin = import_plugin()
    assert [transform_constant_pssm(plugin.ScoreSum(multiplier), 1) for multiplier in (1, 3)] == [20, 60]


def test_cache_key_includes_source_code(import_plugin):
    assert [transform_constant_pssm(import_plugin(offset).ScoreSum(), 1) for offset in (0, 1)] == [20, 21]


def test_supervised_fit_transform_is_out_of_fold(small_dataset):
    for labels in (small_dataset.labels, 1 - small_dataset.labels):
        assert not Fused({"lookup": LabelLookup()}).fit_transform(small_dataset.proteins, labels).any()


def test_supervised_transform_uses_all_training_labels(small_dataset):
    for labels in (small_dataset.labels, 1 - small_dataset.labels):
        fused = Fused({"lookup": LabelLookup()}).fit(small_dataset.proteins, labels)
        np.testing.assert_array_equal(fused.transform(small_dataset.proteins)[:, 0], labels)
