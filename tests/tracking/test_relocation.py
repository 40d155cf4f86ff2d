"""A SQLite store remains usable after its directory is moved or copied."""

import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import find_tracked_runs
from tracking.helpers import create_project, extract_release_project, read_files

import siplab
from siplab.errors import SiplabError
from siplab.tracking.store import open_store


@pytest.fixture(scope="module")
def release_project(tmp_path_factory):
    """A project of siplab 0.1.0 in a new directory, after `compare`, `rerun` and `train` have run in it."""
    directory = extract_release_project(tmp_path_factory.mktemp("release"))
    with chdir(directory):
        comparisons = siplab.compare()
        (training_run,) = find_tracked_runs(command="train")
        rerun_result = siplab.rerun(training_run.info.run_id)
        siplab.train("experiment=tuned/best.yaml", "model=new")
        return SimpleNamespace(
            directory=directory,
            tracking_uri=open_store().uri,
            comparisons=comparisons,
            training_run=training_run,
            rerun_result=rerun_result,
            runs=find_tracked_runs(),
        )


@pytest.mark.slow
class TestReleaseProject:
    def test_compare_includes_stored_runs(self, release_project):
        assert len(release_project.comparisons[0].entries) == 2

    def test_rerun_finds_unchanged_dataset(self, release_project):
        assert "data" not in release_project.rerun_result.changes

    # Threshold-dependent metrics differ, because siplab 0.1.0 used a different threshold selection method.
    @pytest.mark.parametrize("metric_name", ["roc_auc", "average_precision"])
    def test_rerun_reproduces_ranking_metric(self, release_project, metric_name):
        expected_value = release_project.training_run.data.metrics[metric_name]
        assert release_project.rerun_result.metrics["mean"][metric_name] == pytest.approx(expected_value, abs=1e-6)

    def test_logged_model_loads_with_pyfunc(self, release_project, monkeypatch):
        import mlflow.pyfunc

        monkeypatch.chdir(release_project.directory)
        mlflow.set_tracking_uri(release_project.tracking_uri)
        try:
            model = mlflow.pyfunc.load_model(f"runs:/{release_project.training_run.info.run_id}/model")
            assert len(model.predict(["MKVLAW" * 9])) == 1
        finally:
            mlflow.set_tracking_uri(None)

    def test_artifact_uris_are_relocated(self, release_project):
        expected_prefix = release_project.directory.as_uri()
        assert all(run.info.artifact_uri.startswith(expected_prefix) for run in release_project.runs)

    def test_original_directory_is_not_recreated(self, release_project):
        assert not Path("/mnt/cluster").exists()


@pytest.fixture(scope="module")
def copied_project(tmp_path_factory, empty_store_path):
    """A project that was copied, used for a `rerun` while the original table was invalid, and then moved.

    The original directory is deleted.
    """
    parent_directory = tmp_path_factory.mktemp("copy")
    original_directory = parent_directory / "original"
    run_id = create_project(original_directory, empty_store_path)
    copy_directory = shutil.copytree(original_directory, parent_directory / "copy")
    (original_directory / "table.csv").write_text("invalid table")
    original_files_before_rerun = read_files(original_directory)
    with chdir(copy_directory):
        rerun_result = siplab.rerun(run_id)
    original_files_after_rerun = read_files(original_directory)
    shutil.rmtree(original_directory)
    return SimpleNamespace(
        directory=copy_directory.rename(parent_directory / "moved copy"),
        original_directory=original_directory,
        original_files_before_rerun=original_files_before_rerun,
        original_files_after_rerun=original_files_after_rerun,
        run_id=run_id,
        rerun_result=rerun_result,
    )


class TestCopiedProject:
    @pytest.fixture
    def store(self, copied_project, monkeypatch):
        monkeypatch.chdir(copied_project.directory)
        return open_store()

    def test_rerun_reads_copied_table(self, copied_project):
        assert copied_project.rerun_result.changes == []

    def test_rerun_does_not_modify_original(self, copied_project):
        assert copied_project.original_files_after_rerun == copied_project.original_files_before_rerun

    def test_second_move_keeps_all_runs(self, store):
        assert len(find_tracked_runs()) == 2
        assert len(list(Path("mlflow-artifacts").iterdir())) == 2

    def test_download_succeeds_after_second_move(self, copied_project, store, tmp_path):
        output_directory = store.download_artifacts(copied_project.run_id, ["metrics.json"], tmp_path)
        assert (output_directory / "metrics.json").exists()

    def test_config_paths_are_relocated_after_second_move(self, copied_project, store):
        config = {"table": str(copied_project.original_directory / "table.csv")}
        relocated_config = store.relocate_config_paths(config, store.get_run(copied_project.run_id))
        assert relocated_config == {"table": str(copied_project.directory / "table.csv")}


@pytest.fixture(scope="module")
def store_without_artifacts(tmp_path_factory, empty_store_path):
    """A store file that was copied without its artifacts. `compare` ran before the original directory was deleted."""
    directory = tmp_path_factory.mktemp("store_only")
    original_directory = directory / "original"
    run_id = create_project(original_directory, empty_store_path)
    shutil.copy(original_directory / "mlflow.db", directory)
    with chdir(directory):
        comparisons = siplab.compare()
    shutil.rmtree(original_directory)
    return SimpleNamespace(directory=directory, run_id=run_id, comparisons=comparisons)


def test_compare_reads_unmoved_artifacts(store_without_artifacts):
    assert store_without_artifacts.comparisons[0].entries


@pytest.mark.parametrize("artifact_path", ["config.yaml", ""], ids=["one file", "all files"])
def test_download_raises_when_artifacts_are_missing(store_without_artifacts, artifact_path, monkeypatch, tmp_path):
    monkeypatch.chdir(store_without_artifacts.directory)
    with pytest.raises(SiplabError, match="copied with the store") as exception_info:
        open_store().download_artifacts(store_without_artifacts.run_id, [artifact_path], tmp_path)
    assert "elete" not in str(exception_info.value)  # The message must not mention a deletion.


@pytest.fixture(scope="module", params=[(), ("mlflow-artifacts",)], ids=["with artifacts", "without artifacts"])
def resumed_copy(request, tmp_path_factory, empty_store_path):
    """A copy of a project, in which the run was resumed to log another artifact."""
    parent_directory = tmp_path_factory.mktemp("resume")
    original_directory = parent_directory / "original"
    run_id = create_project(original_directory, empty_store_path)
    copy_directory = parent_directory / "copy"
    shutil.copytree(original_directory, copy_directory, ignore=shutil.ignore_patterns(*request.param))
    original_files = read_files(original_directory)
    with chdir(copy_directory):
        store = open_store()
        with store.start_run(store.get_experiment_id("siplab"), "resumed", {}, resume_run_id=run_id):
            store.client.log_artifact(run_id, "table.csv")
    return SimpleNamespace(
        directory=copy_directory, original_directory=original_directory, original_files=original_files
    )


def test_resumed_run_does_not_modify_original(resumed_copy):
    assert read_files(resumed_copy.original_directory) == resumed_copy.original_files


def test_resumed_run_has_all_artifacts_in_copy(resumed_copy):
    artifact_names = {path.name for path in (resumed_copy.directory / "mlflow-artifacts").rglob("*")}
    assert {"table.csv", "metrics.json"} < artifact_names
