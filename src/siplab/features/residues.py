"""Unscaled per-residue features for neural networks, computed lazily for one protein at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, override

import numpy as np
from sklearn.utils import Tags

from siplab.data.proteins import Protein, to_proteins
from siplab.features.base import Feature, ProteinsLike
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues


class Residues:
    """A lazy sequence with one array for each protein, and one row in that array for each residue.

    An integer index computes and returns one array. A slice, a list of indices or a boolean mask returns another
    `Residues`, so scikit-learn can split it. No array is kept in memory.

    Parameters
    ----------
    proteins : sequence of Protein
        The proteins.
    read : callable
        Takes one of `proteins` and returns its array.
    """

    ndim = 1

    def __init__(self, proteins: Sequence[Protein], read: Callable[[Protein], np.ndarray]) -> None:
        self.proteins = proteins
        self._read_array = read

    @property
    def lengths(self) -> np.ndarray:
        """The number of residues of each protein."""
        return np.array([len(protein.sequence) for protein in self.proteins])

    @property
    def shape(self) -> tuple[int]:
        """The number of proteins, as the shape of a 1-D array."""
        return (len(self),)

    def __len__(self) -> int:
        """Return the number of proteins."""
        return len(self.proteins)

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield the array of each protein."""
        return map(self._read_array, self.proteins)

    def __getitem__(self, key: Any) -> Any:
        """Return one protein's array if `key` is an integer, and otherwise a `Residues` of the selected proteins."""
        if isinstance(key, int | np.integer):
            return self._read_array(self.proteins[int(key)])
        protein_indices = np.arange(len(self))[key]
        return Residues([self.proteins[index] for index in protein_indices], self._read_array)


class ResidueFeature(Feature):
    """Base class of features whose output is a `Residues`. Implement `rows`."""

    outputs_residues = True

    def rows(self, protein: Protein) -> np.ndarray:
        """Compute the per-residue values of one protein.

        Parameters
        ----------
        protein : Protein
            The protein. It has a `profile` if `needs_profiles` is set.

        Returns
        -------
        ndarray
            One row for each residue.
        """
        raise NotImplementedError

    def fit(self, X: ProteinsLike, y: object = None) -> Self:
        """Validate the parameters, without learning from the data.

        Parameters
        ----------
        X, y : object
            Ignored.

        Returns
        -------
        Self
            This feature.
        """
        self.check()
        return self

    def transform(self, X: ProteinsLike) -> Residues:
        """Return the per-residue arrays as a lazy sequence.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The proteins or their sequences.

        Returns
        -------
        Residues
            A sequence that calls `rows` whenever a protein is accessed.
        """
        return Residues(to_proteins(X), self.rows)

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class Tokens(ResidueFeature):
    """Each residue as an integer: its index in `ARNDCQEGHILKMFPSTWYV`, or 20 for X."""

    VERSION = 1

    @override
    def rows(self, protein: Protein) -> np.ndarray:
        return encode_residues(protein.residues).astype(np.int64)

    @override
    def column_names(self) -> list[str]:
        return ["token"]


class OneHot(ResidueFeature):
    """Each residue as a one-hot vector over the 20 amino acids and X."""

    VERSION = 1

    @override
    def rows(self, protein: Protein) -> np.ndarray:
        return np.eye(UNKNOWN_RESIDUE_INDEX + 1, dtype=np.float32)[encode_residues(protein.residues)]

    @override
    def column_names(self) -> list[str]:
        return [*AMINO_ACIDS, "X"]


class PssmRows(ResidueFeature):
    """Each residue as its 20 log-odds scores in the protein's PSSM."""

    VERSION = 1
    needs_profiles = True

    @override
    def rows(self, protein: Protein) -> np.ndarray:
        return protein.profile.astype(np.float32)

    @override
    def column_names(self) -> list[str]:
        return list(AMINO_ACIDS)
