"""Conversion of a classifier's exceptions to `InputError`."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from siplab import Method
from siplab.classifiers import StackClassifier
from siplab.errors import InputError
from siplab.features import Composition, FixedFeature, OneHot

SEQUENCES = ["MKV" + "A" * length for length in range(12)]
LABELS = [0, 1] * 6


class FaultyClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, fault="raise"):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "raise":
            raise ValueError("A bug in fit.")
        if self.fault == "numpy_operator":
            self.coef_ = X @ np.ones(3)
        if self.fault == "numpy_function":
            self.coef_ = np.stack([X[0], X[0, :3]])
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X.reshape(7)


class UserFeature(FixedFeature):
    cached = False

    def vector(self, protein):
        return [len(protein.sequence)]


@pytest.mark.parametrize(
    "classifier",
    [
        FaultyClassifier("raise"),
        FaultyClassifier("numpy_operator"),
        FaultyClassifier("numpy_function"),
        FaultyClassifier("decision_function"),
        make_pipeline(FaultyClassifier()),
        StackClassifier({"faulty": FaultyClassifier()}),
    ],
    ids=repr,
)
def test_value_error_from_user_code_propagates(classifier):
    with pytest.raises(ValueError) as raised:
        Method(Composition(), classifier).fit(SEQUENCES, LABELS).compute_scores(SEQUENCES)
    assert raised.type is ValueError


@pytest.mark.parametrize(
    ("feature", "classifier"),
    [
        (Composition(), KNeighborsClassifier(50)),
        (UserFeature(), KNeighborsClassifier(50)),
        (Composition(), BaggingClassifier(KNeighborsClassifier(50))),
        (OneHot(), LogisticRegression()),
    ],
    ids=repr,
)
def test_rejection_by_scikit_learn_becomes_chained_input_error(feature, classifier):
    with pytest.raises(InputError, match=f"{type(classifier).__name__} rejected") as raised:
        Method(feature, classifier).fit(SEQUENCES, LABELS).compute_scores(SEQUENCES)
    assert type(raised.value.__cause__) is ValueError
