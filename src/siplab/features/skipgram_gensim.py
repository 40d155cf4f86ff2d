"""Skip-gram training with gensim's `Word2Vec`."""

from importlib.util import find_spec

import numpy as np

from siplab.errors import MissingDependencyError
from siplab.runtime.parallelism import IMPORT_LOCK

_MAX_SENTENCE_LENGTH = 10_000  # gensim ignores the rest of a longer sentence.


def require_gensim() -> None:
    """Raise `MissingDependencyError` if gensim is not installed. Only training with `backend="gensim"` requires it."""
    if not find_spec("gensim"):
        raise MissingDependencyError(
            "nl.backend is 'gensim', but gensim is not installed. Either run siplab-install-gensim to install "
            "siplab's `nl` extra (see docs/quickstart.md), or set feature.parts.nl.backend=torch, which needs no "
            "other package."
        )


def train_vectors(
    codes: np.ndarray,
    offsets: np.ndarray,
    *,
    dimensions: int,
    window: int,
    epochs: int,
    negative: int,
    min_count: int,
    seed: int,
) -> np.ndarray:
    """Train word vectors on one thread, since gensim's results are reproducible only with `workers=1`.

    Parameters
    ----------
    codes : ndarray of shape (token_count,)
        The integer code of each k-mer in the concatenated proteins.
    offsets : ndarray of shape (protein_count + 1,)
        Protein `i` is `codes[offsets[i]:offsets[i + 1]]`.
    dimensions, window, epochs, negative, min_count : int
        See `KmerSkipGram`.
    seed : int
        Seed of the initial vectors and of the sampling.

    Returns
    -------
    ndarray of shape (vocabulary_size, dimensions)
        The vector of each code that occurs at least `min_count` times, in ascending order of code.
    """
    require_gensim()
    with IMPORT_LOCK:
        from gensim.models import Word2Vec

    words, counts = np.unique(codes, return_counts=True)
    word_strings = np.array([str(word) for word in words], object)
    sentences = [
        word_strings[np.searchsorted(words, protein_codes[start : start + _MAX_SENTENCE_LENGTH])].tolist()
        for protein_codes in np.split(codes, offsets[1:-1])
        for start in range(0, len(protein_codes), _MAX_SENTENCE_LENGTH)
    ]
    model = Word2Vec(
        vector_size=dimensions,
        window=window,
        negative=negative,
        min_count=min_count,
        sg=1,
        sample=0,
        workers=1,
        seed=seed,
    )
    model.build_vocab_from_freq(dict(zip(word_strings, counts.tolist(), strict=True)))
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    row_indices = [model.wv.key_to_index[word] for word in word_strings[counts >= min_count]]
    return np.asarray(model.wv.vectors[row_indices])
