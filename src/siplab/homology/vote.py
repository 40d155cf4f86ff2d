"""The homolog vote: class probabilities from the classes of a protein's homologs."""

import numpy as np


def compute_vote(
    hits: np.ndarray, hit_weights: np.ndarray, target_classes: np.ndarray, prior: np.ndarray, prior_weight: float
) -> np.ndarray:
    """Return each query's weighted class fractions among its hits, smoothed toward a prior.

    Parameters
    ----------
    hits : ndarray of shape (hit_count,)
        Pairs from `HomologIndex.pairs`, with the fields `query` and `target`.
    hit_weights : ndarray of shape (hit_count,)
        The weight of each hit.
    target_classes : ndarray of shape (target_count,)
        The class index of each target protein.
    prior : ndarray of shape (query_count, class_count)
        The class probabilities of each query before its hits are counted.
    prior_weight : float
        The weight of `prior`, on the scale of `hit_weights`. It must be positive.

    Returns
    -------
    ndarray of shape (query_count, class_count)
        Probabilities that sum to 1 in each row.
    """
    votes = np.zeros(prior.shape)
    query_indices = hits["query"]
    target_indices = hits["target"]
    np.add.at(votes, (query_indices, target_classes[target_indices]), hit_weights)
    votes += prior_weight * prior
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))
