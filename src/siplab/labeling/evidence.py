"""Collection of each protein's self-interaction evidence from streams of UniProt entries and interactions.

Only self-interactions are stored. Every other row is reduced to two 64-bit hashes, which are used to count the
interactor pairs of each publication.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from siplab.labeling.comments.annotation import CommentClass, SubunitAnnotation, parse_subunit_comment
from siplab.labeling.identifiers import get_parent_accession, truncate_value
from siplab.labeling.interactions.interaction import INTERACTOR_CACHE_SIZE, EvidenceType, Experiment, Interaction
from siplab.labeling.interactions.matching import InteractorMatcher
from siplab.labeling.proteome import Proteome
from siplab.labeling.uniprot import UniProtEntry
from siplab.runtime.filesystem import PathLike
from siplab.runtime.progress import logger, show_progress

_PROGRESS_INTERVAL_ROWS = 100_000


@dataclass(slots=True)
class ProteinEvidence:
    """The evidence that one protein self-interacts.

    Attributes
    ----------
    has_uniprot_entry : bool
        Whether a UniProt input file contains the protein.
    subunit : SubunitAnnotation
        The classification of its subunit comment.
    publication_ids : list of str
        The sorted IDs of the publications that report a direct self-interaction.
    small_scale_count : int
        The number of small-scale experiments that show a direct self-interaction.
    large_scale_count : int
        The number of large-scale experiments that show a direct self-interaction.
    indirect_evidence : set of str
        The other types of evidence, such as associations, predictions and GO terms.
    """

    has_uniprot_entry: bool = False
    subunit: SubunitAnnotation = field(default=SubunitAnnotation(CommentClass.NONE))
    publication_ids: list[str] = field(default_factory=list)
    small_scale_count: int = 0
    large_scale_count: int = 0
    indirect_evidence: set[str] = field(default_factory=set)

    @property
    def suggests_self_interaction(self) -> bool:
        """Whether there is any evidence of self-interaction, including uncertain or indirect evidence."""
        return bool(self.subunit.verdict >= CommentClass.UNCERTAIN or self.publication_ids or self.indirect_evidence)


class EvidenceCollector:
    """Accumulate evidence for the proteins of `proteome`.

    Call `add_entries` for every UniProt file, then `add_interactions` for every interaction file, then
    `aggregate_evidence`.

    Attributes
    ----------
    proteome : Proteome
        The proteins to label.
    input_counts : Counter of str
        The numbers of input rows, unmatched rows, and self-interactions of each evidence type.
    """

    def __init__(self, proteome: Proteome) -> None:
        self.proteome = proteome
        self.input_counts: Counter[str] = Counter()
        self._evidence_by_accession = {accession: ProteinEvidence() for accession in proteome.proteins}
        # The (publication ID, experiment) pairs of each accession's direct self-interactions.
        self._direct_reports: defaultdict[str, set[tuple[str, Experiment]]] = defaultdict(set)
        self._publication_id_by_alias: dict[str, str] = {}
        # Alternating hashes of a publication ID and of the interactor pair that it reports.
        self._publication_pair_hashes = array("q")
        self._matcher = InteractorMatcher(proteome)
        self._match_interactor = lru_cache(maxsize=INTERACTOR_CACHE_SIZE)(self._matcher.match_interactor)

    def add_entries(self, entries: Iterable[UniProtEntry], path: PathLike) -> None:
        """Add the `entries` of the UniProt file `path`. A duplicated entry keeps its highest-priority annotation."""
        matched_count = 0
        unmatched_count = 0
        first_unmatched_id = ""
        with show_progress(f"Reading {path}") as advance_progress:
            for entry in entries:
                accession = get_parent_accession(entry.accession)
                if accession in self._evidence_by_accession:
                    matched_count += 1
                    self._add_entry(entry, accession)
                else:
                    unmatched_count += 1
                    first_unmatched_id = first_unmatched_id or entry.accession
                advance_progress(1)
        if matched_count == 0:
            raise self.proteome.make_mismatch_error(path, first_unmatched_id)
        if unmatched_count > 0:
            count_summary = f"{unmatched_count:,} of {matched_count + unmatched_count:,} entries"
            self._warn_unmatched_rows(path, count_summary, first_unmatched_id)
        self.input_counts["UniProt entries of the proteome"] += matched_count
        self.input_counts["UniProt entries that match no protein"] += unmatched_count

    def _add_entry(self, entry: UniProtEntry, accession: str) -> None:
        self._matcher.add_entry(entry)
        gene_names = [*entry.gene_names, *self.proteome.aliases_by_accession[accession]]
        annotation = parse_subunit_comment(entry.subunit_comment, gene_names)
        evidence = self._evidence_by_accession[accession]
        evidence.has_uniprot_entry = True
        evidence.subunit = max(evidence.subunit, annotation)
        evidence.indirect_evidence.update(entry.indirect_evidence)

    def add_interactions(self, interactions: Iterable[Interaction], path: PathLike) -> None:
        """Add the `interactions` of the file `path`. The iterable must not be empty."""
        row_count = 0
        matched_count = 0
        self_interaction_count = 0
        first_unmatched_interactor = None
        matched_taxon_ids = set()
        with show_progress(f"Reading {path}") as advance_progress:
            for row_count, interaction in enumerate(interactions, start=1):
                interactor_a = interaction.interactor_a
                interactor_b = interaction.interactor_b
                accession_a, candidates_a = self._match_interactor(interactor_a)
                accession_b, candidates_b = self._match_interactor(interactor_b)
                if candidates_a or candidates_b:
                    matched_count += 1
                elif first_unmatched_interactor is None:
                    first_unmatched_interactor = interactor_a

                pair_hash = hash(frozenset((accession_a or interactor_a.raw_id, accession_b or interactor_b.raw_id)))
                for publication_id in interaction.publication_ids:
                    self._publication_pair_hashes.extend((hash(publication_id), pair_hash))

                if shared_accessions := candidates_a & candidates_b:
                    self_interaction_count += 1
                    unique_accession = accession_a if accession_a == accession_b else None
                    self._add_self_interaction(interaction, shared_accessions, unique_accession)
                    if interactor_a.gene:
                        matched_taxon_ids.add(interactor_a.gene.taxon_id)
                if row_count % _PROGRESS_INTERVAL_ROWS == 0:
                    advance_progress(_PROGRESS_INTERVAL_ROWS)

        unmatched_count = row_count - matched_count
        if first_unmatched_interactor and matched_count == 0:
            raise self._matcher.make_mismatch_error(path, first_unmatched_interactor)
        self._matcher.check_organisms(path, matched_taxon_ids)
        if first_unmatched_interactor and unmatched_count > matched_count:
            count_summary = f"{unmatched_count:,} of {row_count:,} interactions"
            self._warn_unmatched_rows(path, count_summary, first_unmatched_interactor.display_name)
        if self_interaction_count == row_count and interaction.experiment.is_large_scale is None:
            logger.warning(
                "%s contains only self-interactions, so large screens may be classified as small-scale experiments. "
                "Use the unfiltered export.",
                path,
            )
        self.input_counts["interactions read"] += row_count
        self.input_counts["interactions that involve the proteome"] += matched_count
        self.input_counts["interactions that match no protein"] += unmatched_count

    def _warn_unmatched_rows(self, path: PathLike, count_summary: str, example_id: str) -> None:
        logger.warning(
            "%s: %s match no protein in %s, such as '%s'. If this is unexpected, use the same strain and release.",
            path,
            count_summary,
            self.proteome.source,
            truncate_value(example_id),
        )

    def _add_self_interaction(
        self, interaction: Interaction, shared_accessions: frozenset[str], unique_accession: str | None
    ) -> None:
        """Record `interaction` for the `shared_accessions` that both of its interactors match.

        It can be direct evidence only for `unique_accession`, the best match of both interactors.
        """
        evidence_type = self._classify_self_interaction(interaction, unique_accession)
        self.input_counts[f"self-interactions: {evidence_type.value}"] += 1
        if evidence_type in (EvidenceType.NEGATIVE_RESULT, EvidenceType.UNRELATED):
            return
        for alias in interaction.publication_aliases:
            # A PubMed ID takes precedence, because "pubmed:" sorts after "doi:" and "imex:".
            previous_id = self._publication_id_by_alias.get(alias, "")
            self._publication_id_by_alias[alias] = max(previous_id, interaction.publication_ids[0])
        for accession in shared_accessions:
            if evidence_type is not EvidenceType.DIRECT:
                self._evidence_by_accession[accession].indirect_evidence.add(evidence_type.value)
            elif accession != unique_accession:
                self._evidence_by_accession[accession].indirect_evidence.add(EvidenceType.AMBIGUOUS.value)
            else:
                for publication_id in interaction.publication_ids:
                    self._direct_reports[accession].add((publication_id, interaction.experiment))

    def _classify_self_interaction(self, interaction: Interaction, unique_accession: str | None) -> EvidenceType:
        """Return the evidence type of `interaction`. Direct evidence requires a unique proteoform and a publication."""
        evidence_type = interaction.experiment.evidence_type
        if evidence_type is not EvidenceType.DIRECT:
            return evidence_type
        if unique_accession is None:
            return EvidenceType.AMBIGUOUS
        proteoforms_a = self._matcher.get_noncanonical_proteoforms(interaction.interactor_a, unique_accession)
        proteoforms_b = self._matcher.get_noncanonical_proteoforms(interaction.interactor_b, unique_accession)
        if proteoforms_a != proteoforms_b:
            return EvidenceType.DIFFERENT_PROTEOFORMS
        if not interaction.publication_ids:
            return EvidenceType.UNPUBLISHED
        return EvidenceType.DIRECT

    def aggregate_evidence(self, small_scale_limit: int) -> dict[str, ProteinEvidence]:
        """Count each protein's publications and experiments, and return the evidence by accession.

        A publication with more than `small_scale_limit` interactor pairs is large-scale, unless a database states
        its scale.
        """
        large_publication_hashes = self._find_large_publications(small_scale_limit)
        for accession, reports in self._direct_reports.items():
            experiments_by_publication = defaultdict(list)
            large_publication_ids = set()
            for reported_id, experiment in reports:
                publication_id = self._publication_id_by_alias.get(reported_id, reported_id)
                experiments_by_publication[publication_id].append(experiment)
                if hash(reported_id) in large_publication_hashes or hash(publication_id) in large_publication_hashes:
                    large_publication_ids.add(publication_id)
            experiment_counts = [
                _count_experiments(experiments, is_large_publication=publication_id in large_publication_ids)
                for publication_id, experiments in experiments_by_publication.items()
            ]
            evidence = self._evidence_by_accession[accession]
            evidence.publication_ids = sorted(experiments_by_publication)
            evidence.small_scale_count = sum(small_scale_count for small_scale_count, _ in experiment_counts)
            evidence.large_scale_count = sum(large_scale_count for _, large_scale_count in experiment_counts)
        return self._evidence_by_accession

    def _find_large_publications(self, small_scale_limit: int) -> set[int]:
        """Return the hashes of the publications that report more than `small_scale_limit` distinct interactor pairs."""
        hash_matrix = np.frombuffer(self._publication_pair_hashes, dtype=np.int64).reshape(-1, 2)
        publication_hashes, pair_hashes = hash_matrix.T
        _, distinct_indices = np.unique(publication_hashes ^ pair_hashes, return_index=True)
        distinct_hashes, pair_counts = np.unique(publication_hashes[distinct_indices], return_counts=True)
        return set(distinct_hashes[pair_counts > small_scale_limit].tolist())


def _count_experiments(experiments: list[Experiment], is_large_publication: bool) -> tuple[int, int]:
    """Return the numbers of small-scale and large-scale `experiments` on one protein in one publication.

    Databases describe the same experiment with different terms, so each count is a maximum over databases rather than
    a sum. A scale that any database states overrides `is_large_publication`.
    """
    stated_scales = {experiment.is_large_scale for experiment in experiments} - {None}
    is_large_by_default = any(stated_scales) if stated_scales else is_large_publication
    methods_by_database: defaultdict[str, set[str]] = defaultdict(set)
    small_scale_methods_by_database: defaultdict[str, set[str]] = defaultdict(set)
    for experiment in experiments:
        methods_by_database[experiment.database].add(experiment.method)
        is_large_scale = is_large_by_default if experiment.is_large_scale is None else experiment.is_large_scale
        if not is_large_scale:
            small_scale_methods_by_database[experiment.database].add(experiment.method)
    total_count = max(map(len, methods_by_database.values()))
    small_scale_count = max(map(len, small_scale_methods_by_database.values()), default=0)
    return small_scale_count, total_count - small_scale_count
