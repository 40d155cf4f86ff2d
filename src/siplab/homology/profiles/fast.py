"""The fast engine: a DIAMOND prefilter selects each protein's candidate homologs, and PSI-BLAST searches only those.

1. A batched search of the family representatives finds each protein's close homologs, which determine a consensus.
2. A second search, with the consensus and the most distant homolog, approximates PSI-BLAST's second iteration.
3. psiblast searches the candidate set with the size of the entire database, so its E-values match a full search.
4. If its last iteration indicates missing homologs, the PSSM of that iteration searches the family representatives,
   and psiblast runs again on its hits and the new families.

If `effort` is set, the candidate set is subsampled and step 4 is skipped.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siplab.data.proteins import Protein
from siplab.homology import diamond, programs
from siplab.homology.diamond import Hit
from siplab.homology.profiles import prefilter, psiblast
from siplab.homology.profiles.families import FamilyIndex
from siplab.homology.profiles.psiblast import PsiblastConfig, PsiblastResult
from siplab.io.formats.fasta import format_fasta
from siplab.runtime import cache
from siplab.runtime.parallelism import map_in_threads
from siplab.runtime.progress import show_progress

REQUIRED_PROGRAMS = ("psiblast", "diamond")
ALGORITHM_VERSION = 1
"""Part of the cache key. Increment it with any change to this module or to `prefilter` that alters a PSSM."""
BATCH_SIZE = 3000
"""The number of proteins per batch. Each batch has 30 seconds of DIAMOND overhead, and is repeated if interrupted."""

_MAX_REPORTED_HITS = 500
_MAX_PSSM_HITS = 1050  # psiblast builds its PSSM from more hits than it reports.
_MAX_CANDIDATES = 2000  # This exceeds _MAX_PSSM_HITS, so that psiblast selects the best hits itself.
_MIN_LARGE_FAMILY_SIZE = 20
_MAX_UNSTABLE_HIT_FRACTION = 0.05
_MARGINAL_EVALUE = 1e-10
_SIGNIFICANT_EVALUE = 0.001
_MAX_FIRST_SEARCH_HITS = 150
_MAX_DISTANT_QUERIES = 1
_ALIGNMENT_BUDGET = 70_000
"""The maximum hit count times query length at ``effort=1``, for the significant and the weak hits separately."""
_SUBJECT_ID_PREFIX = "s"

_SENSITIVITY_OPTIONS = ("--very-sensitive", *diamond.NO_MASKING_OPTIONS)
_FIRST_SEARCH_OPTIONS = (
    *_SENSITIVITY_OPTIONS,
    *("--shapes", 6, "--max-target-seqs", _MAX_FIRST_SEARCH_HITS, "--evalue", _SIGNIFICANT_EVALUE),
)
_SECOND_SEARCH_OPTIONS = (*_SENSITIVITY_OPTIONS, "--comp-based-stats", 0, "--max-target-seqs", 500, "--evalue", 3)
# This search only identifies families, so it can be less sensitive than psiblast's defaults.
_PSSM_SEARCH_OPTIONS = ("-evalue", 1, "-comp_based_stats", 0, "-threshold", 12, "-gap_trigger", 25)


class _CandidateFamilies(NamedTuple):
    """The IDs of the families with a significant hit and of those with only weak hits, each in hit order."""

    significant_ids: list[int]
    weak_ids: list[int]


def compute_pssms(proteins: Sequence[Protein], config: PsiblastConfig) -> Iterator[bytes | None]:
    """Yield the ASCII PSSM of each of `proteins` in input order, or None for a protein without hits."""
    family_index = FamilyIndex(config.database)
    blast_index_directory = family_index.get_or_build_blast_index() if config.effort is None else None
    with show_progress("Finding close homologs"):
        query_groups = _run_first_search(proteins, family_index)
    hit_groups = _run_second_search(query_groups, family_index)

    def compute_pssm(protein_and_hits: tuple[Protein, list[Hit]]) -> bytes | None:
        protein, hits = protein_and_hits
        if not hits:
            return None
        candidates = _partition_families(hits)
        if blast_index_directory is None:
            return _compute_subsampled_pssm(protein, candidates, family_index, config)
        return _compute_full_pssm(protein, candidates, family_index, blast_index_directory, config)

    yield from map_in_threads(compute_pssm, zip(proteins, hit_groups, strict=True))


def _run_first_search(proteins: Sequence[Protein], family_index: FamilyIndex) -> list[list[str]]:
    """Search the family representatives, and return the queries of the second search for each of `proteins`."""
    sequences = [protein.residues for protein in proteins]
    hit_lists = diamond.search_index(
        sequences, family_index.diamond_index_path, prefilter.ALIGNMENT_FIELDS, *_FIRST_SEARCH_OPTIONS
    )
    return [_build_second_queries(sequence, hits) for sequence, hits in zip(sequences, hit_lists, strict=True)]


def _build_second_queries(sequence: str, hits: list[Hit]) -> list[str]:
    """Return the consensus of `sequence` and its `hits`, followed by a distant hit unless `hits` is truncated."""
    if not hits:
        return [sequence]
    alignment = prefilter.build_alignment(sequence, hits)
    queries = [prefilter.compute_consensus(alignment)]
    if len(hits) < _MAX_FIRST_SEARCH_HITS:
        queries += prefilter.select_distant_hits(alignment, hits, _MAX_DISTANT_QUERIES)
    return queries


def _run_second_search(query_groups: list[list[str]], family_index: FamilyIndex) -> Iterator[list[Hit]]:
    """Search the family representatives, and yield the (family ID, E-value) hits of each of `query_groups`."""
    queries = list(chain.from_iterable(query_groups))
    hit_lists = diamond.search_index(
        queries, family_index.diamond_index_path, ("sseqid", "evalue"), *_SECOND_SEARCH_OPTIONS
    )
    for query_group in query_groups:
        yield list(chain.from_iterable(islice(hit_lists, len(query_group))))


def _partition_families(hits: list[Hit]) -> _CandidateFamilies:
    """Partition the families in `hits` by whether any of their hits is significant."""
    family_evalues = [(int(family_id), float(evalue)) for family_id, evalue in hits]
    significant_ids = dict.fromkeys(family_id for family_id, evalue in family_evalues if evalue <= _SIGNIFICANT_EVALUE)
    weak_ids = dict.fromkeys(family_id for family_id, _ in family_evalues if family_id not in significant_ids)
    return _CandidateFamilies(list(significant_ids), list(weak_ids))


def _compute_full_pssm(
    protein: Protein,
    candidates: _CandidateFamilies,
    family_index: FamilyIndex,
    blast_index_directory: Path,
    config: PsiblastConfig,
) -> bytes | None:
    """Return the ASCII PSSM of `protein` from `candidates`, which a PSSM search extends if they are incomplete."""

    def search_members(member_indices: np.ndarray) -> PsiblastResult:
        subjects = family_index.read_sequences(member_indices)
        return _search_subjects(protein, subjects, config, "-out_pssm", psiblast.CHECKPOINT_NAME)

    candidate_indices = family_index.find_members(candidates.significant_ids + candidates.weak_ids, _MAX_CANDIDATES)
    subject_indices = family_index.sort_in_database_order(candidate_indices)
    search_result = search_members(subject_indices)

    if search_result.checkpoint and _is_candidate_set_incomplete(*search_result.hits_by_iteration[-2:]):
        family_ids = _search_representatives(search_result.checkpoint, blast_index_directory)
        expanded_indices = family_index.find_members(family_ids, 2 * _MAX_CANDIDATES)
        is_new = ~np.isin(expanded_indices, subject_indices)
        new_indices = expanded_indices[is_new][:_MAX_PSSM_HITS]
        if len(new_indices):
            hit_indices = subject_indices[_get_hit_indices(search_result)]
            search_result = search_members(family_index.sort_in_database_order(np.union1d(hit_indices, new_indices)))

    # A full search rarely converges once it reaches the hit limit.
    is_below_hit_limit = all(len(hits) < _MAX_REPORTED_HITS for hits in search_result.hits_by_iteration)
    return search_result.get_final_pssm(trust_convergence=is_below_hit_limit)


def _is_candidate_set_incomplete(previous_hits: dict[bytes, float], last_hits: dict[bytes, float]) -> bool:
    """Return whether the hits of psiblast's last two iterations indicate homologs outside the candidate set.

    That is the case if `previous_hits` is below the hit limit, and `last_hits` has at least `_MIN_LARGE_FAMILY_SIZE`
    hits, or its fraction of new or marginal hits exceeds `_MAX_UNSTABLE_HIT_FRACTION`.
    """
    if len(previous_hits) >= _MAX_REPORTED_HITS:
        return False
    if len(last_hits) >= _MIN_LARGE_FAMILY_SIZE:
        return True
    new_hit_count = len(last_hits.keys() - previous_hits.keys())
    marginal_hit_count = sum(evalue > _MARGINAL_EVALUE for evalue in last_hits.values())
    return max(new_hit_count, marginal_hit_count) > _MAX_UNSTABLE_HIT_FRACTION * len(last_hits)


def _search_representatives(checkpoint: bytes, blast_index_directory: Path) -> list[int]:
    """Return the IDs of the families whose representatives match the PSSM `checkpoint`, by ascending E-value."""
    with cache.create_temporary_directory() as directory:
        checkpoint_path = directory / psiblast.CHECKPOINT_NAME
        checkpoint_path.write_bytes(checkpoint)
        options = ("-in_pssm", checkpoint_path, "-db", psiblast.DATABASE_NAME, "-outfmt", "6 stitle evalue")
        report = programs.run_program("psiblast", *options, *_PSSM_SEARCH_OPTIONS, cwd=blast_index_directory)
    return list(dict.fromkeys(int(family_id) for family_id, _ in psiblast.parse_hits(report)))


def _compute_subsampled_pssm(
    protein: Protein, candidates: _CandidateFamilies, family_index: FamilyIndex, config: PsiblastConfig
) -> bytes | None:
    """Return the ASCII PSSM of `protein` from `candidates`, subsampled according to `config.effort`."""
    significant_indices = family_index.find_members(candidates.significant_ids, _MAX_PSSM_HITS)
    weak_indices = family_index.find_members(candidates.weak_ids, _MAX_PSSM_HITS - len(significant_indices))
    max_sequence_count = int((config.effort or 0) * _ALIGNMENT_BUDGET / len(protein.residues))
    subjects = prefilter.select_diverse_sequences(family_index.read_sequences(significant_indices), max_sequence_count)
    subjects += prefilter.select_diverse_sequences(family_index.read_sequences(weak_indices), max_sequence_count)
    search_result = _search_subjects(protein, subjects, config)
    return search_result.get_final_pssm(trust_convergence=len(significant_indices) < _MAX_PSSM_HITS)


def _search_subjects(protein: Protein, subjects: list[str], config: PsiblastConfig, *options: object) -> PsiblastResult:
    """Run psiblast on `subjects`, with the E-values of a search of the entire database."""
    records = ((f"{_SUBJECT_ID_PREFIX}{index}", sequence) for index, sequence in enumerate(subjects))
    with cache.create_temporary_directory() as directory:
        (directory / "subjects").write_text(format_fasta(records))
        subject_options = ("-subject", "subjects", "-dbsize", config.database.residue_count)
        return psiblast.run_psiblast(protein, config, directory, *subject_options, *options)


def _get_hit_indices(search_result: PsiblastResult) -> list[int]:
    """Return the index of each hit of `search_result` in the `subjects` that `_search_subjects` received."""
    subject_ids = chain.from_iterable(search_result.hits_by_iteration)
    return [int(subject_id[len(_SUBJECT_ID_PREFIX) :]) for subject_id in subject_ids]
