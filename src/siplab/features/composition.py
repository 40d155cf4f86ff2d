"""Baseline features: sequence length and amino-acid composition."""

from typing import override

import numpy as np

from siplab.data.proteins import Protein
from siplab.features.base import FixedFeature
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues


class Length(FixedFeature):
    """The natural logarithm of the sequence length, in one column."""

    VERSION = 1
    cached = False

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        return np.log([len(protein.sequence)])

    @override
    def column_names(self) -> list[str]:
        return ["log_length"]


class Composition(FixedFeature):
    """The frequency of each amino acid, followed by the natural logarithm of the sequence length: 21 columns.

    Examples
    --------
    >>> from siplab.features import Composition
    >>> feature = Composition()
    >>> feature.column_names()[:3]
    ['A', 'R', 'N']
    >>> feature.transform(["AARK"])[0, :3].tolist()
    [0.5, 0.25, 0.0]
    """

    VERSION = 1
    cached = False

    @override
    def vector(self, protein: Protein) -> np.ndarray:
        length = len(protein.sequence)
        row = np.bincount(encode_residues(protein.residues), minlength=UNKNOWN_RESIDUE_INDEX + 1) / length
        row[UNKNOWN_RESIDUE_INDEX] = np.log(length)  # Replaces the frequency of X.
        return row

    @override
    def column_names(self) -> list[str]:
        return [*AMINO_ACIDS, "log_length"]
