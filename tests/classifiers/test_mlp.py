import numpy as np
import pytest
from sklearn.datasets import make_classification

from siplab.classifiers import DropoutMLPClassifier
from siplab.classifiers.mlp import _apply_adam_step, compute_gradients

X_XOR = np.random.default_rng(0).normal(size=(600, 2))
XOR_LABELS = (X_XOR.prod(axis=1) > 0).astype(int)


@pytest.fixture
def classifier():
    return DropoutMLPClassifier(
        32, input_dropout=0, dropout=0.1, epochs=30, batch_size=32, learning_rate=0.02, weight_decay=0
    )


def test_training_steps_match_torch_adam():
    import torch

    X, _ = make_classification(80, 11, random_state=0, flip_y=0.1)
    labels = np.arange(80) % 3
    rng = np.random.default_rng(0)
    parameters = [rng.normal(size=shape) / 3 for shape in ((11, 6), 6, (6, 3), 3)]
    sample_weight = rng.random(80)
    hidden_mask = np.where(rng.random((80, 6)) > 0.5, 2.0, 0.0)

    torch_parameters = [torch.tensor(parameter, requires_grad=True) for parameter in parameters]
    hidden_weights, hidden_biases, output_weights, output_biases = torch_parameters
    optimizer = torch.optim.Adam(torch_parameters, 0.01)
    for _ in range(5):
        activations = (torch.tensor(X) @ hidden_weights + hidden_biases).relu() * torch.tensor(hidden_mask)
        logits = activations @ output_weights + output_biases
        losses = torch.nn.functional.cross_entropy(logits, torch.tensor(labels), reduction="none")
        optimizer.zero_grad()
        (losses * torch.tensor(sample_weight)).mean().backward()
        optimizer.step()

    adam_moments = [np.zeros((2, *parameter.shape)) for parameter in parameters]
    for step in range(1, 6):
        gradients = compute_gradients(parameters, X, labels, sample_weight, hidden_mask)
        for parameter, gradient, moments in zip(parameters, gradients, adam_moments, strict=True):
            _apply_adam_step(parameter, gradient, moments, 0.01, step)

    for actual, expected in zip(parameters, torch_parameters, strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=1e-4)


def test_fit_learns_xor(classifier):
    classifier.fit(X_XOR[:400], XOR_LABELS[:400])
    assert classifier.score(X_XOR[400:], XOR_LABELS[400:]) > 0.9


def test_fit_applies_sample_weight(classifier):
    classifier.fit(X_XOR, XOR_LABELS, sample_weight=np.where(XOR_LABELS, 1, 1e-6))
    assert classifier.predict(X_XOR).mean() > 0.95
