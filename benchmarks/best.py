"""Evaluate `experiment=best`, and write docs/results/best.md. Requires SIPLAB_HUMAN_NEGATIVES.

    python benchmarks/best.py [--papers-on yeast human_rebuilt]

The papers' methods require PSSMs, which take hours for the human dataset, so by default they run only on yeast.
With no dataset name after --papers-on, they are skipped.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
from measure import RESULTS_DIRECTORY, WORK_DIRECTORY, create_parser, format_metrics, format_table, get_or_compute_json
from reserve import RESERVED_PARTITION, compute_partition_mask, load_species_datasets
from tracked_sweeps import compare_sweeps, describe_skipgram_backends

import siplab
from siplab import Comparison, Dataset
from siplab.reporting import displayed, markdown_table, with_interval

REPORTED_METRICS = ("roc_auc", "average_precision", "mcc")
DATASET_LABELS = {"yeast": "Yeast", "human_rebuilt": "Human (rebuilt negatives)"}
GROUPING_LABELS = {"none": "Random five-fold", "homology": "Homology-grouped five-fold"}
SEEDS = (0, 1, 2)
PRESET_DATASET_PAIRS = (("best", "yeast"), ("best", "human_rebuilt"), ("best_8m", "yeast"))
BEST_PRESET_OVERRIDE = "experiment=best"
# Each ablation is a row label, its overrides and its threshold strategy.
FEATURE_ABLATIONS = (
    (
        "The vote alone",
        f"{BEST_PRESET_OVERRIDE} ~feature.parts.esm2 ~feature.parts.length ~feature.weights.length",
        "plain",
    ),
    (
        "ESM-2 35M and the length",
        f"{BEST_PRESET_OVERRIDE} ~feature.parts.homolog_vote ~feature.weights.homolog_vote",
        "plain",
    ),
    ("Both: `best`", BEST_PRESET_OVERRIDE, "mcc"),
)
HOLDOUT_TABLE_HEADER = ("Tested on", "Proteins (positives)", "ROC AUC", "Average precision", "MCC")


def cross_validate(
    work_directory: Path, dataset: Dataset, overrides: str, grouping: str, seed: int, threshold: str = "mcc"
) -> list[float]:
    """Return the `REPORTED_METRICS` of a five-fold cross-validation on `dataset`, followed by its CPU seconds."""

    def run_evaluation() -> list[float]:
        method = siplab.make_method(*overrides.split(), f"seed={seed}")
        protocol = siplab.CrossValidation(group=grouping, threshold=threshold)
        start_time = time.process_time()
        mean_metrics = siplab.evaluate(dataset, method, protocol, seed=seed).metrics["mean"]
        cpu_seconds = time.process_time() - start_time
        return [*(mean_metrics[metric] for metric in REPORTED_METRICS), cpu_seconds]

    cache_path = work_directory / f"{dataset.name} {overrides} {grouping} {seed} {threshold}.json"
    return get_or_compute_json(cache_path, run_evaluation)


def summarize_seeds(work_directory: Path, dataset: Dataset, overrides: str, grouping: str) -> list[str]:
    """Return table cells with the metrics' mean and range over `SEEDS`, and the mean CPU time."""
    measurements = np.array([cross_validate(work_directory, dataset, overrides, grouping, seed) for seed in SEEDS])
    metric_values = measurements[:, :-1]
    cpu_seconds = measurements[:, -1]
    return [
        format_metrics(metric_values.mean(axis=0)),
        format_metrics(np.ptp(metric_values, axis=0)),
        f"{cpu_seconds.mean():.0f} s",
    ]


def evaluate_holdout(train_dataset: Dataset, test_dataset: Dataset) -> list[str]:
    """Train on `train_dataset`, and return table cells with the size of `test_dataset` and the metrics on it."""
    method = siplab.make_method(BEST_PRESET_OVERRIDE)
    evaluation = siplab.evaluate(train_dataset, method, siplab.External(), test_dataset=test_dataset)
    result_row = siplab.compare(evaluation)[0].table()[0]
    size_cell = f"{len(test_dataset):,} ({test_dataset.labels.sum():,})"
    return [size_cell, *(with_interval(result_row, metric) for metric in REPORTED_METRICS)]


def evaluate_reserved_partition(dataset: Dataset) -> list[str]:
    """Return the cells of `evaluate_holdout` for the reserved partition of `dataset`, after training on the others."""
    is_reserved = compute_partition_mask(dataset, [RESERVED_PARTITION])
    return evaluate_holdout(dataset.subset(np.flatnonzero(~is_reserved)), dataset.subset(np.flatnonzero(is_reserved)))


def compare_with_papers(work_directory: Path, dataset_name: str) -> list[Comparison]:
    """Run `experiment=best` and both papers' methods on the same folds of `dataset_name`."""
    shared_overrides = [f"dataset={dataset_name}", "protocol=cv5", "protocol.group=none,homology"]
    sweeps = [[f"experiment={preset}", *shared_overrides] for preset in ("best", "nlpei", "sipec")]
    return compare_sweeps(work_directory, f"beside-{dataset_name}", *sweeps)


def build_cross_validation_section(work_directory: Path, datasets: dict[str, Dataset]) -> str:
    """Return the section on cross-validation of the complete `datasets`."""
    table_rows = []
    for preset, dataset_name in PRESET_DATASET_PAIRS:
        for grouping, grouping_label in GROUPING_LABELS.items():
            cells = summarize_seeds(work_directory, datasets[dataset_name], f"experiment={preset}", grouping)
            table_rows.append([f"`{preset}`", DATASET_LABELS[dataset_name], grouping_label, *cells])
    header = ["Recipe", "Data", "Folds", "ROC AUC / average precision / MCC", "Range", "CPU time"]
    return (
        "## Whole data sets\n\nMeans of three seeds. The range is the highest seed less the lowest. CPU time is for "
        "one seed's five folds on one core of an AMD EPYC, once embeddings and homologs are cached.\n\n"
        + format_table(header, table_rows)
    )


def build_reserved_section(work_directory: Path, datasets: dict[str, Dataset]) -> str:
    """Return the section on the reserved partition of each of `datasets`."""
    table_rows = []
    for dataset_name, dataset in datasets.items():
        cache_path = work_directory / f"fifth-{dataset_name}.json"
        cells = get_or_compute_json(cache_path, partial(evaluate_reserved_partition, dataset))
        table_rows.append([DATASET_LABELS[dataset_name], *cells])
    return (
        "## The reserved fifth\n\nTrained on the other four fifths, with 95% intervals. This is the second time that "
        f"the fifth is scored: the first was for `best_8m`.\n\n{format_table(HOLDOUT_TABLE_HEADER, table_rows)}"
    )


def build_cross_species_section(work_directory: Path, datasets: dict[str, Dataset]) -> str:
    """Return the section on testing each of the two `datasets` after training on the other."""
    table_rows = []
    for test_dataset, train_dataset in zip(datasets.values(), reversed(datasets.values()), strict=True):
        cache_path = work_directory / f"across-{test_dataset.name}.json"
        cells = get_or_compute_json(cache_path, partial(evaluate_holdout, train_dataset, test_dataset))
        table_rows.append([DATASET_LABELS[test_dataset.name], *cells])
    return (
        "## Across species\n\nTrained on the other species alone, less identical sequences, with 95% intervals.\n\n"
        + format_table(HOLDOUT_TABLE_HEADER, table_rows)
    )


def format_papers_section(dataset_name: str, comparisons: list[Comparison]) -> str:
    """Return the section on `comparisons` with the papers' methods on `dataset_name`."""
    tables = [
        f"{comparison.title}\n\n{markdown_table(displayed(comparison.table(), 'average_precision'))}"
        for comparison in comparisons
    ]
    return (
        f"## Beside the papers' methods: {DATASET_LABELS[dataset_name].lower()}\n\nThe same folds (seed 0) for all. "
        "NLPEI is `fused + elm_paper`, and SIPEC `ac + rotation_forest_paper`. The gap is paired, in average "
        "precision.\n\n" + "\n".join(tables)
    )


def build_ablation_section(work_directory: Path, datasets: dict[str, Dataset]) -> str:
    """Return the section on `FEATURE_ABLATIONS` for each of `datasets`."""
    table_rows = []
    for label, overrides, threshold in FEATURE_ABLATIONS:
        cells = [label]
        for dataset in datasets.values():
            for grouping in GROUPING_LABELS:
                measurement = cross_validate(work_directory, dataset, overrides, grouping, seed=0, threshold=threshold)
                cells.append(format_metrics(measurement[:2]))
        table_rows.append(cells)
    header = ["Recipe", "Yeast, random", "Yeast, grouped", "Human, random", "Human, grouped"]
    table = format_table(header, table_rows)
    return f"## What each ingredient adds\n\nROC AUC / average precision for seed 0.\n\n{table}"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--papers-on", nargs="*", default=["yeast"], choices=DATASET_LABELS)
    parser.add_argument("--work", type=Path, default=WORK_DIRECTORY / "results", help="the directory of the runs")
    args = parser.parse_args()
    datasets = load_species_datasets()
    sections = [
        build_cross_validation_section(args.work, datasets),
        build_reserved_section(args.work, datasets),
        build_cross_species_section(args.work, datasets),
    ]
    all_comparisons = []
    for dataset_name in args.papers_on:
        comparisons = compare_with_papers(args.work, dataset_name)
        sections.append(format_papers_section(dataset_name, comparisons))
        all_comparisons += comparisons
    sections.append(build_ablation_section(args.work, datasets))
    header_sentences = [
        "Generated by `python benchmarks/best.py`.",
        "[The recipe](../best.md) was chosen on four fifths of these proteins.",
        "Human is the published positives with rebuilt negatives.",
        "Thresholds are chosen on training data.",
        *describe_skipgram_backends(all_comparisons),
    ]
    page_header = f"# `experiment=best`: results\n\n{' '.join(header_sentences)}\n"
    (RESULTS_DIRECTORY / "best.md").write_text("\n".join([page_header, *sections]), encoding="utf-8")


if __name__ == "__main__":
    main()
