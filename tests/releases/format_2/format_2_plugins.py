"""User-defined classes that the stored models name. Fingerprints hash the bytes of this file, so never edit it."""

from typing import Annotated, Literal

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin

import siplab
from siplab import classifiers, features
from siplab.features import descriptor, named


@descriptor
def terminal_charge(protein, window: Annotated[int, 1, 500] = 30):
    termini = protein.residues[:window], protein.residues[-window:]
    charges = [sum(map(terminus.count, "KR")) - sum(map(terminus.count, "DE")) for terminus in termini]
    return named("{}_terminus", charges, ["N", "C"])


@descriptor(needs_profiles=True, cached=True)
def terminal_conservation(protein, terminus: Literal["N", "C"] = "N"):
    scores = protein.profile[:10] if terminus == "N" else protein.profile[-10:]
    return {"mean": scores.astype(float).mean(), "maximum": float(scores.max())}


class ResidueFractions(features.FixedFeature):
    libraries = ("numpy",)

    def __init__(self, residues="LK"):
        self.residues = residues

    def vector(self, protein):
        return [protein.residues.count(residue) / len(protein.residues) for residue in self.residues]

    def column_names(self):
        return list(self.residues)


class DistanceToPositiveLength(features.FittedFeature):
    reads_labels = True

    def learn(self, proteins, labels):
        lengths = np.array([len(protein.sequence) for protein in proteins])
        return {"mean": np.array([lengths[labels > 0].mean()])}

    def apply(self, proteins):
        return [np.abs(len(protein.sequence) - self.state_["mean"]) for protein in proteins]


class PositiveLeucineRatio(TransformerMixin, BaseEstimator):
    """A plain scikit-learn transformer that reads labels, which siplab wraps for cross-fitting."""

    reads_labels = True

    def fit(self, X, y):
        counts = np.array([protein.sequence.count("L") for protein in X])
        self.mean_ = counts[np.asarray(y) > 0].mean()
        return self

    def transform(self, X):
        return np.array([[protein.sequence.count("L") / self.mean_] for protein in X])


class ResidueClasses(features.ResidueFeature):
    def rows(self, protein):
        return np.array([[residue in "LIVMF", residue in "KRDE"] for residue in protein.residues], np.float32)


class MotifModule(torch.nn.Module):
    def __init__(self, width, filter_count, class_count):
        super().__init__()
        self.convolution = torch.nn.Conv1d(width, filter_count, kernel_size=5, padding=2)
        self.output = torch.nn.Linear(filter_count, class_count)

    def forward(self, rows, mask):
        activations = self.convolution(rows.transpose(1, 2)).relu() * mask[:, None]
        return self.output(activations.sum(dim=2) / mask.sum(dim=1, keepdim=True))


class MotifNetwork(classifiers.ResidueNetwork):
    def __init__(self, filter_count=4, epochs=2, learning_rate=0.05, random_state=0):
        super().__init__(epochs=epochs, learning_rate=learning_rate, random_state=random_state)
        self.filter_count = filter_count

    def network(self, width, classes):
        return MotifModule(width, self.filter_count, classes)

    def optimiser(self, module):
        return torch.optim.SGD(module.parameters(), self.learning_rate, momentum=0.5)

    def rate_share(self, done):
        return 1 - done / 2


class TokenModule(torch.nn.Module):
    def __init__(self, class_count):
        super().__init__()
        self.embedding = torch.nn.Embedding(21, class_count)

    def forward(self, rows, mask):
        return (self.embedding(rows) * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


class TokenNetwork(classifiers.ResidueNetwork):
    def network(self, width, classes):
        return TokenModule(classes)


# A saved subclass of a built-in estimator stores the raw attribute names of its base class.
class CustomAttentionPoolingClassifier(classifiers.AttentionPoolingClassifier):
    pass


class CustomDropoutMLPClassifier(classifiers.DropoutMLPClassifier):
    pass


class CustomELMClassifier(classifiers.ELMClassifier):
    pass


class CustomKernelRidgeClassifier(classifiers.KernelRidgeClassifier):
    pass


class CustomRotationForestClassifier(classifiers.RotationForestClassifier):
    pass


class CustomStackClassifier(classifiers.StackClassifier):
    pass


class CustomUnitRangeSVC(classifiers.UnitRangeSVC):
    pass


class CustomAutoCovariance(features.AutoCovariance):
    pass


class CustomComposition(features.Composition):
    pass


class CustomDiscreteCosine(features.DiscreteCosine):
    pass


class CustomEsm2(features.Esm2):
    pass


class CustomEsm2Residues(features.Esm2Residues):
    pass


class CustomFused(features.Fused):
    pass


class CustomHomologVote(features.HomologVote):
    pass


class CustomKmerSkipGram(features.KmerSkipGram):
    pass


class CustomOneHot(features.OneHot):
    pass


class CustomPrecomputed(features.Precomputed):
    pass


class CustomStackedAutoEncoder(features.StackedAutoEncoder):
    pass


class CustomMethod(siplab.Method):
    pass


class CustomProfiles(siplab.Profiles):
    pass
