"""Metrics and plots as data, so that a stored run can be reported without importing the code of its task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from siplab.errors import InputError
from siplab.evaluation.metrics import BINARY_METRICS, METRIC_NAMES, MULTICLASS_METRICS, RANKING_METRICS
from siplab.validation import require_choice

Matrix = Sequence[Sequence[float]]
MetricInput = Literal["score", "predicted_label", "predicted_class", "class_probabilities"]


@dataclass(frozen=True)
class Metric:
    """A metric of a task, for which larger is better. Build one with a `from_*` method.

    Parameters
    ----------
    name : str
        The key in `metrics.json`, MLflow and comparison tables.
    display_name : str
        The label in reports.
    family : {"binary", "multiclass", "ratio"}
        Whether it is a built-in statistic of the labels, one of the task's classes, or a confusion matrix ratio.
    numerator, denominator : matrix of float
        The coefficients of a ratio. See `from_confusion_ratio`.
    minimum, maximum : float
        The range to which confidence intervals are clipped.
    """

    name: str
    display_name: str
    family: Literal["binary", "multiclass", "ratio"]
    numerator: Matrix = ()
    denominator: Matrix = ()
    minimum: float = 0
    maximum: float = 1

    def __post_init__(self) -> None:
        """Validate `family` and `name`, and store the coefficients as tuples of floats."""
        require_choice("Metric.family", self.family, ("binary", "multiclass", "ratio"))
        if not self.name.isidentifier():
            raise InputError(f"Metric.name: expected an identifier, such as 'dimer_recall', got '{self.name}'.")
        if self.family != "ratio":
            statistic_names = BINARY_METRICS if self.family == "binary" else MULTICLASS_METRICS
            require_choice(f"The name of a {self.family} metric", self.name, statistic_names)
        for field_name in ("numerator", "denominator"):
            matrix = tuple(tuple(map(float, row)) for row in getattr(self, field_name))
            object.__setattr__(self, field_name, matrix)

    @classmethod
    def from_binary(cls, name: str) -> Self:
        """Return a built-in metric of the labels, such as `roc_auc`.

        Parameters
        ----------
        name : str
            The key of the metric in `metrics.json`.

        Returns
        -------
        Metric
            The metric of self-interacting against other proteins.
        """
        minimum = -1 if name == "mcc" else 0
        return cls(name, METRIC_NAMES.get(name, name), "binary", minimum=minimum)

    @classmethod
    def from_multiclass(cls, name: str) -> Self:
        """Return a built-in metric of the task's classes, such as `weighted_f1`.

        Parameters
        ----------
        name : str
            The key of the metric in `metrics.json`.

        Returns
        -------
        Metric
            The metric.
        """
        return cls(name, METRIC_NAMES.get(name, name), "multiclass")

    @classmethod
    def from_confusion_ratio(
        cls,
        name: str,
        display_name: str,
        numerator: Matrix,
        denominator: Matrix,
        minimum: float = 0,
        maximum: float = 1,
    ) -> Self:
        """Define the metric `sum(numerator * C) / sum(denominator * C)` of the confusion matrix `C`.

        This expresses a class's recall or precision, F-beta, a mean utility, or an accuracy with partial credit.

        Parameters
        ----------
        name, display_name : str
            The metric's key, and its label in reports.
        numerator, denominator : matrix of float
            Coefficients, with a row for each true class and a column for each predicted class.
        minimum, maximum : float
            The range of the metric.

        Returns
        -------
        Metric
            The metric. Its value is 0 where the denominator is 0.

        Examples
        --------
        >>> Metric.from_confusion_ratio("f2", "F2", [[0, 0], [0, 5]], [[0, 1], [4, 5]]).required_input
        'predicted_class'
        """
        return cls(name, display_name, "ratio", numerator, denominator, minimum, maximum)

    @property
    def required_input(self) -> MetricInput:
        """The part of a prediction that the metric is computed from."""
        if self.family == "binary":
            return "score" if self.name in RANKING_METRICS else "predicted_label"
        if self.family == "multiclass" and self.name == "macro_average_precision":
            return "class_probabilities"
        return "predicted_class"

    def validate_shape(self, class_count: int) -> None:
        """Raise `InputError` if the coefficients of a ratio are not `class_count` by `class_count`.

        Parameters
        ----------
        class_count : int
            The number of classes of the task.
        """
        if self.family != "ratio":
            return
        for matrix in (self.numerator, self.denominator):
            row_lengths = [len(row) for row in matrix]
            if row_lengths != [class_count] * class_count:
                raise InputError(
                    f"Metric '{self.name}': expected {class_count} rows of {class_count} coefficients, got rows of "
                    f"lengths {row_lengths}. Give numerator and denominator a row and a column for each class."
                )


@dataclass(frozen=True)
class ConfusionPlot:
    """The labels of a task's confusion matrix, which is plotted and also printed in the terminal.

    Parameters
    ----------
    quantity : str
        The name of the predicted variable. The axes are labeled "True `quantity`" and "Predicted `quantity`".
    heading : str
        The heading in the HTML report.
    note : str
        Text to add below that heading.
    """

    quantity: str
    heading: str
    note: str = ""
