"""The BLOSUM62 substitution matrix, and the profile of a protein without homologs."""

from functools import cache

import numpy as np

from siplab.io.alphabet import AMINO_ACIDS, encode_residues


@cache
def load_blosum62() -> np.ndarray:
    """Return BLOSUM62 as an int8 array of shape (21, 20). The last row is for the unknown residue X."""
    from Bio.Align import substitution_matrices

    matrix = substitution_matrices.load("BLOSUM62")
    scores = [[matrix[residue][substitute] for substitute in AMINO_ACIDS] for residue in AMINO_ACIDS + "X"]
    return np.array(scores, np.int8)


def build_blosum_profile(residues: str) -> np.ndarray:
    """Return the BLOSUM62 row of each of `residues`, which is the profile of a protein without homologs."""
    return load_blosum62()[encode_residues(residues)]
