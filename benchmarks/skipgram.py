"""Compare the skip-gram backends of `feature=nl` on yeast: training time and ROC AUC.

    SIPLAB_DATA=... python benchmarks/skipgram.py [--seeds SEED ...] [--backends BACKEND ...]

Each row trains the five folds of the default protocol in parallel threads, with an empty cache, and times that step.
The evaluation with the default classifier then reads those vectors from the cache. Wall time needs an idle machine.
"""

import argparse
import os
import tempfile
import time
from statistics import fmean
from typing import NamedTuple

from measure import format_table
from sklearn.base import clone

import siplab
from siplab.classifiers import ELMClassifier
from siplab.evaluation.plan import Split, SplitPlan
from siplab.evaluation.runner import run_plan
from siplab.features import Fused, KmerSkipGram
from siplab.runtime.parallelism import parallel_map

BACKENDS = ("torch", "gensim")


class Measurement(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    roc_auc: float


def measure_backend(plan: SplitPlan, backend: str, seed: int) -> Measurement:
    """Time the training of every fold of `plan`, then evaluate the vectors."""
    feature = KmerSkipGram(random_state=seed, backend=backend)
    proteins = plan.pooled_dataset.proteins

    def fit_fold(split: Split) -> None:
        clone(feature).fit([proteins[index] for index in split.train_indices])

    feature.learn(proteins[:1], None)  # Excludes the backend's import from the timing.
    cpu_start = time.process_time()
    wall_start = time.perf_counter()
    parallel_map(fit_fold, plan.splits, len(plan.splits))
    cpu_seconds = time.process_time() - cpu_start
    wall_seconds = time.perf_counter() - wall_start
    evaluation = run_plan(plan, siplab.Method(Fused({"nl": feature}), ELMClassifier(random_state=seed)), None)
    return Measurement(cpu_seconds, wall_seconds, evaluation.metrics["mean"]["roc_auc"])


def format_row(backend: str, seed: int | str, measurement: Measurement) -> list[object]:
    cpu_seconds, wall_seconds, roc_auc = measurement
    return [backend, seed, f"{cpu_seconds:.1f}", f"{wall_seconds:.1f}", f"{roc_auc:.4f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--backends", choices=BACKENDS, nargs="+", default=BACKENDS)
    arguments = parser.parse_args()
    dataset = siplab.load_yeast()
    plans = {seed: siplab.CrossValidation().make_plan(dataset, seed) for seed in arguments.seeds}
    rows = []
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["SIPLAB_CACHE"] = cache_directory
        for backend in arguments.backends:
            measurements = []
            for seed, plan in plans.items():
                measurement = measure_backend(plan, backend, seed)
                print(f"{backend}, seed {seed}: {measurement}", flush=True)
                measurements.append(measurement)
                rows.append(format_row(backend, seed, measurement))
            mean = Measurement(*map(fmean, zip(*measurements, strict=True)))
            rows.append(format_row(backend, "mean", mean))
    print(format_table(["Backend", "Seed", "Training (CPU-s)", "Training (wall s)", "ROC AUC"], rows))


if __name__ == "__main__":
    main()
