"""Detecting a run whose hyperparameters were tuned on its test proteins."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from siplab.errors import InputError
from siplab.evaluation.plan import SplitPlan

_SAMPLE_SIZE = 40
_HASH_PREFIX_LENGTH = 10
_MAX_OVERLAP_FRACTION = 0.05


def build_search_trace(plan: SplitPlan, best_params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `tuned_on` entry of a preset: `best_params`, and a sample of the training proteins' hashes."""
    splits = [*plan.splits, plan.protocol.make_final_split(plan)]
    train_indices = np.concatenate([split.train_indices for split in splits])
    training_hashes = sorted(_hash_sequences(plan, train_indices))
    return {
        "settings": _format_overrides(best_params),
        "proteins": len(training_hashes),
        "sample": " ".join(training_hashes[:_SAMPLE_SIZE]),
    }


def is_optimistic(search_trace: Any, plan: SplitPlan, fixed_params: Mapping[str, Any]) -> bool:
    """Return whether any of `fixed_params` comes from a search that trained on the test proteins of `plan`.

    The overlap is estimated from the sample in `search_trace`, and is ignored up to `_MAX_OVERLAP_FRACTION`.
    """
    if search_trace is None:
        return False
    try:
        tuned_overrides = set(search_trace["settings"])
        sampled_hashes = search_trace["sample"].split()
        training_protein_count = int(search_trace["proteins"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"tuned_on: expected a mapping with the keys 'settings', 'proteins' and 'sample', got "
            f"{search_trace!r:.100}. Use the unmodified best.yaml of 'siplab tune'."
        ) from error
    if tuned_overrides.isdisjoint(_format_overrides(fixed_params)):
        return False
    test_hashes = _hash_sequences(plan, plan.test_indices)
    sampled_overlap_count = len(test_hashes.intersection(sampled_hashes))
    max_overlap_count = _MAX_OVERLAP_FRACTION * len(test_hashes)
    # Both sides of the inequality are multiplied by the sample size, which may be 0.
    return sampled_overlap_count * training_protein_count > max_overlap_count * len(sampled_hashes)


def _format_overrides(params: Mapping[str, Any]) -> list[str]:
    return [f"{path}={value}" for path, value in params.items()]


def _hash_sequences(plan: SplitPlan, row_indices: np.ndarray) -> set[str]:
    proteins = plan.pooled_dataset.proteins
    return {proteins[index].digest[:_HASH_PREFIX_LENGTH] for index in np.unique(row_indices).tolist()}
