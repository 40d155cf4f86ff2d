import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import siplab
from siplab import Method
from siplab.classifiers import AttentionPoolingClassifier
from siplab.classifiers.network import _pad_batch
from siplab.errors import InputError
from siplab.features import KmerSkipGram, OneHot, Residues, Tokens


@pytest.fixture(autouse=True)
def single_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Under CPU contention, torch's threads mostly spin-wait.


def make_residue_matrices(labels):
    """Return noise in which one residue per protein is informative: column 0 marks it, and column 1 has the label."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(40, 80, len(labels))
    residue_matrices = [rng.normal(size=(length, 3)).astype(np.float32) for length in lengths]
    for residue_matrix, label in zip(residue_matrices, labels, strict=True):
        residue_index = rng.integers(len(residue_matrix))
        residue_matrix[residue_index, :2] = [6, 4 * label - 2]
    return residue_matrices


def test_attention_outperforms_mean_pooling_on_single_informative_residue():
    labels = np.arange(400) % 2
    residue_matrices = make_residue_matrices(labels)
    proteins = [siplab.Protein(str(index), "A" * len(matrix)) for index, matrix in enumerate(residue_matrices)]
    X = Residues(proteins, lambda protein: residue_matrices[int(protein.id)])
    X_mean = np.array([matrix.mean(axis=0) for matrix in residue_matrices])

    attention = AttentionPoolingClassifier(dropout=0, weight_decay=0, epochs=8, learning_rate=0.05)
    attention.fit(X[:300], labels[:300])
    baseline = LogisticRegression().fit(X_mean[:300], labels[:300])

    assert roc_auc_score(labels[300:], attention.decision_function(X[300:])) > 0.95
    assert roc_auc_score(labels[300:], baseline.decision_function(X_mean[300:])) < 0.8


def test_logits_do_not_depend_on_padding(small_dataset):
    import torch

    X = OneHot().transform(small_dataset.proteins[:40])
    assert len(set(X.lengths)) > 1
    classifier = AttentionPoolingClassifier(epochs=2, learning_rate=0.05).fit(X, np.arange(40) % 3)
    module = classifier.network(21, 3).eval()
    module.load_state_dict({name: torch.tensor(array) for name, array in classifier.weights_.items()})
    padded_logits = module(*_pad_batch(X)).detach()
    np.testing.assert_allclose(padded_logits, classifier.decision_function(X), atol=1e-4)


def test_evaluate_raises_before_fitting_when_feature_is_not_per_residue(small_dataset, monkeypatch):
    monkeypatch.delattr(KmerSkipGram, "learn")
    with pytest.raises(InputError, match="requires per-residue input"):
        siplab.evaluate(small_dataset, KmerSkipGram(), AttentionPoolingClassifier())


def test_fit_raises_when_input_is_tokens(small_dataset):
    with pytest.raises(InputError, match="cannot average tokens"):
        Method(Tokens(), AttentionPoolingClassifier()).fit(small_dataset.proteins, small_dataset.labels)
