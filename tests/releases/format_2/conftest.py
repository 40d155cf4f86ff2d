import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

FIXTURE_DIRECTORY = Path(__file__).parent
PATH_PLACEHOLDER = "STORE_DIRECTORY"


def extract_archive(name, output_directory):
    with tarfile.open(FIXTURE_DIRECTORY / name) as archive:
        archive.extractall(output_directory, filter="data")


@pytest.fixture(autouse=True)
def isolated_data_directory(tmp_path, monkeypatch):
    """Keep the user's own reference out of the predictions, and the stored one out of the user's data directory."""
    monkeypatch.setenv("SIPLAB_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def model_archive(tmp_path_factory):
    """The directory into which `models.tar.xz` is extracted."""
    directory = tmp_path_factory.mktemp("format_2")
    extract_archive("models.tar.xz", directory)
    return directory


@pytest.fixture
def store_directory(tmp_path, monkeypatch):
    """A working directory with the release's MLflow store, Optuna storage and training table."""
    directory = tmp_path.resolve() / "store"
    extract_archive("store.tar.xz", directory)
    shutil.copy(FIXTURE_DIRECTORY / "train.csv", directory)
    for path in [*directory.rglob("*.yaml"), *directory.rglob("MLmodel"), *directory.glob("*.sql")]:
        text = path.read_text(encoding="utf-8")
        path.write_text(text.replace(PATH_PLACEHOLDER, str(directory)), encoding="utf-8")
    for path in directory.glob("*.sql"):
        with closing(sqlite3.connect(path.with_suffix(".db"))) as connection:
            connection.executescript(path.read_text(encoding="utf-8"))
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture(scope="session")
def assert_same_predictions():
    """A function that compares predictions, as dicts, with the release's. Added columns are ignored."""

    def compare_rows(actual_rows, expected_rows, tolerance=1e-4):
        for actual, expected in zip(actual_rows, expected_rows, strict=True):
            assert bool(actual.get("problem")) == bool(expected.get("problem"))  # The message may change.
            expected_values = {column: value for column, value in expected.items() if column != "problem"}
            actual_values = {column: actual[column] for column in expected_values}
            assert actual_values == pytest.approx(expected_values, abs=tolerance)

    return compare_rows
