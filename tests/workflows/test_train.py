"""Training: calibration on selected strata, and the list of candidate false negatives."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import FAST_METHOD_OVERRIDES, mutate_sequence, read_tsv, require_programs, write_fasta

import siplab
from siplab.errors import InputError

CALIBRATION_OVERRIDES = [*FAST_METHOD_OVERRIDES, "protocol.group=identical"]


@pytest.fixture(scope="module")
def stratified_dataset(demo_dataset):
    """The demo dataset with an `enriched` stratum, in which about half of the proteins are positive."""
    protein_indices = np.arange(len(demo_dataset))
    is_eligible = (demo_dataset.labels == 1) | (protein_indices % 3 == 0)
    is_enriched = is_eligible & (protein_indices % 2 == 0)
    return replace(demo_dataset, strata=np.where(is_enriched, "enriched", "other"))


def test_train_calibrates_on_selected_strata(stratified_dataset, working_directory):
    overrides = [*CALIBRATION_OVERRIDES, "protocol.calibrate_on=[enriched]", "model=model"]
    calibration = siplab.train(*overrides, dataset=stratified_dataset).model.card["calibration"]
    assert calibration["prevalence"] == pytest.approx(0.5, abs=0.05)
    assert calibration["expected_error"] < 0.12


def test_run_raises_when_calibration_stratum_is_unknown(stratified_dataset, working_directory):
    with pytest.raises(InputError, match="Did you mean 'enriched'"):
        siplab.run(*CALIBRATION_OVERRIDES, "protocol.calibrate_on=[enrihced]", dataset=stratified_dataset)


@pytest.fixture(scope="module")
def mislabeled_training(enter_workspace, subunit_dataset):
    """The outputs of training on a dataset in which a close homolog of a positive is labeled negative."""
    require_programs("diamond")
    homolog_sequence = mutate_sequence(np.random.default_rng(0), subunit_dataset.proteins[4].sequence, 0.05)
    protein = siplab.Protein("mislabeled", homolog_sequence)
    dataset = siplab.Dataset("noisy", [*subunit_dataset.proteins, protein], [*subunit_dataset.labels, 0])
    overrides = [*FAST_METHOD_OVERRIDES, "protocol.threshold=plain", "protocol.repeats=2", "model=model"]
    with enter_workspace():
        result = siplab.train(*overrides, dataset=dataset)
        candidates = read_tsv(result.folder / "candidates.tsv")
        return SimpleNamespace(protein=protein, candidates=candidates, model_directory=Path.cwd() / "model")


def test_candidates_list_negatives_by_descending_probability(mislabeled_training):
    probabilities = [float(row["probability"]) for row in mislabeled_training.candidates]
    assert len(probabilities) == 76
    assert probabilities == sorted(probabilities, reverse=True)


def test_mislabeled_protein_is_only_probable_candidate(mislabeled_training):
    probable_ids = [row["id"] for row in mislabeled_training.candidates if float(row["probability"]) >= 0.5]
    assert probable_ids == ["mislabeled"]


def test_candidate_names_nearest_positive(mislabeled_training):
    top_candidate = mislabeled_training.candidates[0]
    assert top_candidate["nearest_positive"] == "5"
    assert float(top_candidate["identity"]) > 0.9


def test_predict_refers_to_candidates_for_training_protein(mislabeled_training, run_cli):
    fasta_path = write_fasta(Path("query.fa"), [siplab.Protein("query", mislabeled_training.protein.sequence)])
    assert "candidates.tsv" in run_cli("predict", fasta_path, "--model", mislabeled_training.model_directory)
