"""The reference values are from pssmpro and iFeatureOmega, and are stored by benchmarks/descriptor_references.py."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_random_sequence

from siplab.data.proteins import Protein
from siplab.features import AutoCovariance
from siplab.features.descriptors import pssm, sequence
from siplab.features.descriptors.base import find_descriptors
from siplab.features.descriptors.residue_tables import (
    BACKGROUND_FREQUENCIES,
    CTD_CLASSES,
    TRIAD_CLASSES,
    load_standardized_properties,
)
from siplab.homology.blosum import build_blosum_profile, load_blosum62
from siplab.io.alphabet import AMINO_ACIDS
from siplab.runtime.fingerprint import compute_fingerprint

DESCRIPTOR_CLASSES = find_descriptors(pssm, sequence)
REFERENCES = dict(np.load(Path(__file__).with_name("descriptor_references.npz")))
SEQUENCE_LENGTHS = np.array([[len(residues)] for residues in REFERENCES["sequences"]])
PROTEINS = [
    Protein("p", str(residues), scores)
    for residues, scores in zip(
        REFERENCES["sequences"], np.split(REFERENCES["pssms"], SEQUENCE_LENGTHS[0]), strict=True
    )
]
REVERSED_PROTEINS = [Protein("p", protein.sequence[::-1], protein.pssm[::-1]) for protein in PROTEINS]
NAMES_MATCHING_REFERENCE = (
    "aac_pssm d_fpssm smoothed_pssm pssm_composition rpm_pssm s_fpssm dpc_pssm k_separated_bigrams_pssm tri_gram_pssm "
    "eedp edp rpssm pse_pssm aadp_pssm medp ctd conjoint_triads moreau_broto moran geary"
)
INTEGER_PARAMETERS = ("lag", "distance", "gap", "flank", "rows", "blocks")
TITIN_LENGTH = 35_000


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6 * np.abs(expected).max())


def compute_columns(feature, protein):
    """Return the output of `feature` for `protein`, keyed by column name."""
    return dict(zip(feature.get_feature_names_out(), feature.transform([protein])[0].tolist(), strict=True))


def compute_nonzero_columns(feature, protein):
    return {name: value for name, value in compute_columns(feature, protein).items() if value}


def make_blosum_protein(residues):
    return Protein("p", residues, build_blosum_profile(Protein("p", residues).residues))


def transpose_pair_columns(matrix):
    return matrix.reshape(-1, 20, 20).mT.reshape(-1, 400)


def get_pssm_column(protein, amino_acid):
    return protein.pssm[:, AMINO_ACIDS.index(amino_acid)].astype(float)


def compute_expected_mean(protein, formula, distance):
    """Return the mean of `formula(P[i, A], P[i + distance, W])` as a `pytest.approx`."""
    score_pairs = zip(get_pssm_column(protein, "A"), get_pssm_column(protein, "W")[distance:], strict=False)
    terms = [formula(left, right) for left, right in score_pairs]
    return pytest.approx(sum(terms) / max(len(terms), 1), rel=1e-4, abs=1e-4)


@st.composite
def generate_proteins(draw, alphabet=AMINO_ACIDS + "XUB"):
    """Draw a short protein, possibly of low complexity, whose scores range from a constant to all of int8."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    length = draw(st.integers(1, 45))
    alphabet_size = draw(st.sampled_from([1, 2, len(alphabet)]))
    min_score, max_score = draw(st.sampled_from([(-9, 12), (-1, -1), (0, 0), (-128, 127)]))
    residues = "".join(rng.choice(rng.permutation(list(alphabet))[:alphabet_size], length))
    return Protein("p", residues, rng.integers(min_score, max_score, (length, 20), np.int8, endpoint=True))


@pytest.fixture(scope="module")
def edge_case_proteins():
    """Nonstandard residues, their standardized equivalent, two minimal sequences, and one as long as titin."""
    long_sequence = make_random_sequence(np.random.default_rng(0), TITIN_LENGTH)
    return [make_blosum_protein(residues) for residues in ("MUOBZJXKVLAW", "MCKXXXXKVLAW", "M", "XX", long_sequence)]


@pytest.fixture(scope="module", params=DESCRIPTOR_CLASSES)
def default_descriptor(request):
    return DESCRIPTOR_CLASSES[request.param]()


@pytest.fixture(scope="module")
def edge_case_matrix(default_descriptor, edge_case_proteins):
    return default_descriptor.transform(edge_case_proteins)


def test_references_cover_all_descriptors():
    assert len(DESCRIPTOR_CLASSES) == 30
    assert REFERENCES.keys() > DESCRIPTOR_CLASSES.keys()


def test_descriptor_fingerprints_are_distinct():
    assert len({compute_fingerprint(cls()) for cls in DESCRIPTOR_CLASSES.values()}) == len(DESCRIPTOR_CLASSES)


@pytest.mark.parametrize("name", NAMES_MATCHING_REFERENCE.split())
def test_descriptor_matches_reference(name):
    assert_close(DESCRIPTOR_CLASSES[name]().transform(PROTEINS), REFERENCES[name])


@pytest.mark.parametrize("name", ["dipeptides", "cksaap"])
def test_pair_frequencies_match_ifeature_after_sorting_columns(name):
    feature = DESCRIPTOR_CLASSES[name]()
    alphabetical_order = np.argsort(feature.get_feature_names_out())
    assert_close(feature.transform(PROTEINS)[:, alphabetical_order], REFERENCES[name])


@pytest.mark.parametrize("name", ["paac", "apaac", "qso"])
def test_pseudo_composition_matches_ifeature_after_conversion_to_counts(name):
    feature = DESCRIPTOR_CLASSES[name]()
    is_factor = np.array(["lag" in column_name for column_name in feature.get_feature_names_out()])
    actual = feature.transform(PROTEINS) * np.where(is_factor, 1, SEQUENCE_LENGTHS)
    np.testing.assert_allclose(actual, REFERENCES[name], rtol=1e-4)


@pytest.mark.parametrize(("name", "feature"), [("pssm_ac", AutoCovariance(10)), ("pssm_cc", pssm.pssm_cc())])
def test_covariance_matches_pssmpro_after_division_by_length(name, feature):
    assert_close(feature.transform(PROTEINS) / SEQUENCE_LENGTHS, REFERENCES[name])


def test_dp_pssm_matches_pssmpro_without_sign_of_negative_differences():
    column_signs = np.r_[[1] * 40, [1, -1] * 100]
    assert_close(pssm.dp_pssm().transform(PROTEINS) * column_signs, REFERENCES["dp_pssm"])


def test_ab_pssm_matches_pssmpro_when_length_is_multiple_of_block_count():
    assert_close(pssm.ab_pssm().transform(PROTEINS)[0], REFERENCES["ab_pssm"][0])


def test_ab_pssm_distributes_remainder_unlike_pssmpro():
    assert_close(REFERENCES["ab_pssm"][1, -20:], PROTEINS[1].pssm[-11:].mean(axis=0))
    assert_close(pssm.ab_pssm().transform(PROTEINS)[1, -20:], PROTEINS[1].pssm[-5:].mean(axis=0))


def test_tpc_pssm_matches_pssmpro_of_reversed_sigmoid_scores():
    actual = transpose_pair_columns(pssm.tpc_pssm().transform(PROTEINS))
    assert_close(actual, REFERENCES["tpc_pssm of the reversed sigmoid"])


def test_tpc_pssm_of_reversed_protein_matches_pssmpro():
    actual = transpose_pair_columns(pssm.tpc_pssm(scale="raw").transform(REVERSED_PROTEINS))
    assert_close(actual, REFERENCES["tpc_pssm"])


def test_aatp_of_reversed_protein_matches_pssmpro():
    matrix = pssm.aatp(scale="raw").transform(REVERSED_PROTEINS)
    assert_close(np.hstack([matrix[:, :20], transpose_pair_columns(matrix[:, 20:])]), REFERENCES["aatp"])


def test_probability_scale_sums_to_one_at_each_position():
    probabilities = pssm.scale_pssm(make_blosum_protein(AMINO_ACIDS), "probability")
    np.testing.assert_allclose(probabilities.sum(axis=0), 1)


def test_probability_scale_maps_zero_scores_to_background_frequencies():
    probabilities = pssm.scale_pssm(Protein("p", "A", np.zeros((1, 20), np.int8)), "probability")
    np.testing.assert_allclose(probabilities[:, 0], BACKGROUND_FREQUENCIES)


def test_probability_scale_uses_lambda_of_blosum62():
    """The background-weighted odds ratios of BLOSUM62 sum to 1 only for the correct λ."""
    blosum = load_blosum62()
    probabilities = pssm.scale_pssm(make_blosum_protein(AMINO_ACIDS), "probability")
    log_odds = np.log(probabilities.T / BACKGROUND_FREQUENCIES)
    nats_per_score = np.diff(log_odds[0, :2]) / np.diff(blosum[0, :2])
    odds_ratios = np.exp(nats_per_score * blosum[:20])
    assert BACKGROUND_FREQUENCIES @ odds_ratios @ BACKGROUND_FREQUENCIES == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("classes", [TRIAD_CLASSES, *CTD_CLASSES.values()], ids=["triads", *CTD_CLASSES])
def test_classes_partition_amino_acids(classes):
    assert sorted("".join(classes)) == sorted(AMINO_ACIDS)


@settings(max_examples=25)
@given(generate_proteins(), st.sampled_from(["raw", "sigmoid", "standard", "probability"]), st.integers(1, 12))
def test_finite_row_is_independent_of_batch(protein, scale, integer_argument):
    candidate_params = dict.fromkeys(INTEGER_PARAMETERS, integer_argument) | {"scale": scale}
    for name, cls in DESCRIPTOR_CLASSES.items():
        feature = cls(**{key: value for key, value in candidate_params.items() if key in cls().get_params()})
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            single_row = feature.transform([protein])[0]
            batch_row = feature.transform([PROTEINS[0], protein])[1]
        assert np.isfinite(single_row).all(), name
        np.testing.assert_array_equal(single_row, batch_row, name)


def test_each_column_has_distinct_name(default_descriptor, edge_case_matrix):
    assert len(set(default_descriptor.get_feature_names_out())) == edge_case_matrix.shape[1]


def test_edge_case_proteins_have_finite_values(edge_case_matrix):
    assert np.isfinite(edge_case_matrix).all()


def test_nonstandard_residues_are_standardized(edge_case_matrix):
    np.testing.assert_array_equal(edge_case_matrix[0], edge_case_matrix[1])


@settings(max_examples=15)
@given(generate_proteins(), st.integers(1, 4))
def test_pssm_cc_matches_formula(protein, lag):
    left_mean = get_pssm_column(protein, "A").mean()
    right_mean = get_pssm_column(protein, "W").mean()
    expected = compute_expected_mean(protein, lambda left, right: (left - left_mean) * (right - right_mean), lag)
    assert compute_columns(pssm.pssm_cc(lag=lag), protein)[f"lag{lag}_AW"] == expected


@settings(max_examples=15)
@given(generate_proteins())
def test_aadp_pssm_matches_formula(protein):
    expected = compute_expected_mean(protein, lambda left, right: left * right, 1)
    assert compute_columns(pssm.aadp_pssm(), protein)["product_AW"] == expected


@settings(max_examples=15)
@given(generate_proteins())
def test_medp_matches_formula(protein):
    expected = compute_expected_mean(protein, lambda left, right: (left - right) ** 2 / 4, 2)
    assert compute_columns(pssm.medp(), protein)["difference_AW"] == expected


@settings(max_examples=15)
@given(generate_proteins(), st.integers(1, 4))
def test_k_separated_bigrams_match_formula(protein, distance):
    expected = get_pssm_column(protein, "A")[:-distance] @ get_pssm_column(protein, "W")[distance:]
    columns = compute_columns(pssm.k_separated_bigrams_pssm(distance=distance, scale="raw"), protein)
    assert columns["bigram_AW"] == pytest.approx(expected, abs=1e-6)


@settings(max_examples=15)
@given(generate_proteins(), st.integers(1, 4))
def test_smoothed_pssm_matches_formula(protein, flank):
    scores = get_pssm_column(protein, "W")
    expected = scores[4 - flank : 5 + flank].sum() if len(scores) >= 5 else 0
    assert compute_columns(pssm.smoothed_pssm(flank=flank, rows=5), protein)["row5_W"] == expected


@settings(max_examples=15)
@given(generate_proteins())
def test_ab_pssm_stays_within_score_range(protein):
    block_means = pssm.ab_pssm().transform([protein]).reshape(20, 20)
    assert (block_means >= protein.pssm.min(axis=0)).all()
    assert (block_means <= protein.pssm.max(axis=0)).all()


@given(generate_proteins(AMINO_ACIDS))
def test_frequencies_are_normalized(random_protein):
    protein = make_blosum_protein(random_protein.sequence)
    has_pairs = len(protein.sequence) > 1
    expected_sums = [
        (sequence.dipeptides(), 1 if has_pairs else 0),
        (sequence.paac(), 1),
        (sequence.qso(), 2),
        (pssm.tpc_pssm(), 20 if has_pairs else 0),
    ]
    for feature, expected_sum in expected_sums:
        assert feature.transform([protein]).sum() == pytest.approx(expected_sum, rel=1e-5)


def test_cksaap_counts_x_only_as_position():
    expected = {"gap0_KC": 1 / 4, "gap0_CD": 1 / 4, "gap1_AK": 1 / 3, "gap1_KD": 1 / 3}
    assert compute_nonzero_columns(sequence.cksaap(gap=1), "AXKUD") == pytest.approx(expected)


def test_conjoint_triads_skip_triads_with_x():
    assert compute_nonzero_columns(sequence.conjoint_triads(), "AXKUD") == {"RK_C_DE": 1}


def test_ctd_counts_x_only_as_position():
    columns = compute_columns(sequence.ctd(), "AXKUD")
    assert [columns[f"composition_charge_{label}"] for label in "123"] == pytest.approx([0.2, 0.4, 0.2])
    assert [columns[f"transition_charge_{pair}"] for pair in (12, 13, 23)] == [0.25, 0, 0.25]
    assert [columns[f"distribution_charge_2_{percentile}"] for percentile in (0, 100)] == [20, 80]


def test_ctd_distribution_is_zero_for_absent_class():
    assert compute_columns(sequence.ctd(), "AAK")["distribution_charge_3_100"] == 0


def test_ctd_is_zero_when_all_residues_are_x():
    assert not compute_nonzero_columns(sequence.ctd(), Protein("p", "XX"))


def test_moreau_broto_uses_mean_property_values_for_x():
    assert not compute_nonzero_columns(sequence.moreau_broto(lag=1), "AXW")


@pytest.mark.parametrize("residues", ["L" * 7, "Q" * 333, "W"], ids=len)
@pytest.mark.parametrize(("feature", "expected"), [(sequence.moran(), 0), (sequence.geary(), 1)], ids=repr)
def test_homopolymer_has_no_autocorrelation(feature, expected, residues):
    assert (feature.transform([residues]) == expected).all()


@pytest.mark.parametrize(
    ("feature", "expected"), [(sequence.moran(), [-1, 1, -1, 0]), (sequence.geary(), [1.5, 0, 1.5, 1])], ids=repr
)
def test_lag_beyond_sequence_has_no_autocorrelation(feature, expected):
    columns = compute_columns(feature, "AWAW")
    assert [columns[f"volume_lag{lag}"] for lag in (1, 2, 3, 4)] == expected


@pytest.mark.parametrize("multiplier", [1, 2])
def test_apaac_bounds_divisor_for_negative_factors(multiplier):
    _, properties = load_standardized_properties("chou")
    hydrophobicity, hydrophilicity, _ = properties[:, [AMINO_ACIDS.index(amino_acid) for amino_acid in "RF"]]
    zero_divisor_weight = -1 / (hydrophobicity.prod() + hydrophilicity.prod())
    assert compute_columns(sequence.apaac(weight=multiplier * zero_divisor_weight), "RF")["R"] == pytest.approx(5)
