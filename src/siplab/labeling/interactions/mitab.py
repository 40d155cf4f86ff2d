"""Parser for PSI-MITAB 2.5 to 2.8 (https://github.com/HUPO-PSI/miTab), with 15, 36, 42 or 46 tab-separated columns.

A field contains `database:value(description)` items separated by `|`, or `-` if it is empty. The header is optional.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from siplab.errors import InputError
from siplab.labeling.identifiers import truncate_value
from siplab.labeling.interactions import psimi
from siplab.labeling.interactions.interaction import (
    INTERACTOR_CACHE_SIZE,
    EvidenceType,
    Experiment,
    Interaction,
    Interactor,
)

_MITAB25_COLUMN_COUNT = 15
_MITAB26_COLUMN_COUNT = 36
_MITAB27_COLUMN_COUNT = 42
_MITAB28_COLUMN_COUNT = 46
VALID_COLUMN_COUNTS = (_MITAB25_COLUMN_COUNT, _MITAB26_COLUMN_COUNT, _MITAB27_COLUMN_COUNT, _MITAB28_COLUMN_COUNT)

# Zero-based column indices.
_ID_A_COLUMN = 0
_ID_B_COLUMN = 1
_ALTERNATIVE_IDS_A_COLUMN = 2
_ALTERNATIVE_IDS_B_COLUMN = 3
_ALIASES_A_COLUMN = 4
_ALIASES_B_COLUMN = 5
_METHOD_COLUMN = 6
_PUBLICATION_COLUMN = 8
_TAXON_A_COLUMN = 9
_INTERACTION_TYPE_COLUMN = 11
_DATABASE_COLUMN = 12
_EXPANSION_COLUMN = 15
_ROLE_COLUMNS = slice(16, 20)
_MOLECULE_TYPE_COLUMNS = slice(20, 22)
_NEGATIVE_COLUMN = 35
_STOICHIOMETRY_A_COLUMN = 38
_STOICHIOMETRY_B_COLUMN = 39

# "uniprotkb:P12345-2" or "refseq:NP_000001.2", but not "uniprotkb:ABC1(gene name)". Group 1 is the ID.
_PROTEIN_ID_PATTERN = re.compile(
    r'(?:^|\|)[ "]*(?:uniprot[\w/ -]*|swiss-?prot|trembl|refseq|ensembl)"*:[ "]*([\w.-]+(?:[:#]PRO_\d+)?)'
    r'(?![\w.-]|"*\((?:gene name|display|locus|orf))',
    re.IGNORECASE,
)
# "pubmed:123". Group 1 is the number.
_PUBMED_ID_PATTERN = re.compile(r'pubmed"*:[ "]*(\d+)\b')
# "doi:10.1/x", "imex:im-1" or "pubmed:unassigned1". Each alternative captures the database and the ID.
_ALTERNATIVE_PUBLICATION_ID_PATTERN = re.compile(r'(doi|imex)"*:[ "]*([^|"\s]+)|(pubmed):(unassigned\d+)')
_TRUE_VALUES = {"true", "yes", "1"}
_FALSE_VALUES = {"false", "no", "0", "-", ""}


def is_header(fields: list[str]) -> bool:
    """Return whether `fields` is a MITAB header row. The column names differ between databases."""
    if len(fields) < _MITAB25_COLUMN_COUNT:
        return False
    return "tax" in fields[_TAXON_A_COLUMN].lower() and ":" not in "".join(fields[:_MITAB25_COLUMN_COUNT])


def is_data_row(fields: list[str]) -> bool:
    """Return whether `fields` has at least 15 columns, and a taxonomy ID or a missing value in column 10."""
    if len(fields) < _MITAB25_COLUMN_COUNT:
        return False
    taxon_field = fields[_TAXON_A_COLUMN].strip(' "').lower()
    if taxon_field.startswith("taxid:"):
        return True
    return taxon_field in {"-", ""} and ":" in fields[_ID_A_COLUMN] + fields[_ID_B_COLUMN]


def parse_mitab(rows: Iterable[tuple[int, list[str]]], source: str) -> Iterator[Interaction]:
    """Yield the interactions in `rows`, which are the (line number, fields) pairs of the file `source`."""
    expected_column_count = 0
    for line_number, fields in rows:
        if len(fields) != expected_column_count and len(fields) not in VALID_COLUMN_COUNTS:
            fields = _remove_extra_tabs(fields)
        if not is_data_row(fields):
            is_comment = fields[0].lstrip('\ufeff"').startswith("#")
            if is_comment or is_header(fields):
                continue
            raise _make_invalid_row_error(fields, source, line_number)
        if expected_column_count == 0:
            expected_column_count = len(fields)
        if len(fields) != expected_column_count and len(fields) not in VALID_COLUMN_COUNTS:
            raise InputError(
                f"{source}, line {line_number}: expected {expected_column_count} columns, as in the first row, "
                f"got {len(fields)}. Download the file again."
            )
        is_negative = _parse_negative_flag(fields, source, line_number)
        yield from _parse_row(fields, is_negative)


def _make_invalid_row_error(fields: list[str], source: str, line_number: int) -> InputError:
    """Return the error for `fields` that `is_data_row` rejects."""
    if len(fields) < _MITAB25_COLUMN_COUNT:
        reason = f"expected at least {_MITAB25_COLUMN_COUNT} columns, got {len(fields)}"
    else:
        reason = f"expected 'taxid:' in column {_TAXON_A_COLUMN + 1}, got '{truncate_value(fields[_TAXON_A_COLUMN])}'"
    return InputError(
        f"{source}, line {line_number} is not a valid MITAB row: {reason}. Remove the line or download the file again."
    )


def _remove_extra_tabs(fields: list[str]) -> list[str]:
    """Return `fields` without empty trailing fields, and with quoted strings that contained a tab joined again."""
    while len(fields) > _MITAB25_COLUMN_COUNT and len(fields) not in VALID_COLUMN_COUNTS and not fields[-1].strip():
        fields = fields[:-1]
    joined_fields = fields[:1]
    for field in fields[1:]:
        unescaped_quote_count = joined_fields[-1].replace('\\"', "").count('"')
        if unescaped_quote_count % 2 == 1:
            joined_fields[-1] += f" {field}"
        else:
            joined_fields.append(field)
    return joined_fields if len(joined_fields) in VALID_COLUMN_COUNTS else fields


def _parse_negative_flag(fields: list[str], source: str, line_number: int) -> bool:
    """Return whether `fields` reports a negative result. MITAB 2.5 has no such column."""
    if len(fields) <= _NEGATIVE_COLUMN:
        return False
    negative_flag = fields[_NEGATIVE_COLUMN].strip(' "').lower()
    if negative_flag in _FALSE_VALUES:
        return False
    if negative_flag in _TRUE_VALUES:
        return True
    raise InputError(
        f"{source}, line {line_number}: expected 'true', 'false' or '-' in column {_NEGATIVE_COLUMN + 1} (negative), "
        f"got '{truncate_value(negative_flag)}'. Correct the line."
    )


def _parse_row(fields: list[str], is_negative: bool) -> Iterator[Interaction]:
    """Yield the interaction in `fields`, or one for each publication if the row merges several."""
    interactor_a = _parse_interactor(fields[_ID_A_COLUMN], fields[_ALTERNATIVE_IDS_A_COLUMN], fields[_ALIASES_A_COLUMN])
    interactor_b = _parse_interactor(fields[_ID_B_COLUMN], fields[_ALTERNATIVE_IDS_B_COLUMN], fields[_ALIASES_B_COLUMN])

    # If set, this overrides the evidence type that the method and the interaction type imply.
    type_override: EvidenceType | None = None
    if is_negative:
        type_override = EvidenceType.NEGATIVE_RESULT
    elif len(fields) >= _MITAB26_COLUMN_COUNT:
        roles = "|".join(fields[_ROLE_COLUMNS])
        type_override = psimi.classify_participants(fields[_EXPANSION_COLUMN], roles, *fields[_MOLECULE_TYPE_COLUMNS])
    if not interactor_a.raw_id:
        interactor_a = interactor_b
        type_override = _classify_single_interactor(fields, _STOICHIOMETRY_B_COLUMN, type_override)
    elif not interactor_b.raw_id:
        interactor_b = interactor_a
        type_override = _classify_single_interactor(fields, _STOICHIOMETRY_A_COLUMN, type_override)

    database = fields[_DATABASE_COLUMN]
    publication_ids, publication_aliases = _parse_publications(fields[_PUBLICATION_COLUMN])
    if len(publication_ids) > 1:
        methods = fields[_METHOD_COLUMN].split("|")
        interaction_types = fields[_INTERACTION_TYPE_COLUMN].split("|")
        if len(publication_ids) == len(methods) == len(interaction_types):  # The lists are parallel.
            for publication_id, method, interaction_type in zip(
                publication_ids, methods, interaction_types, strict=True
            ):
                experiment = _parse_experiment(type_override, database, method, interaction_type)
                yield Interaction(interactor_a, interactor_b, experiment, (publication_id,))
            return
        # The methods cannot be assigned to publications, so direct evidence requires every combination to be direct.
        if type_override is None and _is_partly_direct(methods, interaction_types):
            type_override = EvidenceType.ASSOCIATION
    experiment = _parse_experiment(type_override, database, fields[_METHOD_COLUMN], fields[_INTERACTION_TYPE_COLUMN])
    yield Interaction(interactor_a, interactor_b, experiment, publication_ids, publication_aliases)


def _classify_single_interactor(
    fields: list[str], stoichiometry_column: int, type_override: EvidenceType | None
) -> EvidenceType | None:
    """Return `type_override` updated for a row with only one interactor.

    A stoichiometry of 1 means an intramolecular interaction, and any other integer a homo-oligomer. A row without
    a stoichiometry is never direct evidence.
    """
    stoichiometry = fields[stoichiometry_column].strip(' "') if len(fields) >= _MITAB27_COLUMN_COUNT else ""
    if stoichiometry == "1" and type_override not in (EvidenceType.NEGATIVE_RESULT, EvidenceType.PUTATIVE):
        return EvidenceType.UNRELATED
    if stoichiometry.isdecimal() or type_override is not None:
        return type_override
    evidence_type = psimi.classify_experiment(fields[_METHOD_COLUMN], fields[_INTERACTION_TYPE_COLUMN])
    return EvidenceType.ASSOCIATION if evidence_type is EvidenceType.DIRECT else evidence_type


def _is_partly_direct(methods: list[str], interaction_types: list[str]) -> bool:
    """Return whether some, but not all, combinations of `methods` and `interaction_types` are direct evidence."""
    evidence_types = {
        psimi.classify_experiment(method, interaction_type)
        for method in methods
        for interaction_type in interaction_types
    }
    return EvidenceType.DIRECT in evidence_types and len(evidence_types) > 1


@lru_cache(maxsize=INTERACTOR_CACHE_SIZE)
def _parse_interactor(primary_id: str, alternative_ids: str, aliases: str) -> Interactor:
    raw_id = primary_id.strip(' "\ufeff')
    id_groups = [_PROTEIN_ID_PATTERN.findall(field) for field in (raw_id, alternative_ids, aliases)]
    return Interactor.from_id_groups("" if raw_id == "-" else raw_id, id_groups)


@lru_cache(maxsize=4096)
def _parse_experiment(
    type_override: EvidenceType | None, database: str, method: str, interaction_type: str
) -> Experiment:
    evidence_type = type_override or psimi.classify_experiment(method, interaction_type)
    return Experiment(evidence_type, psimi.extract_term_id(database), psimi.normalize_method(method))


@lru_cache(maxsize=1024)
def _parse_publications(publication_field: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the publication IDs in `publication_field` and, if there is only one publication, its alternative IDs."""
    publication_field = publication_field.lower()
    pubmed_numbers = dict.fromkeys(_PUBMED_ID_PATTERN.findall(publication_field))
    pubmed_ids = [f"pubmed:{pubmed_number}" for pubmed_number in pubmed_numbers if pubmed_number != "0"]
    if len(pubmed_ids) > 1:
        return tuple(pubmed_ids), ()
    match_groups = _ALTERNATIVE_PUBLICATION_ID_PATTERN.findall(publication_field)
    alternative_ids = sorted(":".join(filter(None, groups)) for groups in match_groups)
    publication_ids = (*pubmed_ids, *alternative_ids)
    return publication_ids[:1], publication_ids[1:]
