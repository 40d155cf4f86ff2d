"""Models, runs, studies and cached PSSMs that the first release stored are still usable."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import optuna
import pytest
from support import find_tracked_runs, read_tsv, require_programs

import siplab
from siplab.homology import programs
from siplab.homology.profiles import fast, psiblast

FIXTURE_DIRECTORY = Path(__file__).parent
EXPECTED_PREDICTIONS = read_tsv(FIXTURE_DIRECTORY / "expected.tsv")
PATH_PLACEHOLDER = "FOLDER"
STUDY_STORAGE = "sqlite:///optuna.db"


def extract_archive(archive_name, output_directory):
    with tarfile.open(FIXTURE_DIRECTORY / archive_name) as archive:
        archive.extractall(output_directory, filter="data")


def read_trials():
    """Return the parameters and the value of each trial as JSON, by study name."""
    trials_by_study = {}
    for study_name in optuna.get_all_study_names(STUDY_STORAGE):
        study = optuna.load_study(study_name=study_name, storage=STUDY_STORAGE)
        trials_by_study[study_name] = json.dumps([(trial.params, trial.value) for trial in study.trials])
    return trials_by_study


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    extract_archive("stored.tar.xz", directory)
    return directory / "models"


@pytest.fixture
def released_store(working_directory):
    """The release's MLflow store, Optuna storage and training table, in the working directory."""
    (working_directory / "mlflow.db").unlink()
    extract_archive("stored.tar.xz", working_directory)
    shutil.copy(FIXTURE_DIRECTORY / "train.csv", working_directory)
    for config_path in working_directory.rglob("*.yaml"):
        config_path.write_text(config_path.read_text().replace(PATH_PLACEHOLDER, str(working_directory)))
    for database_name in ("mlflow", "optuna"):
        sql_script = Path(f"{database_name}.sql").read_text().replace(PATH_PLACEHOLDER, str(working_directory))
        with closing(sqlite3.connect(f"{database_name}.db")) as connection:
            connection.executescript(sql_script)


@pytest.mark.parametrize("model_name", sorted({row["model"] for row in EXPECTED_PREDICTIONS}))
def test_model_reproduces_released_predictions(models_directory, model_name, monkeypatch):
    require_programs("diamond")
    monkeypatch.syspath_prepend(FIXTURE_DIRECTORY)
    fasta_path = FIXTURE_DIRECTORY / "proteins.fasta"
    predictions = siplab.predict(fasta_path, models_directory / model_name, trust=["released_feature.Centred"])
    expected_rows = [row for row in EXPECTED_PREDICTIONS if row["model"] == model_name]
    for prediction, expected in zip(predictions, expected_rows, strict=True):
        assert prediction.score == pytest.approx(float(expected["score"]), abs=1e-4)
        assert prediction.probability == pytest.approx(float(expected["probability"]), abs=1e-4)
        assert prediction.predicted == int(expected["predicted"])
        assert (prediction.nearest_homolog or "") == expected["nearest_homolog"]


def test_report_reads_released_runs(released_store, run_cli):
    assert "4 runs in 1 comparison" in run_cli("report")


def test_reruns_are_comparable_with_released_runs(released_store, run_cli):
    """Only threshold-independent metrics are compared, because that release selected thresholds differently."""
    for released_run in find_tracked_runs(kind="evaluation"):
        output = run_cli("rerun", released_run.info.run_id)
        assert "The data has" not in output
        assert "The splits have" not in output
        if released_run.data.tags["siplab.command"] == "tune":
            continue
        [new_run] = find_tracked_runs(rerun_of=released_run.info.run_id)
        for metric_name in ("roc_auc", "average_precision"):
            assert new_run.data.metrics[metric_name] == pytest.approx(released_run.data.metrics[metric_name], abs=1e-6)
    assert len(siplab.compare()) == 1


def test_released_pyfunc_model_predicts(released_store, working_directory, monkeypatch):
    import mlflow.pyfunc

    [train_run] = find_tracked_runs(command="train")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{working_directory}/mlflow.db")
    model = mlflow.pyfunc.load_model(f"runs:/{train_run.info.run_id}/model")
    assert model.predict(["MKVLAW" * 9])["id"].tolist() == ["1"]


def test_new_search_preserves_released_studies(released_store):
    released_trials = read_trials()
    [preset_path] = Path().rglob("best.yaml")
    siplab.tune(f"experiment={preset_path}", "search.trials=1")
    assert len(released_trials) == 3
    assert released_trials.items() < read_trials().items()


@pytest.mark.parametrize(("engine", "effort"), [("fast", 1), ("psiblast", None)])
def test_released_pssm_cache_is_reused(empty_cache_directory, monkeypatch, engine, effort):
    require_programs("psiblast", "diamond")
    extract_archive("profiles.tar.xz", empty_cache_directory)
    monkeypatch.setattr(programs, "get_version", lambda program: f"{program} version 9.9")  # Part of the cache key.
    for engine_module in (fast, psiblast):
        monkeypatch.delattr(engine_module, "compute_pssms")
    profiles = siplab.Profiles(empty_cache_directory / "db.fasta", engine, effort=effort)
    [protein] = profiles.transform(["MKTAYLAKQRQISFVKAHFSRQLEERLGLIEVQ"])
    assert protein.pssm.shape == (33, 20)
