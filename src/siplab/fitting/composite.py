"""Nested parameters for a step that contains a mapping of named estimators."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from siplab.fitting.introspection import is_estimator
from siplab.fitting.step import Step
from siplab.validation import require_choice


class CompositeStep(Step):
    """Base class of a step whose named estimators are the parameters `PARAM__NAME` and `PARAM__NAME__KEY`.

    Attributes
    ----------
    estimators_param : str
        `PARAM`, the name of the constructor parameter that maps names to estimators.
    """

    estimators_param: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of this step.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the named estimators and their parameters.

        Returns
        -------
        dict
            The value of each parameter, keyed by its path.
        """
        params: dict[str, Any] = super().get_params(deep=False)
        if not deep:
            return params
        for name, estimator in self._get_estimators().items():
            prefix = f"{self.estimators_param}__{name}"
            params[prefix] = estimator
            if is_estimator(estimator):
                params |= {f"{prefix}__{key}": value for key, value in estimator.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A named estimator is replaced before its nested parameters are set.

        Parameters
        ----------
        **params : dict
            The new value of each parameter, keyed by its path.

        Returns
        -------
        Self
            This step.
        """
        for path in sorted(params):
            self._set_param(path, params[path])
        return self

    def _set_param(self, path: str, value: Any) -> None:
        """Set the parameter at `path`, which may address a named estimator or one of its parameters."""
        prefix = f"{self.estimators_param}__"
        if not path.startswith(prefix):
            super().set_params(**{path: value})
            return
        name, _, nested_path = path.removeprefix(prefix).partition("__")
        estimators = self._get_estimators()
        require_choice(f"The name in '{path}'", name, estimators)
        if nested_path:
            estimators[name].set_params(**{nested_path: value})
        else:
            setattr(self, self.estimators_param, {**estimators, name: value})

    def _get_estimators(self) -> Mapping[str, Any]:
        """Return the named estimators, or an empty dict if the parameter is invalid, since only `fit` validates it."""
        estimators = getattr(self, self.estimators_param)
        return estimators if isinstance(estimators, Mapping) else {}
