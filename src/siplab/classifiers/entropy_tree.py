"""Exact decision tree induction by information gain, vectorized over the nodes of each level.

Each column is sorted once, and `x log x` is read from a lookup table. scikit-learn sorts in every node and computes
logarithms for every candidate split, so it builds the same tree several times more slowly.

An open node is one that can still be split. Each row of the array `sorted_rows` corresponds to one column of the input.
It lists the row indices of all open nodes, ordered by node and then by the value of that column. A position is an index
into such a list.
"""

import numpy as np
from scipy.special import xlogy

from siplab.classifiers.trees import NO_CHILD, TreeNodes, concatenate_nodes

_VALUES_PER_BLOCK = 1 << 16  # A block of this size stays in the CPU cache.
_NO_SPLIT = -1
_CLOSED = 0
_OPEN_LEFT = 1
_OPEN_RIGHT = 2


def grow_tree(X: np.ndarray, class_indices: np.ndarray, min_samples_leaf: int, rng: np.random.Generator) -> TreeNodes:
    """Split nodes until each is pure or has no split with `min_samples_leaf` rows in both children.

    `rng` breaks ties between features. The value of a node is the fraction of its rows in each class.
    """
    feature_order = rng.permutation(X.shape[1])
    columns = np.ascontiguousarray(X.T[feature_order])
    class_count = int(class_indices.max()) + 1
    possible_counts = np.arange(len(X) + 1.0)
    xlogx = xlogy(possible_counts, possible_counts)

    sorted_rows = np.argsort(columns, axis=1)
    class_counts = np.bincount(class_indices, minlength=class_count)[None]  # One row per node of the current level.
    is_open = _can_split(class_counts, min_samples_leaf)
    levels = []
    node_count = 0
    while len(class_counts):
        level = _make_leaves(class_counts)
        levels.append(level)
        node_count += len(class_counts)
        if not is_open.any():
            break

        open_class_counts = class_counts[is_open]
        best_columns, split_positions = _find_best_splits(
            columns, sorted_rows, class_indices, open_class_counts, min_samples_leaf, xlogx
        )
        has_split = split_positions != _NO_SPLIT
        parent_indices = np.flatnonzero(is_open)[has_split]
        split_count = len(parent_indices)
        split_columns = best_columns[has_split]
        level.feature[parent_indices] = feature_order[split_columns]
        level.threshold[parent_indices] = _compute_thresholds(
            columns, sorted_rows, split_columns, split_positions[has_split]
        )
        # The next level contains all left children, followed by all right children.
        left_children = node_count + np.arange(split_count)
        level.children[parent_indices] = np.column_stack([left_children, left_children + split_count])

        row_indices, child_indices = _assign_rows_to_children(
            sorted_rows, open_class_counts.sum(axis=1), best_columns, split_positions
        )
        flat_indices = child_indices * class_count + class_indices[row_indices]
        class_counts = np.bincount(flat_indices, minlength=2 * split_count * class_count).reshape(-1, class_count)
        is_open = _can_split(class_counts, min_samples_leaf)

        child_states = np.where(is_open, np.repeat([_OPEN_LEFT, _OPEN_RIGHT], split_count), _CLOSED)
        row_states = np.full(len(X), _CLOSED, np.int8)
        row_states[row_indices] = child_states[child_indices]
        sorted_rows = _partition_rows(sorted_rows, row_states)
    return concatenate_nodes(levels)


def _make_leaves(class_counts: np.ndarray) -> TreeNodes:
    """Return a leaf for each row of `class_counts`."""
    node_count = len(class_counts)
    return TreeNodes(
        children=np.full((node_count, 2), NO_CHILD),
        feature=np.zeros(node_count, int),
        threshold=np.zeros(node_count),
        value=class_counts / class_counts.sum(axis=1, keepdims=True),
    )


def _can_split(class_counts: np.ndarray, min_samples_leaf: int) -> np.ndarray:
    """Return whether each node is impure and has at least `2 * min_samples_leaf` rows."""
    is_impure = np.count_nonzero(class_counts, axis=1) > 1
    return np.asarray(is_impure & (class_counts.sum(axis=1) >= 2 * min_samples_leaf))


def _compute_thresholds(
    columns: np.ndarray, sorted_rows: np.ndarray, split_columns: np.ndarray, split_positions: np.ndarray
) -> np.ndarray:
    """Return the midpoint between the last left value and the first right value of each split."""
    adjacent_positions = np.stack([split_positions, split_positions + 1])
    adjacent_rows = sorted_rows[split_columns, adjacent_positions]
    return columns[split_columns, adjacent_rows].mean(axis=0, dtype=float)


def _assign_rows_to_children(
    sorted_rows: np.ndarray, node_sizes: np.ndarray, best_columns: np.ndarray, split_positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of all nodes that are split, and the index of each row's node in the next level."""
    has_split = split_positions != _NO_SPLIT
    node_indices = np.repeat(np.arange(len(node_sizes)), node_sizes)
    positions = np.flatnonzero(has_split[node_indices])
    node_indices = node_indices[positions]
    column_indices = best_columns[node_indices]
    row_indices = sorted_rows[column_indices, positions]

    left_children = (has_split.cumsum() - 1)[node_indices]
    right_children = left_children + has_split.sum()
    goes_right = positions > split_positions[node_indices]
    return row_indices, np.where(goes_right, right_children, left_children)


def _partition_rows(sorted_rows: np.ndarray, row_states: np.ndarray) -> np.ndarray:
    """Return `sorted_rows` for the next level: a stable partition into open left and open right children."""
    position_states = row_states.take(sorted_rows).ravel()
    left_rows = sorted_rows.compress(position_states == _OPEN_LEFT).reshape(len(sorted_rows), -1)
    right_rows = sorted_rows.compress(position_states == _OPEN_RIGHT).reshape(len(sorted_rows), -1)
    return np.hstack([left_rows, right_rows])


def _find_best_splits(
    columns: np.ndarray,
    sorted_rows: np.ndarray,
    class_indices: np.ndarray,
    class_counts: np.ndarray,
    min_samples_leaf: int,
    xlogx: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best column of each open node, and the position of the last row of its left child or `_NO_SPLIT`."""
    node_sizes = class_counts.sum(axis=1)
    node_starts = node_sizes.cumsum() - node_sizes
    node_indices = np.repeat(np.arange(len(node_sizes)), node_sizes)
    positions = np.arange(node_sizes.sum())
    left_sizes = positions + 1 - node_starts[node_indices]
    right_sizes = node_sizes[node_indices] - left_sizes

    purities = _compute_purities(columns, sorted_rows, class_indices, class_counts, node_indices, left_sizes, xlogx)
    gains = purities.max(axis=0) - xlogx[left_sizes] - xlogx[right_sizes]
    gains[np.minimum(left_sizes, right_sizes) < min_samples_leaf] = -np.inf
    best_gains = np.maximum.reduceat(gains, node_starts)
    is_best = gains == best_gains[node_indices]
    best_positions = np.maximum.reduceat(np.where(is_best, positions, _NO_SPLIT), node_starts)
    best_columns = purities[:, best_positions].argmax(axis=0)
    return best_columns, np.where(best_gains > -np.inf, best_positions, _NO_SPLIT)


def _compute_purities(
    columns: np.ndarray,
    sorted_rows: np.ndarray,
    class_indices: np.ndarray,
    class_counts: np.ndarray,
    node_indices: np.ndarray,
    left_sizes: np.ndarray,
    xlogx: np.ndarray,
) -> np.ndarray:
    """Return the sum of `x log x` over the class counts of both children, for a split after each column and position.

    A split between equal values is invalid and gets -inf. `node_indices` and `left_sizes` have an element per position.
    """
    preceding_counts = (class_counts.cumsum(axis=0) - class_counts)[node_indices].T.copy()
    node_class_counts = class_counts[node_indices].T.copy()
    class_count = class_counts.shape[1]
    class_indicators = [(class_indices == class_index).astype(np.intp) for class_index in range(class_count)]

    purities = np.empty(sorted_rows.shape)
    columns_per_block = max(1, _VALUES_PER_BLOCK // len(node_indices))
    for start in range(0, len(sorted_rows), columns_per_block):
        block_rows = sorted_rows[start : start + columns_per_block]
        block_purities = purities[start : start + columns_per_block]
        block_purities[:] = 0
        remaining_counts = left_sizes
        for class_index in reversed(range(class_count)):
            if class_index > 0:
                cumulative_counts = class_indicators[class_index].take(block_rows).cumsum(axis=1)
                left_counts = cumulative_counts - preceding_counts[class_index]
                remaining_counts = remaining_counts - left_counts
            else:
                left_counts = remaining_counts  # Avoids one cumulative sum.
            block_purities += xlogx.take(left_counts)
            block_purities += xlogx.take(node_class_counts[class_index] - left_counts)

        column_offsets = columns.shape[1] * np.arange(start, start + len(block_rows))
        sorted_values = columns.take(block_rows + column_offsets[:, None])
        equals_next = sorted_values[:, :-1] == sorted_values[:, 1:]
        block_purities[:, :-1][equals_next] = -np.inf
    return purities
