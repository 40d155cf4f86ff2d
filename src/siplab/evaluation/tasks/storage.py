"""Recording a run's task, and restoring it from data alone: no name that is read from the store is ever imported.

The columns of `predictions.tsv` identify a built-in task. A user-defined task is stored as JSON in a tag of the run.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, NoReturn

from siplab.data.dataset import Dataset
from siplab.errors import InputError
from siplab.evaluation.tasks.base import Task
from siplab.evaluation.tasks.binary import Binary
from siplab.evaluation.tasks.multiclass import PROBABILITY_PREFIX, MulticlassTask
from siplab.evaluation.tasks.specifications import ConfusionPlot, Metric
from siplab.evaluation.tasks.subunits import Subunits

TASK_TAG = "siplab.task"
_MAX_TAG_LENGTH = 8000  # MLflow truncates a longer value.


@dataclass(frozen=True)
class _TaskDefinition:
    """The stored properties of a user-defined task. The defaults let these fields shadow the properties of `Task`."""

    title: str = ""
    target: str = ""
    class_names: tuple[str, ...] = ()
    metrics: tuple[Metric, ...] = ()
    headline_metrics: tuple[str, ...] = ()
    breakdown_metrics: tuple[str, ...] = ()
    confusion_plot: ConfusionPlot | None = None

    def assign_classes(self, dataset: Dataset) -> NoReturn:
        raise TypeError(f"A task restored from a run cannot assign classes to {dataset.name}. Use the original class.")


class _StoredBinaryTask(_TaskDefinition, Binary):
    """A subclass of `Binary`, as restored from a run."""


class _StoredMulticlassTask(_TaskDefinition, MulticlassTask):
    """A subclass of `MulticlassTask`, as restored from a run."""


def get_task_tags(task: Task) -> dict[str, str]:
    """Return the run tags that `restore_task` needs for `task`. A built-in task needs none."""
    if type(task) in {Binary, Subunits}:
        return {}
    definition = _TaskDefinition(**{field.name: getattr(task, field.name) for field in fields(_TaskDefinition)})
    definition_fields = {"is_multiclass": isinstance(task, MulticlassTask), **asdict(definition)}
    definition_json = json.dumps(definition_fields, separators=(",", ":"))
    if len(definition_json) > _MAX_TAG_LENGTH:
        raise InputError(
            f"The definition of {type(task).__name__} has {len(definition_json):,} characters as JSON, and a run can "
            f"store at most {_MAX_TAG_LENGTH:,}. Define fewer metrics or classes."
        )
    return {TASK_TAG: definition_json}


def get_split_key(task: Task, datasets: Sequence[Dataset]) -> Sequence[Any]:
    """Return the values that `task` adds to the hash of splits of `datasets`. Runs with equal hashes are paired."""
    if tags := get_task_tags(task):
        return [tags[TASK_TAG], *(task.assign_classes(dataset).tolist() for dataset in datasets)]
    return task.class_names if task.probability_columns else ()


def restore_task(tags: Mapping[str, str], column_names: Collection[str]) -> Task:
    """Return the task of a stored run, from its `tags` and the `column_names` of its `predictions.tsv`."""
    if TASK_TAG in tags:
        return _parse_definition(json.loads(tags[TASK_TAG]))
    if "subunits" not in column_names:
        return Binary()
    suffixes = [name.removeprefix(PROBABILITY_PREFIX) for name in column_names if name.startswith(PROBABILITY_PREFIX)]
    return Subunits([int(suffix) for suffix in suffixes if suffix.isdecimal()])


def _parse_definition(definition_fields: Mapping[str, Any]) -> Task:
    task_class = _StoredMulticlassTask if definition_fields["is_multiclass"] else _StoredBinaryTask
    plot_fields = definition_fields["confusion_plot"]
    return task_class(
        title=definition_fields["title"],
        target=definition_fields["target"],
        class_names=tuple(definition_fields["class_names"]),
        metrics=tuple(Metric(**metric_fields) for metric_fields in definition_fields["metrics"]),
        headline_metrics=tuple(definition_fields["headline_metrics"]),
        breakdown_metrics=tuple(definition_fields["breakdown_metrics"]),
        confusion_plot=ConfusionPlot(**plot_fields) if plot_fields else None,
    )
