import numpy as np

from siplab.features import FittedFeature


class Centred(FittedFeature):
    def __init__(self, power=1.0):
        self.power = power

    def learn(self, proteins, labels):
        return {"mean": np.mean([len(protein.sequence) ** self.power for protein in proteins], keepdims=True)}

    def apply(self, proteins):
        return [abs(len(protein.sequence) ** self.power - self.state_["mean"]) for protein in proteins]
