"""The arguments of the commands that compose a Hydra config."""

import argparse

from siplab.cli.parser import CommandParser, Handler, Subparsers, add_command, add_path_argument
from siplab.redaction import redact_urls
from siplab.workflows.config_paths import list_config_options

_OVERRIDE_EXAMPLES = """Parameters are Hydra overrides, in any order:
  siplab run dataset=yeast feature=ac classifier=svm classifier.C=10
  siplab run -m feature=ac,dct classifier=elm,rf
  siplab run dataset=custom dataset.table=proteins.csv experiment=best
  siplab tune feature=ac classifier=svm search.trials=50
  siplab train dataset=yeast feature=esm2 model=my-model
"""


def add_experiment_command(subparsers: Subparsers, name: str, handler: Handler, summary: str) -> CommandParser:
    """Add a command that accepts overrides and `--cfg`, and whose help lists the options of each config group."""
    group_lines = [f"  {group}: {', '.join(options)}" for group, options in list_config_options().items()]
    epilog = "\n".join([_OVERRIDE_EXAMPLES, "Config groups:", *group_lines])
    parser = add_command(subparsers, name, handler, summary, epilog)
    add_config_arguments(parser)
    parser.add_argument("--cfg", nargs="?", const="job", choices=["job"], help="print the resolved config and exit")
    return parser


def add_config_arguments(parser: CommandParser) -> None:
    """Add the positional overrides, with shell completion, and `--config-dir`."""
    candidates = " ".join(f"{group}={option}" for group, options in list_config_options().items() for option in options)
    bash_function = f"_siplab_overrides() {{ compgen -W '{candidates}' -- \"$1\"; }}"
    completion = {"bash": "_siplab_overrides", "zsh": f"({candidates})", "preamble": {"bash": bash_function}}
    action = parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="config overrides")
    action.complete = completion  # type: ignore[attr-defined]
    add_path_argument(
        parser, "--config-dir", "-cd", metavar="DIR", help="a directory of user-defined YAML configs and Python modules"
    )


def print_resolved_configs(args: argparse.Namespace, multirun: bool = False) -> None:
    """Print one YAML document for each job that `args.overrides` selects, with URL credentials redacted."""
    import yaml

    from siplab.workflows.config import ConfigComposer
    from siplab.workflows.sweep_jobs import parse_request

    request = parse_request(args.overrides, ConfigComposer(args.config_dir), multirun)
    configs = [sweep_job.job.config for sweep_job in request.sweep_jobs]
    print(redact_urls(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True)), end="")
