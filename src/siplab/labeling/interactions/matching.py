"""Mapping of interactors to the proteins and proteoforms of a proteome."""

from collections import defaultdict
from collections.abc import Sequence

from siplab.errors import InputError
from siplab.io.identifiers import extract_accession
from siplab.labeling.identifiers import get_parent_accession, truncate_value
from siplab.labeling.interactions.interaction import Gene, Interactor
from siplab.labeling.proteome import Proteome
from siplab.labeling.uniprot import UniProtEntry
from siplab.runtime.filesystem import PathLike
from siplab.runtime.progress import logger

_MAX_REPORTED_TAXA = 3


class InteractorMatcher:
    """Match interactors to `proteome` by accession or, for BioGRID tab2, by gene name within its organism."""

    def __init__(self, proteome: Proteome) -> None:
        self._proteome = proteome
        self._taxon_ids = set(proteome.taxon_ids)
        self._canonical_isoform_ids = _infer_canonical_isoforms(proteome)
        self._accessions_by_primary_name: defaultdict[str, set[str]] = defaultdict(set)
        self._accessions_by_any_name: defaultdict[str, set[str]] = defaultdict(set)
        for accession, gene_name in proteome.gene_name_by_accession.items():
            self._index_gene_names(accession, [gene_name])

    def add_entry(self, entry: UniProtEntry) -> None:
        """Register the gene names, organism and canonical isoform of `entry`, which must be in the proteome."""
        accession = get_parent_accession(entry.accession)
        self._index_gene_names(accession, entry.gene_names)
        if entry.taxon_id:
            self._taxon_ids.add(entry.taxon_id)
        if entry.canonical_isoform_id:
            self._canonical_isoform_ids[accession] = entry.canonical_isoform_id

    def _index_gene_names(self, accession: str, gene_names: list[str]) -> None:
        """Map each of `gene_names`, of which the first is the primary name, to `accession`."""
        if gene_names:
            self._accessions_by_primary_name[gene_names[0].upper()].add(accession)
        for gene_name in gene_names:
            self._accessions_by_any_name[gene_name.upper()].add(accession)

    def match_interactor(self, interactor: Interactor) -> tuple[str | None, frozenset[str]]:
        """Find the proteins of the proteome that `interactor` identifies.

        Returns
        -------
        unique_accession : str or None
            The protein that its highest-priority matching IDs identify, or None if they identify several or none.
        candidate_accessions : frozenset of str
            Every protein that any of its IDs identifies.
        """
        accession_groups: Sequence[frozenset[str]] = interactor.accession_groups
        if interactor.gene:
            accession_groups = [self._match_gene(interactor.gene)]
        matched_groups = []
        for accession_group in accession_groups:
            matched_accessions = [accession for accession in accession_group if accession in self._proteome.proteins]
            if matched_accessions:
                matched_groups.append(matched_accessions)
        candidate_accessions = frozenset[str]().union(*matched_groups)
        if matched_groups and len(matched_groups[0]) == 1:
            return matched_groups[0][0], candidate_accessions
        return None, candidate_accessions

    def _match_gene(self, gene: Gene) -> frozenset[str]:
        """Return the accessions that match the systematic name of `gene` or, if there are none, its symbol.

        The symbol is compared with primary names only, because a synonym is often a different gene's primary name.
        """
        if self._taxon_ids and gene.taxon_id not in self._taxon_ids:
            return frozenset()
        if accessions := self._accessions_by_any_name.get(gene.systematic_name):
            return frozenset(accessions)
        return frozenset(self._accessions_by_primary_name.get(gene.symbol, ()))

    def get_noncanonical_proteoforms(self, interactor: Interactor, accession: str) -> frozenset[str]:
        """Return the isoform and chain IDs of `interactor`, except the canonical isoform of `accession`."""
        return interactor.proteoform_ids - {self._canonical_isoform_ids[accession]}

    def check_organisms(self, path: PathLike, matched_taxon_ids: set[str]) -> None:
        """Check the organisms of the self-interactions in `path` that were matched by gene name.

        If the proteome's organism is unknown, log a warning for one ID in `matched_taxon_ids`, and raise `InputError`
        for several.
        """
        if self._taxon_ids or not matched_taxon_ids:
            return
        formatted_taxa = " and ".join(sorted(matched_taxon_ids)[:_MAX_REPORTED_TAXA])
        hint = "Use BioGRID's tab3 file, or FASTA headers with OX=."
        if len(matched_taxon_ids) > 1:
            raise InputError(
                f"{path}: expected the proteome's gene names to match 1 organism, got {len(matched_taxon_ids)}, "
                f"including taxonomy IDs {formatted_taxa}. {hint}"
            )
        logger.warning(
            "%s was matched by gene name, assuming that the proteome has taxonomy ID %s. %s",
            path,
            formatted_taxa,
            hint,
        )

    def make_mismatch_error(self, path: PathLike, example_interactor: Interactor) -> InputError:
        """Return the error for an interaction file `path` in which no interactor matches the proteome."""
        gene = example_interactor.gene
        if gene is None:
            return self._proteome.make_mismatch_error(path, example_interactor.raw_id)
        return InputError(
            f"{path} matches no protein in {self._proteome.source}: it has no accessions, only genes such as "
            f"'{truncate_value(gene.symbol)}' with taxonomy ID {truncate_value(gene.taxon_id)}. "
            "Use BioGRID's tab3 file, or FASTA headers with matching OX= and GN= fields."
        )


def _infer_canonical_isoforms(proteome: Proteome) -> dict[str, str]:
    """Return the canonical isoform ID of each accession in `proteome`, or an empty string where it is unknown.

    The default is isoform 1. An isoform record overrides it if it has the same sequence as the main record, or if it
    is isoform 1 and has a different sequence.
    """
    canonical_isoform_ids = {accession: f"{accession}-1" for accession in proteome.proteins}
    for isoform in proteome.isoforms:
        isoform_id = extract_accession(isoform.id).upper()
        accession = get_parent_accession(isoform_id)
        if isoform.sequence == proteome.proteins[accession].sequence:
            canonical_isoform_ids[accession] = isoform_id
        elif isoform_id == canonical_isoform_ids[accession]:
            canonical_isoform_ids[accession] = ""
    return canonical_isoform_ids
