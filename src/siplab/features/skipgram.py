"""NLPEI's natural-language feature: skip-gram embeddings of k-mers."""

from collections.abc import Sequence
from itertools import batched
from typing import override

import numpy as np
from scipy.sparse import csr_array

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.features.base import FittedFeature
from siplab.features.skipgram_gensim import require_gensim
from siplab.io.alphabet import UNKNOWN_RESIDUE_INDEX, encode_residues
from siplab.runtime.cache import NamedArrays
from siplab.runtime.parallelism import IMPORT_LOCK
from siplab.validation import require_choice, require_positive_integers

_BACKENDS = ("torch", "gensim")
_MAX_K = 14  # The code of a longer k-mer overflows int64.
_PROTEINS_PER_BATCH = 2000


class KmerSkipGram(FittedFeature):
    """The mean word2vec vector of a protein's overlapping k-mers.

    K-mers that contain an X or are not in the training vocabulary are skipped. If all are skipped, the output is
    the mean vector of the training tokens. Each fit uses one thread.

    Parameters
    ----------
    k : int, default=4
        Number of residues in a word, at most 14.
    dimensions : int, default=100
        Length of a word vector, and number of output columns.
    window : int, default=5
        Maximum distance between a word and its context words.
    epochs : int, default=5
        Number of passes over the training proteins.
    negative : int, default=1
        Number of negative samples for each pair of a word and a context word.
    min_count : int, default=1
        Minimum number of occurrences of a word in the vocabulary.
    random_state : int, default=0
        Seed of the initial vectors and of the sampling.
    backend : {"torch", "gensim"}, default="torch"
        The library that trains the vectors. "gensim" requires siplab's `nl` extra. A fitted feature uses neither.

    Attributes
    ----------
    state_ : dict of str to ndarray
        `words` contains the sorted k-mer codes, `vectors` their vectors, and `typical` the mean vector of the
        training tokens.
    """

    VERSION = 1

    def __init__(
        self,
        k: int = 4,
        dimensions: int = 100,
        window: int = 5,
        epochs: int = 5,
        negative: int = 1,
        min_count: int = 1,
        random_state: int = 0,
        backend: str = "torch",
    ) -> None:
        self.k = k
        self.dimensions = dimensions
        self.window = window
        self.epochs = epochs
        self.negative = negative
        self.min_count = min_count
        self.random_state = random_state
        self.backend = backend

    @override
    def check(self) -> None:
        require_positive_integers(self, "k", "dimensions", "window", "epochs", "negative", "min_count")
        require_choice("nl.backend", self.backend, _BACKENDS)
        if self.k > _MAX_K:
            raise InputError(f"nl.k: expected an integer from 1 to {_MAX_K}, got {self.k}.")

    @override
    def check_training(self, row_count: int) -> None:
        if self.backend == "gensim":
            require_gensim()

    def depends_on(self) -> object:
        """Return the cache-key parameters. With gensim they omit `backend`, as the keys of stored studies do.

        Returns
        -------
        dict
            The constructor parameters.
        """
        params: dict[str, object] = self.get_params(deep=False)
        if self.backend == "gensim":
            del params["backend"]
        return params

    def get_libraries(self) -> tuple[str, ...]:
        """Return the packages whose version is part of this instance's cache key.

        Returns
        -------
        tuple of str
            The name of the selected backend.
        """
        return (self.backend,)

    @override
    def learn(self, proteins: Sequence[Protein], labels: np.ndarray | None) -> NamedArrays:
        codes, offsets = self._encode_kmers(proteins)
        words, occurrence_counts = np.unique(codes, return_counts=True)
        if occurrence_counts.max(initial=0) < self.min_count:
            raise InputError(
                f"No {self.k}-mer occurs at least nl.min_count={self.min_count} times in the training proteins. "
                "Decrease nl.k or nl.min_count."
            )
        with IMPORT_LOCK:
            if self.backend == "gensim":
                from siplab.features.skipgram_gensim import train_vectors
            else:
                from siplab.features.skipgram_torch import train_vectors

        vectors = train_vectors(
            codes,
            offsets,
            dimensions=self.dimensions,
            window=self.window,
            epochs=self.epochs,
            negative=self.negative,
            min_count=self.min_count,
            seed=self.random_state,
        )
        in_vocabulary = occurrence_counts >= self.min_count
        frequencies = occurrence_counts[in_vocabulary] / occurrence_counts[in_vocabulary].sum()
        mean_vector = np.einsum("w,wd->d", frequencies, vectors).astype(np.float32)
        return {"words": words[in_vocabulary], "vectors": vectors, "typical": mean_vector}

    @override
    def apply(self, proteins: Sequence[Protein]) -> np.ndarray:
        words = self.state_["words"]
        rows = []
        for batch in batched(proteins, _PROTEINS_PER_BATCH, strict=False):
            codes, offsets = self._encode_kmers(batch)
            word_indices = np.searchsorted(words, codes).clip(max=len(words) - 1)
            in_vocabulary = (words[word_indices] == codes).astype(np.float32)
            word_counts = csr_array((in_vocabulary, word_indices, offsets), (len(batch), len(words)))
            token_counts = word_counts.sum(axis=1)[:, None]
            means = word_counts @ self.state_["vectors"] / np.maximum(token_counts, 1)
            rows.append(np.where(token_counts, means, self.state_["typical"]))
        return np.concatenate(rows)

    @override
    def column_names(self) -> list[str]:
        return self._build_indexed_names(self.dimensions)

    def _encode_kmers(self, proteins: Sequence[Protein]) -> tuple[np.ndarray, np.ndarray]:
        """Return the integer code of each k-mer without an X, and the `len(proteins) + 1` offsets into the codes."""
        residues = encode_residues("X".join(protein.residues for protein in proteins) + "X" * self.k)
        kmer_count = len(residues) - self.k + 1
        codes = np.zeros(kmer_count, np.int64)
        is_valid = np.ones(kmer_count, bool)
        for shift in range(self.k):
            codes *= UNKNOWN_RESIDUE_INDEX
            codes += residues[shift : shift + kmer_count]
            is_valid &= residues[shift : shift + kmer_count] != UNKNOWN_RESIDUE_INDEX
        starts = np.cumsum([0] + [len(protein.residues) + 1 for protein in proteins])
        return codes[is_valid], np.searchsorted(np.flatnonzero(is_valid), starts)
