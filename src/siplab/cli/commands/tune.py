"""`siplab tune`."""

import argparse

from siplab.cli.config_arguments import add_experiment_command, print_resolved_configs
from siplab.cli.parser import Subparsers


def register_command(subparsers: Subparsers) -> None:
    """Add `tune` to `subparsers`."""
    summary = "Search hyperparameters with Optuna, in nested cross-validation"
    add_experiment_command(subparsers, "tune", tune_hyperparameters, summary)


def tune_hyperparameters(args: argparse.Namespace) -> None:
    """Run the search, and print the outer-fold metrics and the best hyperparameters."""
    if args.cfg:
        print_resolved_configs(args)
        return

    from siplab.workflows import api

    result = api.tune(*args.overrides, config_dir=args.config_dir)

    from siplab.cli.output import print_best_params, print_result

    print_result(result)
    print_best_params(result, args.config_dir)
