"""The README's install command, applied to the wheel in a new environment with no compiler on the PATH."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY_ROOT, require_programs

pytestmark = pytest.mark.slow


def run_command(arguments, **subprocess_kwargs):
    process = subprocess.run(arguments, capture_output=True, text=True, timeout=1200, **subprocess_kwargs)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def read_install_command(wheel_path):
    readme = (REPOSITORY_ROOT / "README.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"^uv tool install .*", readme, re.MULTILINE)
    return [argument.replace("<SOURCE>", str(wheel_path)) for argument in shlex.split(command, comments=True)]


def parse_roc_auc(output):
    return float(re.search(r"^ROC AUC +(\d\.\d+)", output, re.MULTILINE)[1])


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Install the wheel, and return environment variables whose PATH has only uv, Python and siplab's commands."""
    require_programs("uv")
    root_directory = tmp_path_factory.mktemp("install")
    run_command(["uv", "build", "--python", sys.executable, "--out-dir", root_directory, REPOSITORY_ROOT])
    (wheel_path,) = root_directory.glob("*.whl")

    bin_directory = root_directory / "bin"
    bin_directory.mkdir()
    (bin_directory / "uv").symlink_to(Path(shutil.which("uv")).resolve())
    (bin_directory / "python3").symlink_to(Path(sys.executable).resolve())
    variables = {name: value for name, value in os.environ.items() if name not in ("CC", "CXX", "PYTHONPATH")}
    variables["PATH"] = str(bin_directory)
    variables["UV_TOOL_BIN_DIR"] = str(bin_directory)
    variables["UV_TOOL_DIR"] = str(root_directory / "tools")
    variables["SIPLAB_CACHE"] = str(root_directory / "cache")
    variables["SIPLAB_HOME"] = str(root_directory / "data")
    run_command(read_install_command(wheel_path), env=variables, cwd=root_directory)
    yield variables
    shutil.rmtree(root_directory)


@pytest.fixture
def run_siplab(environment, tmp_path):
    """Return a function that runs the installed command in an empty directory."""
    return lambda *arguments: run_command(["siplab", *arguments], env=environment, cwd=tmp_path)


def test_no_dependency_is_compiled_locally(environment):
    # uv's cache could supply a wheel that a compiler built earlier. Such a wheel is tagged linux, not manylinux.
    metadata_paths = list(Path(environment["UV_TOOL_DIR"]).glob("siplab/lib/*/site-packages/*.dist-info/WHEEL"))
    assert metadata_paths
    tag_pattern = re.compile(r"^Tag: .*-(\w+)$", re.MULTILINE)
    compiled_packages = []
    for path in metadata_paths:
        platforms = tag_pattern.findall(path.read_text())
        if platforms and all(platform.startswith("linux_") for platform in platforms):
            compiled_packages.append(path.parent.name)
    assert compiled_packages == []


def test_gensim_installer_is_on_path(environment):
    assert "--wheel-directory" in run_command(["siplab-install-gensim", "--help"], env=environment)


def test_default_run_roc_auc_exceeds_chance(run_siplab):
    assert parse_roc_auc(run_siplab("run")) > 0.55


def test_nlpei_preset_roc_auc_exceeds_chance(run_siplab):
    assert parse_roc_auc(run_siplab("run", "experiment=nlpei")) > 0.55


def test_predict_writes_probability(run_siplab, tmp_path):
    (tmp_path / "proteins.fasta").write_text(">p1\nMKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVK\n")
    run_siplab("predict", "proteins.fasta", "--out", "predictions.tsv")
    with (tmp_path / "predictions.tsv").open(newline="") as predictions_file:
        (row,) = csv.DictReader(predictions_file, delimiter="\t")
    assert row["id"] == "p1"
    assert 0 < float(row["probability"]) < 1


def test_tune_writes_best_config(run_siplab, tmp_path):
    run_siplab("tune", "feature=composition", "classifier=logistic", "search.trials=2", "hydra.run.dir=tuned")
    assert "classifier" in (tmp_path / "tuned" / "best.yaml").read_text()
