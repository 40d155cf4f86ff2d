"""Scikit-learn transformers from proteins to a feature matrix or to per-residue arrays."""

from siplab.features.autoencoder import StackedAutoEncoder
from siplab.features.base import Feature, FittedFeature, FixedFeature
from siplab.features.composition import Composition, Length
from siplab.features.descriptors.base import descriptor, named
from siplab.features.embeddings.esm2 import Esm2, Esm2Residues
from siplab.features.fused import Fused
from siplab.features.homolog_vote import HomologVote
from siplab.features.precomputed import Precomputed
from siplab.features.pssm_summaries import AutoCovariance, DiscreteCosine, ProfileProduct
from siplab.features.residues import OneHot, PssmRows, ResidueFeature, Residues, Tokens
from siplab.features.skipgram import KmerSkipGram

__all__ = [
    "AutoCovariance",
    "Composition",
    "DiscreteCosine",
    "Esm2",
    "Esm2Residues",
    "Feature",
    "FittedFeature",
    "FixedFeature",
    "Fused",
    "HomologVote",
    "KmerSkipGram",
    "Length",
    "OneHot",
    "Precomputed",
    "ProfileProduct",
    "PssmRows",
    "ResidueFeature",
    "Residues",
    "StackedAutoEncoder",
    "Tokens",
    "descriptor",
    "named",
]
