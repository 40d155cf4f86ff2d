"""Classifiers with the scikit-learn interface that scikit-learn does not provide."""

from siplab.classifiers.attention import AttentionPoolingClassifier
from siplab.classifiers.elm import ELMClassifier
from siplab.classifiers.kernel_ridge import KernelRidgeClassifier
from siplab.classifiers.mlp import DropoutMLPClassifier
from siplab.classifiers.network import ResidueNetwork
from siplab.classifiers.rotation_forest import RotationForestClassifier
from siplab.classifiers.stack import StackClassifier
from siplab.classifiers.unit_svm import UnitRangeSVC

__all__ = [
    "AttentionPoolingClassifier",
    "DropoutMLPClassifier",
    "ELMClassifier",
    "KernelRidgeClassifier",
    "ResidueNetwork",
    "RotationForestClassifier",
    "StackClassifier",
    "UnitRangeSVC",
]
