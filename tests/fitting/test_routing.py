"""Group routing and label-leak prevention in methods that are composed with scikit-learn's meta-estimators."""

import time
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from support import make_random_sequence, mutate_sequence, require_programs

import siplab
from siplab.features import AutoCovariance, Composition, FittedFeature, FixedFeature, Fused, HomologVote

TWO_FOLD_PROTOCOL = siplab.CrossValidation(folds=2)
PROTOCOLS = [siplab.CrossValidation(), siplab.BalancedHoldout(repeats=2)]
NEIGHBOR_GRID = {"kneighborsclassifier__n_neighbors": [1]}
STEP_WRAPPERS = {
    "pipeline": lambda step: make_pipeline(step, StandardScaler()),
    "union_in_pipeline": lambda step: make_pipeline(make_union(make_pipeline(step), Composition()), StandardScaler()),
    "fused_in_pipeline": lambda step: make_pipeline(Fused({"inner": Fused({"step": step})})),
}


class LabelLookupTransformer(TransformerMixin, BaseEstimator):
    """A third-party transformer that outputs the label of a training protein, and 0.5 for any other."""

    reads_labels = True

    def fit(self, X, y):
        self.labels_ = {protein.sequence: label for protein, label in zip(X, y, strict=True)}
        return self

    def transform(self, X):
        return np.array([[self.labels_.get(protein.sequence, 0.5)] for protein in X], float)


class LabelLookupFeature(FittedFeature):
    reads_labels = True

    def learn(self, proteins, labels):
        return {"positives": np.array([protein.digest for protein in proteins])[labels == 1]}

    def apply(self, proteins):
        return np.isin([protein.digest for protein in proteins], self.state_["positives"])[:, None]


class NoiseFeature(FixedFeature):
    cached = False

    def vector(self, protein):
        return np.random.default_rng(int(protein.digest, 16)).normal(size=500)


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    """Records the first column and the labels of each training set, and scores by that column."""

    fit_calls: ClassVar = []

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.fit_calls.append((np.array(X)[:, 0], np.array(y)))
        return self

    def decision_function(self, X):
        return np.array(X)[:, 0]

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


class GlobalSeedClassifier(ClassifierMixin, BaseEstimator):
    """Seeds torch's global generator, and sleeps before drawing from it so that concurrent fits would interleave."""

    def fit(self, X, y):
        import torch

        torch.manual_seed(0)
        time.sleep(0.05)
        self.classes_ = np.unique(y)
        self.random_score_ = torch.rand(1).item()
        return self

    def decision_function(self, X):
        return np.full(len(X), self.random_score_)


def get_class_name(instance):
    return type(instance).__name__


def compute_training_aucs(fit_calls):
    return [roc_auc_score(labels, first_column) for first_column, labels in fit_calls]


def make_nearest_neighbor_pipeline():
    return make_pipeline(Composition(), KNeighborsClassifier(1))


def fit_with_groups(estimator, dataset):
    """Fit `estimator` inside a `Method` with the groups of `dataset`, and return its fitted clone."""
    return siplab.Method(None, estimator).fit(dataset.proteins, dataset.labels, dataset.groups).classifier_


@pytest.fixture
def fit_calls():
    RecordingClassifier.fit_calls.clear()
    return RecordingClassifier.fit_calls


@pytest.fixture(scope="module")
def family_dataset():
    """Forty families of four near-identical proteins. Each family has one label, unrelated to its sequences."""
    rng = np.random.default_rng(0)
    sequences = []
    for _ in range(40):
        ancestor = make_random_sequence(rng, 90)
        sequences += [mutate_sequence(rng, ancestor, 0.02) for _ in range(4)]
    proteins = [siplab.Protein(f"p{index}", sequence) for index, sequence in enumerate(sequences)]
    family_indices = np.arange(160) // 4
    return siplab.Dataset("families", proteins, family_indices % 2, family_indices.astype(str))


@pytest.fixture(scope="module")
def shuffled_datasets():
    """Two datasets with equal group names. The proteins of a group have equal composition but do not align."""
    require_programs("diamond")
    rng = np.random.default_rng(1)
    ancestors = [make_random_sequence(np.random.default_rng(seed), 60) for seed in range(30)]
    group_names = np.array([f"g{index}" for index in range(30)])

    def make_dataset(name):
        sequences = ["".join(rng.permutation(list(ancestor))) for ancestor in ancestors]
        proteins = [siplab.Protein(f"{name}{index}", sequence) for index, sequence in enumerate(sequences)]
        return siplab.Dataset(name, proteins, np.arange(30) % 2, group_names)

    return make_dataset("a"), make_dataset("b")


@pytest.mark.parametrize("step", [HomologVote(), LabelLookupTransformer(), LabelLookupFeature()], ids=get_class_name)
@pytest.mark.parametrize("wrap_step", STEP_WRAPPERS.values(), ids=STEP_WRAPPERS)
def test_nested_supervised_step_does_not_leak_group_labels(family_dataset, fit_calls, wrap_step, step):
    require_programs("diamond")
    siplab.evaluate(family_dataset, wrap_step(step), RecordingClassifier(), TWO_FOLD_PROTOCOL)
    assert max(compute_training_aucs(fit_calls)) < 0.6


@pytest.mark.parametrize("step", [HomologVote(), LabelLookupTransformer()], ids=get_class_name)
def test_pipeline_with_classifier_does_not_leak_group_labels(family_dataset, fit_calls, step):
    require_programs("diamond")
    pipeline = make_pipeline(step, StandardScaler(), RecordingClassifier())
    siplab.evaluate(family_dataset, pipeline, protocol=TWO_FOLD_PROTOCOL)
    assert len(fit_calls) == 8
    assert max(compute_training_aucs(fit_calls)) < 0.6


def test_ungrouped_grid_search_leaks_family_labels(family_dataset):
    """Negative control for the group routing tests: without groups, a nearest neighbor is almost always correct."""
    search = GridSearchCV(make_nearest_neighbor_pipeline(), NEIGHBOR_GRID, cv=siplab.CrossValidation(group="none"))
    assert search.fit(family_dataset.proteins, family_dataset.labels).best_score_ > 0.95


def test_groups_are_routed_to_grid_search(family_dataset):
    search = GridSearchCV(make_nearest_neighbor_pipeline(), NEIGHBOR_GRID, cv=3)
    assert fit_with_groups(search, family_dataset).best_score_ < 0.75


def test_groups_are_routed_to_grid_search_inside_pipeline(family_dataset):
    pipeline = make_pipeline(Composition(), GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}))
    assert fit_with_groups(pipeline, family_dataset)[-1].best_score_ < 0.75


def test_groups_are_routed_to_calibration(family_dataset):
    classifier = CalibratedClassifierCV(make_nearest_neighbor_pipeline(), ensemble=False)
    assert fit_with_groups(classifier, family_dataset).predict_proba(family_dataset.proteins).max() < 0.85


def test_groups_are_routed_to_stacking_classifier(family_dataset):
    stack = StackingClassifier([("knn", make_nearest_neighbor_pipeline())])
    assert fit_with_groups(stack, family_dataset).final_estimator_.coef_[0, 0] < 2


def test_groups_are_routed_to_vote_inside_stacking_classifier(family_dataset, fit_calls):
    require_programs("diamond")
    stack = StackingClassifier([("vote", make_pipeline(HomologVote(), RecordingClassifier()))], cv=2)
    fit_with_groups(stack, family_dataset)
    assert compute_training_aucs(fit_calls) == [0.5] * 3


def test_groups_are_routed_to_vote_when_classifier_does_not_support_metadata_routing(family_dataset):
    require_programs("diamond")
    pipeline = make_pipeline(make_union(HomologVote(), Composition()), AdaBoostClassifier(n_estimators=2))
    vote_importances = fit_with_groups(pipeline, family_dataset)[-1].feature_importances_[:5]
    assert vote_importances.sum() == 0  # With hits inside a family, the vote columns would determine the label.


def test_feature_selection_is_refitted_in_inner_folds(small_dataset):
    method = siplab.Method(make_pipeline(NoiseFeature(), SelectKBest(k=20)), LogisticRegression())
    scores = method.fit_and_score(small_dataset.proteins, small_dataset.labels, folds=np.arange(200) % 3)
    assert roc_auc_score(small_dataset.labels, scores) < 0.62  # It is 0.8 if the selection is fitted on all rows.


def test_profiles_are_computed_for_nested_step(family_search_database):
    database_path, queries = family_search_database
    proteins = [
        replace(query, id=f"{query.id}{start}", sequence=query.sequence[start:])
        for query in queries
        for start in (0, 1)
    ]
    dataset = siplab.Dataset("queries", proteins, np.arange(16) // 2 % 2)
    protocol = replace(TWO_FOLD_PROTOCOL, group="none", threshold="plain")
    feature = make_pipeline(make_pipeline(AutoCovariance(1)), StandardScaler())
    expected = siplab.evaluate(
        dataset, feature, LogisticRegression(), protocol, profiles=siplab.Profiles(database_path)
    )
    pipeline = make_pipeline(siplab.Profiles(database_path), feature, LogisticRegression())
    actual = siplab.evaluate(dataset, pipeline, protocol)
    np.testing.assert_allclose(actual.predictions.score, expected.predictions.score, atol=1e-3)


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=get_class_name)
def test_protocol_as_cv_reproduces_folds_of_evaluate(family_dataset, protocol):
    require_programs("diamond")
    method = siplab.Method(Composition(), KNeighborsClassifier(3))
    result = siplab.evaluate(replace(family_dataset, groups=None), method, protocol)
    expected = [fold_metrics["roc_auc"] for fold_metrics in result.metrics["folds"]]
    sequences = [protein.sequence for protein in family_dataset.proteins]
    actual = cross_val_score(method, sequences, family_dataset.labels, cv=protocol, scoring="roc_auc")
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=get_class_name)
def test_protocol_as_cv_receives_routed_groups(family_dataset, protocol):
    X = Composition().transform(family_dataset.proteins)
    with sklearn.config_context(enable_metadata_routing=True):
        accuracies = cross_val_score(
            KNeighborsClassifier(1), X, family_dataset.labels, cv=protocol, params={"groups": family_dataset.groups}
        )
    assert accuracies.mean() < 0.8


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=get_class_name)
def test_protocol_raises_when_matrix_has_no_groups(family_dataset, protocol):
    X = Composition().transform(family_dataset.proteins)
    with pytest.raises(siplab.SiplabError, match="Pass groups="):
        next(protocol.split(X, family_dataset.labels))


def test_grid_search_sets_nested_parameters_of_fused(small_dataset):
    method = siplab.Method(Fused({"ac": AutoCovariance(), "composition": Composition()}), LogisticRegression(alpha=100))
    grid = {"feature__parts__ac__lag": [1, 2], "feature__weights__composition": [1, 3]}
    assert grid.keys() <= method.get_params().keys()
    search = GridSearchCV(method, grid, cv=TWO_FOLD_PROTOCOL.split(small_dataset), scoring="roc_auc")
    search.fit(small_dataset.proteins, small_dataset.labels)
    assert len(set(search.cv_results_["mean_test_score"])) == 4


def test_extra_dataset_does_not_leak_labels_of_shared_groups(shuffled_datasets):
    dataset, extra_dataset = shuffled_datasets
    result = siplab.evaluate(dataset, Composition(), KNeighborsClassifier(1), extra_dataset=extra_dataset)
    assert result.metrics["mean"]["roc_auc"] < 0.8


def test_plan_merges_equally_named_groups(shuffled_datasets):
    dataset, extra_dataset = shuffled_datasets
    plan = siplab.CrossValidation().make_plan(dataset, extra_dataset=extra_dataset)
    assert len(set(plan.get_training_groups(plan.splits[0]))) == 24


def test_external_protocol_drops_groups_of_test_dataset(shuffled_datasets):
    test_dataset, training_dataset = shuffled_datasets
    plan = siplab.External(drop_homologs=True).make_plan(training_dataset, test_dataset=test_dataset.subset(range(10)))
    training_ids = {plan.pooled_dataset.proteins[index].id for index in plan.splits[0].train_indices}
    assert training_ids == {f"b{index}" for index in range(10, 30)}


def test_global_torch_seed_is_reproducible_in_every_fold(small_dataset):
    protocol = siplab.CrossValidation(threshold="plain")
    result = siplab.evaluate(small_dataset, Composition(), GlobalSeedClassifier(), protocol)
    assert len(set(result.predictions.score)) == 1
