"""The `Protein` class, and the conversion of Python objects to proteins."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat, starmap
from typing import Any

import numpy as np

from siplab.errors import InputError
from siplab.io.alphabet import standardize_sequence
from siplab.io.frames import find_column, get_ids_and_sequences, is_frame, is_missing
from siplab.io.identifiers import MAX_DISPLAYED_ID_LENGTH
from siplab.io.records import SequenceRecord, parse_record, require_valid_records, split_sequence_lines

_DIGEST_LENGTH = 32
_SEQUENCE_EXCERPT_LENGTH = 20


@dataclass(frozen=True)
class Protein:
    """A protein sequence with its id and an optional profile.

    Parameters
    ----------
    id : str
        The identifier.
    sequence : str
        The amino acids, in upper-case one-letter codes.
    pssm : ndarray of shape (length, 20), optional
        The position-specific scoring matrix, which `Profiles` adds.

    Attributes
    ----------
    residues : str
        The sequence that features read. Selenocysteine (U) is replaced by C and pyrrolysine (O) by K. The ambiguous
        codes B, Z and J are replaced by X, which is included in the length but not in residue counts.
    profile : ndarray of shape (length, 20)
        The `pssm`. Accessing it raises `InputError` if `pssm` is None.

    Examples
    --------
    >>> from siplab import Protein
    >>> protein = Protein("example", "MKUVB")
    >>> protein
    Protein(id='example', sequence='MKUVB')
    >>> protein.residues
    'MKCVX'
    """

    id: str
    sequence: str
    pssm: np.ndarray | None = field(default=None, repr=False, compare=False)

    @cached_property
    def residues(self) -> str:
        """The sequence in the 20 standard amino acids and X."""
        return standardize_sequence(self.sequence)

    @cached_property
    def digest(self) -> str:
        """A hash of `residues`, which identifies the protein in caches and splits."""
        return hashlib.sha256(self.residues.encode()).hexdigest()[:_DIGEST_LENGTH]

    @property
    def profile(self) -> np.ndarray:
        """The `pssm` array. Accessing it raises `InputError` if `pssm` is None."""
        if self.pssm is None:
            raise InputError(f"{self.id} has no PSSM. Transform the proteins with siplab.Profiles(...) first.")
        return self.pssm

    @cached_property
    def profile_digest(self) -> str:
        """A hash of `residues` and `pssm`."""
        return hashlib.sha256(self.digest.encode() + self.profile.tobytes()).hexdigest()[:_DIGEST_LENGTH]

    @cached_property
    def cache_key(self) -> bytes:
        """A hash of every input that a feature can read: `id`, `residues` and `pssm`."""
        content_digest = self.digest if self.pssm is None else self.profile_digest
        return hashlib.sha256(repr((self.id, content_digest)).encode()).digest()


def clean_sequence(sequence_text: str, location: str) -> str:
    """Return `sequence_text` as upper-case one-letter codes. If it is invalid, raise `InputError` with `location`."""
    record = parse_record("sequence", split_sequence_lines(sequence_text), location)
    if record.problem:
        raise InputError(record.error_message)
    return record.sequence


def to_protein(record: SequenceRecord) -> Protein:
    """Convert a valid `record` to a `Protein`."""
    return Protein(record.id, record.sequence, record.pssm)


def to_proteins(proteins: Any) -> list[Protein]:
    """Convert any input of `iter_records` to a list of `Protein`. Raise one `InputError` for all invalid records."""
    if isinstance(proteins, list) and all(isinstance(protein, Protein) for protein in proteins):
        return list(proteins)
    return [to_protein(record) for record in require_valid_records(iter_records(proteins))]


def iter_records(proteins: Any) -> Iterator[SequenceRecord]:
    """Return a record for each element of the collection `proteins`.

    A data frame must have a `sequence` column. Its ids are its `id` column or its index. A dict or Series maps ids to
    sequences. Any other iterable contains proteins, Biopython records, (id, sequence) pairs, or strings, which are
    numbered from 1.
    """
    if isinstance(proteins, str | bytes | Protein) or not isinstance(proteins, Iterable):
        raise InputError(f"Expected a list of proteins or sequences, got a single {type(proteins).__name__}.")
    if is_frame(proteins):
        return _iter_frame_records(proteins)
    keyed_proteins = proteins.items() if hasattr(proteins, "items") else enumerate(proteins, 1)
    return starmap(_to_record, keyed_proteins)


def _iter_frame_records(frame: Any) -> Iterator[SequenceRecord]:
    description_column = find_column(frame, "description")
    descriptions = repeat("") if description_column is None else description_column
    ids, sequences = get_ids_and_sequences(frame)
    return map(_to_record, ids, sequences, descriptions, strict=False)


def _to_record(default_id: object, protein: Any, default_description: object = "") -> SequenceRecord:
    """Convert `protein` to a record, with `default_id` and `default_description` for its missing fields."""
    if isinstance(protein, SequenceRecord):
        return protein
    if isinstance(protein, Protein):
        return SequenceRecord(protein.id, protein.sequence, pssm=protein.pssm)
    if isinstance(protein, tuple) and len(protein) == 2:
        return _build_record(protein[0], protein[1], default_description)
    if hasattr(protein, "id") and hasattr(protein, "seq"):  # A Biopython SeqRecord.
        description = getattr(protein, "description", "").removeprefix(protein.id)
        return _build_record(protein.id, str(protein.seq), description)
    return _build_record(default_id, protein, default_description)


def _build_record(raw_id: object, sequence: object, raw_description: object) -> SequenceRecord:
    identifier = "" if is_missing(raw_id) else str(raw_id)
    description = "" if is_missing(raw_description) else str(raw_description)
    if identifier:
        location = f"Sequence {identifier[:MAX_DISPLAYED_ID_LENGTH]}"
    else:
        location = f"The sequence '{str(sequence)[:_SEQUENCE_EXCERPT_LENGTH]}...'"
    if isinstance(sequence, str):
        return parse_record(identifier, split_sequence_lines(sequence), location, description.strip())
    diagnosis = "is missing" if is_missing(sequence) else f"has type {type(sequence).__name__}, not str"
    problem = f"{diagnosis}. Pass each protein as one string of amino acids."
    return SequenceRecord(identifier, "", description, problem, location)


def deduplicate_proteins(proteins: Iterable[Protein]) -> list[Protein]:
    """Return one of `proteins` for each digest, sorted by digest so that the input order has no effect."""
    protein_by_digest = {protein.digest: protein for protein in proteins}
    return [protein_by_digest[digest] for digest in sorted(protein_by_digest)]
