import pytest

from siplab.web.interpretation import build_interpretation


@pytest.fixture
def legacy_model(model):
    """A model whose card omits the keys that were added after the first release."""
    for key in ("strata", "calibrated_on", "against_monomers"):
        model.card.pop(key, None)
    return model


def build_stratum(true_positives, false_positives, false_negatives, true_negatives):
    """Return the model card entry of a stratum with this confusion matrix."""
    predicted_positives = true_positives + false_positives
    actual_positives = true_positives + false_negatives
    protein_count = predicted_positives + false_negatives + true_negatives
    return {
        "proteins": protein_count,
        "share_called": predicted_positives / protein_count,
        "share_positive": actual_positives / protein_count,
        "precision": true_positives / predicted_positives,
        "npv": true_negatives / (true_negatives + false_negatives),
        "sensitivity": true_positives / actual_positives,
    }


def test_reliability_pools_only_calibration_strata(model):
    strata = {
        "a": build_stratum(50, 10, 10, 30),
        "b": build_stratum(10, 10, 30, 30),
        "other": build_stratum(1, 99, 99, 1),
    }
    model.card |= {"strata": strata, "calibrated_on": ["a", "b"], "against_monomers": True}
    assert "75% of the oligomer calls and 60% of the monomer calls" in build_interpretation(model).reliability


def test_reliability_uses_overall_metrics_for_legacy_card(legacy_model):
    precision = legacy_model.card["scores"]["mean"]["precision"]
    assert f"{precision:.0%} of those called" in build_interpretation(legacy_model).reliability


def test_reliability_omits_monomers_for_legacy_card(legacy_model):
    assert "monomer" not in build_interpretation(legacy_model).reliability


def test_reliability_states_only_threshold_when_metrics_are_missing(legacy_model):
    legacy_model.card["scores"]["mean"] = {"accuracy": 0.5}
    assert build_interpretation(legacy_model).reliability.endswith(f"{legacy_model.probability_threshold:.0%}.")
