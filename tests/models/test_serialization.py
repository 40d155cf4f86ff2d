import json

import numpy as np
import pytest
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import siplab
from siplab.classifiers import ELMClassifier, RotationForestClassifier
from siplab.classifiers.base import compute_classifier_scores
from siplab.models.scorer_conversion import to_scorer
from siplab.models.serialization import decode_object, encode_object, find_names_to_trust

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(120, 6)).astype(np.float32)
CONVERTIBLE_CLASSIFIERS = [
    ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3),
    ensemble.RandomForestClassifier(3),
    MLPClassifier((5, 4), max_iter=20),
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(fit_intercept=False),
    neighbors.KNeighborsClassifier(),
    svm.SVC(),
    svm.SVC(kernel="linear"),
    RotationForestClassifier(2),
]
NON_CONVERTIBLE_CLASSIFIERS = [
    ensemble.GradientBoostingClassifier(n_estimators=2),
    ensemble.AdaBoostClassifier(n_estimators=2),
    ensemble.BaggingClassifier(n_estimators=2),
    ensemble.VotingClassifier(
        [("mlp", MLPClassifier(max_iter=2)), ("knn", neighbors.KNeighborsClassifier())], voting="soft"
    ),
    ensemble.StackingClassifier(
        [("elm", ELMClassifier(5)), ("trees", ensemble.HistGradientBoostingClassifier(max_iter=1))], cv=2
    ),
    tree.DecisionTreeClassifier(),
    naive_bayes.GaussianNB(),
    discriminant_analysis.LinearDiscriminantAnalysis(),
    discriminant_analysis.QuadraticDiscriminantAnalysis(),
    linear_model.SGDClassifier(),
    linear_model.RidgeClassifierCV(),
    svm.LinearSVC(),
    svm.SVC(kernel="poly"),
    GaussianProcessClassifier(),
    CalibratedClassifierCV(svm.LinearSVC(), cv=2),
    CalibratedClassifierCV(svm.LinearSVC(), cv=2, method="isotonic"),
    GridSearchCV(svm.SVC(), {"C": [1, 2]}, cv=siplab.CrossValidation(folds=2, group="none"), scoring="accuracy"),
    make_pipeline(SelectKBest(k=4), PCA(3), linear_model.LogisticRegression()),
]
SKLEARN_VERSION_REPLACEMENT = {'"_sklearn_version": "': '"_sklearn_version": "0.'}


def round_trip_object(obj, json_replacements=None):
    """Encode `obj`, assert that it requires neither trust nor pickle, apply `json_replacements`, and decode it."""
    arrays = {}
    node = encode_object(obj, arrays)
    assert find_names_to_trust(node) == []
    assert not any(array.dtype.hasobject for array in arrays.values())
    node_json = json.dumps(node)
    for old_substring, new_substring in (json_replacements or {}).items():
        node_json = node_json.replace(old_substring, new_substring)
    return decode_object(json.loads(node_json), arrays)


@pytest.fixture
def fitted_naive_bayes():
    return naive_bayes.GaussianNB().fit(X, X[:, 0] > 0)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "classifier",
    CONVERTIBLE_CLASSIFIERS + NON_CONVERTIBLE_CLASSIFIERS,
    ids=lambda classifier: type(classifier).__name__,
)
def test_classifier_round_trip_preserves_scores(classifier, class_count):
    X_train, X_test = np.split(X, [80])
    classifier.fit(X_train, X_train[:, :class_count].argmax(axis=1))
    scorer = to_scorer(classifier)
    assert (scorer is not classifier) == (classifier in CONVERTIBLE_CLASSIFIERS)
    actual_scores = compute_classifier_scores(round_trip_object(scorer), X_test)
    np.testing.assert_allclose(actual_scores, compute_classifier_scores(classifier, X_test), atol=1e-5)


def test_decode_accepts_other_sklearn_version_when_probe_matches(fitted_naive_bayes):
    decoded_classifier = round_trip_object(fitted_naive_bayes, SKLEARN_VERSION_REPLACEMENT)
    assert decoded_classifier.predict(X).tolist() == fitted_naive_bayes.predict(X).tolist()


def test_decode_rejects_other_sklearn_version_when_probe_differs(fitted_naive_bayes):
    with pytest.raises(siplab.SiplabError, match="Install scikit-learn==0"):
        round_trip_object(fitted_naive_bayes, SKLEARN_VERSION_REPLACEMENT | {'"theta_"': '"renamed_"'})


@pytest.mark.parametrize(
    "import_path", ["sklearn.utils.all_estimators", "sklearn.pipeline.deepcopy", "sklearn.pipeline.Counter"]
)
def test_decode_raises_when_type_is_not_allowed(import_path):
    with pytest.raises(ValueError, match="not"):
        decode_object({"type": import_path, "attributes": {}, "probe": None}, {})


def test_torch_module_round_trip_preserves_output():
    import torch

    module = torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.BatchNorm1d(3), torch.nn.ReLU()).eval()
    decoded_module = round_trip_object(module)
    assert torch.equal(decoded_module(torch.tensor(X)), module(torch.tensor(X)))
