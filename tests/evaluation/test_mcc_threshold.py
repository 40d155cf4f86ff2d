"""The decision threshold of `protocol.threshold=mcc`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef, roc_curve

from siplab.methods.thresholds import find_mcc_threshold

LABEL_SCORE_PAIRS = st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3)), min_size=2, max_size=40)
NEGATIVE_WEIGHTS = st.sampled_from([1, 8])
SAMPLE_LABELS = (np.arange(1000) < 250).astype(int)


@given(LABEL_SCORE_PAIRS, NEGATIVE_WEIGHTS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_threshold_is_none_exactly_when_max_mcc_is_not_positive(label_score_pairs, negative_weight):
    labels, scores = np.array(label_score_pairs).T
    weights = np.where(labels, 1, negative_weight)
    max_mcc = max(matthews_corrcoef(labels, scores > threshold, sample_weight=weights) for threshold in range(-4, 4))
    assert (find_mcc_threshold(labels, scores, negative_weight) is None) == (max_mcc < 1e-9)


@given(LABEL_SCORE_PAIRS, NEGATIVE_WEIGHTS)
def test_threshold_is_strictly_between_two_scores(label_score_pairs, negative_weight):
    labels, scores = np.array(label_score_pairs).T
    threshold = find_mcc_threshold(labels, scores, negative_weight)
    if threshold is not None:
        assert scores.min() < threshold < scores.max()
        assert threshold not in scores


@given(st.integers(1, 50), st.integers(1, 50))
def test_threshold_is_midpoint_when_classes_are_separable(negative_count, positive_count):
    scores = np.concatenate([-np.arange(negative_count), 10 + np.arange(positive_count)])
    assert find_mcc_threshold((scores > 0).astype(int), scores) == 5


def find_argmax_threshold(scores):
    """Return the threshold with the highest MCC on `scores`, without smoothing."""
    false_positive_rates, true_positive_rates, thresholds = roc_curve(SAMPLE_LABELS, scores)
    predicted_positive_rates = (true_positive_rates + 3 * false_positive_rates) / 4
    variances = predicted_positive_rates * (1 - predicted_positive_rates)
    return thresholds[np.argmax((true_positive_rates - false_positive_rates) / np.sqrt(variances + 1e-9))]


def compute_held_out_mcc(score_samples, thresholds):
    """Return the pooled MCC when each sample is classified with the threshold of the previous sample."""
    predicted_labels = (score_samples > np.roll(thresholds, 1)[:, None]).astype(int)
    return matthews_corrcoef(np.tile(SAMPLE_LABELS, len(score_samples)), predicted_labels.ravel())


@pytest.fixture(scope="module")
def score_samples():
    return 0.5 * SAMPLE_LABELS + np.random.default_rng(0).normal(size=(100, len(SAMPLE_LABELS)))


@pytest.fixture(scope="module")
def fitted_thresholds(score_samples):
    return np.array([find_mcc_threshold(SAMPLE_LABELS, scores) for scores in score_samples])


@pytest.fixture(scope="module")
def argmax_thresholds(score_samples):
    return np.array([find_argmax_threshold(scores) for scores in score_samples])


def test_threshold_has_lower_variance_than_argmax(fitted_thresholds, argmax_thresholds):
    assert fitted_thresholds.std() < argmax_thresholds.std() / 2


def test_threshold_has_higher_held_out_mcc_than_argmax(score_samples, fitted_thresholds, argmax_thresholds):
    assert compute_held_out_mcc(score_samples, fitted_thresholds) > compute_held_out_mcc(
        score_samples, argmax_thresholds
    )
