"""The options of the `siplab` command itself, and its import time."""

import subprocess
import sys

import pytest

from siplab import __version__


def test_version_option_prints_version(run_cli):
    assert run_cli("--version").strip() == f"siplab {__version__}"


@pytest.mark.parametrize(
    ("command_line", "expected_completion"), [("siplab pred", "predict"), ("siplab run feature=sa", "feature=sae_pssm")]
)
def test_bash_script_completes_last_argument(run_cli, command_line, expected_completion):
    script_lines = [
        run_cli("--print-completion", "bash"),
        f"COMP_WORDS=({command_line})",
        f"COMP_CWORD={len(command_line.split()) - 1}",
        "_shtab_siplab",
        'echo "${COMPREPLY[@]}"',
    ]
    process = subprocess.run(["bash", "-c", "\n".join(script_lines)], capture_output=True, text=True)
    assert process.stdout.split() == [expected_completion]


@pytest.mark.parametrize(
    ("command_line", "slow_modules"),
    [("--help", {"numpy", "hydra", "rich"}), ("run feature=acc", {"mlflow", "torch", "sklearn"})],
)
def test_early_exit_imports_no_slow_module(command_line, slow_modules):
    command = [sys.executable, "-X", "importtime", "-m", "siplab", *command_line.split()]
    process = subprocess.run(command, capture_output=True, text=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "siplab.cli.main" in imported_modules
    assert not imported_modules & slow_modules
