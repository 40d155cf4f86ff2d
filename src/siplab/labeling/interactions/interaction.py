"""The representation of an interaction record that the MITAB and BioGRID parsers share."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple, Self

from siplab.labeling.identifiers import get_parent_accession

INTERACTOR_CACHE_SIZE = 32_768
"""The maximum size of each LRU cache that is keyed by an interactor."""

_MISSING_IDS = {"", "-"}


class EvidenceType(Enum):
    """The type of evidence that a row provides if both its interactors are the same protein.

    The values are written to the evidence and counts tables.
    """

    DIRECT = "direct"
    ASSOCIATION = "association"
    PREDICTED = "predicted"
    ENZYMATIC = "acts on itself"
    PUTATIVE = "perhaps intramolecular"
    UNPUBLISHED = "no publication"
    DIFFERENT_PROTEOFORMS = "two isoforms or chains"
    AMBIGUOUS = "id of several proteins"
    NEGATIVE_RESULT = "negative result"
    UNRELATED = "genetic, intramolecular or not protein"


class Gene(NamedTuple):
    """A gene in BioGRID's tab2 format: its uppercase systematic name and symbol, and its NCBI taxonomy ID."""

    systematic_name: str
    symbol: str
    taxon_id: str


class Interactor(NamedTuple):
    """One participant in an interaction.

    Attributes
    ----------
    raw_id : str
        The primary ID as written in the file, or an empty string if the participant is absent.
    accession_groups : tuple of frozenset of str
        The parent accessions of all its IDs, in groups of decreasing priority.
    proteoform_ids : frozenset of str
        The IDs that specify an isoform or a chain.
    gene : Gene or None
        The gene, which replaces the accessions in a format that has none.
    """

    raw_id: str
    accession_groups: tuple[frozenset[str], ...]
    proteoform_ids: frozenset[str]
    gene: Gene | None = None

    @classmethod
    def from_id_groups(cls, raw_id: str, id_groups: Iterable[Iterable[str]]) -> Self:
        """Create an interactor from `id_groups`, of which only the first non-empty one can specify a proteoform."""
        non_empty_groups = []
        for id_group in id_groups:
            protein_ids = [protein_id.upper() for protein_id in id_group if protein_id not in _MISSING_IDS]
            if protein_ids:
                non_empty_groups.append(protein_ids)
        primary_ids = non_empty_groups[0] if non_empty_groups else []
        accession_groups = tuple(frozenset(map(get_parent_accession, id_group)) for id_group in non_empty_groups)
        return cls(raw_id, accession_groups, frozenset(filter(_is_proteoform_id, primary_ids)))

    @property
    def display_name(self) -> str:
        """The gene symbol if there is one, otherwise `raw_id`."""
        return self.gene.symbol if self.gene else self.raw_id


def _is_proteoform_id(protein_id: str) -> bool:
    """Return whether `protein_id` has an isoform or chain suffix. A version suffix, such as ".2", is ignored."""
    return get_parent_accession(protein_id) != protein_id and "." not in protein_id


class Experiment(NamedTuple):
    """The experiment that detected an interaction. `is_large_scale` is None if the scale is unspecified."""

    evidence_type: EvidenceType
    database: str
    method: str
    is_large_scale: bool | None = None


class Interaction(NamedTuple):
    """One interaction record.

    If `publication_ids` has exactly one element, `publication_aliases` contains its other IDs, such as a DOI.
    """

    interactor_a: Interactor
    interactor_b: Interactor
    experiment: Experiment
    publication_ids: tuple[str, ...]
    publication_aliases: tuple[str, ...] = ()
