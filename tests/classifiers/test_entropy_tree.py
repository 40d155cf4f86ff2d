import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

from siplab.classifiers.entropy_tree import grow_tree
from siplab.classifiers.trees import ForestScorer

ROW_COUNT = 40
FEATURE_COUNT = 3
with_random_tree_params = given(
    seed=st.integers(0, 1000),
    class_count=st.integers(2, 4),
    min_samples_leaf=st.sampled_from([1, 3, 8]),
    decimals=st.sampled_from([1, 5]),
)


def grow_random_tree(seed, class_count, min_samples_leaf, decimals):
    """Return a random matrix, its labels, and the tree grown on them. A small `decimals` creates tied values."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROW_COUNT, FEATURE_COUNT)).round(decimals).astype(np.float32)
    y = np.arange(ROW_COUNT) % class_count
    return X, y, grow_tree(X, y, min_samples_leaf, rng)


def find_rows_by_node(tree, X):
    """Return the indices of the rows of `X` that reach each node of `tree`."""
    rows_by_node = {0: np.arange(len(X))}
    for node_index, (left_child, right_child) in enumerate(tree.children):
        if left_child >= 0:
            row_indices = rows_by_node[node_index]
            goes_right = X[row_indices, tree.feature[node_index]] > tree.threshold[node_index]
            rows_by_node[left_child] = row_indices[~goes_right]
            rows_by_node[right_child] = row_indices[goes_right]
    assert len(rows_by_node) == len(tree.children)
    return rows_by_node


@with_random_tree_params
def test_node_value_is_class_distribution(seed, class_count, min_samples_leaf, decimals):
    X, y, tree = grow_random_tree(seed, class_count, min_samples_leaf, decimals)
    for node_index, row_indices in find_rows_by_node(tree, X).items():
        class_counts = np.bincount(y[row_indices], minlength=class_count)
        np.testing.assert_allclose(tree.value[node_index], class_counts / len(row_indices))


@with_random_tree_params
def test_information_gain_matches_sklearn_best_split(seed, class_count, min_samples_leaf, decimals):
    X, y, tree = grow_random_tree(seed, class_count, min_samples_leaf, decimals)
    rows_by_node = find_rows_by_node(tree, X)
    for node_index, row_indices in rows_by_node.items():
        classifier = DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=min_samples_leaf)
        stump = classifier.fit(X[row_indices], y[row_indices]).tree_
        children = tree.children[node_index]
        is_leaf = children[0] < 0
        assert is_leaf == (stump.node_count == 1)
        if not is_leaf:
            child_entropy = sum(len(rows_by_node[child]) * entropy(tree.value[child], base=2) for child in children)
            assert child_entropy == pytest.approx(stump.n_node_samples[1:] @ stump.impurity[1:])


@with_random_tree_params
def test_forest_scorer_returns_leaf_value(seed, class_count, min_samples_leaf, decimals):
    X, _, tree = grow_random_tree(seed, class_count, min_samples_leaf, decimals)
    probabilities = ForestScorer.from_trees([tree], np.arange(FEATURE_COUNT)).predict_proba(X)
    rows_by_node = find_rows_by_node(tree, X)
    for leaf_index in np.flatnonzero(tree.children[:, 0] < 0):
        assert (probabilities[rows_by_node[leaf_index]] == tree.value[leaf_index]).all()
