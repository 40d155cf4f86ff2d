"""Stratified assignment of protein groups to folds."""

from operator import mul

import numpy as np

from siplab.errors import InputError


def count_group_classes(classes: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the rows of each class in each group.

    Parameters
    ----------
    classes : ndarray of shape (n_samples,)
        The class of each row.
    groups : ndarray of shape (n_samples,)
        The group name of each row.

    Returns
    -------
    group_indices : ndarray of shape (n_samples,)
        The group index of each row. Groups are indexed by first occurrence, so their names have no effect.
    class_counts : ndarray of shape (group_count, class_count)
        The number of rows in each group and class. There are at least two columns.
    """
    _, first_row_indices, sorted_group_indices = np.unique(groups, return_index=True, return_inverse=True)
    occurrence_ranks = np.argsort(np.argsort(first_row_indices))
    group_indices = occurrence_ranks[sorted_group_indices]
    if not np.isin(classes, (0, 1)).all():
        _, classes = np.unique(classes, return_inverse=True)
    class_count = max(2, int(classes.max()) + 1)
    flat_indices = class_count * group_indices + classes.astype(int)
    class_counts = np.bincount(flat_indices, minlength=class_count * len(first_row_indices))
    return group_indices, class_counts.reshape(-1, class_count)


def require_both_classes(labels: np.ndarray, groups: np.ndarray, fold_count: int) -> None:
    """Raise `InputError` if the positives or the negatives in `labels` occur in fewer groups than there are folds."""
    _, class_counts = count_group_classes(labels, groups)
    for class_name, label in (("positives", 1), ("negatives", 0)):
        protein_count = class_counts[:, label].sum()
        group_count = np.count_nonzero(class_counts[:, label])
        if group_count < fold_count:
            raise InputError(
                f"There are too few {class_name} for {fold_count} folds: {protein_count} in {group_count} groups. "
                "Add proteins, lower protocol.folds, or set protocol.group=identical."
            )


def assign_stratified_folds(
    classes: np.ndarray, groups: np.ndarray, fold_count: int, seed: int | list[int]
) -> np.ndarray:
    """Assign each group to one fold, and balance the classes across the folds as far as the groups allow.

    The assignment is greedy. Groups are processed in descending order of size, with ties in random order.

    Parameters
    ----------
    classes : ndarray of shape (n_samples,)
        The class of each row.
    groups : ndarray of shape (n_samples,)
        The group name of each row.
    fold_count : int
        Number of folds.
    seed : int or list of int
        Seed for the order of groups of equal size.

    Returns
    -------
    ndarray of shape (n_samples,)
        The fold index of each row.
    """
    group_indices, class_counts = count_group_classes(classes, groups)
    group_count, class_count = class_counts.shape
    class_fractions = class_counts / np.maximum(class_counts.sum(axis=0), 1)
    shuffled_groups = np.random.default_rng(seed).permutation(group_count)
    group_sizes = class_counts[shuffled_groups].sum(axis=1)
    size_order = np.argsort(-group_sizes, kind="stable")

    fold_fractions = [[0.0] * class_count for _ in range(fold_count)]
    group_folds = np.zeros(group_count, int)
    for group_index in shuffled_groups[size_order].tolist():
        group_fractions = class_fractions[group_index].tolist()
        fold_index = _select_fold(group_fractions, fold_fractions)
        group_folds[group_index] = fold_index
        for class_index, fraction in enumerate(group_fractions):
            fold_fractions[fold_index][class_index] += fraction
    return group_folds[group_indices]


def _select_fold(group_fractions: list[float], fold_fractions: list[list[float]]) -> int:
    """Return the index of the fold with the smallest fraction of the group's classes.

    `group_fractions[c]` and `fold_fractions[f][c]` are the fractions of all rows of class c that are in the group and
    in fold f. A fold without one of the group's classes has priority, so that every fold contains every class.
    """
    group_classes = [class_index for class_index, fraction in enumerate(group_fractions) if fraction]
    group_classes.reverse()
    sort_keys = []
    for fold_index, fractions in enumerate(fold_fractions):
        has_classes = [fractions[class_index] > 0 for class_index in group_classes]
        overlap = sum(map(mul, group_fractions, fractions, strict=True))
        sort_keys.append((has_classes, overlap, fold_index))
    _, _, best_fold_index = min(sort_keys)
    return best_fold_index
