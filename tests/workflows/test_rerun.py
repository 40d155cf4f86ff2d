"""Repetition of a stored run."""

import pytest
from support import find_tracked_runs
from workflows.helpers import FAST_RUN_OVERRIDES

from siplab.tracking.store import open_store


@pytest.fixture
def run_id(run_cli, editable_table_path):
    """The ID of a finished run whose dataset was given as a relative path."""
    run_cli("run", *FAST_RUN_OVERRIDES, "dataset=custom", f"dataset.table={editable_table_path}")
    [run] = find_tracked_runs()
    return run.info.run_id


def test_rerun_reproduces_metrics_from_different_directory(run_cli, run_id, working_directory, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{working_directory}/mlflow.db")
    monkeypatch.chdir(working_directory / "outputs")
    assert "Data and code are unchanged.\nThe metrics are identical." in run_cli("rerun", run_id)


def test_rerun_reports_each_changed_input(run_cli, run_id, editable_table_path):
    editable_table_path.write_text(editable_table_path.read_text().replace(",0\n", ",1\n", 1))
    open_store().log_batch(run_id, tags={"version.source": "older"})
    output = run_cli("rerun", run_id)
    assert "The data has changed" in output
    assert "The code has changed" in output


def test_rerun_fails_when_run_id_is_unknown(run_cli):
    unknown_run_id = "0" * 32
    assert f"Run '{unknown_run_id}' does not exist" in run_cli("rerun", unknown_run_id, expected_exit_code=1)
