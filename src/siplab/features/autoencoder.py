"""NLPEI's evolutionary feature: a stacked autoencoder on the PSSM product PᵀP / L."""

from collections.abc import Sequence
from typing import override

import numpy as np
from scipy.special import expit

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.features.base import FittedFeature
from siplab.features.pssm_summaries import ProfileProduct
from siplab.features.scaling import compute_mean_and_std
from siplab.runtime.cache import NamedArrays
from siplab.runtime.parallelism import IMPORT_LOCK, isolate_torch_state
from siplab.validation import require_positive_integers

_INPUT_STD_MULTIPLIER = 4  # The 400 inputs are correlated, and at unit variance they would saturate the sigmoids.


class StackedAutoEncoder(FittedFeature):
    """The innermost encoding of a stacked autoencoder on the standardized `ProfileProduct`: `layers[-1]` columns.

    Each layer is first pretrained to reconstruct its own input, and then the complete stack is trained to reconstruct
    PᵀP / L. The encoders have sigmoid activations. The labels are not used.

    Parameters
    ----------
    layers : sequence of int, default=(128, 64)
        The width of each encoder layer, from the outermost to the innermost.
    epochs : int, default=30
        Number of passes over the training proteins, for each layer and again for the complete stack.
    batch_size : int, default=128
        Number of proteins in one step of Adam.
    learning_rate : float, default=0.003
        Adam's learning rate.
    weight_decay : float, default=1e-6
        Adam's L2 penalty.
    random_state : int, default=0
        Seed of the initial weights and of the batch order.

    Attributes
    ----------
    state_ : dict of str to ndarray
        `centre` and `spread` are the offset and divisor of the inputs. `weightsN` and `biasN` are encoder layer N.
    """

    VERSION = 1
    needs_profiles = True
    libraries = ("torch",)

    def __init__(
        self,
        layers: Sequence[int] = (128, 64),
        epochs: int = 30,
        batch_size: int = 128,
        learning_rate: float = 0.003,
        weight_decay: float = 1e-6,
        random_state: int = 0,
    ) -> None:
        self.layers = layers
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    @override
    def check(self) -> None:
        require_positive_integers(self, "epochs", "batch_size")
        if np.ndim(self.layers) != 1 or not len(self.layers) or min(self.layers) < 1:
            raise InputError(
                f"sae_pssm.layers: expected a list of positive layer widths, such as [128,64], got {self.layers}."
            )

    @override
    def learn(self, proteins: Sequence[Protein], labels: np.ndarray | None) -> NamedArrays:
        products = ProfileProduct().transform(proteins)
        mean, std = compute_mean_and_std(products)
        std *= _INPUT_STD_MULTIPLIER
        with IMPORT_LOCK:
            from siplab.features.autoencoder_torch import AutoEncoderTrainer

        trainer = AutoEncoderTrainer(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            seed=self.random_state,
        )
        with isolate_torch_state(thread_count=1):  # These small operations are GIL-bound, so one thread suffices.
            encoders = trainer.train_encoders((products - mean) / std, self.layers)

        state = {"centre": mean, "spread": std}
        for layer_index, encoder in enumerate(encoders):
            state[f"weights{layer_index}"] = encoder.weights.detach().numpy()
            state[f"bias{layer_index}"] = encoder.bias.detach().numpy()
        return state

    @override
    def apply(self, proteins: Sequence[Protein]) -> np.ndarray:
        products = ProfileProduct().transform(proteins)
        activations = (products - self.state_["centre"]) / self.state_["spread"].astype(float)
        for layer_index in range(len(self.layers)):
            weights = self.state_[f"weights{layer_index}"]
            bias = self.state_[f"bias{layer_index}"]
            activations = expit(activations @ weights + bias)
        return activations

    @override
    def column_names(self) -> list[str]:
        return self._build_indexed_names(self.layers[-1])
