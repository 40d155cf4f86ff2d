"""Normalization of isoform, chain and versioned protein IDs, and their truncation for messages."""

import re

_MAX_DISPLAYED_LENGTH = 40

# "P12345", "P12345-2" or "P12345-PRO_0000012345". Group 1 is the accession.
_UNIPROT_ID_PATTERN = re.compile(r"([A-Z]\d[A-Z\d]{3}\d(?:[A-Z][A-Z\d]{2}\d)?)(?:-\d+)?(?:[-:#]PRO_\d+)?")
# "NP_000001.2" or "ENSP00000000001.3". Group 1 is the ID without its version.
_VERSIONED_ID_PATTERN = re.compile(r"([A-Z]{2}_\d+|ENS[A-Z]*\d+)\.\d+")


def get_parent_accession(protein_id: str) -> str:
    """Return `protein_id` in uppercase and without its isoform, chain or version suffix.

    Examples
    --------
    >>> [get_parent_accession(protein_id) for protein_id in ("P12345-2", "P12345-PRO_0000012345", "NP_1.2")]
    ['P12345', 'P12345', 'NP_1']
    """
    protein_id = protein_id.upper()
    id_match = _UNIPROT_ID_PATTERN.fullmatch(protein_id) or _VERSIONED_ID_PATTERN.fullmatch(protein_id)
    return id_match[1] if id_match else protein_id


def truncate_value(field_value: str) -> str:
    """Truncate `field_value`, an ID or other field of an input file, for use in an error or a warning."""
    return field_value[:_MAX_DISPLAYED_LENGTH]
