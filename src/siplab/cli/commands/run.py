"""`siplab run`."""

import argparse

from siplab.cli.config_arguments import add_experiment_command, print_resolved_configs
from siplab.cli.parser import Subparsers
from siplab.errors import SiplabError


def register_command(subparsers: Subparsers) -> None:
    """Add `run` to `subparsers`."""
    parser = add_experiment_command(subparsers, "run", run_experiment, "Evaluate one configuration, or a sweep")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over comma-separated values")


def run_experiment(args: argparse.Namespace) -> None:
    """Evaluate the selected configurations and print the results. Raise `SiplabError` if a sweep job failed."""
    if args.cfg:
        print_resolved_configs(args, args.multirun)
        return

    from siplab.workflows import api

    evaluate = api.sweep if args.multirun else api.run
    result = evaluate(*args.overrides, config_dir=args.config_dir)

    # These imports follow the call, so that a config error is reported without loading them.
    from siplab.cli.output import print_result, print_sweep_result
    from siplab.workflows.sweep_result import SweepResult

    if not isinstance(result, SweepResult):  # A preset can define a sweep without --multirun.
        print_result(result)
        return
    print_sweep_result(result)
    if failure_count := len(result.failures):
        job_count = failure_count + len(result)
        raise SiplabError(f"{failure_count} of {job_count} jobs failed. Run the sweep again to retry only those.")
