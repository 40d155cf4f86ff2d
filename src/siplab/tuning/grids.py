"""Search spaces and their grids."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from siplab.errors import InputError

SearchSpace = Mapping[str, BaseDistribution]
"""The distribution of each searched parameter, by config path, such as `classifier.C`."""

MAX_GRID_POINTS = 10_000


def list_grid_points(space: SearchSpace, points_per_interval: int) -> list[dict[str, Any]]:
    """Return the Cartesian product of the grid values of each parameter in `space`.

    A choice or a range with a step contributes all its values. A continuous or logarithmic interval contributes
    `points_per_interval` evenly spaced values.
    """
    axes = []
    for distribution in space.values():
        grid_values = _list_grid_values(distribution, points_per_interval)
        axes.append(list(dict.fromkeys(grid_values)))
    point_count = math.prod(map(len, axes))
    if point_count > MAX_GRID_POINTS:
        raise InputError(
            f"The grid has {point_count:,} points, and the limit is {MAX_GRID_POINTS:,}. Use search=bayesian."
        )
    return [dict(zip(space, point, strict=True)) for point in product(*axes)]


def _list_grid_values(distribution: BaseDistribution, points_per_interval: int) -> list[Any]:
    """Return the grid values of `distribution`. Rounding may produce duplicates."""
    if isinstance(distribution, CategoricalDistribution):
        return list(distribution.choices)
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    if distribution.log:
        grid_values = np.geomspace(distribution.low, distribution.high, points_per_interval)
    elif distribution.step:
        step_count = round((distribution.high - distribution.low) / distribution.step)
        grid_values = np.linspace(distribution.low, distribution.high, step_count + 1)
    else:
        grid_values = np.linspace(distribution.low, distribution.high, points_per_interval)
    rounded_values: list[float]
    if isinstance(distribution, IntDistribution):
        rounded_values = [round(grid_value) for grid_value in grid_values.tolist()]
    else:
        # Twelve significant digits remove floating-point noise, as in 0.30000000000000004.
        rounded_values = [float(f"{grid_value:.12g}") for grid_value in grid_values.tolist()]
    return [min(max(grid_value, distribution.low), distribution.high) for grid_value in rounded_values]
