"""Validation of parameter values, with error messages that suggest a valid value."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real

from siplab.errors import InputError

_MIN_SUGGESTION_SIMILARITY = 0.5
_MAX_LISTED_CHOICES = 40


def suggest_choice(invalid_name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest match to `invalid_name`, or else lists `valid_names`."""
    choices = sorted(valid_names)
    if not choices:
        return "There are no valid choices."
    close_matches = difflib.get_close_matches(invalid_name, choices, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY)
    if close_matches:
        return f"Did you mean '{close_matches[0]}'?"
    return f"Choose from: {', '.join(choices[:_MAX_LISTED_CHOICES])}."


def require_choice(parameter_name: str, value: str, choices: Iterable[str]) -> None:
    """Raise `InputError` if `value` is not in `choices`."""
    valid_values = list(choices)
    if value not in valid_values:
        raise InputError(f"{parameter_name} cannot be '{value}'. {suggest_choice(str(value), valid_values)}")


def require_number(
    instance: object, parameter_name: str, minimum: float, maximum: float = math.inf, integer: bool = False
) -> None:
    """Raise `InputError` unless the attribute `parameter_name` of `instance` is a number in [`minimum`, `maximum`].

    If `integer` is true, the number must be an integer.
    """
    parameter_value = getattr(instance, parameter_name)
    has_expected_type = isinstance(parameter_value, Integral if integer else Real)
    if has_expected_type and minimum <= parameter_value <= maximum:
        return
    expected_type = "an integer" if integer else "a number"
    expected_range = f"of at least {minimum:g}" if maximum == math.inf else f"from {minimum:g} to {maximum:g}"
    class_name = type(instance).__name__
    raise InputError(
        f"{class_name}: {parameter_name} must be {expected_type} {expected_range}, not {parameter_value!r}."
    )


def require_positive_integers(instance: object, *parameter_names: str) -> None:
    """Raise `InputError` unless each attribute of `instance` in `parameter_names` is an integer of at least 1."""
    for parameter_name in parameter_names:
        require_number(instance, parameter_name, minimum=1, integer=True)
