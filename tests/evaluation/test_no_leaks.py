"""No label, protein or ID of a test fold influences the model that scores that fold."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from siplab import CrossValidation, evaluate
from siplab.classifiers import ELMClassifier, RotationForestClassifier
from siplab.features import AutoCovariance, Fused, HomologVote, KmerSkipGram, StackedAutoEncoder


def make_fused_feature():
    """Return a feature with unsupervised, supervised and stateless parts."""
    return Fused(
        {
            "nl": KmerSkipGram(k=3, dimensions=8, epochs=1),
            "sae": StackedAutoEncoder([16, 4], epochs=2),
            "ac": AutoCovariance(2),
            "vote": HomologVote(),
        }
    )


def compute_roc_auc(dataset):
    evaluation = evaluate(dataset, make_fused_feature(), ELMClassifier(100, random_state=0))
    return evaluation.metrics["mean"]["roc_auc"]


def predict_first_fold(dataset, classifier):
    """Return the score, the predicted label and the threshold of each test protein of fold 0, by ID."""
    evaluation = evaluate(dataset, make_fused_feature(), classifier, CrossValidation())
    threshold = evaluation.fold_outputs[0].threshold
    fold_frame = evaluation.to_frame().query("fold == 0")
    return {row.id: (row.score, row.predicted, threshold) for row in fold_frame.itertuples()}


@pytest.fixture(scope="module")
def three_fold_dataset(small_dataset):
    return replace(small_dataset, folds=(np.arange(len(small_dataset)) % 3).astype(str))


@pytest.fixture(
    scope="module",
    params=[ELMClassifier(60, random_state=0), RotationForestClassifier(3, random_state=0)],
    ids=["elm", "rotation_forest"],
)
def classifier(request):
    return request.param


@pytest.fixture(scope="module")
def original_predictions(three_fold_dataset, classifier):
    return predict_first_fold(three_fold_dataset, classifier)


@pytest.mark.slow
def test_roc_auc_is_above_chance_with_true_labels(demo_dataset):
    assert compute_roc_auc(demo_dataset) > 0.58


@pytest.mark.slow
def test_roc_auc_is_at_chance_with_shuffled_labels(demo_dataset):
    roc_aucs = []
    for seed in range(3):
        shuffled_labels = np.random.default_rng(seed).permutation(demo_dataset.labels)
        roc_aucs.append(compute_roc_auc(replace(demo_dataset, labels=shuffled_labels)))
    assert np.mean(roc_aucs) == pytest.approx(0.5, abs=0.04)


def test_predictions_are_independent_of_test_labels(three_fold_dataset, classifier, original_predictions):
    labels = three_fold_dataset.labels
    flipped_dataset = replace(three_fold_dataset, labels=np.where(three_fold_dataset.folds == "0", 1 - labels, labels))
    assert predict_first_fold(flipped_dataset, classifier) == original_predictions


def test_predictions_are_independent_of_other_test_proteins(
    demo_dataset, three_fold_dataset, classifier, original_predictions
):
    proteins = list(three_fold_dataset.proteins)
    # Replace every second protein of fold 0 with a demo protein that is not in the dataset.
    for index in range(0, len(proteins), 6):
        proteins[index] = demo_dataset.proteins[6 * index + 1]

    predictions = predict_first_fold(replace(three_fold_dataset, proteins=proteins), classifier)

    common_ids = sorted(predictions.keys() & original_predictions.keys())
    assert len(common_ids) == 33
    np.testing.assert_allclose(
        [predictions[protein_id] for protein_id in common_ids],
        [original_predictions[protein_id] for protein_id in common_ids],
        atol=1e-5,
    )


def test_scores_are_independent_of_record_metadata(small_dataset):
    """Both the IDs and the order of the records reveal the labels."""
    renamed_proteins = [
        replace(protein, id=f"label{small_dataset.labels[index]}-{index}")
        for index, protein in enumerate(small_dataset.proteins)
    ]
    sorted_dataset = replace(small_dataset, proteins=renamed_proteins).subset(np.argsort(small_dataset.labels))
    expected_scores = evaluate(small_dataset, make_fused_feature(), LogisticRegression()).predictions.score
    actual_scores = evaluate(sorted_dataset, make_fused_feature(), LogisticRegression()).predictions.score
    np.testing.assert_array_equal(actual_scores, expected_scores)
