"""The `descriptor` decorator, which converts a function of one protein to a feature class."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from types import ModuleType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin, overload, override

import numpy as np

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.features.base import FixedFeature
from siplab.homology.blosum import build_blosum_profile
from siplab.io.alphabet import AMINO_ACIDS
from siplab.validation import require_choice, require_number, suggest_choice

_EXAMPLE_SEQUENCE = AMINO_ACIDS * 5  # `column_names` evaluates the function on this sequence.


class ColumnBlock(NamedTuple):
    """Consecutive output values of a descriptor, and the labels from which their column names are built.

    Attributes
    ----------
    template : str
        Format string of the column names, with one `{}` for each axis.
    values : array-like
        The values, which are flattened in row-major order.
    axes : tuple of iterable
        The labels along each axis of `values`.
    """

    template: str
    values: Any
    axes: tuple[Iterable[Any], ...]


def named(template: str, values: Any, *axes: Iterable[Any]) -> list[ColumnBlock]:
    """Attach column names to the values that a descriptor function returns.

    Parameters
    ----------
    template : str
        Format string of the column names, with one `{}` for each of `axes`.
    values : array-like
        The values, which are flattened in row-major order.
    *axes : iterable
        The labels along each axis of `values`.

    Returns
    -------
    list of ColumnBlock
        A list with one block. Concatenate several results with `+`.

    Examples
    --------
    >>> from siplab.features import descriptor, named
    >>> @descriptor
    ... def terminal_charges(protein):
    ...     termini = (protein.residues[:3], protein.residues[-3:])
    ...     counts = [[terminus.count("K"), terminus.count("D")] for terminus in termini]
    ...     return named("{}_terminus_{}", counts, "NC", "KD")
    >>> terminal_charges().column_names()
    ['N_terminus_K', 'N_terminus_D', 'C_terminus_K', 'C_terminus_D']
    """
    return [ColumnBlock(template, values, axes)]


class Descriptor(FixedFeature):
    """Base class of the features that `descriptor` creates.

    Parameters
    ----------
    **params : dict
        Keyword arguments of `function`. An omitted parameter has the function's default.

    Attributes
    ----------
    function : callable
        The decorated function.
    """

    function: ClassVar[Callable[..., Any]]
    VERSION: ClassVar[int]
    __signature__: ClassVar[inspect.Signature]

    def __init__(self, **params: Any) -> None:
        parameters = self.__signature__.parameters
        for name in params:
            if name not in parameters:
                raise InputError(f"{type(self).__name__} has no parameter '{name}'. {suggest_choice(name, parameters)}")
        for name, parameter in parameters.items():
            setattr(self, name, params.get(name, parameter.default))

    @override
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__signature__.parameters}

    def check(self) -> None:
        """Validate each parameter that is annotated as `Literal[...]` or `Annotated[type, minimum, maximum]`."""
        for name, parameter in self.__signature__.parameters.items():
            match get_origin(parameter.annotation), get_args(parameter.annotation):
                case origin, choices if origin is Literal:
                    require_choice(f"{type(self).__name__}: {name}", getattr(self, name), choices)
                case origin, (cls, int() | float() as minimum, int() | float() as maximum) if origin is Annotated:
                    require_number(self, name, minimum, maximum, integer=cls is int)

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        return np.concatenate([block.values for block in self._compute_blocks(protein)], axis=None, dtype=np.float32)

    @override
    def vectors(self, proteins: Sequence[Protein]) -> Any:
        rows = super().vectors(proteins)
        for protein, row in zip(proteins, rows, strict=True):
            if len(row) != len(rows[0]):
                raise InputError(
                    f"{type(self).__name__} returned {len(rows[0])} values for {proteins[0].id} and {len(row)} for "
                    f"{protein.id}. Return the same number of values for every sequence length."
                )
        return rows

    @override
    def column_names(self) -> list[str]:
        self.check()
        protein = Protein("example", _EXAMPLE_SEQUENCE, build_blosum_profile(_EXAMPLE_SEQUENCE))
        names = [
            block.template.format(*axis_labels)
            for block in self._compute_blocks(protein)
            for axis_labels in product(*block.axes)
        ]
        column_count = len(self.vector(protein))
        if len(names) != column_count:
            raise InputError(
                f"{type(self).__name__}: expected {column_count} column names, got {len(names)}. "
                "Pass named() the labels of every axis of its values."
            )
        return names

    def _compute_blocks(self, protein: Protein) -> list[ColumnBlock]:
        """Call `function` on `protein`, and convert a dict or an unnamed array to a list of blocks."""
        output = type(self).function(protein, **self.get_params())
        if isinstance(output, list) and output and isinstance(output[0], ColumnBlock):
            return output
        if isinstance(output, dict):
            return named("{}", list(output.values()), output.keys())
        return named(f"{type(self).__name__}{{}}", output, range(np.size(output)))


@overload
def descriptor(function: Callable[..., Any], /) -> type[Descriptor]: ...
@overload
def descriptor(
    *, needs_profiles: bool = ..., cached: bool = ..., version: int = ...
) -> Callable[[Callable[..., Any]], type[Descriptor]]: ...
def descriptor(function: Any = None, /, *, needs_profiles: bool = False, cached: bool = False, version: int = 1) -> Any:
    """Convert `function(protein, parameter=default, ...)` to a feature class of the same name.

    Use it as `@descriptor`, or with keyword arguments as `@descriptor(needs_profiles=True)`.

    Parameters
    ----------
    function : callable, optional
        Returns the same number of values for every protein: as an array-like, as a dict keyed by column name, or as
        the result of `named`. Its parameters after the first must have defaults, and become the feature's parameters.
    needs_profiles : bool, default=False
        Whether `function` reads `protein.profile`.
    cached : bool, default=False
        Whether to cache the results on disk. Set it if `function` is slower than reading a file.
    version : int, default=1
        The `VERSION` of the class, which is part of the cache key of siplab's built-in descriptors.

    Returns
    -------
    type or callable
        A subclass of `FixedFeature` whose attribute `function` is the undecorated function, or a decorator if
        `function` is omitted.

    Examples
    --------
    >>> from siplab.features import descriptor
    >>> @descriptor
    ... def cysteine_count(protein, prefix_length=30):
    ...     return protein.residues[:prefix_length].count("C")
    >>> cysteine_count(prefix_length=3).transform(["MCCC"]).tolist()
    [[2.0]]
    """
    if function is None:
        return partial(descriptor, needs_profiles=needs_profiles, cached=cached, version=version)
    class_attributes = {
        "function": staticmethod(function),
        "needs_profiles": needs_profiles,
        "cached": cached,
        "VERSION": version,
        "__signature__": _build_constructor_signature(function),
        "__module__": function.__module__,
        "__qualname__": function.__qualname__,
        "__doc__": function.__doc__,
    }
    return type(function.__name__, (Descriptor,), class_attributes)


def _build_constructor_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Validate the parameters of `function` after the first, and return them as a keyword-only signature."""
    _, *parameters = inspect.signature(function, eval_str=True).parameters.values()
    for parameter in parameters:
        if parameter.default is parameter.empty:
            raise InputError(f"{function.__name__}: the parameter '{parameter.name}' has no default value. Add one.")
        if hasattr(Descriptor, parameter.name) or parameter.name == "function":
            raise InputError(
                f"{function.__name__}: the parameter '{parameter.name}' conflicts with an attribute of the feature "
                "class. Rename the parameter."
            )
    return inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters])


def find_descriptors(*modules: ModuleType) -> dict[str, type[Descriptor]]:
    """Return the descriptor classes in `modules`, keyed by name."""
    return {
        member.__name__: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Descriptor)
    }
