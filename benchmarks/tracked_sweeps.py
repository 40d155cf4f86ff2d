"""Resumable `siplab run -m` sweeps, which the generators of docs/results/ share."""

import os
from collections.abc import Iterable
from pathlib import Path

from measure import SIPLAB_COMMAND, get_or_compute_json, run_command

import siplab
from siplab import Comparison

SKIPGRAM_PARAM_PREFIX = "feature.parts.nl."
SKIPGRAM_BACKEND_PARAM = f"{SKIPGRAM_PARAM_PREFIX}backend"
LEGACY_SKIPGRAM_BACKEND = "gensim"  # The backend of runs that lack the parameter.


def run_sweeps(work_directory: Path, experiment_name: str, *sweeps: list[str]) -> float:
    """Run `sweeps` in the MLflow experiment `experiment_name`, and return their peak memory in MB.

    Each sweep is a list of overrides. They are skipped if `work_directory` has the result of a previous call.
    """
    work_directory.mkdir(parents=True, exist_ok=True)
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{work_directory.absolute()}/mlflow.db"

    def run_sweep(overrides: list[str]) -> float:
        command = [*SIPLAB_COMMAND, "run", "-m", *overrides, f"tracking.experiment={experiment_name}"]
        usage = run_command(*command, cwd=work_directory)
        print(f"{' '.join(overrides)}: {usage.cpu_seconds:.0f} CPU s, peak {usage.peak_mb:.0f} MB", flush=True)
        return usage.peak_mb

    return get_or_compute_json(work_directory / f"{experiment_name}.json", lambda: max(map(run_sweep, sweeps)))


def compare_sweeps(work_directory: Path, experiment_name: str, *sweeps: list[str]) -> list[Comparison]:
    """Run `sweeps` as `run_sweeps` does, and return the comparisons of the experiment `experiment_name`."""
    run_sweeps(work_directory, experiment_name, *sweeps)
    return siplab.compare(experiment_name)


def describe_skipgram_backends(comparisons: Iterable[Comparison]) -> list[str]:
    """Return one sentence that names the skip-gram backends of the runs in `comparisons`, or none if there are none."""
    backends = set()
    for comparison in comparisons:
        for entry in comparison.entries:
            if any(param_name.startswith(SKIPGRAM_PARAM_PREFIX) for param_name in entry.params):
                backends.add(entry.params.get(SKIPGRAM_BACKEND_PARAM, LEGACY_SKIPGRAM_BACKEND))
    if not backends:
        return []
    overrides = " or ".join(f"`{SKIPGRAM_BACKEND_PARAM}={backend}`" for backend in sorted(backends))
    return [f"`nl` and `fused` were trained with {overrides}."]
