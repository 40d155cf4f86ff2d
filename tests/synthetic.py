"""Synthetic results, for testing comparisons and reports without fitting a method."""

import zlib
from dataclasses import replace

import numpy as np

import siplab
from siplab.evaluation.context import BASELINE_NAMES, EvaluationContext
from siplab.evaluation.predictions import Predictions
from siplab.evaluation.results import DATA_HASH_TAG, DATA_SUMMARY_TAG, SPLITS_HASH_TAG, RunResult
from siplab.evaluation.tasks.subunits import Subunits

PROTEIN_COUNT = 240
PROTEIN_IDS = [f"P{index}" for index in range(PROTEIN_COUNT)]
LABELS = (np.arange(PROTEIN_COUNT) % 3 == 0).astype(int)
LONG_FEATURE_NAME = "esm2_layers+length+homolog_vote+composition+something_of_my_own+and_yet_another_part"
SPECIAL_CHARACTERS = r"β 蛋白 é 50%_$x$ \input{x} [1] <b>&#~^"


def make_result(feature, seed=0, effect_size=1.0, noise_std=0.5, has_subunits=False, **params):
    """Return a `RunResult` with two folds and two strata.

    A score is `effect_size` times the label, plus noise that depends only on the feature and the protein, plus noise
    with the standard deviation `noise_std` that also depends on `seed`.
    """
    protein_indices = np.random.default_rng(seed).permutation(PROTEIN_COUNT)
    folds = np.arange(PROTEIN_COUNT) * 2 // PROTEIN_COUNT
    labels = LABELS[protein_indices]
    strata = np.where(protein_indices % 4, "large", "small")

    def make_predictions(method_name, method_effect_size):
        method_hash = zlib.crc32(method_name.encode())
        protein_noise = np.random.default_rng([method_hash]).normal(size=PROTEIN_COUNT)
        seed_rng = np.random.default_rng([method_hash, 1, seed])
        seed_noise = seed_rng.normal(0, noise_std, PROTEIN_COUNT)
        scores = method_effect_size * labels + protein_noise[protein_indices] + seed_noise
        predictions = Predictions(folds, labels, scores, (scores > 0.5).astype(int), strata)
        if not has_subunits:
            return predictions
        class_probabilities = seed_rng.dirichlet([1, 1, 1], PROTEIN_COUNT)
        task_arrays = {
            "true_class": labels * (1 + protein_indices % 2),
            "predicted_class": class_probabilities.argmax(axis=1),
            "class_probabilities": class_probabilities,
        }
        return replace(predictions, task=Subunits([2]), task_arrays=task_arrays)

    context = EvaluationContext(
        group=protein_indices // 2,
        identity=protein_indices % 10 / 10,
        baselines={baseline_name: make_predictions(baseline_name, 0) for baseline_name in BASELINE_NAMES},
    )
    default_params = {
        "dataset": "synthetic",
        "feature": feature,
        "classifier": "x",
        "seed": seed,
        "protocol": "cv5",
        "protocol.folds": 2,
        "protocol.group": "homology",
        "protocol.threshold": "mcc",
    }
    string_params = {path: str(value) for path, value in (default_params | params).items()}
    tags = {
        DATA_HASH_TAG: "data",
        SPLITS_HASH_TAG: f"{seed} {has_subunits}",
        DATA_SUMMARY_TAG: "240 proteins, 80 positive",
    }
    protein_ids = [PROTEIN_IDS[index] for index in protein_indices]
    return RunResult(feature, protein_ids, make_predictions(feature, effect_size), context, string_params, tags)


def make_ablation(has_subunits=False, seeds=(0, 1, 2), **params):
    """Return a comparison with a swept parameter, a long name, a reference and incomplete external scores."""
    results = [
        make_result(feature, seed, 1 + C, has_subunits=has_subunits, **{"classifier.C": C}, **params)
        for seed in seeds
        for feature, C in ((LONG_FEATURE_NAME, 0.01), (LONG_FEATURE_NAME, 1), ("short", 1))
    ]
    tool_scores = {protein_id: len(protein_id) for protein_id in PROTEIN_IDS[9:]}
    [comparison] = siplab.compare(results, reference="short + x", scores={SPECIAL_CHARACTERS: tool_scores})
    return comparison


def get_rows_by_method(comparison, metric=None):
    return {row["method"]: row for row in comparison.table(metric)}
