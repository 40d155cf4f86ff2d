import numpy as np
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from siplab.classifiers import KernelRidgeClassifier

ROW_COUNT = 80
ALPHA = 2
X, y = make_classification(ROW_COUNT, 11, random_state=0, flip_y=0.1)
KERNEL = rbf_kernel(X, gamma=1 / X.var(axis=0).sum())
MULTICLASS_LABELS = np.arange(ROW_COUNT) % 3
MULTICLASS_TARGETS = 2 * np.eye(3)[MULTICLASS_LABELS] - 1
GROUPS = np.minimum(np.arange(ROW_COUNT), 50)  # 50 singletons, and one group of 30 rows.


def compute_expected_group_weights():
    """Return the normalized sample weights for `GROUPS` and `group_power=0.5`."""
    weights = np.where(GROUPS == 50, 30**-0.5, 1)
    return weights / weights.mean()


def compute_scores_with_intercept(targets, weights):
    """Return the fitted values of an exact weighted kernel ridge regression with an unpenalized intercept."""
    ones_column = np.ones((ROW_COUNT, 1))
    system_matrix = np.block([[KERNEL + np.diag(ALPHA / weights), ones_column], [ones_column.T, 0]])
    solution = np.linalg.solve(system_matrix, np.insert(targets, ROW_COUNT, 0, axis=0))
    return KERNEL @ solution[:-1] + solution[-1]


def test_approximation_is_exact_when_all_rows_are_centers():
    classifier = KernelRidgeClassifier(ALPHA, random_state=0).fit(X, y)
    expected_scores = compute_scores_with_intercept(2.0 * y - 1, np.ones(ROW_COUNT))
    np.testing.assert_allclose(classifier.decision_function(X), expected_scores, atol=0.01)


def test_approximate_fit_downweights_large_groups():
    classifier = KernelRidgeClassifier(ALPHA, n_centres=ROW_COUNT, group_power=0.5)
    classifier.fit(X, MULTICLASS_LABELS, groups=GROUPS)
    expected_scores = compute_scores_with_intercept(MULTICLASS_TARGETS, compute_expected_group_weights())
    np.testing.assert_allclose(classifier.decision_function(X), expected_scores, atol=0.02)


def test_exact_fit_downweights_large_groups():
    classifier = KernelRidgeClassifier(ALPHA, n_centres=None, group_power=0.5)
    classifier.fit(X, MULTICLASS_LABELS, groups=GROUPS)
    weights = compute_expected_group_weights()
    intercept = np.average(MULTICLASS_TARGETS, axis=0, weights=weights)
    regression = KernelRidge(ALPHA, kernel="precomputed").fit(KERNEL, MULTICLASS_TARGETS - intercept, weights)
    np.testing.assert_allclose(classifier.decision_function(X), regression.predict(KERNEL) + intercept, atol=1e-5)
