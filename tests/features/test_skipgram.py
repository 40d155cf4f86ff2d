import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch
from joblib import cpu_count
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from support import make_random_sequence
from torch.nn.functional import binary_cross_entropy_with_logits

from siplab.data.proteins import to_proteins
from siplab.errors import InputError
from siplab.features import KmerSkipGram, skipgram_torch
from siplab.features.skipgram_threads import limit_torch_to_one_thread
from siplab.features.skipgram_torch import BLOCK_SIZE, MAX_STEP_SUM, Batch, BatchSampler, SkipGramModel
from siplab.runtime.fingerprint import compute_fingerprint
from siplab.runtime.parallelism import ThreadCancelledError, isolate_torch_state, parallel_map

BACKENDS = ("torch", "gensim")
ALPHABETS = ("ACDEF", "GHIKL", "MNPQR", "STVWY")
TIMEOUT_SECONDS = 60


def train_state(sequences, **params):
    """Call `learn` directly, since `fit` would return a cached result."""
    return KmerSkipGram(**params).learn(to_proteins(sequences), None)


def generate_sequences(sequence_count, length):
    rng = np.random.default_rng(0)
    return [make_random_sequence(rng, length) for _ in range(sequence_count)]


def generate_clustered_sequences(sequence_count, length):
    """Each sequence uses one of `ALPHABETS`, so k-mers co-occur only within an alphabet."""
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list(ALPHABETS[index % len(ALPHABETS)]), length)) for index in range(sequence_count)]


def compute_cosine_similarities(vectors):
    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (unit_vectors @ unit_vectors.T)[np.triu_indices(len(vectors), 1)]


def compute_cluster_auc(state, k):
    """Return the ROC AUC of cosine similarity for identifying the pairs of k-mers from one alphabet."""
    decoder = KmerSkipGram(k=1)
    residue_codes, _ = decoder._encode_kmers(to_proteins(["".join(ALPHABETS)]))
    alphabet_indices = np.argsort(residue_codes) // len(ALPHABETS[0])
    clusters = alphabet_indices[state["words"] // 20 ** (k - 1)]
    is_same_cluster = (clusters[:, None] == clusters)[np.triu_indices(len(clusters), 1)]
    return roc_auc_score(is_same_cluster, compute_cosine_similarities(state["vectors"]))


def get_new_thread_count():
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(torch.get_num_threads).result()


@pytest.mark.parametrize("backend", BACKENDS)
def test_transform_averages_kmers_in_vocabulary(backend):
    feature = KmerSkipGram(k=2, dimensions=4, backend=backend).fit(["MKVMK", "KVW"])
    mk, kv, vm, complete, gapped = feature.transform(["MK", "KV", "VM", "MKVMK", "MKXKVE"])
    np.testing.assert_allclose(complete, (2 * mk + kv + vm) / 4, atol=1e-6)
    np.testing.assert_allclose(gapped, (mk + kv) / 2, atol=1e-6)


@pytest.mark.parametrize("sequence", ["EEE", "M"])
def test_protein_without_vocabulary_kmers_maps_to_training_mean(sequence):
    feature = KmerSkipGram(k=2, dimensions=4).fit(["MKVMK", "KVW"])
    mk, kv, vm, vw = feature.transform(["MK", "KV", "VM", "VW"])
    np.testing.assert_allclose(feature.transform([sequence])[0], (2 * mk + 2 * kv + vm + vw) / 6, atol=1e-6)


def test_min_count_removes_rare_words_before_windowing():
    filtered = train_state(["AWCAYC", "M", "CA"], k=1, window=1, min_count=2)
    expected = train_state(["ACAC", "CA"], k=1, window=1)
    np.testing.assert_equal(filtered, expected)


def test_fit_raises_when_no_word_reaches_min_count():
    with pytest.raises(InputError, match="min_count"):
        KmerSkipGram(min_count=2).fit(["MKVLAW"])


def test_fit_raises_when_backend_is_unknown():
    with pytest.raises(InputError, match=r"nl\.backend.*gensim"):
        KmerSkipGram(backend="gensin").fit(["MKVLAW"])


def test_clone_preserves_backend():
    assert clone(KmerSkipGram(backend="gensim")).get_params()["backend"] == "gensim"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("upgraded_library", BACKENDS)
def test_fingerprint_depends_only_on_selected_library(monkeypatch, backend, upgraded_library):
    feature = KmerSkipGram(backend=backend)
    monkeypatch.setattr("siplab.runtime.fingerprint.get_library_version", lambda name: "1")
    original_fingerprint = compute_fingerprint(feature)
    monkeypatch.setattr(
        "siplab.runtime.fingerprint.get_library_version", lambda name: "2" if name == upgraded_library else "1"
    )
    assert (compute_fingerprint(feature) != original_fingerprint) == (backend == upgraded_library)


@pytest.mark.parametrize(("window", "negative"), [(1, 1), (5, 3), (100, 2)])
def test_pair_weights_match_reference_loop(window, negative):
    protein_indices = np.repeat([0, 1, 3, 4], [40, 1, 3, 27])
    token_count = len(protein_indices)
    expected = np.zeros((token_count, token_count))
    for center in range(token_count):
        for window_size in range(1, window + 1):
            for context in range(max(0, center - window_size), min(token_count, center + window_size + 1)):
                if context != center and protein_indices[context] == protein_indices[center]:
                    expected[center, context] += 1 / window

    totals = np.zeros((2, token_count, token_count))
    for batch in BatchSampler(np.arange(token_count), protein_indices, window, negative, np.random.default_rng(0)):
        indices = (batch.labels.astype(int), batch.centers[:, :, None], batch.targets[:, None, :])
        np.add.at(totals, indices, batch.weights)
    np.testing.assert_allclose(totals[1], expected, atol=1e-5)
    np.testing.assert_allclose(totals[0].sum(axis=1), negative * expected.sum(axis=1), atol=1e-4)


def test_negative_samples_follow_smoothed_unigram_distribution():
    word_counts = np.array([16_000, 3000, 900, 100])
    tokens = np.repeat(np.arange(len(word_counts)), word_counts)
    sampler = BatchSampler(tokens, np.zeros_like(tokens), 5, 10, np.random.default_rng(0))
    samples = np.concatenate([batch.targets[:, batch.labels == 0].ravel() for batch in sampler])
    expected = word_counts**0.75 / np.sum(word_counts**0.75)
    np.testing.assert_allclose(np.bincount(samples) / len(samples), expected, atol=0.005)


def test_step_matches_autograd():
    rng = np.random.default_rng(0)
    tables = rng.normal(0, 0.5, (2, 30, 7)).astype(np.float32)
    batch = Batch(
        centers=rng.integers(30, size=(3, BLOCK_SIZE)),
        targets=rng.integers(30, size=(3, 9)),
        weights=rng.random((3, BLOCK_SIZE, 9), np.float32),
        labels=np.array([1] * 5 + [0] * 4, np.float32),
    )
    parameters = torch.tensor(tables, requires_grad=True)
    scores = torch.einsum("bcd,btd->bct", parameters[0][batch.centers], parameters[1][batch.targets])
    labels = torch.tensor(batch.labels).expand_as(scores)
    binary_cross_entropy_with_logits(scores, labels, torch.tensor(batch.weights), reduction="sum").backward()
    learning_rate = 0.005
    expected = tables - learning_rate * parameters.grad.numpy()

    SkipGramModel(*tables).apply_gradients(batch, learning_rate)
    np.testing.assert_allclose(tables, expected, atol=1e-6)


def test_step_of_repeated_word_is_limited():
    input_vectors = np.zeros((1, 1), np.float32)
    words = np.zeros((100, BLOCK_SIZE), np.int64)
    batch = Batch(words, words, np.ones((100, BLOCK_SIZE, BLOCK_SIZE), np.float32), np.ones(BLOCK_SIZE, np.float32))
    SkipGramModel(input_vectors, np.ones((1, 1), np.float32)).apply_gradients(batch, 0.025)
    assert input_vectors.item() == pytest.approx(MAX_STEP_SUM, rel=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_seed_changes_vectors(backend):
    first_vectors, second_vectors = (
        train_state(["MKVLAW"], random_state=seed, backend=backend)["vectors"] for seed in (0, 1)
    )
    assert not np.array_equal(first_vectors, second_vectors)


@pytest.mark.parametrize("thread_count", [1, 2, 5])
def test_vectors_do_not_depend_on_torch_thread_count(thread_count):
    sequences = generate_sequences(100, 300)
    expected = train_state(sequences, k=2, epochs=1)
    with isolate_torch_state(thread_count, seed=thread_count):
        np.testing.assert_equal(train_state(sequences, k=2, epochs=1), expected)


def test_concurrent_fits_match_serial_fits():
    sequences = generate_sequences(100, 300)

    def train_with_seed(seed):
        return train_state(sequences, k=2, epochs=1, random_state=seed)

    expected = [train_with_seed(seed) for seed in range(3)]
    np.testing.assert_equal(parallel_map(train_with_seed, range(3), 3), expected)


def test_concurrent_fits_do_not_exceed_cpu_count(monkeypatch):
    active_models = set()
    active_counts = []

    def record_active_count(model, *args):
        active_models.add(model)
        time.sleep(0.05)
        active_counts.append(len(active_models))
        active_models.remove(model)

    monkeypatch.setattr(SkipGramModel, "apply_gradients", record_active_count)
    fit_count = cpu_count() + 3
    parallel_map(lambda _: train_state(["MKVLAW"]), range(fit_count), fit_count)
    assert max(active_counts) <= cpu_count()


@pytest.mark.skipif(cpu_count() < 2, reason="Concurrent fits require two CPUs.")
def test_fits_overlap_while_another_thread_holds_torch_lock(monkeypatch):
    barrier = Barrier(2, timeout=TIMEOUT_SECONDS)
    thread_counts = []

    def record_thread_count(*args):
        barrier.wait()
        thread_counts.append(torch.get_num_threads())

    monkeypatch.setattr(SkipGramModel, "apply_gradients", record_thread_count)
    with ThreadPoolExecutor(2) as executor, isolate_torch_state(3):
        futures = [executor.submit(train_state, ["MKVLAW"], epochs=1) for _ in range(2)]
        for future in futures:
            future.result(TIMEOUT_SECONDS)
    assert thread_counts == [1, 1]


def test_thread_limit_does_not_affect_new_threads():
    with isolate_torch_state(3), limit_torch_to_one_thread():
        assert get_new_thread_count() == 3


def test_training_restores_thread_count():
    with isolate_torch_state(3):
        train_state(["MKVLAW"])
        assert torch.get_num_threads() == 3


def test_training_preserves_global_random_state():
    expected = torch.get_rng_state()
    train_state(["MKVLAW"])
    assert torch.equal(torch.get_rng_state(), expected)


def test_cancellation_stops_training_at_next_batch(monkeypatch):
    steps = []

    def cancel_after_two_steps():
        if len(steps) == 2:
            raise ThreadCancelledError

    monkeypatch.setattr(SkipGramModel, "apply_gradients", lambda *args: steps.append(args))
    monkeypatch.setattr(skipgram_torch, "raise_if_cancelled", cancel_after_two_steps)
    with pytest.raises(ThreadCancelledError):
        train_state(generate_sequences(10, 100))
    assert len(steps) == 2


@pytest.mark.parametrize(
    "params",
    [{"k": 1}, {"k": 2}, {"k": 3}, {"k": 2, "window": 40}, {"k": 2, "negative": 30}],
    ids=str,
)
def test_backends_agree_on_synthetic_clusters(params):
    sequences = generate_clustered_sequences(200, 100)
    actual = train_state(sequences, dimensions=32, epochs=3, **params)
    expected = train_state(sequences, dimensions=32, epochs=3, backend="gensim", **params)
    similarities = [compute_cosine_similarities(state["vectors"]) for state in (actual, expected)]
    assert np.corrcoef(similarities)[0, 1] > 0.9
    assert compute_cluster_auc(actual, params["k"]) > 0.99


@pytest.mark.parametrize(
    ("sequences", "params"),
    [
        pytest.param(generate_sequences(500, 300), {"k": 1, "epochs": 1}, id="20_words"),
        pytest.param(generate_sequences(500, 300), {"k": 2, "epochs": 1}, id="400_words"),
        pytest.param(["Q" * 30_000], {}, id="homopolymer"),
        pytest.param(["GPP" * 5000, *generate_sequences(20, 300), "QA" * 5000], {}, id="tandem_repeats"),
        pytest.param(generate_sequences(4, 300), {"k": 1, "window": 10**6}, id="large_window"),
        pytest.param(generate_sequences(2, 200), {"k": 1, "negative": 600}, id="large_negative"),
        pytest.param(generate_sequences(10, 300), {"k": 2, "dimensions": 1}, id="one_dimension"),
        pytest.param(["MKVL"], {}, id="one_token"),
        pytest.param(["MKVLAW", "M", "MXK"], {"epochs": 500}, id="three_tokens"),
    ],
)
def test_vectors_stay_bounded(sequences, params):
    vectors = train_state(sequences, **params)["vectors"]
    assert np.linalg.norm(vectors, axis=1).max() < 10


def test_peak_memory_does_not_scale_with_window():
    sequences = generate_sequences(100, 300)
    peak_bytes = []
    for window in (5, 200):
        tracemalloc.start()
        train_state(sequences, k=2, dimensions=4, epochs=1, window=window)
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[1] < 3 * peak_bytes[0]
