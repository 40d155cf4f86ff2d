import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from sklearn.datasets import make_classification

from siplab.classifiers import RotationForestClassifier
from siplab.classifiers.rotation_forest import compute_chi2_statistics

X, y = make_classification(80, 11, random_state=0, flip_y=0.1)
SELECTED_FEATURE_COUNT = 8  # 70% of 11, rounded.


@pytest.fixture(scope="module")
def fitted_forest():
    return RotationForestClassifier(4, n_subsets=3, keep=0.7, random_state=0).fit(X, y)


@given(st.integers(0, 1000), st.sampled_from([2, 4, 5, 10]))
def test_chi2_statistics_match_scipy_on_quantile_bins(seed, bin_count):
    column = np.random.default_rng(seed).normal(size=len(y)) - y
    bin_indices = column.argsort().argsort() // (len(y) // bin_count)
    contingency_table = [np.bincount(y[bin_indices == bin_index], minlength=2) for bin_index in range(bin_count)]
    expected_statistic = chi2_contingency(contingency_table, correction=False).statistic
    constant_column = np.ones(len(y))
    statistics = compute_chi2_statistics(np.column_stack([column, constant_column]), y, bin_count)
    np.testing.assert_allclose(statistics, [expected_statistic, 0], atol=1e-9)


def test_fit_separates_nearly_equal_values():
    X_train = np.concatenate([np.linspace(-100, 100, 50), [0.001, 0.002]])[:, None]
    labels = np.append(np.arange(50) >= 25, [1, 0])
    assert RotationForestClassifier(1, random_state=0).fit(X_train, labels).score(X_train, labels) == 1


def test_fit_selects_features_with_highest_chi2(fitted_forest):
    expected_indices = np.argsort(compute_chi2_statistics(X, y))[-SELECTED_FEATURE_COUNT:]
    assert set(fitted_forest.selected_features_) == set(expected_indices)


def test_rotations_are_orthogonal(fitted_forest):
    for rotation in fitted_forest.rotations_:
        np.testing.assert_allclose(rotation @ rotation.T, np.eye(SELECTED_FEATURE_COUNT), atol=1e-9)


def test_rotation_blocks_may_have_unequal_sizes(fitted_forest):
    for rotation in fitted_forest.rotations_:
        assert sorted(np.count_nonzero(rotation, axis=0)) == [2, 2, 3, 3, 3, 3, 3, 3]


def test_training_accuracy_is_high(fitted_forest):
    assert fitted_forest.score(X, y) > 0.95


def test_probabilities_do_not_depend_on_thread_count(monkeypatch):
    parallel_probabilities = RotationForestClassifier(random_state=1).fit(X[:50], y[:50]).predict_proba(X)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    serial_probabilities = RotationForestClassifier(random_state=1).fit(X[:50], y[:50]).predict_proba(X)
    np.testing.assert_array_equal(serial_probabilities, parallel_probabilities)
