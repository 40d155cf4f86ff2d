"""Temporary workspaces and atomic writes. File modes are tested in test_file_permissions.py."""

import subprocess
import sys

import pytest

from siplab.runtime.filesystem import create_workspace, write_atomically

EXIT_WITHOUT_CLEANUP_SCRIPT = """
import os, pathlib, sys
from siplab.runtime.filesystem import create_workspace

with create_workspace(pathlib.Path(sys.argv[1])):
    os._exit(0)
"""


def test_workspace_is_deleted_on_exit(tmp_path):
    with create_workspace(tmp_path) as workspace:
        (workspace / "file").touch()
    assert list(tmp_path.iterdir()) == []


def test_create_workspace_deletes_only_stale_workspaces(tmp_path):
    with create_workspace(tmp_path) as active_workspace:
        subprocess.run([sys.executable, "-c", EXIT_WITHOUT_CLEANUP_SCRIPT, tmp_path], check=True)
        assert len(list(tmp_path.iterdir())) == 2
        with create_workspace(tmp_path) as new_workspace:
            assert set(tmp_path.resolve().iterdir()) == {active_workspace, new_workspace}


def test_failed_write_keeps_original_file(tmp_path):
    target_path = tmp_path / "out.txt"
    target_path.write_text("original")
    with pytest.raises(RuntimeError), write_atomically(target_path) as temporary_path:
        temporary_path.write_text("partial")
        raise RuntimeError
    assert list(tmp_path.iterdir()) == [target_path]
    assert target_path.read_text() == "original"
