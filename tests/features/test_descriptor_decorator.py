"""The `descriptor` decorator and `named`."""

from typing import Annotated, Literal

import numpy as np
import pytest
from sklearn.base import clone

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.features import descriptor, named
from siplab.features.descriptors import pssm, sequence
from siplab.homology.blosum import build_blosum_profile
from siplab.runtime.fingerprint import compute_fingerprint


@descriptor
def count_terminal_residues(protein, window: Annotated[int, 1, 9] = 2, amino_acid: Literal["K", "D"] = "K", offset=0):
    termini = (protein.residues[:window], protein.residues[-window:])
    residue_counts = [terminus.count(amino_acid) + offset for terminus in termini]
    return named("{}_end", residue_counts, "NC") + named("length", len(protein.sequence))


@pytest.fixture
def cloned_feature():
    return clone(count_terminal_residues(offset=-1)).set_params(window=3)


def test_named_blocks_become_columns(cloned_feature):
    assert cloned_feature.get_feature_names_out().tolist() == ["N_end", "C_end", "length"]
    assert cloned_feature.transform(["KAKAAA"]).tolist() == [[1, -1, 6]]


def test_function_parameters_become_estimator_parameters(cloned_feature):
    assert cloned_feature.get_params() == {"window": 3, "amino_acid": "K", "offset": -1}


def test_fingerprint_depends_on_parameters(cloned_feature):
    assert compute_fingerprint(cloned_feature) == compute_fingerprint(count_terminal_residues(window=3, offset=-1))
    assert compute_fingerprint(cloned_feature) != compute_fingerprint(count_terminal_residues(window=3))


def test_dict_keys_become_column_names():
    feature = descriptor(lambda protein: {"prolines": protein.residues.count("P")})()
    assert feature.get_feature_names_out().tolist() == ["prolines"]
    assert feature.transform(["MPP"]).tolist() == [[2]]


def test_unnamed_values_have_indexed_column_names():
    @descriptor(needs_profiles=True)
    def get_range(protein):
        return protein.profile.max(), protein.profile.min()

    assert get_range().get_feature_names_out().tolist() == ["get_range0", "get_range1"]


def test_cached_descriptor_computes_each_protein_once(empty_cache_directory):
    calls = []

    @descriptor(needs_profiles=True, cached=True)
    def get_range(protein):
        calls.append(protein)
        return protein.profile.max(), protein.profile.min()

    proteins = [Protein("p", "W", build_blosum_profile("W"))] * 3
    np.testing.assert_array_equal(get_range().transform(proteins), [[11, -4]] * 3)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: sequence.moran(lags=3), "Did you mean 'lag'"),
        (lambda: sequence.ctd(lag=3), "There are no valid choices"),
        (lambda: sequence.moran(lag=2.5).fit(["MK"]), "lag must be an integer from 1 to 100"),
        (lambda: sequence.paac(weight=-1).get_feature_names_out(), "weight must be a number from 0"),
        (lambda: pssm.edp(scale="sigmod").fit(["MK"]), "Did you mean 'sigmoid'"),
        (lambda: pssm.edp().transform(["MK"]), "has no PSSM"),
        (lambda: descriptor(lambda protein, lag: 0), "parameter 'lag' has no default"),
        (lambda: descriptor(lambda protein, transform=1: 0), "parameter 'transform' conflicts"),
        (
            lambda: descriptor(lambda protein: [0] * len(protein.sequence))().transform(["M", "MK"]),
            "1 values for 1 and 2 for",
        ),
        (
            lambda: descriptor(lambda protein: named("{}", [0, 1], "A"))().column_names(),
            "expected 2 column names, got 1",
        ),
    ],
)
def test_invalid_usage_raises_input_error(invalid_call, message):
    with pytest.raises(InputError, match=message):
        invalid_call()
