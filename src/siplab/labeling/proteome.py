"""The proteins to label, loaded from a FASTA file or from UniProt entries that contain sequences."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from siplab.data.inputs import parse_fasta
from siplab.data.proteins import Protein, clean_sequence
from siplab.errors import InputError
from siplab.io.identifiers import extract_accession
from siplab.io.text import read_lines
from siplab.labeling.identifiers import get_parent_accession, truncate_value
from siplab.labeling.uniprot import UniProtEntry
from siplab.runtime.filesystem import PathLike
from siplab.runtime.progress import logger

# "N1" and "ABC1" in "sp|P00001|N1_YEAST Protein OX=4932 GN=ABC1".
_ALIAS_PATTERN = re.compile(r"(?:\bGN=|^\w\w\|[\w-]+\|)([^\s_]+)")
_GENE_NAME_PATTERN = re.compile(r"\bGN=(\S+)")
_TAXON_ID_PATTERN = re.compile(r"\bOX=(\d+)")


@dataclass(frozen=True)
class Proteome:
    """One protein for each parent accession, with the metadata from the FASTA headers.

    Attributes
    ----------
    source : str
        The input paths, for messages.
    proteins : dict of str to Protein
        The main record of each parent accession.
    isoforms : list of Protein
        The remaining records of those accessions.
    aliases_by_accession : dict of str to set of str
        The gene name and the UniProt entry name of each accession.
    gene_name_by_accession : dict of str to str
        The gene name of each accession.
    taxon_ids : set of str
        The NCBI taxonomy IDs of the organisms.
    """

    source: str
    proteins: dict[str, Protein]
    isoforms: list[Protein]
    aliases_by_accession: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    gene_name_by_accession: dict[str, str] = field(default_factory=dict)
    taxon_ids: set[str] = field(default_factory=set)

    def make_mismatch_error(self, path: PathLike, example_id: str) -> InputError:
        """Return the error for a file `path` whose IDs, such as `example_id`, match none of `proteins`."""
        first_accession = next(iter(self.proteins))
        return InputError(
            f"{path} matches no protein in {self.source}: expected IDs such as '{truncate_value(first_accession)}', "
            f"got '{truncate_value(example_id)}'. Use files for the same organism, and its UniProt proteome FASTA file."
        )


def read_proteome(path: PathLike) -> Proteome:
    """Read the FASTA file `path`, including any UniProt entry names and `GN=` and `OX=` fields in its headers."""
    lines = list(read_lines(path))
    proteome = _group_by_accession(parse_fasta(lines, str(path)), str(path))
    for line in lines:
        if line.lstrip("\ufeff \t").startswith(">"):
            _add_header_metadata(proteome, line.lstrip("\ufeff \t>").strip())
    return proteome


def _add_header_metadata(proteome: Proteome, header: str) -> None:
    """Add the names and the taxonomy ID in the FASTA `header` to `proteome`."""
    if not header:
        return
    accession = get_parent_accession(extract_accession(header.split()[0]))
    if accession not in proteome.proteins:
        return
    proteome.aliases_by_accession[accession].update(_ALIAS_PATTERN.findall(header))
    proteome.taxon_ids.update(_TAXON_ID_PATTERN.findall(header))
    if gene_match := _GENE_NAME_PATTERN.search(header):
        proteome.gene_name_by_accession[accession] = gene_match[1]


def build_proteome_from_entries(uniprot_files: Sequence[tuple[Iterable[UniProtEntry], PathLike]]) -> Proteome:
    """Build a proteome from `uniprot_files`, which are (entries, path) pairs.

    An entry without a valid sequence, such as a deleted entry, is skipped with a warning.
    """
    if not uniprot_files:
        raise InputError("No sequences to label. Pass --proteome, or --uniprot files that contain sequences.")
    proteins = []
    sequence_errors = []
    for entries, path in uniprot_files:
        for entry in entries:
            try:
                sequence = clean_sequence(entry.sequence, f"{path}: {entry.accession}")
                proteins.append(Protein(entry.accession, sequence))
            except InputError as error:
                sequence_errors.append(error)
    source = " and ".join(str(path) for _, path in uniprot_files)
    if not proteins:
        raise InputError(f"{source}: no entry has a sequence. Export the 'Sequence' column, or pass --proteome.")
    if sequence_errors:
        logger.warning(
            "Skipped %d entries without a valid sequence. First error: %s", len(sequence_errors), sequence_errors[0]
        )
    return _group_by_accession(proteins, source)


def _group_by_accession(proteins: Iterable[Protein], source: str) -> Proteome:
    """Group `proteins` by parent accession. In each group, the record whose ID sorts first is the main record."""
    records_by_accession: defaultdict[str, dict[str, Protein]] = defaultdict(dict)
    for protein in proteins:
        record_id = extract_accession(protein.id)
        records_by_id = records_by_accession[get_parent_accession(record_id)]
        first_record = records_by_id.setdefault(record_id, protein)
        if first_record.sequence != protein.sequence:
            raise InputError(
                f"{source}: records '{protein.id}' and '{first_record.id}' have the same accession but different "
                "sequences. Remove one of them."
            )

    main_records = {}
    isoforms = []
    for accession, records_by_id in records_by_accession.items():
        main_id, *isoform_ids = sorted(records_by_id)
        main_records[accession] = records_by_id[main_id]
        isoforms += [records_by_id[isoform_id] for isoform_id in isoform_ids]
    return Proteome(source, main_records, isoforms)
