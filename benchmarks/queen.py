"""Comparison of `experiment=best_states` with QUEEN (Avraham et al. 2023) on QUEEN's train/test split.

    python benchmarks/queen.py queen.tsv.gz

The table has the columns id, sequence, subunits, split, queen_cluster, accession_in_train, queen_pred and
queen_p_oligomer. Training rows with identical sequences are merged, with their most frequent subunit count, and QUEEN's
clusters are the groups. The intervals are 95% percentile intervals from 1,000 bootstrap resamples of the test clusters.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import WORK_DIRECTORY, format_table, get_or_compute_json
from sklearn import metrics

import siplab

METRIC_NAMES = ["ROC AUC", "Accuracy", "Weighted F1", "Balanced accuracy"]
METHOD_OVERRIDES = ["experiment=best_states"]
RESAMPLE_COUNT = 1000


def build_training_dataset(queen_table: pd.DataFrame) -> siplab.Dataset:
    """Return the training rows of `queen_table`, with one protein for each distinct sequence."""
    sequence_groups = queen_table[queen_table.split == "train"].groupby("sequence", as_index=False)
    train_rows = sequence_groups.agg(
        {"id": "first", "queen_cluster": "first", "subunits": lambda subunit_counts: subunit_counts.mode().iloc[0]}
    )
    labels = train_rows.subunits > 1
    return siplab.Dataset("queen_training", train_rows, labels, train_rows.queen_cluster, subunits=train_rows.subunits)


def predict_test_rows(queen_table: pd.DataFrame) -> dict[str, list]:
    """Train on the training rows of `queen_table`, and return the prediction columns for its test rows."""
    train_dataset = build_training_dataset(queen_table)
    test_rows = queen_table[queen_table.split == "test"]
    test_dataset = siplab.Dataset("queen_test", test_rows, test_rows.subunits > 1, subunits=test_rows.subunits)
    task = siplab.Subunits(np.unique(train_dataset.subunits))
    protocol = siplab.External(threshold="accuracy")
    method = siplab.make_method(*METHOD_OVERRIDES)
    run_result = siplab.evaluate(train_dataset, method, protocol, task=task, test_dataset=test_dataset)
    return run_result.to_frame()[["id", "score", "predicted_subunits"]].to_dict("list")


def compute_metrics(
    test_rows: pd.DataFrame, score_column: str, count_column: str, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return the metrics in `METRIC_NAMES` for the predictions in `score_column` and `count_column`."""
    true_counts = test_rows.subunits
    predicted_counts = test_rows[count_column]
    with warnings.catch_warnings(action="ignore"):  # A rare subunit count may be absent from a resample.
        roc_auc = metrics.roc_auc_score(true_counts > 1, test_rows[score_column], sample_weight=sample_weight)
        accuracy = metrics.accuracy_score(true_counts, predicted_counts, sample_weight=sample_weight)
        weighted_f1 = metrics.f1_score(true_counts, predicted_counts, average="weighted", sample_weight=sample_weight)
        balanced_accuracy = metrics.balanced_accuracy_score(true_counts, predicted_counts, sample_weight=sample_weight)
    return np.array([roc_auc, accuracy, weighted_f1, balanced_accuracy])


def compute_paired_metrics(
    test_rows: pd.DataFrame, sample_weight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the metrics of siplab and of QUEEN on `test_rows`."""
    siplab_metrics = compute_metrics(test_rows, "score", "predicted_subunits", sample_weight)
    queen_metrics = compute_metrics(test_rows, "queen_p_oligomer", "queen_pred", sample_weight)
    return siplab_metrics, queen_metrics


def format_comparison(test_rows: pd.DataFrame) -> str:
    """Return a Markdown table of both methods' metrics on `test_rows`, with bootstrap intervals of the differences."""
    cluster_indices, cluster_ids = pd.factorize(test_rows.queen_cluster)
    cluster_count = len(cluster_ids)
    rng = np.random.default_rng(0)
    resampled_differences = []
    for cluster_weights in rng.multinomial(cluster_count, np.full(cluster_count, 1 / cluster_count), RESAMPLE_COUNT):
        siplab_metrics, queen_metrics = compute_paired_metrics(test_rows, cluster_weights[cluster_indices])
        resampled_differences.append(siplab_metrics - queen_metrics)
    lower_bounds, upper_bounds = np.percentile(resampled_differences, [2.5, 97.5], axis=0)

    siplab_metrics, queen_metrics = compute_paired_metrics(test_rows)
    intervals = zip(siplab_metrics - queen_metrics, lower_bounds, upper_bounds, strict=True)
    difference_cells = [
        f"{difference:+.3f} ({lower_bound:+.3f} to {upper_bound:+.3f})"
        for difference, lower_bound, upper_bound in intervals
    ]
    table_rows = [
        ["siplab", *(f"{metric_value:.3f}" for metric_value in siplab_metrics)],
        ["QUEEN", *(f"{metric_value:.3f}" for metric_value in queen_metrics)],
        ["Difference", *difference_cells],
    ]
    return format_table([f"{len(test_rows):,} rows in {cluster_count:,} clusters", *METRIC_NAMES], table_rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--work", type=Path, default=WORK_DIRECTORY / "states")
    args = parser.parse_args()
    queen_table = pd.read_csv(args.table, sep="\t")
    prediction_columns = get_or_compute_json(args.work / "queen.json", lambda: predict_test_rows(queen_table))
    predictions = pd.DataFrame(prediction_columns).astype({"predicted_subunits": int})
    test_rows = queen_table[queen_table.split == "test"].merge(predictions, on="id", validate="1:1")
    print(format_comparison(test_rows))
    print(format_comparison(test_rows[test_rows.accession_in_train == 0]))


if __name__ == "__main__":
    main()
