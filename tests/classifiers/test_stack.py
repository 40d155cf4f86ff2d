import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import siplab
from siplab import Method
from siplab.classifiers import AttentionPoolingClassifier, KernelRidgeClassifier, StackClassifier
from siplab.errors import InputError
from siplab.features import Composition, OneHot
from siplab.fitting.groups import GroupFolds
from siplab.models.scorer_conversion import to_scoring_method
from siplab.models.serialization import decode_object, encode_object


@pytest.fixture(scope="module")
def fitted_method_stack(subunit_dataset):
    """A fitted method whose classifier is a stack of two complete methods."""
    members = {
        "composition": Method(Composition(), LogisticRegression()),
        "residues": Method(OneHot(), AttentionPoolingClassifier(epochs=1, learning_rate=0.02)),
    }
    method = Method(None, StackClassifier(members, folds=2))
    return method.fit(subunit_dataset.proteins, subunit_dataset.labels, subunit_dataset.groups)


@pytest.fixture(scope="module")
def configured_stack():
    overrides = ["classifier=stack", "+classifier@classifier.members.rf=rf", "~classifier.members.boosting"]
    return siplab.make_method(*overrides).classifier


@pytest.mark.parametrize("class_count", [2, 3])
def test_scores_match_sklearn_stacking_on_same_folds(class_count):
    X, y = make_classification(90, 8, n_informative=4, n_classes=class_count, random_state=0)
    groups = np.arange(90) // 3
    members = {"linear": RidgeClassifier(), "kernel": KernelRidgeClassifier(n_centres=None)}
    final_estimator = make_pipeline(StandardScaler(), LogisticRegression(alpha=2))
    splits = list(GroupFolds(3).split(X, y, groups))
    sklearn_stack = StackingClassifier(list(members.items()), final_estimator, cv=splits).fit(X, y)
    stack = StackClassifier(members, C=0.5).fit(X, y, groups)
    np.testing.assert_allclose(stack.decision_function(X), sklearn_stack.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    "method",
    [
        Method(Composition(), StackClassifier({"knn": KNeighborsClassifier(1)})),
        Method(None, StackClassifier({"knn": Method(Composition(), KNeighborsClassifier(1))})),
    ],
    ids=["matrix input", "protein input"],
)
def test_groups_prevent_leakage_between_near_duplicates(demo_dataset, method):
    sequences = [protein.sequence + suffix for protein in demo_dataset.proteins[:150] for suffix in ("A", "G")]
    groups = np.arange(300) // 2
    random_labels = np.random.default_rng(0).integers(2, size=150)[groups]
    grouped_coefficient = clone(method).fit(sequences, random_labels, groups).classifier_.coef_.item()
    ungrouped_coefficient = clone(method).fit(sequences, random_labels).classifier_.coef_.item()
    assert abs(grouped_coefficient) < 0.7
    assert ungrouped_coefficient > 2


@pytest.mark.parametrize("labels", [[0] * 29 + [1], [0, 1] * 14 + [2, 2]])
def test_fit_accepts_class_that_occurs_in_single_group(labels):
    X = np.column_stack([labels, np.arange(30) % 5])
    stack = StackClassifier({"logistic": LogisticRegression()}).fit(X, labels, np.arange(30) // 2)
    assert stack.predict(X)[:28].tolist() == labels[:28]


def test_method_stack_has_high_training_accuracy(fitted_method_stack, subunit_dataset):
    assert (fitted_method_stack.predict(subunit_dataset.proteins) == subunit_dataset.labels).mean() > 0.95


def test_encoded_method_stack_contains_no_library_types(fitted_method_stack):
    model_json = json.dumps(encode_object(to_scoring_method(fitted_method_stack), {}))
    assert "sklearn" not in model_json
    assert "torch" not in model_json


def test_method_stack_round_trip_preserves_scores(fitted_method_stack, subunit_dataset):
    arrays = {}
    model_json = json.dumps(encode_object(to_scoring_method(fitted_method_stack), arrays))
    actual_scores = decode_object(json.loads(model_json), arrays).compute_scores(subunit_dataset.proteins)
    np.testing.assert_allclose(actual_scores, fitted_method_stack.compute_scores(subunit_dataset.proteins), atol=1e-5)


def test_config_overrides_select_members_by_name(configured_stack):
    assert list(configured_stack.members) == ["logistic", "kernel_ridge", "rf"]


def test_set_params_updates_member_by_name(configured_stack):
    stack = clone(configured_stack)
    stack.set_params(members__logistic=RidgeClassifier(), members__logistic__alpha=7, folds=4)
    assert list(stack.members) == ["logistic", "kernel_ridge", "rf"]
    assert stack.members["logistic"].alpha == 7
    assert stack.folds == 4


def test_set_params_suggests_name_when_member_is_unknown(configured_stack):
    with pytest.raises(InputError, match="Did you mean 'logistic'"):
        clone(configured_stack).set_params(members__logistc__C=1)


@pytest.mark.parametrize("members", [{}, {"rf": {"n_estimators": 5}}], ids=["empty", "not a classifier"])
def test_check_raises_when_members_are_invalid(members):
    with pytest.raises(InputError, match="classifier@classifier"):
        StackClassifier(members).check()
