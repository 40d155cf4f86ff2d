"""The amino acid alphabet, and the mapping of nonstandard residues onto it."""

import numpy as np

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"  # PSI-BLAST's column order
UNKNOWN_RESIDUE_INDEX = len(AMINO_ACIDS)

_NONSTANDARD_TO_STANDARD = str.maketrans("UOBZJ", "CKXXX")
_BYTE_TO_RESIDUE_INDEX = bytes(
    AMINO_ACIDS.index(character) if character in AMINO_ACIDS else UNKNOWN_RESIDUE_INDEX
    for character in map(chr, range(256))
)


def standardize_sequence(sequence: str) -> str:
    """Return `sequence` with U replaced by C, O by K, and B, Z and J by X."""
    return sequence.translate(_NONSTANDARD_TO_STANDARD)


def encode_residues(residues: str) -> np.ndarray:
    """Return the index in `AMINO_ACIDS` of each of `residues`, or `UNKNOWN_RESIDUE_INDEX` if it has none."""
    return np.frombuffer(residues.encode().translate(_BYTE_TO_RESIDUE_INDEX), dtype=np.uint8)
