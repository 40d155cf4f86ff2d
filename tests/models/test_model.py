import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression
from support import FAST_METHOD_OVERRIDES, find_tracked_runs, read_tsv, write_fasta

import siplab
from siplab import Method
from siplab.cli.main import main
from siplab.features import Composition
from siplab.models.training import train_model

PSSM_METHOD_OVERRIDES = ["feature=ac", "classifier=logistic"]


def run_train_command(directory, store_path, *overrides):
    """Run `siplab train` with `directory` as the working directory, and return the model directory."""
    shutil.copy(store_path, directory)
    with chdir(directory):
        assert main(["train", *overrides, "model=my model"]) == 0
    return directory / "my model"


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory, empty_store_path):
    return run_train_command(tmp_path_factory.mktemp("composition"), empty_store_path, *FAST_METHOD_OVERRIDES)


@pytest.fixture(scope="module")
def pssm_model_directory(tmp_path_factory, empty_store_path, family_search_database):
    """A model that is trained on the demo's PSSMs, which come from Swiss-Prot."""
    return run_train_command(tmp_path_factory.mktemp("pssm"), empty_store_path, *PSSM_METHOD_OVERRIDES)


@pytest.fixture
def query_proteins(demo_dataset):
    """A new protein whose id is a spreadsheet formula, and three copies of a training protein."""
    training_protein = demo_dataset.proteins[0]
    new_protein = siplab.Protein("=HYPERLINK(1)", "MKVLAW" * 9)
    return [new_protein, replace(training_protein, id="renamed"), training_protein, training_protein]


@pytest.fixture
def prediction_rows(run_cli, working_directory, model_directory, query_proteins):
    fasta_path = write_fasta(working_directory / "input.fasta", query_proteins)
    run_cli("predict", fasta_path, "--model", model_directory, "--out", "predictions.tsv")
    return read_tsv("predictions.tsv")


@pytest.fixture
def family_fasta_path(working_directory, family_search_database):
    _, family_proteins = family_search_database
    return write_fasta(working_directory / "input.fasta", family_proteins)


def test_train_writes_model_card(model_directory):
    assert "known to self-interact" in (model_directory / "README.md").read_text()
    assert (model_directory / "reliability.svg").stat().st_size > 0


def test_train_writes_no_pickle_files(model_directory):
    assert not list(model_directory.parent.rglob("*.pkl"))


def test_train_fails_when_model_directory_exists(run_cli, model_directory, monkeypatch):
    monkeypatch.chdir(model_directory.parent)
    assert "already exists" in run_cli(
        "train", *FAST_METHOD_OVERRIDES, "model=my model", "seed=1", expected_exit_code=1
    )


def test_predict_writes_score_columns_first(prediction_rows):
    assert list(prediction_rows[0])[:4] == ["id", "probability", "predicted", "in_training"]


def test_predict_writes_escaped_ids_in_input_order(prediction_rows, query_proteins):
    training_id = query_proteins[-1].id
    assert [row["id"] for row in prediction_rows] == ["'=HYPERLINK(1)", "renamed", training_id, training_id]


def test_predict_flags_training_sequences(prediction_rows):
    assert [row["in_training"] for row in prediction_rows] == ["0", "1", "1", "1"]


def test_mlflow_pyfunc_matches_predict_command(prediction_rows, model_directory, query_proteins, monkeypatch):
    import mlflow.pyfunc

    monkeypatch.chdir(model_directory.parent)
    run_id = find_tracked_runs()[0].info.run_id
    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    try:
        pyfunc_model = mlflow.pyfunc.load_model(f"runs:/{run_id}/model")
    finally:
        mlflow.set_tracking_uri(None)
    frame = pyfunc_model.predict([protein.sequence for protein in query_proteins])
    assert frame["probability"].tolist() == [float(row["probability"]) for row in prediction_rows]


def test_predict_preserves_output_file_when_input_is_invalid(prediction_rows, run_cli, model_directory):
    Path("input.fasta").write_text(">invalid\nMK*V\n")
    output = run_cli(
        "predict", "input.fasta", "--model", model_directory, "--out", "predictions.tsv", expected_exit_code=1
    )
    assert "'invalid'" in output
    assert read_tsv("predictions.tsv") == prediction_rows


def test_predict_fails_when_output_path_is_input_path(run_cli, working_directory, model_directory, query_proteins):
    fasta_path = write_fasta(working_directory / "input.fasta", query_proteins)
    assert "would overwrite" in run_cli(
        "predict", fasta_path, "--model", model_directory, "--out", fasta_path, expected_exit_code=1
    )


def test_predict_reads_input_lazily(small_dataset):
    plan = siplab.CrossValidation(folds=2).make_plan(small_dataset)
    model, _ = train_model(plan, Method(Composition(), LogisticRegression()), siplab.Profiles())
    sequences = iter(["MKVLAW" * 4] * 10_000)
    assert next(model.predict(sequences)).id == "1"
    assert len(list(sequences)) > 9000


def test_predict_fails_when_search_database_is_missing(run_cli, pssm_model_directory, family_fasta_path):
    output = run_cli("predict", family_fasta_path, "--model", pssm_model_directory, expected_exit_code=1)
    assert "requires the search database swissprot.fasta" in output


def test_predict_fails_when_search_database_differs(
    run_cli, pssm_model_directory, family_fasta_path, family_search_database
):
    database_path, _ = family_search_database
    arguments = [family_fasta_path, "--model", pssm_model_directory, "--database", database_path]
    assert f"{database_path.name} has content hash" in run_cli("predict", *arguments, expected_exit_code=1)


def test_predict_accepts_training_search_database(run_cli, family_fasta_path, family_search_database):
    database_path, family_proteins = family_search_database
    lines = ["id,sequence,label"]
    for family_index, protein in enumerate(family_proteins):
        for offset in (0, 1):
            lines.append(f"p{family_index}{offset},{protein.sequence[offset:]},{family_index % 2}")
    Path("train.csv").write_text("\n".join(lines))
    dataset_overrides = ["dataset=custom", "dataset.table=train.csv", "protocol.group=none", "protocol.folds=2"]
    run_cli("train", *dataset_overrides, *PSSM_METHOD_OVERRIDES, f"profiles.database={database_path}", "model=saved")
    output = run_cli("predict", family_fasta_path, "--model", "saved", "--database", database_path)
    assert output.count("FAMILY") == 8
