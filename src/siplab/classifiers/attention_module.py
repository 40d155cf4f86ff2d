"""The torch module of `AttentionPoolingClassifier`."""

import numpy as np
import torch

_REFERENCE_LENGTH = 300
_LENGTH_SCALE = 10  # Upweights the single length feature relative to the pooled features.


class AttentionPooling(torch.nn.Module):
    """Multi-head attention pooling followed by a linear layer.

    At initialization, each head approximates the unweighted mean and the output is the logarithm of `class_prior`.
    """

    def __init__(
        self, mean: np.ndarray, std: np.ndarray, class_prior: np.ndarray, head_count: int, dropout: float
    ) -> None:
        super().__init__()
        self.mean = torch.tensor(mean)
        self.std = torch.tensor(std)
        self.log_prior = torch.tensor(class_prior, dtype=torch.float32).log()
        # `attend` and `decide` are state dict keys in saved models, so they cannot be renamed.
        self.attend = torch.nn.Linear(len(mean), head_count, bias=False)
        self.dropout = torch.nn.Dropout(dropout)
        self.decide = torch.nn.Linear(head_count * len(mean) + 1, len(class_prior))
        for parameter in self.decide.parameters():
            torch.nn.init.zeros_(parameter)

    def forward(self, residues: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Return the class logits of a padded batch of `residues`. `mask` is false at padding positions."""
        attention_logits = self.attend(residues).masked_fill(~mask[..., None], -torch.inf)
        attention_weights = attention_logits.softmax(dim=1)
        pooled_features = (attention_weights.transpose(1, 2) @ residues - self.mean) / self.std
        length_feature = _LENGTH_SCALE * (mask.sum(dim=1, keepdim=True) / _REFERENCE_LENGTH).log()
        features = torch.cat([self.dropout(pooled_features.flatten(1)), length_feature], dim=1)
        return self.log_prior + self.decide(features)
