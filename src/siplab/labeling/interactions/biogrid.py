"""Parser for BioGRID TAB 2.0 and 3.0 (https://wiki.thebiogrid.org/doku.php/biogrid_tab_version_3.0).

Columns are located by name. Version 3.0 provides each interactor's accessions, and version 2.0 only its gene names
and its organism.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from siplab.errors import InputError
from siplab.io.headers import normalize_header
from siplab.labeling.identifiers import truncate_value
from siplab.labeling.interactions.interaction import (
    INTERACTOR_CACHE_SIZE,
    EvidenceType,
    Experiment,
    Gene,
    Interaction,
    Interactor,
)

_TAB2_INTERACTOR_FIELDS = ("BioGRID ID", "Systematic Name", "Official Symbol", "Organism")
_TAB3_INTERACTOR_FIELDS = ("BioGRID ID", "SWISS-PROT Accessions", "TREMBL Accessions", "REFSEQ Accessions")
_INTERACTOR_FIELD_COUNT = len(_TAB3_INTERACTOR_FIELDS)
_EXPERIMENT_COLUMNS = ("Experimental System", "Experimental System Type", "Throughput")

# Every other physical system, such as affinity capture or co-fractionation, is evidence of an association.
_EVIDENCE_TYPE_BY_SYSTEM = {
    "two-hybrid": EvidenceType.DIRECT,
    "reconstituted complex": EvidenceType.DIRECT,
    "co-crystal structure": EvidenceType.DIRECT,
    "far western": EvidenceType.DIRECT,
    "fret": EvidenceType.DIRECT,
    "pca": EvidenceType.DIRECT,
    "protein-peptide": EvidenceType.DIRECT,
    "biochemical activity": EvidenceType.ENZYMATIC,
    "affinity capture-rna": EvidenceType.UNRELATED,
    "protein-rna": EvidenceType.UNRELATED,
}


def is_header(fields: list[str]) -> bool:
    """Return whether `fields` is the header row of a BioGRID table of any version."""
    return "experimental system" in _normalize_headers(fields)


def parse_biogrid(header: list[str], rows: Iterable[tuple[int, list[str]]], source: str) -> Iterator[Interaction]:
    """Yield the interactions in `rows`, the (line number, fields) pairs that follow `header` in the file `source`."""
    parse_interactor: Callable[..., Interactor]
    if "pubmed id" in _normalize_headers(header):
        parse_interactor = _parse_tab2_interactor
        column_indices = _find_column_indices(header, _TAB2_INTERACTOR_FIELDS, "Pubmed ID", source)
    else:
        parse_interactor = _parse_tab3_interactor
        column_indices = _find_column_indices(header, _TAB3_INTERACTOR_FIELDS, "Publication Source", source)
    min_column_count = max(column_indices) + 1

    for line_number, fields in rows:
        extra_content = "".join(fields[len(header) :]).strip()
        if len(fields) < min_column_count or extra_content:
            raise InputError(
                f"{source}, line {line_number}: expected {len(header)} columns, as in the header, got {len(fields)}. "
                "Remove the line or download the file again."
            )
        selected_fields = [fields[column_index].strip(' "') for column_index in column_indices]
        *interactor_fields, system, system_type, throughput, publication_field = selected_fields
        experiment = _parse_experiment(system, system_type, throughput)
        if experiment is None:
            if is_header(fields):  # Concatenated files repeat the header.
                continue
            raise InputError(
                f"{source}, line {line_number}: expected 'physical' or 'genetic' in column 'Experimental System Type', "
                f"got '{truncate_value(system_type)}'. Correct the line or download the file again."
            )
        interactor_a = parse_interactor(*interactor_fields[:_INTERACTOR_FIELD_COUNT])
        interactor_b = parse_interactor(*interactor_fields[_INTERACTOR_FIELD_COUNT:])
        yield Interaction(interactor_a, interactor_b, experiment, _parse_publication_ids(publication_field))


def _normalize_headers(fields: list[str]) -> list[str]:
    """Return the normalized headers of `fields`, which are split at tabs and may still be quoted."""
    return [normalize_header(field.replace('"', "")) for field in fields]


def _find_column_indices(
    header: list[str], interactor_fields: tuple[str, ...], publication_column: str, source: str
) -> list[int]:
    """Return the indices in `header` of the interactor A, interactor B, experiment and publication columns."""
    required_columns = [f"{field_name} Interactor {side}" for side in "AB" for field_name in interactor_fields]
    required_columns += [*_EXPERIMENT_COLUMNS, publication_column]
    normalized_headers = _normalize_headers(header)
    missing_columns = [column for column in required_columns if normalize_header(column) not in normalized_headers]
    if missing_columns:
        raise InputError(f"{source}: required column '{missing_columns[0]}' is missing. Download BioGRID's tab3 file.")
    return [normalized_headers.index(normalize_header(column)) for column in required_columns]


@lru_cache(maxsize=INTERACTOR_CACHE_SIZE)
def _parse_tab2_interactor(biogrid_id: str, systematic_name: str, symbol: str, taxon_id: str) -> Interactor:
    gene = Gene(systematic_name.upper(), symbol.upper(), taxon_id)
    return Interactor(f"biogrid:{biogrid_id}", accession_groups=(), proteoform_ids=frozenset(), gene=gene)


@lru_cache(maxsize=INTERACTOR_CACHE_SIZE)
def _parse_tab3_interactor(biogrid_id: str, *accession_fields: str) -> Interactor:
    id_groups = [field.replace(" ", "").split("|") for field in accession_fields]
    return Interactor.from_id_groups(f"biogrid:{biogrid_id}", id_groups)


@lru_cache(maxsize=1024)
def _parse_experiment(system: str, system_type: str, throughput: str) -> Experiment | None:
    """Return the experiment of a row, or None if `system_type` is neither "physical" nor "genetic"."""
    method = system.lower()
    match system_type.lower():
        case "physical":
            evidence_type = _EVIDENCE_TYPE_BY_SYSTEM.get(method, EvidenceType.ASSOCIATION)
        case "genetic":
            evidence_type = EvidenceType.UNRELATED
        case _:
            return None
    return Experiment(evidence_type, "biogrid", method, is_large_scale=_parse_throughput(throughput))


def _parse_throughput(throughput: str) -> bool | None:
    """Return False if `throughput` includes "Low", True if it is only "High", and None if it is unspecified."""
    if "low" in throughput.lower():
        return False
    if "high" in throughput.lower():
        return True
    return None


def _parse_publication_ids(publication_field: str) -> tuple[str, ...]:
    """Return the ID in `publication_field` in the form "pubmed:123", or an empty tuple if there is none."""
    if publication_field.isdecimal():
        return (f"pubmed:{publication_field}",)
    if ":" in publication_field:
        return (publication_field.lower(),)
    return ()
