"""Synthetic proteome, UniProt, MITAB and BioGRID files for the labeling tests."""

import gzip

from siplab.data.gold.build import build
from siplab.data.gold.rules import Rules

PROTEIN_ID = "uniprotkb:P00001"
DIRECT_INTERACTION = 'psi-mi:"MI:0407"(direct interaction)'
PHYSICAL_ASSOCIATION = 'psi-mi:"MI:0915"(physical association)'
TWO_HYBRID = 'psi-mi:"MI:0018"(two hybrid)'
PULL_DOWN = 'psi-mi:"MI:0096"(pull down)'
COIMMUNOPRECIPITATION = 'psi-mi:"MI:0007"(anti tag coimmunoprecipitation)'

# One-based, as in the specification.
MITAB_COLUMN_NUMBERS = {
    "id_a": 1,
    "id_b": 2,
    "alternative_ids_a": 3,
    "alternative_ids_b": 4,
    "aliases_a": 5,
    "aliases_b": 6,
    "method": 7,
    "publication": 9,
    "taxon_a": 10,
    "interaction_type": 12,
    "database": 13,
    "expansion": 16,
    "biological_role_a": 17,
    "experimental_role_b": 20,
    "molecule_type_b": 22,
    "negative": 36,
    "stoichiometry_a": 39,
}
DEFAULT_MITAB_FIELDS = {
    "id_a": PROTEIN_ID,
    "id_b": PROTEIN_ID,
    "method": TWO_HYBRID,
    "publication": "pubmed:1",
    "taxon_a": "taxid:4932",
    "interaction_type": DIRECT_INTERACTION,
    "database": 'psi-mi:"MI:0469"(IntAct)',
}
TAB3_HEADER = (
    "#BioGRID Interaction ID\tBioGRID ID Interactor A\tBioGRID ID Interactor B\tExperimental System\t"
    "Experimental System Type\tPublication Source\tThroughput\tQualifications\t"
    "SWISS-PROT Accessions Interactor A\tTREMBL Accessions Interactor A\tREFSEQ Accessions Interactor A\t"
    "SWISS-PROT Accessions Interactor B\tTREMBL Accessions Interactor B\tREFSEQ Accessions Interactor B\n"
)
TAB2_HEADER = (
    "#BioGRID Interaction ID\tExperimental System\tExperimental System Type\tPubmed ID\tThroughput\t"
    "BioGRID ID Interactor A\tSystematic Name Interactor A\tOfficial Symbol Interactor A\tOrganism Interactor A\t"
    "BioGRID ID Interactor B\tSystematic Name Interactor B\tOfficial Symbol Interactor B\tOrganism Interactor B\n"
)
FLAT_FILE_CONTENT = """\
ID   ABC1_YEAST              Reviewed;          60 AA.
AC   P00001; Q99999;
GN   Name=ABC1 {ECO:0000303|PubMed:1}; Synonyms=DEF1, GHI1;
CC   -!- FUNCTION: Breaks up homodimers.
CC   -!- SUBUNIT: Binds XYZ2. Self-
CC       associates. {ECO:0000269|PubMed:1}.
CC   -!- INTERACTION:
CC       P00001; P00002: XYZ2; NbExp=2; IntAct=EBI-1, EBI-2;
//
ID   XYZ2_YEAST              Reviewed;          60 AA.
AC   P00002;
CC   -!- INTERACTION:
CC       P00002; P00002-2: XYZ2; NbExp=2; IntAct=EBI-2, EBI-2;
DR   GO; GO:0042802; F:identical protein binding; IPI:IntAct.
//
"""
FLAT_FILE_WITH_SEQUENCES = FLAT_FILE_CONTENT.replace(
    "//\n", "OX   NCBI_TaxID=4932 {ECO:1};\nSQ   SEQUENCE   14 AA;\n     MKLEFWHEEE EFFK\n//\n"
)


def make_sequence(protein_number, length=60):
    """Return a sequence of `length` residues that is unique to `protein_number`."""
    return ("MKLEFW" + "H" * protein_number).ljust(length, "E")[:length]


def format_mitab_row(column_count=42, **field_overrides):
    """Return a MITAB line for a direct self-interaction of P00001, with `field_overrides` applied."""
    fields = ["-"] * 46
    for column_name, field in (DEFAULT_MITAB_FIELDS | field_overrides).items():
        fields[MITAB_COLUMN_NUMBERS[column_name] - 1] = field
    return "\t".join(fields[:column_count]) + "\n"


def format_tab3_row(
    system="Two-hybrid", throughput="Low", pubmed_id=1, system_type="physical", accession_fields="P00001\t-\t-"
):
    """Return a BioGRID tab3 line for a self-interaction. Its Qualifications field has an unbalanced quote."""
    experiment_fields = f"{system}\t{system_type}\tPUBMED:{pubmed_id}\t{throughput} Throughput"
    return f'7\t1\t1\t{experiment_fields}\t"5 prime\t{accession_fields}\t{accession_fields}\n'


def format_tab2_row(symbol="ABC1", systematic_name="YAA001W", taxon_id=4932):
    """Return a BioGRID tab2 line for a small-scale two-hybrid self-interaction."""
    interactor_fields = f"{taxon_id}1\t{systematic_name}\t{symbol}\t{taxon_id}"
    return f"7\tTwo-hybrid\tphysical\t1\tLow Throughput\t{interactor_fields}\t{interactor_fields}\n"


def format_uniprot_export(*comments):
    """Return a UniProt table with sequences, in which P00001, P00002 and so on have the subunit `comments`."""
    lines = ["Entry\tSubunit structure\tSequence\n"]
    for protein_number, comment in enumerate(comments, start=1):
        lines.append(f"P{protein_number:05}\t{comment}\t{make_sequence(protein_number)}\n")
    return "".join(lines)


def write_file(path, content):
    """Write `content` to `path`, compressed if its suffix is .gz, and return `path`."""
    path.write_bytes(gzip.compress(content.encode()) if path.suffix == ".gz" else content.encode())
    return path


def write_proteome(directory):
    """Write a FASTA file of the yeast proteins P00001 to P00003 (genes ABC1 to ABC3), and return its path."""
    records = [
        f">sp|P0000{protein_number}|N{protein_number}_YEAST Protein OX=4932 GN=ABC{protein_number}\n"
        f"{make_sequence(protein_number)}\n"
        for protein_number in (1, 2, 3)
    ]
    return write_file(directory / "proteome.fasta", "".join(records))


def label_first_protein(directory, *file_contents, **rule_params):
    """Return the decision for P00001 from one interaction file for each of `file_contents`."""
    interaction_paths = [
        write_file(directory / f"interactions_{file_index}.txt", content)
        for file_index, content in enumerate(file_contents)
    ]
    gold_standard = build(write_proteome(directory), interactions=interaction_paths, rules=Rules(**rule_params))
    return gold_standard.decisions[0]


def capture_warnings(monkeypatch):
    """Return a list to which each subsequent siplab warning is appended."""
    warning_messages = []

    def record_warning(template, *arguments):
        warning_messages.append(template % arguments)

    monkeypatch.setattr("siplab.runtime.progress.logger.warning", record_warning)
    return warning_messages
