"""Fixtures shared by the workflow tests."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from workflows.helpers import PLUGIN_MODULE_NAME, write_scripted_plugins


@pytest.fixture(autouse=True)
def isolated_import_path(monkeypatch):
    """Restore `sys.path`, to which `ConfigComposer` appends the config directory and the working directory."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="session")
def enter_workspace(tmp_path_factory, empty_store_path):
    """A context manager that changes to a new directory with an empty MLflow store, for module-scoped fixtures.

    It yields a `MonkeyPatch`, which is undone on exit.
    """

    @contextmanager
    def enter_new_directory():
        directory = tmp_path_factory.mktemp("workspace")
        shutil.copy(empty_store_path, directory)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(directory)
            patch.setattr(sys, "path", list(sys.path))
            try:
                yield patch
            finally:
                sys.modules.pop(PLUGIN_MODULE_NAME, None)

    return enter_new_directory


@pytest.fixture
def scripted_plugins(working_directory, empty_cache_directory):
    """The plug-ins that `PLUGIN_ARGUMENTS` selects, with an empty cache so that the feature is fitted."""
    write_scripted_plugins()
    yield
    sys.modules.pop(PLUGIN_MODULE_NAME, None)


@pytest.fixture
def editable_table_path(working_directory, table_path):
    """The relative path of a copy of `table_path` in the working directory."""
    return Path(shutil.copy(table_path, "table.csv"))
