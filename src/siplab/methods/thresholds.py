"""Selection of the decision threshold. Each candidate is the midpoint of two consecutive distinct scores."""

import numpy as np

_CHANCE_MCC_TOLERANCE = 1e-12
_MIN_UNEXPLAINED_VARIANCE = 1e-9  # Keeps the standard error positive at an MCC of 1.


def compute_mcc(tn: np.ndarray, fp: np.ndarray, fn: np.ndarray, tp: np.ndarray) -> np.ndarray:
    """Return the Matthews correlation coefficient of each set of confusion counts, or 0 where it is undefined."""
    denominator = np.sqrt(np.abs((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
    return np.asarray((tp * tn - fp * fn) / np.where(denominator > 0, denominator, np.inf))


def find_mcc_threshold(labels: np.ndarray, scores: np.ndarray, negative_weight: float = 1.0) -> float | None:
    """Return a smoothed estimate of the threshold that maximizes the MCC, or None if no MCC is positive.

    The MCC is flat near its maximum, so the argmax has a high variance between samples. Instead, each candidate is
    weighted by `exp(-d)`, where `d` is its distance from the maximum MCC in standard errors, and the candidate nearest
    to the weighted mean rank is returned. `negative_weight` is the sample weight of each negative.
    """
    unique_scores, score_indices, score_counts = np.unique(scores, return_inverse=True, return_counts=True)
    false_negatives = np.bincount(score_indices, labels == 1).cumsum()
    true_negatives = np.bincount(score_indices, labels == 0).cumsum() * negative_weight
    false_positives = true_negatives[-1] - true_negatives
    true_positives = false_negatives[-1] - false_negatives
    mcc = compute_mcc(true_negatives, false_positives, false_negatives, true_positives)[:-1]
    if not len(mcc) or mcc.max() <= _CHANCE_MCC_TOLERANCE:
        return None

    standard_error = max(1 - mcc.max() ** 2, _MIN_UNEXPLAINED_VARIANCE) / np.sqrt(len(scores))
    ranks = score_counts.cumsum()[:-1]
    adjacent_counts = score_counts[:-1] + score_counts[1:]
    weights = adjacent_counts * np.exp((mcc - mcc.max()) / standard_error)
    mean_rank = np.average(ranks, weights=weights)
    return _compute_midpoint(unique_scores, int(np.abs(ranks - mean_rank).argmin()))


def find_max_gain_threshold(scores: np.ndarray, negative_gains: np.ndarray, positive_gains: np.ndarray) -> float | None:
    """Return the threshold with the highest total gain, or None if all `scores` are equal.

    A sample contributes its element of `positive_gains` if its score is above the threshold, else of `negative_gains`.
    """
    unique_scores, score_indices = np.unique(scores, return_inverse=True)
    total_gains = np.bincount(score_indices, negative_gains - positive_gains).cumsum()[:-1]
    if not len(total_gains):
        return None
    return _compute_midpoint(unique_scores, int(total_gains.argmax()))


def _compute_midpoint(unique_scores: np.ndarray, index: int) -> float:
    """Return the mean of the scores at `index` and `index + 1`."""
    return float(unique_scores[index : index + 2].mean())
