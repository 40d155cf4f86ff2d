"""gensim is an optional dependency, required only for training with `backend=gensim`."""

import subprocess
import sys

import pytest
from support import read_tsv

pytestmark = pytest.mark.slow

WITHOUT_GENSIM_SCRIPT = """
import importlib.metadata, sys

def get_version(name, get_real_version=importlib.metadata.version):
    return get_real_version(name.replace("gensim", "a-library-that-is-absent"))

importlib.metadata.version = get_version
sys.modules["gensim"] = None
from siplab.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
NL_OVERRIDES = ("feature=nl", "feature.parts.nl.epochs=1", "classifier=logistic")
GENSIM_BACKEND = "feature.parts.nl.backend=gensim"


def run_without_gensim(*arguments, expected_exit_code=0):
    command = [sys.executable, "-c", WITHOUT_GENSIM_SCRIPT, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == expected_exit_code, process.stderr
    return process.stdout + process.stderr


def get_dataset_overrides(table_path):
    return ["dataset=custom", f"dataset.table='{table_path}'", "protocol.group=identical", "protocol.folds=2"]


def test_default_backend_runs_without_gensim(working_directory, table_path):
    assert "ROC AUC" in run_without_gensim("run", *get_dataset_overrides(table_path), *NL_OVERRIDES)


def test_gensim_backend_error_names_both_resolutions(working_directory):
    output = run_without_gensim("run", GENSIM_BACKEND, expected_exit_code=1)
    assert "siplab-install-gensim" in output
    assert "feature.parts.nl.backend=torch" in output
    assert "Traceback" not in output


def test_model_trained_with_gensim_predicts_without_gensim(run_cli, working_directory, table_path):
    run_cli("train", *get_dataset_overrides(table_path), *NL_OVERRIDES, GENSIM_BACKEND, "model=model")
    run_cli("predict", table_path, "--model", "model", "--out", "with.tsv")
    run_without_gensim("predict", table_path, "--model", "model", "--out", "without.tsv")
    assert read_tsv(working_directory / "without.tsv") == read_tsv(working_directory / "with.tsv")
