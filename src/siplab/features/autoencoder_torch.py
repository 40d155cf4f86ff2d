"""Training of a stacked autoencoder in torch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch.optim.adam import adam

from siplab.runtime.parallelism import raise_if_cancelled

# The defaults of torch.optim.Adam.
_ADAM_BETA1 = 0.9
_ADAM_BETA2 = 0.999
_ADAM_EPSILON = 1e-8


class DenseLayer(NamedTuple):
    """The `weights`, of shape (input_width, output_width), and the `bias` of a fully connected layer."""

    weights: torch.Tensor
    bias: torch.Tensor

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return `inputs @ weights + bias`."""
        return torch.addmm(self.bias, inputs, self.weights)


class AutoEncoderTrainer:
    """Greedy layer-wise pretraining, followed by fine-tuning of the complete stack.

    Parameters
    ----------
    epochs, batch_size : int
        See `StackedAutoEncoder`.
    learning_rate, weight_decay : float
        See `StackedAutoEncoder`.
    seed : int
        Seed of the initial weights and of the batch order.
    """

    def __init__(self, *, epochs: int, batch_size: int, learning_rate: float, weight_decay: float, seed: int) -> None:
        self._epochs = epochs
        self._batch_size = batch_size
        self._learning_rate = learning_rate
        self._weight_decay = weight_decay
        self._generator = torch.Generator().manual_seed(seed)

    def train_encoders(self, X: np.ndarray, layer_widths: Sequence[int]) -> list[DenseLayer]:
        """Train an autoencoder on the float32 matrix `X`, and return one encoder layer for each of `layer_widths`."""
        inputs = torch.from_numpy(X)
        layer_inputs = inputs
        encoders = []
        decoders = []
        for input_width, output_width in pairwise([X.shape[1], *layer_widths]):
            encoder = self._initialize_layer(input_width, output_width)
            decoder = self._initialize_layer(output_width, input_width)
            # An inner layer reconstructs sigmoid activations, and the outermost layer reconstructs unbounded values.
            self._train_layers(layer_inputs, [encoder, decoder], has_sigmoid_output=layer_inputs is not inputs)
            layer_inputs = encoder.forward(layer_inputs).sigmoid().detach()
            encoders.append(encoder)
            decoders.append(decoder)
        self._train_layers(inputs, encoders + decoders[::-1], has_sigmoid_output=False)
        return encoders

    def _initialize_layer(self, input_width: int, output_width: int) -> DenseLayer:
        """Return a layer with normally distributed weights of variance 1 / `input_width`, and a bias of 0."""
        weights = torch.randn(input_width, output_width, generator=self._generator) / input_width**0.5
        return DenseLayer(weights.requires_grad_(), torch.zeros(output_width, requires_grad=True))

    def _train_layers(self, inputs: torch.Tensor, layers: list[DenseLayer], has_sigmoid_output: bool) -> None:
        """Update `layers` in place to minimize the mean squared error of their reconstruction of `inputs`."""
        parameters = [tensor for layer in layers for tensor in layer]
        first_moments = [torch.zeros_like(tensor) for tensor in parameters]
        second_moments = [torch.zeros_like(tensor) for tensor in parameters]
        step_counts = [torch.tensor(0.0) for _ in parameters]
        for _ in range(self._epochs):
            raise_if_cancelled()
            for batch_indices in torch.randperm(len(inputs), generator=self._generator).split(self._batch_size):
                batch = inputs[batch_indices]
                loss = torch.nn.functional.mse_loss(_reconstruct_batch(batch, layers, has_sigmoid_output), batch)
                gradients = list(torch.autograd.grad(loss, parameters))
                # The functional API avoids `torch.optim.Adam`, which spends seconds importing torch's compiler.
                with torch.no_grad():
                    adam(
                        params=parameters,
                        grads=gradients,
                        exp_avgs=first_moments,
                        exp_avg_sqs=second_moments,
                        max_exp_avg_sqs=[],
                        state_steps=step_counts,
                        fused=True,
                        amsgrad=False,
                        beta1=_ADAM_BETA1,
                        beta2=_ADAM_BETA2,
                        lr=self._learning_rate,
                        weight_decay=self._weight_decay,
                        eps=_ADAM_EPSILON,
                        maximize=False,
                    )


def _reconstruct_batch(batch: torch.Tensor, layers: list[DenseLayer], has_sigmoid_output: bool) -> torch.Tensor:
    """Apply `layers` to `batch`, with a sigmoid after each hidden layer, and after the last if `has_sigmoid_output`."""
    activations = batch
    for layer in layers[:-1]:
        activations = layer.forward(activations).sigmoid()
    outputs = layers[-1].forward(activations)
    return outputs.sigmoid() if has_sigmoid_output else outputs
