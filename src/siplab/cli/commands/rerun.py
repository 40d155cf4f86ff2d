"""`siplab rerun`."""

import argparse

from siplab.cli.parser import Subparsers, add_command, add_path_argument


def register_command(subparsers: Subparsers) -> None:
    """Add `rerun` to `subparsers`."""
    summary = "Repeat a tracked run, and report changes to its data or code"
    parser = add_command(subparsers, "rerun", repeat_run, summary)
    parser.add_argument("run_id", metavar="RUN_ID", help="the ID of an MLflow run")
    add_path_argument(
        parser, "--config-dir", metavar="DIR", help="the directory of user-defined modules, if it has moved"
    )
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="MODULE.NAME",
        help="allow a user-defined class or function to be called",
    )


def repeat_run(args: argparse.Namespace) -> None:
    """Repeat the run `args.run_id`, and print its metrics and its differences from the original."""
    from siplab.cli.output import print_rerun_changes, print_result
    from siplab.workflows import api

    result = api.rerun(args.run_id, args.config_dir, args.trust)
    print_result(result)
    print_rerun_changes(result)
