import subprocess
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from support import FAST_METHOD_OVERRIDES, require_programs

import siplab

SECRET = "Zq7hunter2"
INDEX_URL = f"https://lab:{SECRET}@127.0.0.1/simple"


@pytest.fixture(scope="module")
def store_directory(table_path, tmp_path_factory):
    """The directory of a store, after `train` has run in a uv project with credentials in its files and environment."""
    require_programs("git")
    project_directory = tmp_path_factory.mktemp("project")
    store_directory = tmp_path_factory.mktemp("store")
    (project_directory / "pyproject.toml").write_text(f'[[tool.uv.index]]\nurl = "{INDEX_URL}"\n')
    (project_directory / "uv.lock").write_text(f'version = 1\nregistry = "{INDEX_URL}"\n')
    (project_directory / ".python-version").write_text("3.14\n")
    subprocess.run(["git", "init", "--quiet"], cwd=project_directory, check=True)
    subprocess.run(["git", "remote", "add", "origin", INDEX_URL], cwd=project_directory, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project_directory)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store_directory}/mlflow.db")
        for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX_URL", f"{SECRET}_API_KEY"):
            patch.setenv(name, INDEX_URL)
        siplab.train(*FAST_METHOD_OVERRIDES, "dataset=custom", f"dataset.table={table_path}", "model=model")
    return store_directory


@pytest.fixture
def model_directory(store_directory):
    [model_file] = store_directory.rglob("MLmodel")
    return model_file.parent


def test_logged_model_contains_no_project_file(model_directory):
    expected_names = {"MLmodel", "conda.yaml", "data", "python_env.yaml", "requirements.txt"}
    assert {path.name for path in model_directory.iterdir()} == expected_names


def test_store_contains_no_secret_from_project(store_directory):
    files = [path for path in store_directory.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_logged_model_lists_requirements_of_siplab(model_directory):
    expected_names = {
        requirement.name for requirement in map(Requirement, requires("siplab")) if not requirement.marker
    }
    lines = (model_directory / "requirements.txt").read_text().splitlines()
    assert {Requirement(line).name for line in lines} == expected_names
