"""The cache of computed PSSMs. An entry is the int8 score matrix, followed by the compressed ASCII PSSM."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import batched

import numpy as np

from siplab.data.proteins import Protein, deduplicate_proteins
from siplab.homology.blosum import build_blosum_profile
from siplab.io.alphabet import AMINO_ACIDS
from siplab.io.formats.pssm import format_pssm, parse_pssm
from siplab.runtime import cache
from siplab.runtime.progress import show_progress

_COLUMN_COUNT = len(AMINO_ACIDS)
_COMPRESSION_LEVEL = 1


def get_or_compute_entries(
    proteins: Sequence[Protein],
    search_key: str,
    compute_pssms: Callable[[Sequence[Protein]], Iterator[bytes | None]],
    max_batch_size: int,
) -> Iterator[tuple[Protein, bytes]]:
    """Yield one protein per unique sequence with its cache entry, starting with the cache hits.

    Parameters
    ----------
    proteins : sequence of Protein
        The proteins whose PSSMs are requested.
    search_key : str
        The hash of the database, the engine and its parameters.
    compute_pssms : callable
        Yields the ASCII PSSM of each protein in a batch, or None for a protein without hits.
    max_batch_size : int
        The maximum number of proteins in a call of `compute_pssms`.

    Yields
    ------
    protein : Protein
        One of `proteins`.
    entry : bytes
        The cache entry of `protein`, for `decode_scores` and `decode_ascii_pssm`.
    """
    proteins_by_digest = {protein.digest: protein for protein in deduplicate_proteins(proteins)}

    def compute_entries(digests: list[str]) -> Iterator[bytes]:
        uncached_proteins = [proteins_by_digest[digest] for digest in digests]
        with show_progress("Computing profiles", len(digests)) as advance_progress:
            for batch in _split_into_batches(uncached_proteins, max_batch_size):
                for protein, ascii_pssm in zip(batch, compute_pssms(batch), strict=True):
                    advance_progress(1)
                    yield _encode_entry(protein, ascii_pssm)

    disk_cache = cache.DiskCache("profiles", search_key)
    for digest, entry in disk_cache.get_or_compute_many(proteins_by_digest, compute_entries):
        yield proteins_by_digest[digest], entry


def decode_scores(protein: Protein, entry: bytes) -> np.ndarray:
    """Return the score matrix of shape (length, 20) in the cache `entry` of `protein`."""
    scores = np.frombuffer(entry, np.int8, _COLUMN_COUNT * len(protein.sequence))
    return scores.reshape(-1, _COLUMN_COUNT).copy()


def decode_ascii_pssm(protein: Protein, entry: bytes) -> bytes:
    """Return the ASCII PSSM in the cache `entry` of `protein`."""
    return zlib.decompress(entry[_COLUMN_COUNT * len(protein.sequence) :])


def _encode_entry(protein: Protein, ascii_pssm: bytes | None) -> bytes:
    """Return the cache entry for `ascii_pssm`, which defaults to the BLOSUM62 profile of `protein`."""
    if not ascii_pssm:
        ascii_pssm = format_pssm(protein.residues, build_blosum_profile(protein.residues)).encode()
    scores = parse_pssm(ascii_pssm.decode(), f"The PSSM of {protein.id}", protein.residues)
    return scores.tobytes() + zlib.compress(ascii_pssm, _COMPRESSION_LEVEL)


def _split_into_batches(proteins: Sequence[Protein], max_batch_size: int) -> list[tuple[Protein, ...]]:
    """Split `proteins` into the fewest batches of at most `max_batch_size`, with nearly equal sizes."""
    batch_count = math.ceil(len(proteins) / max_batch_size)
    batch_size = math.ceil(len(proteins) / batch_count)
    return list(batched(proteins, batch_size, strict=False))
