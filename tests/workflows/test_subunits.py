"""The subunit count task, from its metrics to each command."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import FAST_METHOD_OVERRIDES, find_tracked_runs
from workflows.helpers import FAST_RUN_OVERRIDES, capture_cli_output

import siplab
from siplab.errors import InputError
from siplab.evaluation.metrics import compute_multiclass_metrics
from siplab.features import Composition
from siplab.methods.thresholds import find_max_gain_threshold
from siplab.workflows.config_paths import list_config_options

TWO_FOLD_PROTOCOL = siplab.CrossValidation(folds=2)
TASK_OVERRIDES = ["task=subunits", "protocol.folds=2", "task.counts=[2,4]"]
SMALL_DATASET_OVERRIDES = {
    "mlp_wide": ["classifier.batch_size=8", "classifier.weight_decay=0"],
    "attention": ["feature=one_hot", "classifier.learning_rate=0.02"],
    "boosting": ["classifier.min_samples_leaf=3", "classifier.max_iter=30"],
    "stack": ["~classifier.members.boosting"],
    "svm_paper": ["classifier.gamma=1"],
    "logistic_wide": ["classifier.C=1"],
}


@given(
    samples=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 3)), min_size=3, max_size=30),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_multiclass_metrics_match_sklearn(samples, seed):
    y_true, y_pred, weights = np.array(samples).T
    assume(len(set(y_true)) > 1)
    class_scores = np.random.default_rng(seed).integers(4, size=(len(y_true), 4))
    average_precisions = [
        metrics.average_precision_score(y_true == class_index, class_scores[:, class_index], sample_weight=weights)
        for class_index in set(y_true)
    ]
    expected = {
        "accuracy": metrics.accuracy_score(y_true, y_pred, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred, sample_weight=weights),
        "weighted_f1": metrics.f1_score(y_true, y_pred, average="weighted", zero_division=0, sample_weight=weights),
        "macro_average_precision": np.mean(average_precisions),
    }
    weight_matrix = weights[:, None].astype(float)
    actual = compute_multiclass_metrics(y_true, class_scores, y_pred, np.arange(len(y_true)), weight_matrix)
    assert {name: metric_values[0] for name, metric_values in actual.items()} == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2), st.integers(0, 2)), min_size=2, max_size=30))
def test_max_gain_threshold_matches_exhaustive_search(samples):
    scores, negative_gains, positive_gains = np.array(samples, float).T
    assume(np.ptp(scores))

    def compute_gain(threshold):
        return np.where(scores > threshold, positive_gains, negative_gains).sum()

    expected_gain = max(map(compute_gain, np.unique(scores)[:-1]))
    assert compute_gain(find_max_gain_threshold(scores, negative_gains, positive_gains)) == expected_gain


@pytest.fixture(scope="module")
def subunit_result(subunit_dataset):
    task = siplab.Subunits([4, 2])
    return siplab.evaluate(subunit_dataset, Composition(), LogisticRegression(), TWO_FOLD_PROTOCOL, task=task)


def test_unlisted_subunit_counts_are_pooled_as_other(subunit_result):
    expected = {"classes": ["1", "2", "4", "other"], "counts": np.diag([75, 45, 25, 45]).tolist()}
    assert subunit_result.metrics["confusion"] == expected


def test_protein_with_unknown_subunit_count_gets_binary_prediction(subunit_result):
    predictions = subunit_result.to_frame()
    assert predictions[predictions.subunits == ""].predicted.tolist() == [1] * 10


def test_class_probabilities_sum_to_one(subunit_result):
    np.testing.assert_allclose(subunit_result.to_frame().filter(like="probability_").sum(axis=1), 1)


def test_metrics_count_proteins_by_stratum(subunit_result):
    protein_counts = {stratum: summary["proteins"] for stratum, summary in subunit_result.metrics["strata"].items()}
    assert protein_counts == {"deep sea": 120, "=soil": 80}


def test_fold_predictions_do_not_depend_on_test_subunit_counts(subunit_dataset):
    def predict_folds(dataset):
        result = siplab.evaluate(dataset, Composition(), LogisticRegression(), task=siplab.Subunits())
        return [fold_output.class_probabilities for fold_output in result.fold_outputs]

    dataset = replace(subunit_dataset, folds=np.arange(200) // 100)
    is_first_fold_oligomer = (dataset.folds == "0") & (dataset.subunits > 1)
    modified_dataset = replace(dataset, subunits=np.where(is_first_fold_oligomer, 2, dataset.subunits))
    original_probabilities = predict_folds(dataset)
    modified_probabilities = predict_folds(modified_dataset)
    np.testing.assert_array_equal(original_probabilities[0], modified_probabilities[0])
    assert not np.allclose(original_probabilities[1], modified_probabilities[1])


def test_labels_are_derived_from_subunit_counts(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,sequence,subunits\na,MKV,1\nb,MKW,4.0\n")
    assert siplab.load_custom(table=path).labels.tolist() == [0, 1]


def test_load_custom_raises_when_label_contradicts_subunit_count(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,sequence,label,subunits\na,MKV,0,\nb,MKW,1,1\n")
    with pytest.raises(InputError, match="'b' has the label 1 but 1 subunit"):
        siplab.load_custom(table=path)


def test_plan_raises_when_subunits_column_is_missing(demo_dataset):
    with pytest.raises(InputError, match="'subunits' column"):
        TWO_FOLD_PROTOCOL.make_plan(demo_dataset, task=siplab.Subunits())


@pytest.mark.slow
@pytest.mark.parametrize("classifier", list_config_options()["classifier"])
def test_classifier_trains_reloadable_subunit_model(subunit_dataset, working_directory, classifier):
    overrides = [*TASK_OVERRIDES, "feature=composition", f"classifier={classifier}"]
    overrides += SMALL_DATASET_OVERRIDES.get(classifier, [])
    result = siplab.train(*overrides, "model=model", dataset=subunit_dataset)
    is_accurate = result.metrics["mean"]["accuracy"] > 0.8
    assert is_accurate == (classifier != "majority")
    assert siplab.predict(subunit_dataset.proteins, "model") == list(result.model.predict(subunit_dataset.proteins))


@pytest.fixture(scope="module")
def command_outputs(enter_workspace, subunit_dataset):
    """The outputs of `train`, a sweep and `tune` for the subunit task, and of a report that adds a binary run."""
    dataset_overrides = ["dataset=custom", "dataset.table=table.csv"]
    overrides = [*dataset_overrides, *TASK_OVERRIDES, *FAST_METHOD_OVERRIDES]
    with enter_workspace():
        subunit_dataset.to_frame().replace({"subunits": {0: None}}).to_csv("table.csv", index=False)
        train_output = capture_cli_output("train", *overrides, "model=model", "hydra.run.dir=train")
        [train_run] = find_tracked_runs()
        sweep_output = capture_cli_output("run", "-m", *overrides, "classifier.C=0.5,2")
        tune_output = capture_cli_output("tune", *overrides, "search.trials=2")
        capture_cli_output("run", *dataset_overrides, *FAST_RUN_OVERRIDES)
        capture_cli_output("report", "--out", "report.html")
        capture_cli_output("report", "--out", "report.csv")
        return SimpleNamespace(
            train=train_output, train_run=train_run, sweep=sweep_output, tune=tune_output, directory=Path.cwd()
        )


@pytest.mark.slow
class TestCommands:
    @pytest.mark.parametrize("expected_text", ["Weighted F1", "By stratum", "=soil (80)", "True subunits"])
    def test_train_prints_subunit_tables(self, command_outputs, expected_text):
        assert expected_text in command_outputs.train

    def test_train_writes_multiclass_metrics(self, command_outputs):
        summary = json.loads((command_outputs.directory / "train" / "metrics.json").read_text())
        assert summary["mean"]["balanced_accuracy"] == 1

    def test_train_logs_metrics_by_stratum(self, command_outputs):
        assert command_outputs.train_run.data.metrics["stratum.deep_sea.weighted_f1"] == 1

    def test_model_card_defines_probability(self, command_outputs):
        assert "rather than a monomer" in (command_outputs.directory / "model" / "README.md").read_text()

    def test_sweep_prints_multiclass_metrics(self, command_outputs):
        assert "Macro average precision" in command_outputs.sweep

    def test_tune_prints_best_params(self, command_outputs):
        assert "Best hyperparameters on the full dataset" in command_outputs.tune

    def test_html_report_has_sections_for_each_task(self, command_outputs):
        html = (command_outputs.directory / "report.html").read_text()
        assert html.count("Confusion matrix") == 1
        assert html.count("Scores by stratum") == 2

    def test_csv_report_has_metrics_of_both_tasks(self, command_outputs):
        header = (command_outputs.directory / "report.csv").read_text().splitlines()[0]
        assert {"weighted_f1", "mcc"} <= set(header.split(","))

    def test_predicted_subunit_count_is_consistent_with_binary_prediction(self, command_outputs, subunit_dataset):
        sequences = [protein.sequence for protein in subunit_dataset.proteins]
        chimeras = [
            first_sequence[:crossover_index] + second_sequence[crossover_index:]
            for first_sequence, second_sequence in zip(sequences, sequences[3:], strict=False)
            for crossover_index in (0, 40)
        ]
        predictions = siplab.predict(chimeras, command_outputs.directory / "model")
        assert {prediction.subunits for prediction in predictions} == {1, 2, 4, "other"}
        for prediction in predictions:
            assert (prediction.subunits != 1) == prediction.predicted
            class_probability = prediction.probability if prediction.predicted else 1 - prediction.probability
            assert prediction.subunits_probability <= class_probability + 1e-6
