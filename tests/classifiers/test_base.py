import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from siplab.classifiers.base import compute_classifier_scores


@pytest.mark.parametrize("params", [{}, {"gamma": 0.5, "class_weight": "balanced"}, {"kernel": "poly"}])
def test_svm_scores_match_decision_function(params):
    X, y = make_classification(80, 11, random_state=0, flip_y=0.1)
    X = X.astype(np.float32)
    svm = SVC(**params).fit(X[:50], y[:50])
    np.testing.assert_allclose(compute_classifier_scores(svm, X), svm.decision_function(X), atol=1e-10)
