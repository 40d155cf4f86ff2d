"""Parsers for UniProt table exports and flat files (https://web.expasy.org/docs/userman.html).

A table requires the columns "Entry" and "Subunit structure". In a flat file, the `AC`, `GN`, `OX`, `CC`, `DR` and
sequence lines are parsed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from siplab.errors import InputError
from siplab.io.identifiers import extract_accession
from siplab.io.tables import ColumnAliases, is_workbook, read_table
from siplab.io.text import read_lines
from siplab.labeling.identifiers import get_parent_accession
from siplab.runtime.filesystem import PathLike

_REQUIRED_COLUMNS: ColumnAliases = {
    "Entry": ("entry", "accession", "id"),
    "Subunit structure": ("subunit structure", "subunit structure [cc]", "cc subunit", "subunit"),
}
_OPTIONAL_COLUMNS: ColumnAliases = {
    "genes": ("gene names", "gene names (primary)", "gene names (primary )"),
    "partners": ("interacts with",),
    "go": ("gene ontology ids", "gene ontology (go)", "gene ontology (molecular function)"),
    "sequence": ("sequence",),
    "taxon": ("organism (id)", "organism id"),
    "isoforms": ("alternative products (isoforms)", "alternative products"),
}
_FORMAT_DETECTION_LINE_COUNT = 50
_DATA_LINE_CODES = {"AC", "GN", "OX", "DR", "SQ"}
_SEQUENCE_LINE_CODE = "  "
_COMMENT_TOPIC_MARKERS = ("-!-", "---")

# Identical protein binding, homodimerization activity, self-association, and homo-oligo-, tri- and tetramerization.
_SELF_BINDING_GO_TERM_PATTERN = re.compile(r"GO:(?:0042802|0042803|0043621|0051260|0070207|0051289)")
# "IsoId=P12345-2; Sequence=Displayed". Group 1 is the isoform ID.
_CANONICAL_ISOFORM_PATTERN = re.compile(r"IsoId=([\w-]+)[^;]*; Sequence=Displayed")
_TAXON_ID_PATTERN = re.compile(r"NCBI_TaxID=(\d+)")
# "ID   ABC1_YEAST   Reviewed;   60 AA.".
_ID_LINE_PATTERN = re.compile(r"ID\s+\S+\s.*\bAA\.")
# "Name=" and "{ECO:0000303}" in "Name=ABC1 {ECO:0000303}; Synonyms=DEF1;".
_GENE_MARKUP_PATTERN = re.compile(r"\{[^}]*\}|\w+=")
# "P12345; Q67890: NAME; NbExp=2;", where group 1 is the partner. Before 2020, a line began with the partner or "Self".
_INTERACTION_LINE_PATTERN = re.compile(r"Self;|[\w-]+; (?:PRO_\d+ \[)?([\w-]+)")
# The line break in "Self-\nassociates", but not in "homo-\nand heterodimers".
_HYPHENATED_LINE_BREAK_PATTERN = re.compile(r"(?<=\w-)\n(?!and |or )")


class UniProtEntry(NamedTuple):
    """The parsed fields of one UniProt entry. A field that is missing from the file is empty.

    Attributes
    ----------
    accession : str
        The primary accession.
    gene_names : list of str
        The gene names, with the primary name first.
    subunit_comment : str
        The text of the subunit comments.
    indirect_evidence : list of str
        Evidence of self-interaction outside the subunit comments: a partner listing and GO terms.
    sequence : str
        The unvalidated sequence.
    taxon_id : str
        The NCBI taxonomy ID of the organism.
    canonical_isoform_id : str
        The ID of the isoform whose sequence the entry displays.
    """

    accession: str
    gene_names: list[str]
    subunit_comment: str
    indirect_evidence: list[str]
    sequence: str = ""
    taxon_id: str = ""
    canonical_isoform_id: str = ""


def read_uniprot(path: PathLike) -> Iterator[UniProtEntry]:
    """Yield the entries in `path`, a plain or gzipped table export or flat file."""
    if is_workbook(path) or not _is_flat_file(path):
        yield from _read_table_export(path)
    else:
        yield from parse_flat_file(read_lines(path), str(path))


def _is_flat_file(path: PathLike) -> bool:
    first_lines = islice(read_lines(path), _FORMAT_DETECTION_LINE_COUNT)
    return any(_ID_LINE_PATTERN.match(line) for line in first_lines)


def _read_table_export(path: PathLike) -> Iterator[UniProtEntry]:
    for row_number, row in read_table(path, _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS):
        fields = defaultdict(str, row)
        if not fields["Entry"]:
            raise InputError(f"{path}, row {row_number}: column 'Entry' is empty. Add the accession or remove the row.")
        accession = extract_accession(fields["Entry"]).upper()
        partners = {get_parent_accession(partner_id) for partner_id in re.findall(r"[\w-]+", fields["partners"])}
        is_self_partner = get_parent_accession(accession) in partners or "ITSELF" in partners
        yield UniProtEntry(
            accession=accession,
            gene_names=re.findall(r"[^\s;]+", fields["genes"]),
            subunit_comment=fields["Subunit structure"],
            indirect_evidence=_collect_indirect_evidence(is_self_partner, fields["go"]),
            sequence=fields["sequence"],
            taxon_id=fields["taxon"],
            canonical_isoform_id=_search_first_group(_CANONICAL_ISOFORM_PATTERN, fields["isoforms"]),
        )


def parse_flat_file(lines: Iterable[str], source: str) -> Iterator[UniProtEntry]:
    """Yield the entries in the `lines` of the flat file `source`. Each entry extends from an `ID` line to `//`."""
    lines_by_field: defaultdict[str, list[str]] = defaultdict(list)  # Keyed by line code or comment topic.
    id_line_number = 0  # 0 between entries.
    comment_topic = ""
    for line_number, line in enumerate(lines, start=1):
        line = line.lstrip("\ufeff")
        line_code = line[:2]
        line_content = line[2:].strip()
        if line_code == "ID":
            if id_line_number:
                break  # The previous entry is unterminated.
            id_line_number = line_number
            comment_topic = ""
        elif line_code == "//" and id_line_number:
            if not lines_by_field["AC"]:
                raise InputError(f"{source}, line {id_line_number}: the entry has no AC line. Download the file again.")
            yield _parse_flat_file_entry(lines_by_field)
            lines_by_field.clear()
            id_line_number = 0
        elif line_code == "CC":
            if line_content.startswith(_COMMENT_TOPIC_MARKERS):
                line_content = line_content[len("-!-") :].strip()
                comment_topic = line_content.partition(":")[0]
            lines_by_field[comment_topic].append(line_content)
        elif line_code == _SEQUENCE_LINE_CODE and lines_by_field["SQ"]:
            lines_by_field["sequence"].append(line_content)
        elif line_code in _DATA_LINE_CODES and line_content:
            if not id_line_number:
                raise InputError(
                    f"{source}, line {line_number}: expected an ID line, got {line_code}. Download the file again."
                )
            lines_by_field[line_code].append(line_content)
    if id_line_number:
        raise InputError(
            f"{source}, line {id_line_number}: the entry is truncated (no '//' terminator). Download the file again."
        )


def _parse_flat_file_entry(lines_by_field: defaultdict[str, list[str]]) -> UniProtEntry:
    accession = get_parent_accession(lines_by_field["AC"][0].partition(";")[0].strip())
    gene_list = _GENE_MARKUP_PATTERN.sub(" ", " ".join(lines_by_field["GN"]))
    subunit_comment = _HYPHENATED_LINE_BREAK_PATTERN.sub("", "\n".join(lines_by_field["SUBUNIT"]))
    is_self_partner = any(_is_self_interaction_line(line, accession) for line in lines_by_field["INTERACTION"])
    isoform_comment = " ".join(lines_by_field["ALTERNATIVE PRODUCTS"])
    return UniProtEntry(
        accession=accession,
        gene_names=[gene_name for gene_name in re.findall(r"[^\s;,]+", gene_list) if gene_name != "and"],
        subunit_comment=subunit_comment.replace("\n", " "),
        indirect_evidence=_collect_indirect_evidence(is_self_partner, " ".join(lines_by_field["DR"])),
        sequence="".join(lines_by_field["sequence"]).replace(" ", ""),
        taxon_id=_search_first_group(_TAXON_ID_PATTERN, " ".join(lines_by_field["OX"])),
        canonical_isoform_id=_search_first_group(_CANONICAL_ISOFORM_PATTERN, isoform_comment),
    )


def _is_self_interaction_line(line: str, accession: str) -> bool:
    """Return whether `line`, from an INTERACTION comment, lists "Self" or `accession` as the partner."""
    line_match = _INTERACTION_LINE_PATTERN.match(line)
    if line_match is None:
        return False
    partner_id = line_match[1] or accession
    return get_parent_accession(partner_id) == accession


def _search_first_group(pattern: re.Pattern[str], field_text: str) -> str:
    """Return group 1 of the first match of `pattern` in `field_text`, or an empty string."""
    match = pattern.search(field_text)
    return match[1] if match else ""


def _collect_indirect_evidence(is_self_partner: bool, go_annotations: str) -> list[str]:
    """Return the evidence-table values for `is_self_partner` and for the self-binding terms in `go_annotations`."""
    go_term_ids = sorted(set(_SELF_BINDING_GO_TERM_PATTERN.findall(go_annotations)))
    if is_self_partner:
        return ["own partner in UniProt", *go_term_ids]
    return go_term_ids
