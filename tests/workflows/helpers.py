"""Constants and helper functions shared by the workflow tests."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from support import FAST_METHOD_OVERRIDES

from siplab.cli.main import main
from siplab.tracking.store import open_store
from siplab.workflows.config import ConfigComposer
from siplab.workflows.sweep_jobs import parse_request

FAST_RUN_OVERRIDES = [*FAST_METHOD_OVERRIDES, "protocol.folds=2"]

PLUGIN_MODULE_NAME = "scripted"
PLUGIN_ARGUMENTS = ["--config-dir", "plugins", "feature=scripted", "protocol.folds=2"]
FIT_LOG_PATH = Path("plugins", "fit.log")
TRANSFORM_LOG_PATH = Path("plugins", "transform.log")
PLUGIN_SOURCE = """
import os
import time
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier
from siplab.features import FittedFeature

class ScriptedFeature(FittedFeature):
    def __init__(self, action="succeed"):
        self.action = action

    def learn(self, proteins, labels):
        with Path(__file__).with_name("fit.log").open("a") as log_file:
            print(self.action, os.environ.get("OMP_NUM_THREADS"), file=log_file)
        if self.action == "exit":
            os._exit(9)
        if self.action == "raise" and not Path("disable_error").exists():
            raise RuntimeError("injected error")
        if self.action == "hang":
            time.sleep(100)
        return {"exponent": np.array(0.5)}

    def apply(self, proteins):
        with Path(__file__).with_name("transform.log").open("a") as log_file:
            print("apply", file=log_file)
        return [[len(protein.sequence) ** self.state_["exponent"]] for protein in proteins]

class InputMutatingClassifier(DummyClassifier):
    def fit(self, X, y):
        X[:] = 0
        return super().fit(X, y)
"""
PLUGIN_FILES = {
    f"{PLUGIN_MODULE_NAME}.py": PLUGIN_SOURCE,
    "feature/scripted.yaml": "_target_: scripted.ScriptedFeature\naction: succeed\n",
    "classifier/mutating.yaml": "_target_: scripted.InputMutatingClassifier\n",
}


def write_plugin(relative_path, content):
    """Write `content` to `relative_path` in the `plugins` subdirectory of the working directory. Return the path."""
    path = Path("plugins", relative_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def write_scripted_plugins():
    """Write a feature that logs its calls and fails as its `action` specifies, and a classifier that overwrites `X`."""
    for relative_path, content in PLUGIN_FILES.items():
        write_plugin(relative_path, content)


def write_query_table(path, proteins, delimiter=","):
    """Write `proteins` to `path` as a table with alternating labels."""
    rows = [("id", "sequence", "label")]
    rows += [(f"p{index}", protein.sequence, str(index % 2)) for index, protein in enumerate(proteins)]
    Path(path).write_text("\n".join(map(delimiter.join, rows)))


def capture_cli_output(*arguments, expected_exit_code=0):
    """Run a CLI command and return its output. Unlike `run_cli`, this works in module-scoped fixtures."""
    stream = io.StringIO()
    with redirect_stdout(stream), redirect_stderr(stream):
        exit_code = main([str(argument) for argument in arguments])
    assert exit_code == expected_exit_code, stream.getvalue()
    return stream.getvalue()


def compose_sweep_jobs(*overrides):
    request = parse_request(overrides, ConfigComposer(), is_sweep=True)
    return [sweep_job.job for sweep_job in request.sweep_jobs]


def find_trial_runs():
    store = open_store()
    return store.find_runs(store.get_experiment_id("siplab trials"), {})


def list_artifact_paths(run):
    return {artifact.path for artifact in open_store().client.list_artifacts(run.info.run_id)}


def list_statuses(runs):
    return [run.info.status for run in runs]
