"""`siplab train`."""

import argparse

from siplab.cli.config_arguments import add_experiment_command, print_resolved_configs
from siplab.cli.parser import Subparsers


def register_command(subparsers: Subparsers) -> None:
    """Add `train` to `subparsers`."""
    add_experiment_command(subparsers, "train", train_model, "Fit a model on the full dataset and save it to model=DIR")


def train_model(args: argparse.Namespace) -> None:
    """Fit and save a model, and print its metrics and its location."""
    if args.cfg:
        print_resolved_configs(args)
        return

    from siplab.workflows import api

    result = api.train(*args.overrides, config_dir=args.config_dir)

    from siplab.cli.output import print_result

    print_result(result)
    model_uri = f"runs:/{result.run_id}/model"
    print(f"\nSaved the model to {result.model_folder} (see its README.md). Its MLflow URI is {model_uri}.")
