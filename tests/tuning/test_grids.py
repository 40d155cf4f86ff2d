from optuna.distributions import FloatDistribution, IntDistribution

from siplab.tuning.grids import list_grid_points


def test_grid_is_cartesian_product_of_parameter_values():
    space = {"lag": IntDistribution(1, 5, step=2), "alpha": FloatDistribution(0.01, 1, log=True)}
    expected_points = [{"lag": lag, "alpha": alpha} for lag in (1, 3, 5) for alpha in (0.01, 0.1, 1)]
    assert list_grid_points(space, points_per_interval=3) == expected_points
