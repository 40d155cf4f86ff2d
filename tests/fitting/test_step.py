"""The step interface, and its adapter for third-party estimators."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import siplab
from siplab.classifiers import ELMClassifier, StackClassifier, UnitRangeSVC
from siplab.errors import InputError, MissingDependencyError
from siplab.evaluation.preparation import select_profiles, validate_steps
from siplab.features import Composition, Esm2, FixedFeature, Fused, HomologVote, KmerSkipGram, Precomputed
from siplab.fitting.adapter import MAX_SVM_ROWS, as_step
from siplab.fitting.introspection import iter_steps, needs_profiles
from siplab.fitting.out_of_fold import compute_out_of_fold


class ThirdPartyProfileReader(BaseEstimator):
    needs_profiles = True


class RowLimitedFeature(Composition):
    def check_training(self, row_count):
        if row_count > 10:
            raise InputError(f"Expected at most 10 rows, got {row_count}.")


class InvalidFeature(FixedFeature):
    def check(self):
        raise InputError("Invalid parameter.")


def test_adapter_reads_declared_flag_of_nested_estimator():
    assert needs_profiles(make_pipeline(ThirdPartyProfileReader(), LogisticRegression()))


def test_adapter_returns_default_for_undeclared_flag():
    assert not needs_profiles(LogisticRegression())


def test_adapter_validates_scikit_learn_parameters():
    with pytest.raises(InputError, match="'kernel' parameter"):
        as_step(SVC(kernel="unknown")).check()


def test_validate_steps_calls_overridden_check():
    with pytest.raises(InputError, match="Invalid parameter"):
        validate_steps(iter_steps(Fused({"invalid": InvalidFeature()})))


def test_evaluate_passes_training_set_size_to_check_training(demo_dataset):
    with pytest.raises(InputError, match="at most 10 rows"):
        siplab.evaluate(
            demo_dataset, RowLimitedFeature(), LogisticRegression(), siplab.CrossValidation(group="identical")
        )


@pytest.mark.parametrize("svm", [SVC(), UnitRangeSVC()])
def test_nested_svm_rejects_row_count_above_limit(svm):
    stack = StackClassifier({"svm": svm})
    validate_steps(iter_steps(stack), MAX_SVM_ROWS)
    with pytest.raises(InputError, match="got 50,001"):
        validate_steps(iter_steps(stack), MAX_SVM_ROWS + 1)


def test_gensim_is_required_only_for_training(monkeypatch):
    monkeypatch.setattr("siplab.features.skipgram_gensim.find_spec", lambda name: None)
    feature = KmerSkipGram(backend="gensim")
    feature.check_prediction()
    with pytest.raises(MissingDependencyError, match="gensim"):
        feature.check_training(100)


def test_vote_requires_diamond_for_prediction(monkeypatch):
    monkeypatch.setattr("siplab.homology.programs.find_missing_programs", lambda *names: list(names))
    with pytest.raises(MissingDependencyError, match="DIAMOND"):
        HomologVote().check_prediction()


def test_fitted_vote_returns_training_proteins(demo_dataset):
    vote = HomologVote().fit(demo_dataset.proteins[:4], [0, 1, 0, 1])
    stored_ids = [protein.id for protein in vote.get_training_proteins().proteins]
    assert stored_ids == [protein.id for protein in demo_dataset.proteins[:4]]


def test_configure_resources_sets_paths_of_nested_features():
    esm, precomputed = Esm2(), Precomputed("training.h5")
    for step in iter_steps(make_pipeline(Fused({"esm": esm, "vectors": precomputed}), SVC())):
        step.configure_resources(esm="checkpoint", vectors="new.h5")
    assert (esm.model, precomputed.path) == ("checkpoint", "new.h5")


@pytest.mark.parametrize(
    ("training_device", "device", "expected"), [("cuda", None, "auto"), ("cpu", None, "cpu"), ("cpu", "cuda", "cuda")]
)
def test_configure_resources_selects_device(training_device, device, expected):
    esm = Esm2(device=training_device)
    esm.configure_resources(device=device)
    assert esm.device == expected


@pytest.mark.parametrize(("step_iterations", "expected"), [(3, 5), (4, 4)])
def test_profiles_step_overrides_run_only_with_non_default_parameters(step_iterations, expected):
    method = siplab.Method(make_pipeline(siplab.Profiles(iterations=step_iterations), Composition()), SVC())
    assert select_profiles(method, siplab.Profiles(iterations=5)).iterations == expected


def test_subclass_does_not_inherit_closed_form_hold_out():
    subclass = type("CustomELM", (ELMClassifier,), {})
    assert ELMClassifier().has_closed_form_hold_out
    assert not subclass().has_closed_form_hold_out


def test_out_of_fold_outputs_are_in_input_order():
    values = np.array([1, 2, 4, 8, 16])

    def append_training_sum(train_indices, test_indices):
        return [[value, values[train_indices].sum()] for value in values[test_indices]]

    outputs = compute_out_of_fold(append_training_sum, np.array([2, 0, 1, 0, 2]))
    assert outputs.tolist() == [[1, 14], [2, 21], [4, 27], [8, 21], [16, 14]]
