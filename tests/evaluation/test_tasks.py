import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, recall_score
from support import FAST_METHOD_OVERRIDES

import siplab
from siplab.errors import InputError
from siplab.evaluation.predictions import Predictions
from siplab.evaluation.tasks.base import UNKNOWN_CLASS
from siplab.evaluation.tasks.storage import TASK_TAG, get_task_tags, restore_task
from siplab.evaluation.tasks.subunits import get_subunit_class_indices
from siplab.features import Composition
from siplab.reporting import write_report

TWO_FOLD_PROTOCOL = siplab.CrossValidation(folds=2, group="identical")
OVERRIDES = [*FAST_METHOD_OVERRIDES, "protocol.folds=2", "protocol.group=identical"]
DIMER_RECALL = siplab.Metric.from_confusion_ratio(
    "dimer_recall", "Dimer recall", [[0, 0, 0], [0, 1, 0], [0, 0, 0]], [[0, 0, 0], [1, 1, 1], [0, 0, 0]]
)
F2 = siplab.Metric.from_confusion_ratio("f2", "F2", [[0, 0], [0, 5]], [[0, 1], [4, 5]])


@dataclass(frozen=True)
class SizeTask(siplab.MulticlassTask):
    max_small_count: int = 2

    target = "size"
    class_names = ("monomer", "dimer", "larger")
    metrics = (DIMER_RECALL, siplab.Metric.from_multiclass("accuracy"), siplab.Metric.from_binary("roc_auc"))
    headline_metrics = ("dimer_recall", "accuracy")

    def assign_classes(self, dataset):
        return np.digitize(dataset.subunits, [1, 2, self.max_small_count + 1]) - 1


class ScreeningTask(siplab.Binary):
    title = "screening"
    metrics = (F2, siplab.Metric.from_binary("precision"))
    headline_metrics = breakdown_metrics = ("f2", "precision")


def get_overrides(task_class):
    return [*OVERRIDES, f"task._target_={__name__}.{task_class.__name__}"]


@pytest.fixture
def noisy_dataset(subunit_dataset):
    """The dataset with a third of its sequences moved to other rows, so that no metric is trivially 1."""
    order = np.arange(len(subunit_dataset))
    order[::3] = np.random.default_rng(0).permutation(order[::3])
    return replace(subunit_dataset, proteins=[subunit_dataset.proteins[index] for index in order])


def test_multiclass_task_metric_matches_scikit_learn(noisy_dataset):
    evaluation = siplab.evaluate(noisy_dataset, Composition(), LogisticRegression(), TWO_FOLD_PROTOCOL, task=SizeTask())
    fold_frame = evaluation.to_frame().query("fold == 0 and size != ''")
    expected = recall_score(fold_frame["size"] == "dimer", fold_frame["predicted_size"] == "dimer")
    assert 0 < expected < 1
    assert evaluation.metrics["folds"][0]["dimer_recall"] == pytest.approx(expected)


def test_binary_task_metric_matches_scikit_learn(noisy_dataset):
    evaluation = siplab.evaluate(
        noisy_dataset, Composition(), LogisticRegression(), TWO_FOLD_PROTOCOL, task=ScreeningTask()
    )
    fold_frame = evaluation.to_frame().query("fold == 0")
    assert evaluation.metrics["folds"][0]["f2"] == pytest.approx(
        fbeta_score(fold_frame.label, fold_frame.predicted, beta=2)
    )


@pytest.mark.parametrize("task_class", [SizeTask, ScreeningTask])
def test_stored_run_of_user_defined_task_matches_in_memory_result(working_directory, noisy_dataset, task_class):
    result = siplab.run(*get_overrides(task_class), dataset=noisy_dataset)
    [stored_comparison] = siplab.compare()
    [original_comparison] = siplab.compare(result)
    metric = task_class.headline_metrics[0]
    assert not isinstance(stored_comparison.task, task_class)
    assert stored_comparison.resolve_metric() == metric
    assert stored_comparison.table()[0][f"{metric}_low"] < stored_comparison.table()[0][metric]
    assert stored_comparison.entries[0].predictions.metrics == result.metrics
    np.testing.assert_equal(dict(stored_comparison.table()[0]), dict(original_comparison.table()[0]))


def test_report_has_task_specific_headings(working_directory, noisy_dataset):
    for overrides in (get_overrides(SizeTask), get_overrides(ScreeningTask), OVERRIDES):
        siplab.run(*overrides, dataset=noisy_dataset)
    write_report(siplab.compare(), "report.html", metric="f2")
    report_html = Path("report.html").read_text()
    expected_headings = [
        "Ranked by dimer recall",
        "Ranked by F2",
        "Ranked by average precision",
        "True and predicted size",
        "Precision among the highest scores",
    ]
    assert [report_html.count(f"<h3>{heading}</h3>") for heading in expected_headings] == [1] * 5


@pytest.mark.slow
def test_report_command_does_not_import_task_class(working_directory, noisy_dataset):
    siplab.run(*get_overrides(SizeTask), dataset=noisy_dataset)
    subprocess.run([sys.executable, "-I", "-m", "siplab", "report", "--out", "report.tex"], check=True)
    assert "Dimer" in Path("report.tex").read_text()


def test_external_predictions_use_task_class_names(working_directory, noisy_dataset):
    result = siplab.run(*get_overrides(SizeTask), dataset=noisy_dataset)
    scores = {"copy": result.to_frame()[["id", "score", "predicted_size"]]}
    [comparison] = siplab.compare(scores=scores)
    assert comparison.entries[1].mean("dimer_recall") == result.metrics["mean"]["dimer_recall"]


def test_search_maximizes_first_headline_metric(working_directory, noisy_dataset):
    result = siplab.tune(*get_overrides(SizeTask), "search.trials=1", dataset=noisy_dataset)
    assert result.studies["all"].metric_names == ["inner_dimer_recall"]


def test_saved_model_predicts_task_class_names(working_directory, subunit_dataset):
    siplab.train(*get_overrides(SizeTask), "model=saved", dataset=subunit_dataset)
    predictions = siplab.predict(subunit_dataset.proteins, "saved")
    assert {prediction.subunits for prediction in predictions} == set(SizeTask.class_names)


def test_split_hash_depends_on_task_definition(subunit_dataset):
    dataset = replace(subunit_dataset, folds=np.arange(len(subunit_dataset)) // 100)
    tasks = [siplab.Binary(), ScreeningTask(), SizeTask(2), SizeTask(4)]
    assert len({TWO_FOLD_PROTOCOL.make_plan(dataset, task=task).digest for task in tasks}) == len(tasks)


@pytest.mark.parametrize("task", [siplab.Binary(), siplab.Subunits([2, 8])])
def test_built_in_task_is_restored_from_its_columns(subunit_dataset, task):
    evaluation = siplab.evaluate(subunit_dataset, Composition(), LogisticRegression(), TWO_FOLD_PROTOCOL, task=task)
    assert get_task_tags(task) == {}
    assert restore_task({}, evaluation.to_frame().columns) == task


def test_restore_task_raises_when_a_stored_metric_is_unknown():
    definition = json.loads(get_task_tags(ScreeningTask())[TASK_TAG])
    definition["metrics"][1]["name"] = "lift"
    with pytest.raises(InputError, match="cannot be 'lift'"):
        restore_task({TASK_TAG: json.dumps(definition)}, [])


def test_get_task_tags_raises_when_definition_exceeds_tag_limit():
    task_class = type("Verbose", (ScreeningTask,), {"title": "x" * 8000})
    with pytest.raises(InputError, match="at most 8,000"):
        get_task_tags(task_class())


def test_ratio_metric_is_nan_with_one_true_class():
    ones = np.ones(4, int)
    assert np.isnan(Predictions(ones, ones, ones, ones, task=ScreeningTask()).compute_pooled_metrics()["f2"])


@pytest.mark.parametrize(
    ("base_class", "attributes", "message"),
    [
        (SizeTask, {"headline_metrics": ("dimer_recal",)}, "Did you mean 'dimer_recall'"),
        (SizeTask, {"metrics": (*SizeTask.metrics, F2)}, "expected 3 rows of 3 coefficients"),
        (SizeTask, {"class_names": ("monomer", "dimer", "dimer")}, "expected distinct names"),
        (SizeTask, {"assign_classes": lambda self, dataset: 1 - dataset.labels}, "Return 0 for label 0"),
        (ScreeningTask, {"metrics": (*ScreeningTask.metrics, SizeTask.metrics[1])}, "needs class probabilities"),
    ],
)
def test_plan_raises_when_task_is_inconsistent(subunit_dataset, base_class, attributes, message):
    task_class = type("Inconsistent", (base_class,), attributes)
    with pytest.raises(InputError, match=message):
        TWO_FOLD_PROTOCOL.make_plan(subunit_dataset, task=task_class())


def test_parse_class_name_raises_when_class_is_unknown():
    with pytest.raises(InputError, match="row 2: expected size to be one of monomer, dimer, larger, got 'trimer'"):
        SizeTask().parse_class_name("trimer", "row 2")


def test_subunit_class_indices_are_unknown_for_other_tasks():
    assert get_subunit_class_indices(np.array([1, 2, 4]), SizeTask.class_names).tolist() == [UNKNOWN_CLASS] * 3
