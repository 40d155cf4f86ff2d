"""Ranking the negatives of a dataset by their out-of-fold probability, to find candidates for missing positives."""

from collections.abc import Sequence

import numpy as np

from siplab.data.proteins import Protein
from siplab.evaluation.context import get_searched_index
from siplab.evaluation.evaluation import Evaluation
from siplab.fitting.indexing import take_rows
from siplab.homology.index import HomologIndex


def rank_candidates(evaluation: Evaluation) -> dict[str, list[object]]:
    """Return table columns of the tested negatives, by descending calibrated out-of-fold probability.

    Each row has the protein's nearest positive homolog. The probability and the score of a protein that is in several
    test sets are averaged. A missing value is None.
    """
    labels = evaluation.plan.pooled_dataset.labels
    protein_indices, inverse, test_counts = np.unique(evaluation.test_indices, return_inverse=True, return_counts=True)
    mean_probabilities = np.bincount(inverse, evaluation.probabilities) / test_counts
    mean_scores = np.bincount(inverse, evaluation.predictions.score) / test_counts

    order = np.lexsort((-mean_scores, -mean_probabilities))
    is_negative = labels[protein_indices] == 0
    order = order[is_negative[order]]
    negatives = take_rows(evaluation.proteins, protein_indices[order])
    positives = take_rows(evaluation.proteins, np.flatnonzero(labels))

    hits = _find_nearest_hits(get_searched_index(evaluation.plan), negatives, positives)
    probabilities = mean_probabilities[order].round(6).tolist()
    return {
        "id": [protein.id for protein in negatives],
        "probability": [None if np.isnan(probability) else probability for probability in probabilities],
        "score": mean_scores[order].round(6).tolist(),
        "nearest_positive": [None if hit is None else positives[hit["target"]].id for hit in hits],
        "identity": [None if hit is None else round(float(hit["identity"]), 3) for hit in hits],
        "coverage": [None if hit is None else round(float(hit["cover"]), 3) for hit in hits],
    }


def _find_nearest_hits(
    homolog_index: HomologIndex | None, queries: Sequence[Protein], targets: Sequence[Protein]
) -> list[np.void | None]:
    """Return each query's best hit among `targets`, or None if it has no hit or `homolog_index` is None."""
    if homolog_index is None:
        return [None] * len(queries)
    return [hit if hit["target"] >= 0 else None for hit in homolog_index.nearest(queries, targets)]
