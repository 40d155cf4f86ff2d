"""Compare siplab's ESM-2 with transformers on all cores: residues per second, and cosine similarity of mean vectors.

    python benchmarks/embedding.py

The sample is 50 random yeast proteins that fit the model's context window. They are sorted by length.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from measure import create_parser, format_table, select_distinct_proteins
from transformers import AutoModel, AutoTokenizer, logging

import siplab
from siplab.features import Esm2

SAMPLE_SIZE = 50
MAX_SEQUENCE_LENGTH = 1022
BATCH_SIZES = (1, 2, 8)
BFLOAT16_STRIDE = 10
WARMUP_SEQUENCE = "MKVLAW" * 20


class Measurement(NamedTuple):
    """The throughput of one implementation on every `stride`-th sequence, and the embeddings of those sequences."""

    residues_per_second: float
    embeddings: np.ndarray
    stride: int


def sample_sequences() -> list[str]:
    """Return `SAMPLE_SIZE` distinct yeast sequences of at most `MAX_SEQUENCE_LENGTH` residues, sorted by length."""
    proteins = select_distinct_proteins(siplab.load_yeast().proteins)
    sequences = [protein.residues for protein in proteins if len(protein.sequence) <= MAX_SEQUENCE_LENGTH]
    return sorted(sequences[:SAMPLE_SIZE], key=len)


@torch.inference_mode()
def embed_with_transformers(tokenizer: Any, model: Any, sequences: list[str], batch_size: int) -> np.ndarray:
    """Return the mean of the last hidden states of `model` over the residues of each of `sequences`."""
    embeddings = []
    for batch in batched(sequences, batch_size, strict=False):
        tokens = tokenizer(list(batch), return_tensors="pt", padding=True)
        for hidden_states, sequence in zip(model(**tokens).last_hidden_state, batch, strict=True):
            embeddings.append(hidden_states[1 : len(sequence) + 1].float().mean(0).numpy())
    return np.array(embeddings)


def measure_throughput(embed: Callable[[list[str]], np.ndarray], sequences: list[str], stride: int = 1) -> Measurement:
    """Time `embed` on every `stride`-th of `sequences`, after one warm-up call."""
    embed([WARMUP_SEQUENCE])
    selected_sequences = sequences[::stride]
    start_time = time.perf_counter()
    embeddings = embed(selected_sequences)
    wall_seconds = time.perf_counter() - start_time
    return Measurement(sum(map(len, selected_sequences)) / wall_seconds, embeddings, stride)


def compute_cosine_similarities(embeddings: np.ndarray, reference_embeddings: np.ndarray) -> np.ndarray:
    """Return the cosine similarity of each row of `embeddings` to the same row of `reference_embeddings`."""
    norm_products = np.linalg.norm(embeddings, axis=1) * np.linalg.norm(reference_embeddings, axis=1)
    return np.vecdot(embeddings, reference_embeddings) / norm_products


def main() -> None:
    create_parser(__doc__).parse_args()
    logging.set_verbosity_error()
    sequences = sample_sequences()
    model = AutoModel.from_pretrained(Esm2().model).to(torch.float32)
    embed_batches = partial(embed_with_transformers, AutoTokenizer.from_pretrained(Esm2().model), model)

    measurements = {}
    for batch_size in BATCH_SIZES:
        embed = partial(embed_batches, batch_size=batch_size)
        measurements[f"transformers, float32, batches of {batch_size}"] = measure_throughput(embed, sequences)
    baseline_throughput = max(measurement.residues_per_second for measurement in measurements.values())
    reference_embeddings = next(iter(measurements.values())).embeddings

    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["SIPLAB_CACHE"] = cache_directory
        for precision in ("float32", "int8"):
            feature = Esm2(precision=precision, device="cpu")
            measurements[f"siplab, {precision}"] = measure_throughput(feature.transform, sequences)

    model.to(torch.bfloat16)
    measurements["transformers, bfloat16 (every tenth protein)"] = measure_throughput(
        partial(embed_batches, batch_size=1), sequences, BFLOAT16_STRIDE
    )

    table_rows = []
    for label, (throughput, embeddings, stride) in measurements.items():
        similarities = compute_cosine_similarities(embeddings, reference_embeddings[::stride])
        throughput_cells = [f"{throughput:,.0f}", f"{throughput / baseline_throughput:.2f}"]
        table_rows.append([label, *throughput_cells, f"{similarities.mean():.4f}", f"{similarities.min():.4f}"])
    print(format_table(["Implementation", "Residues per second", "Ratio", "Mean cosine", "Minimum cosine"], table_rows))


if __name__ == "__main__":
    main()
