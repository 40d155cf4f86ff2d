"""Skip-gram training with negative sampling, as batched matrix products in torch.

The token stream is divided into blocks of `BLOCK_SIZE` consecutive center words. The targets of a block are the tokens
within `window` of it, followed by negative samples that its centers share. Each (center, target) pair is weighted by
the expected number of times that word2vec would sample it, so the expected gradient is word2vec's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn.functional import embedding_bag

from siplab.features.skipgram_threads import limit_torch_to_one_thread
from siplab.runtime.parallelism import raise_if_cancelled, reserve_cpu

BLOCK_SIZE = 16
SAMPLES_PER_NEGATIVE = 8  # A block shares `SAMPLES_PER_NEGATIVE * negative` negative samples.
MAX_STEP_SUM = 0.5  # Upper bound on the learning rate times the sum of a word's absolute errors in one batch.

# The defaults of gensim's Word2Vec.
_INITIAL_LEARNING_RATE = 0.025
_FINAL_LEARNING_RATE = 0.0001
_NOISE_EXPONENT = 0.75

_TARGETS_PER_BATCH = 4352  # 128 blocks with the default parameters. Smaller batches contend more for the GIL.
_MIN_BATCHES_PER_EPOCH = 64  # A small training set needs small batches to get enough updates.
_BATCHES_PER_RESERVATION = 64
_NOISE_ENTRIES_PER_TOKEN = 4


@dataclass(frozen=True)
class Batch:
    """The word pairs of one gradient step.

    Attributes
    ----------
    centers : ndarray of shape (block_count, BLOCK_SIZE)
        Vocabulary indices of the center words.
    targets : ndarray of shape (block_count, target_count)
        Vocabulary indices of the context words, then of the negative samples.
    weights : ndarray of shape (block_count, BLOCK_SIZE, target_count)
        Weight of each pair in the loss.
    labels : ndarray of shape (target_count,)
        1 for a context word, 0 for a negative sample.
    """

    centers: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    labels: np.ndarray


class BatchSampler:
    """Divide a token stream into batches, in order, with new negative samples in every pass.

    Parameters
    ----------
    tokens : ndarray of shape (token_count,)
        Vocabulary index of each token.
    protein_indices : ndarray of shape (token_count,)
        Index of each token's protein. No pair spans two proteins.
    window, negative : int
        See `KmerSkipGram`.
    rng : numpy.random.Generator
        Source of the negative samples.
    """

    def __init__(
        self,
        tokens: np.ndarray,
        protein_indices: np.ndarray,
        window: int,
        negative: int,
        rng: np.random.Generator,
    ) -> None:
        max_distance = min(window, int(np.bincount(protein_indices).max()) - 1)
        context_count = BLOCK_SIZE + 2 * max_distance
        padding = (max_distance, max_distance + -len(tokens) % BLOCK_SIZE)
        # Each padding token gets a protein index of its own, so all of its pairs have weight 0.
        padded_indices = np.pad(protein_indices, padding, constant_values=-1)
        padded_indices[padded_indices < 0] -= np.arange(sum(padding))
        self._context_words = sliding_window_view(np.pad(tokens, padding), context_count)[::BLOCK_SIZE]
        self._context_proteins = sliding_window_view(padded_indices, context_count)[::BLOCK_SIZE]
        self._center_columns = slice(max_distance, max_distance + BLOCK_SIZE)
        self._window_weights = _compute_window_weights(window, max_distance)

        self._rng = rng
        self._noise_table = _build_noise_table(tokens)
        self._sample_count = SAMPLES_PER_NEGATIVE * negative
        self._labels = np.repeat(np.array([1, 0], np.float32), [context_count, self._sample_count])

        block_count = len(self._context_words)
        max_blocks = min(_TARGETS_PER_BATCH // len(self._labels), block_count // _MIN_BATCHES_PER_EPOCH)
        self._batch_starts = range(0, block_count, max(1, max_blocks))

    def __len__(self) -> int:
        """Return the number of batches in one epoch."""
        return len(self._batch_starts)

    def __iter__(self) -> Iterator[Batch]:
        """Yield the batches of one epoch."""
        for start in self._batch_starts:
            yield self._sample_batch(slice(start, start + self._batch_starts.step))

    def _sample_batch(self, blocks: slice) -> Batch:
        context_words = self._context_words[blocks]
        proteins = self._context_proteins[blocks]
        is_same_protein = proteins[:, self._center_columns, None] == proteins[:, None, :]
        context_weights = np.where(is_same_protein, self._window_weights, 0)
        # A center's negative samples weigh `negative` times as much in total as its context words.
        sample_weights = np.einsum("bct->bc", context_weights) / SAMPLES_PER_NEGATIVE
        sample_weights = np.repeat(sample_weights[:, :, None], self._sample_count, axis=2)
        samples = self._rng.choice(self._noise_table, (len(context_words), self._sample_count))
        return Batch(
            centers=context_words[:, self._center_columns],
            targets=np.concatenate([context_words, samples], axis=1),
            weights=np.concatenate([context_weights, sample_weights], axis=2),
            labels=self._labels,
        )


def _compute_window_weights(window: int, max_distance: int) -> np.ndarray:
    """Return, for each center and context position of a block, the probability that word2vec pairs the two.

    word2vec draws each center's window size uniformly from 1 to `window`.
    """
    context_positions = np.arange(-max_distance, BLOCK_SIZE + max_distance)
    distances = np.abs(context_positions - np.arange(BLOCK_SIZE)[:, None])
    is_paired = (distances > 0) & (distances <= window)
    return np.where(is_paired, (window + 1 - distances) / window, 0).astype(np.float32)


def _build_noise_table(tokens: np.ndarray) -> np.ndarray:
    """Return vocabulary indices, each repeated in proportion to its count raised to `_NOISE_EXPONENT`."""
    cumulative_weights = np.cumsum(np.bincount(tokens) ** _NOISE_EXPONENT)
    table_size = _NOISE_ENTRIES_PER_TOKEN * len(tokens)
    end_offsets = np.rint(cumulative_weights * (table_size / cumulative_weights[-1])).astype(np.int64)
    return np.repeat(np.arange(len(end_offsets), dtype=np.int32), np.diff(end_offsets, prepend=0))


class SkipGramModel:
    """The two embedding tables of word2vec, and their gradient step.

    Parameters
    ----------
    input_vectors, output_vectors : ndarray of shape (vocabulary_size, dimensions)
        The float32 vectors of the words as centers and as targets. `apply_gradients` modifies them in place.
    """

    def __init__(self, input_vectors: np.ndarray, output_vectors: np.ndarray) -> None:
        self._input_table = torch.from_numpy(input_vectors)
        self._output_table = torch.from_numpy(output_vectors)
        self._word_totals = np.zeros(len(input_vectors), np.float32)  # A buffer that is all zeros between calls.

    def apply_gradients(self, batch: Batch, learning_rate: float) -> None:
        """Take one step of gradient descent on the weighted binary cross-entropy of the pairs in `batch`."""
        centers = _gather_rows(self._input_table, batch.centers)
        targets = _gather_rows(self._output_table, batch.targets)
        scores = torch.bmm(centers, targets.mT).numpy()
        probabilities = 0.5 + 0.5 * np.tanh(0.5 * scores)  # The sigmoid. torch.sigmoid is much slower on some CPUs.
        errors = batch.weights * (batch.labels - probabilities)

        magnitudes = np.abs(errors)
        center_rates = self._limit_learning_rates(batch.centers, np.einsum("bct->bc", magnitudes), learning_rate)
        target_rates = self._limit_learning_rates(batch.targets, np.einsum("bct->bt", magnitudes), learning_rate)
        center_steps = torch.from_numpy(errors * center_rates[:, :, None])
        target_steps = torch.from_numpy(errors * target_rates[:, None, :])
        _add_rows(self._input_table, batch.centers, torch.bmm(center_steps, targets))
        _add_rows(self._output_table, batch.targets, torch.bmm(target_steps.mT, centers))

    def _limit_learning_rates(self, words: np.ndarray, error_sums: np.ndarray, learning_rate: float) -> np.ndarray:
        """Return the learning rate for each entry of `words`, reduced for words whose step exceeds `MAX_STEP_SUM`.

        All the gradients of a batch are evaluated at the same vectors. Without this limit, their sum overshoots for a
        word that occurs many times, as in a small vocabulary or a low-complexity region, and training diverges.
        """
        np.add.at(self._word_totals, words.ravel(), error_sums.ravel())
        totals = self._word_totals[words]
        self._word_totals[words] = 0
        return np.asarray(MAX_STEP_SUM / np.maximum(totals, MAX_STEP_SUM / learning_rate))


def _gather_rows(table: torch.Tensor, indices: np.ndarray) -> torch.Tensor:
    """Return `table[indices]`. Unlike indexing, `embedding_bag` prefetches the rows."""
    rows = embedding_bag(torch.from_numpy(indices.flatten()).unsqueeze(1), table, mode="sum")
    return rows.view(*indices.shape, -1)


def _add_rows(table: torch.Tensor, indices: np.ndarray, updates: torch.Tensor) -> None:
    """Add `updates` to `table[indices]`, accumulating duplicates."""
    table.index_add_(0, torch.from_numpy(indices.flatten()), updates.flatten(end_dim=1))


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
    """Train word vectors on the calling thread. The parameters and the result are as in `skipgram_gensim`."""
    _, word_indices, counts = np.unique(codes, return_inverse=True, return_counts=True)
    in_vocabulary = counts >= min_count
    is_retained = in_vocabulary[word_indices]
    tokens = (np.cumsum(in_vocabulary) - 1)[word_indices[is_retained]]
    protein_indices = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))[is_retained]

    rng = np.random.default_rng(seed)
    sampler = BatchSampler(tokens, protein_indices, window, negative, rng)
    shape = (int(in_vocabulary.sum()), dimensions)
    input_vectors = (2 * rng.random(shape, np.float32) - 1) / np.float32(dimensions)
    model = SkipGramModel(input_vectors, np.zeros(shape, np.float32))
    learning_rates = np.linspace(_INITIAL_LEARNING_RATE, _FINAL_LEARNING_RATE, epochs * len(sampler))
    steps = zip(chain.from_iterable(repeat(sampler, epochs)), learning_rates, strict=True)
    with limit_torch_to_one_thread():
        for _ in range(0, len(learning_rates), _BATCHES_PER_RESERVATION):
            with reserve_cpu():
                for batch, learning_rate in islice(steps, _BATCHES_PER_RESERVATION):
                    raise_if_cancelled()
                    model.apply_gradients(batch, float(learning_rate))
    return input_vectors
