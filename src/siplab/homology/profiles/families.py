"""A database clustered into families of close homologs.

On Swiss-Prot, searching one representative of each family takes a third of the time of a full search.
"""

import mmap
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np

from siplab.errors import MissingDependencyError
from siplab.homology import diamond, programs
from siplab.homology.database import INDEX_INPUT_NAME, SearchDatabase
from siplab.homology.profiles import psiblast
from siplab.io.formats.fasta import format_fasta
from siplab.runtime.parallelism import get_cpu_count

_CLUSTERING_OPTIONS = ("--approx-id", 60, "--member-cover", 80, "--memory-limit", "2G")
_FIRST_LINCLUST_VERSION = (2, 1, 2)
# From this version, linclust defaults to three rounds, which are far slower than the single round of earlier versions.
_FIRST_MULTI_ROUND_VERSION = (2, 1, 11)
_SINGLE_ROUND_OPTIONS = ("--cluster-steps", "faster_lin")
_LINES_PER_RECORD = 2


class FamilyIndex:
    """The families of a database. The constructor clusters `database` on a cache miss.

    A family's ID is the index of its representative in the database. A member index refers to the member table, which
    is sorted by family and has each representative first.

    Parameters
    ----------
    database : SearchDatabase
        The database to cluster.

    Attributes
    ----------
    diamond_index_path : Path
        The DIAMOND database of the representatives, whose sequence IDs are the family IDs.
    """

    def __init__(self, database: SearchDatabase) -> None:
        self._database = database
        index_directory = database.get_or_build_index("diamond", _CLUSTERING_OPTIONS, _build_family_index)
        self.diamond_index_path = index_directory / "representatives.dmnd"
        member_table = np.load(index_directory / "members.npy", mmap_mode="r")
        self._family_ids, self._start_offsets, self._end_offsets = member_table
        with database.fasta_path.open("rb") as fasta_file:
            self._fasta_buffer = mmap.mmap(fasta_file.fileno(), 0, access=mmap.ACCESS_READ)

    def find_members(self, family_ids: Iterable[int], max_member_count: int) -> np.ndarray:
        """Return the indices of the first `max_member_count` members of `family_ids`, in the order of the families."""
        id_array = np.fromiter(family_ids, np.int64)
        start_indices, end_indices = np.searchsorted(self._family_ids, [id_array, id_array + 1])
        member_ranges = map(range, start_indices, end_indices, strict=True)
        return np.fromiter(islice(chain.from_iterable(member_ranges), max_member_count), np.int64)

    def read_sequences(self, member_indices: np.ndarray) -> list[str]:
        """Return the sequences at `member_indices`."""
        byte_ranges = zip(self._start_offsets[member_indices], self._end_offsets[member_indices], strict=True)
        return [self._fasta_buffer[start:end].decode() for start, end in byte_ranges]

    def sort_in_database_order(self, member_indices: np.ndarray) -> np.ndarray:
        """Return `member_indices` in database order, because psiblast breaks ties by the order of its subjects."""
        sort_order = np.argsort(self._start_offsets[member_indices])
        return member_indices[sort_order]

    def get_or_build_blast_index(self) -> Path:
        """Return the directory of a BLAST database of the representatives, whose titles are the family IDs."""

        def build_blast_index(build_directory: Path) -> None:
            family_ids, representative_indices = np.unique(self._family_ids, return_index=True)
            records = zip(family_ids.tolist(), self.read_sequences(representative_indices), strict=True)
            fasta_path = build_directory / "representatives"
            fasta_path.write_text(format_fasta(records))
            psiblast.build_index(build_directory, fasta_path.name)
            fasta_path.unlink()

        clustering_key = self.diamond_index_path.parent.name
        return self._database.get_or_build_index("makeblastdb", clustering_key, build_blast_index)


def _build_family_index(build_directory: Path) -> None:
    """Write the member table and the DIAMOND database of the representatives into `build_directory`."""
    fasta_path = build_directory / INDEX_INPUT_NAME
    family_ids, sequence_ids = _cluster_sequences(fasta_path)

    start_offsets, end_offsets = _read_sequence_offsets(fasta_path)
    sort_order = np.lexsort((sequence_ids, sequence_ids != family_ids, family_ids))
    sorted_ids = sequence_ids[sort_order]
    member_columns = [family_ids[sort_order], start_offsets[sorted_ids], end_offsets[sorted_ids]]
    member_table = np.stack(member_columns)
    np.save(build_directory / "members.npy", member_table)

    representatives_path = build_directory / "representatives"
    _copy_records(fasta_path, representatives_path, set(family_ids.tolist()))
    diamond.build_index(representatives_path)
    representatives_path.unlink()


def _cluster_sequences(fasta_path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Run ``diamond linclust`` on `fasta_path`, and return the family ID and the sequence ID of each member."""
    version = programs.get_version_tuple("diamond")
    if version < _FIRST_LINCLUST_VERSION:
        raise MissingDependencyError(
            f"The fast engine requires DIAMOND 2.1.2 or later, got {'.'.join(map(str, version))}. "
            "Upgrade DIAMOND, or set profiles.engine=psiblast."
        )
    index_path = diamond.build_index(fasta_path)
    clusters_path = fasta_path.with_name("families")
    options = ["--db", index_path, "--out", clusters_path.name, "--tmpdir", ".", "--threads", get_cpu_count()]
    options += ["--quiet", *_CLUSTERING_OPTIONS]
    if version >= _FIRST_MULTI_ROUND_VERSION:
        options += _SINGLE_ROUND_OPTIONS
    programs.run_program("diamond", "linclust", *options, cwd=fasta_path.parent)
    family_ids, sequence_ids = np.loadtxt(clusters_path, np.int64, ndmin=2).T
    index_path.unlink()
    clusters_path.unlink()
    is_padding = sequence_ids < 0
    return family_ids[~is_padding], sequence_ids[~is_padding]


def _read_sequence_offsets(fasta_path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the byte offsets at which each sequence in `fasta_path` starts and ends, excluding its newline."""
    with fasta_path.open("rb") as fasta_file:
        line_lengths = np.fromiter(map(len, fasta_file), np.int64)
    header_ends, record_ends = np.cumsum(line_lengths).reshape(-1, _LINES_PER_RECORD).T
    return header_ends, record_ends - 1


def _copy_records(fasta_path: Path, output_path: Path, sequence_ids: set[int]) -> None:
    """Copy the records with `sequence_ids` from `fasta_path` to `output_path`."""
    with fasta_path.open("rb") as fasta_file, output_path.open("wb") as output_file:
        output_file.writelines(
            line for line_index, line in enumerate(fasta_file) if line_index // _LINES_PER_RECORD in sequence_ids
        )
