import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from siplab.evaluation.metrics import compute_binary_metrics
from siplab.evaluation.predictions import Predictions

# Each row is (label, score, predicted label, weight). The narrow range of scores produces ties.
PREDICTION_ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(0, 1), st.integers(1, 3)), min_size=2, max_size=40
)


def compute_reference_metrics(labels, scores, predicted_labels, weights):
    """Return the metrics from scikit-learn, and precision at k from its definition."""
    weight_options = {"sample_weight": weights}
    ratio_options = {"sample_weight": weights, "zero_division": 0}
    repeated_scores = np.repeat(scores, weights)
    repeated_labels = np.repeat(labels, weights)
    positive_fractions = [
        repeated_labels[repeated_scores == score].mean() for score in sorted(repeated_scores, reverse=True)
    ]
    return {
        "accuracy": metrics.accuracy_score(labels, predicted_labels, **weight_options),
        "sensitivity": metrics.recall_score(labels, predicted_labels, **ratio_options),
        "specificity": metrics.recall_score(labels, predicted_labels, pos_label=0, **ratio_options),
        "precision": metrics.precision_score(labels, predicted_labels, **ratio_options),
        "npv": metrics.precision_score(labels, predicted_labels, pos_label=0, **ratio_options),
        "f1": metrics.f1_score(labels, predicted_labels, **ratio_options),
        "mcc": metrics.matthews_corrcoef(labels, predicted_labels, **weight_options),
        "roc_auc": metrics.roc_auc_score(labels, scores, **weight_options),
        "average_precision": metrics.average_precision_score(labels, scores, **weight_options),
        **{f"precision_at_{k}": np.mean(positive_fractions[:k]) for k in (10, 50, 100)},
    }


def compute_last_column_metrics(labels, scores, predicted_labels, weight_columns):
    weights = np.column_stack(weight_columns).astype(float)
    column_metrics = compute_binary_metrics(labels, scores, predicted_labels, np.arange(len(labels)), weights)
    return {name: metric[-1] for name, metric in column_metrics.items()}


@given(PREDICTION_ROWS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_weighted_metrics_match_scikit_learn(prediction_rows):
    labels, scores, predicted_labels, weights = np.array(prediction_rows).T
    assume(0 < labels.sum() < len(labels))
    expected = pytest.approx(compute_reference_metrics(labels, scores, predicted_labels, weights))
    repeated_predictions = Predictions(
        fold=np.zeros(weights.sum(), int),
        label=np.repeat(labels, weights),
        score=np.repeat(scores, weights),
        predicted=np.repeat(predicted_labels, weights),
    )

    assert compute_last_column_metrics(labels, scores, predicted_labels, [weights]) == expected
    assert compute_last_column_metrics(labels, scores, predicted_labels, [weights[::-1], weights]) == expected
    assert repeated_predictions.compute_pooled_metrics() == expected
