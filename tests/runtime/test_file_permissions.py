"""Replacing a file or a directory keeps its permissions."""

import os
import stat

import pytest
from support import FAST_METHOD_OVERRIDES, write_fasta

import siplab
from siplab.io.tables import write_table
from siplab.models.storage import save_model
from siplab.runtime.filesystem import write_atomically
from siplab.tracking import sqlite_file
from siplab.tracking.store import open_store

OTHER_GROUP_ID = 54321

requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may assign an arbitrary group")


def create_file(path, mode):
    path.parent.mkdir(exist_ok=True)
    path.write_text("original")
    path.chmod(mode)
    return path


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def replace_content(path):
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("replaced")


def assert_replaced_with_mode(path, expected_mode):
    assert path.read_bytes() != b"original"
    assert get_mode(path) == expected_mode


@pytest.mark.parametrize("mode", [0o400, 0o600, 0o640, 0o666], ids=oct)
def test_replaced_file_keeps_mode(tmp_path, mode):
    path = create_file(tmp_path / "file", mode)
    replace_content(path)
    assert_replaced_with_mode(path, mode)


def test_new_file_has_default_mode(tmp_path):
    (tmp_path / "reference").touch()
    replace_content(tmp_path / "file")
    assert get_mode(tmp_path / "file") == get_mode(tmp_path / "reference")


def test_replaced_file_has_new_modification_time(tmp_path):
    path = create_file(tmp_path / "file", 0o600)
    os.utime(path, (0, 0))
    replace_content(path)
    assert path.stat().st_mtime > 0


def test_temporary_file_is_private(tmp_path):
    with write_atomically(create_file(tmp_path / "file", 0o600)) as temporary_path:
        temporary_path.write_text("replaced")
        assert (get_mode(temporary_path.parent), get_mode(temporary_path)) == (0o700, 0o600)


@requires_root
def test_replaced_file_keeps_group(tmp_path):
    path = create_file(tmp_path / "file", 0o640)
    os.chown(path, -1, OTHER_GROUP_ID)
    replace_content(path)
    assert path.stat().st_gid == OTHER_GROUP_ID


@requires_root
def test_group_access_is_removed_when_group_cannot_be_kept(tmp_path, monkeypatch):
    def deny_chown(*arguments):
        raise PermissionError

    path = create_file(tmp_path / "file", 0o660)
    os.chown(path, -1, OTHER_GROUP_ID)
    monkeypatch.setattr(os, "chown", deny_chown)
    replace_content(path)
    assert_replaced_with_mode(path, 0o600)


@pytest.mark.parametrize("file_name", ["table.tsv", "table.csv.gz", "table.xlsx"])
def test_write_table_keeps_mode(tmp_path, file_name):
    path = create_file(tmp_path / file_name, 0o600)
    write_table(path, [("id",), ("P1",)])
    assert_replaced_with_mode(path, 0o600)


def test_profiles_command_keeps_mode(run_cli, working_directory, family_search_database):
    database_path, queries = family_search_database
    fasta_path = write_fasta(working_directory / "query.fasta", [siplab.Protein("query", queries[0].sequence)])
    path = create_file(working_directory / "profiles" / "query.pssm", 0o600)
    run_cli("profiles", fasta_path, "--database", database_path, "--out", path.parent)
    assert_replaced_with_mode(path, 0o600)


def test_report_command_keeps_modes(run_cli, working_directory, table_path):
    run_cli("run", *FAST_METHOD_OVERRIDES, "dataset=custom", f"dataset.table={table_path}")
    arguments = ["report", "--out", "report.html", "--figures", "figures"]
    run_cli(*arguments)
    paths = [working_directory / "report.html", *(working_directory / "figures").iterdir()]
    for path in paths:
        create_file(path, 0o600)
    run_cli(*arguments)
    for path in paths:
        assert_replaced_with_mode(path, 0o600)


def test_save_model_keeps_mode_of_empty_directory(tmp_path):
    model_directory = tmp_path / "model"
    model_directory.mkdir(mode=0o700)
    save_model(siplab.load_model(reference=False), model_directory)
    assert (model_directory / "model.json").is_file()
    assert get_mode(model_directory) == 0o700


def test_artifact_download_keeps_mode(working_directory):
    store = open_store()
    run_id = store.create_run(store.get_experiment_id("siplab"), "run", {})
    (working_directory / "metrics.json").write_text("{}")
    store.client.log_artifact(run_id, str(working_directory / "metrics.json"))
    path = create_file(working_directory / "output" / "metrics.json", 0o600)
    store.download_artifacts(run_id, [""], path.parent)
    assert_replaced_with_mode(path, 0o600)


def test_schema_creation_keeps_mode_of_store(tmp_path):
    path = tmp_path / "mlflow.db"
    path.touch(0o600)
    sqlite_file.prepare_store_file(path, tmp_path)
    assert path.stat().st_size > 0
    assert get_mode(path) == 0o600


def test_cached_copy_of_read_only_store_is_private(working_directory):
    open_store().get_experiment_id("siplab")
    moved_directory = working_directory / "moved"
    moved_directory.mkdir()
    moved_path = (working_directory / "mlflow.db").copy_into(moved_directory)
    cached_path = sqlite_file.get_readable_path(moved_path)
    assert cached_path != moved_path
    assert get_mode(cached_path) == 0o600
