from sklearn.linear_model import LogisticRegression

import siplab
from siplab.features import Composition


def test_title_contains_non_default_split_params(small_dataset):
    protocols = {
        "test_share=0.2": siplab.BalancedHoldout(test_share=0.2, repeats=1),
        "test_share=0.8": siplab.BalancedHoldout(test_share=0.8, repeats=1),
        "folds=3": siplab.CrossValidation(folds=3),
        "folds=4": siplab.CrossValidation(folds=4),
    }
    results = [
        siplab.evaluate(small_dataset, Composition(), LogisticRegression(), protocol) for protocol in protocols.values()
    ]
    for expected_param, comparison in zip(protocols, siplab.compare(results), strict=True):
        assert expected_param in comparison.title
