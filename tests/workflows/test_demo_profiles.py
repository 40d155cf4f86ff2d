"""The PSSMs of the demo dataset for each `profiles` config. These tests have no search database."""

import hashlib

import numpy as np
import pytest

import siplab
from siplab.errors import MissingDependencyError
from siplab.workflows.config import ConfigComposer
from siplab.workflows.instantiation import build_components


def load_demo_proteins(*overrides):
    job = ConfigComposer().compose_job(["feature=ac", *overrides])
    return build_components(job).plan.pooled_dataset.proteins


@pytest.mark.parametrize(
    "overrides", [[], ["profiles.engine=psiblast"], ["profiles.engine=psiblast", "profiles.effort=1.0"]]
)
def test_both_engines_use_exact_pssms(demo_dataset, overrides):
    expected_digests = {protein.profile_digest for protein in demo_dataset.proteins}
    assert {protein.profile_digest for protein in load_demo_proteins(*overrides)} == expected_digests


def test_effort_1_selects_pssms_of_version_0_1_0(demo_dataset):
    pssms_by_id = {protein.id: protein.pssm for protein in load_demo_proteins("profiles.effort=1")}
    concatenated_pssms = np.concatenate([pssms_by_id[protein.id] for protein in demo_dataset.proteins])
    assert hashlib.sha256(concatenated_pssms).hexdigest()[:16] == "c8ad95136e9554f4"


@pytest.mark.parametrize("override", ["profiles.effort=10", "profiles.iterations=2", "profiles.evalue=0.1"])
def test_other_profile_params_require_search_database(override):
    with pytest.raises(MissingDependencyError, match="siplab database fetch"):
        load_demo_proteins(override)


@pytest.mark.parametrize(("overrides", "expected_engine"), [([], "psiblast"), (["profiles.effort=1"], "fast")])
def test_model_records_engine_of_training_pssms(working_directory, overrides, expected_engine):
    siplab.train("feature=ac", "classifier=logistic", "protocol.folds=2", "model=model", *overrides)
    assert siplab.load_model(working_directory / "model").profile_source["engine"] == expected_engine
