"""PSI-BLAST's ASCII matrices (`-out_ascii_pssm`).

A title is followed by a header of amino acids, then by one row for each residue: its position, its letter and twenty
log-odds scores, in columns that are three (legacy BLAST) or four (BLAST+) characters wide. Scores are right-aligned
and may have no space between them, as in `-9-10`. The rest of each row is ignored.
"""

import re

import numpy as np

from siplab.errors import InputError
from siplab.io.alphabet import AMINO_ACIDS, UNKNOWN_RESIDUE_INDEX, encode_residues, standardize_sequence
from siplab.io.sequence_limits import MAX_SEQUENCE_LENGTH
from siplab.io.text import open_text
from siplab.runtime.filesystem import PathLike

_HEADER_PATTERN = re.compile(r"^(?:[ \t]+[A-Z]){20}(?=\s)", re.MULTILINE)
_ROW_PATTERN = re.compile(r"\s*(?P<position>\d+)\s+(?P<residue>[A-Za-z*])(?P<scores>(?:\s*-\d+|\s+\d+){20})(?=\s|$)")
_REGENERATE_HINT = "Regenerate it with 'siplab profiles' or psiblast's -out_ascii_pssm."
_MAX_FILE_CHARACTERS = 250 * MAX_SEQUENCE_LENGTH  # A row has fewer than 200 characters.
_SCORE_RANGE = np.iinfo(np.int8)

_SIGNATURE_SEARCH_LENGTH = 200
_UNSUPPORTED_FORMAT_NAMES = {
    "PssmWithParameters": "an ASN.1 checkpoint (from -out_pssm)",
    r"Pos\s+Cns\s": "an MMseqs2 profile",
    "^HMMER|^HHsearch": "a hidden Markov model",
}

# BLAST's fixed-width row layout.
_SCORE_WIDTHS = {3, 4}
_POSITION_WIDTH = 5
_RESIDUE_OFFSET = 6
_POSITION_DIGIT_WEIGHTS = np.array([10_000, 1000, 100, 10, 1])

_SPACE_BYTE = ord(" ")
_MINUS_BYTE = ord("-")
_ZERO_BYTE = np.uint8(ord("0"))
_BYTE_TO_DIGIT = np.zeros(256, np.int16)
_BYTE_TO_DIGIT[ord("0") : ord("9") + 1] = range(10)


def format_pssm(residues: str, scores: np.ndarray) -> str:
    """Return `scores` in the BLAST+ layout, with the percentages of an alignment that contains only `residues`."""
    column_headers = "".join(f"{amino_acid:>4}" for amino_acid in AMINO_ACIDS)
    title = "Last position-specific scoring matrix computed: BLOSUM62 rows, as no homolog was found"
    lines = ["", title, f"{' ' * 9}{column_headers} {column_headers}"]
    for position, (residue, row_scores) in enumerate(zip(residues, scores.tolist(), strict=True), 1):
        score_cells = "".join(f"{score:4d}" for score in row_scores)
        percentage_cells = "".join(" 100" if amino_acid == residue else "   0" for amino_acid in AMINO_ACIDS)
        lines.append(f"{position:5d} {residue}  {score_cells} {percentage_cells}  0.00 0.00")
    lines += ["", f"{' ' * 22}K         Lambda", ""]
    return "\n".join(lines)


def read_pssm(path: PathLike, sequence: str | None = None) -> np.ndarray:
    """Read a position-specific scoring matrix in PSI-BLAST's ASCII format.

    Parameters
    ----------
    path : path-like
        The output of ``psiblast -out_ascii_pssm``, plain or compressed.
    sequence : str, optional
        The expected sequence. If it is given, the residues in the file must match it.

    Returns
    -------
    ndarray of shape (length, 20), dtype int8
        The log-odds scores, with columns in the order ``ARNDCQEGHILKMFPSTWYV``.

    Raises
    ------
    InputError
        If the file is missing, truncated or in another format, or does not match `sequence`.
    """
    with open_text(path) as file:
        content = file.read(_MAX_FILE_CHARACTERS)
    if len(content) == _MAX_FILE_CHARACTERS:
        raise InputError(
            f"{path} reaches the limit of {_MAX_FILE_CHARACTERS:,} characters for a matrix of up to "
            f"{MAX_SEQUENCE_LENGTH:,} residues. {_REGENERATE_HINT}"
        )
    return parse_pssm(content, str(path), sequence)


def parse_pssm(content: str, source_name: str, sequence: str | None = None) -> np.ndarray:
    """Return the scores in the file `content`, like `read_pssm`. `source_name` appears in errors."""
    header_match = _find_header(content, source_name)
    header = header_match[0]
    body_start = content.find("\n", header_match.end()) + 1
    footer_offset = content.rfind("Lambda", body_start)
    has_footer = footer_offset >= 0
    if not has_footer and sequence is None:
        raise InputError(f"{source_name} is truncated: the 'K Lambda' footer is missing. {_REGENERATE_HINT}")
    body_end = content.rfind("\n", body_start, footer_offset) if has_footer else None
    body = _remove_stop_row(content[body_start:body_end].rstrip())

    residues, scores = _parse_fixed_width_rows(body, header) or _parse_rows_with_regex(body, source_name)
    if sequence is not None:
        _check_residues_match(residues, sequence, source_name)
    column_headers = header.split()
    column_order = [column_headers.index(amino_acid) for amino_acid in AMINO_ACIDS]
    return np.ascontiguousarray(scores[:, column_order], dtype=np.int8)


def _find_header(content: str, source_name: str) -> re.Match[str]:
    """Return the match of the amino acid header. Raise `InputError` if `content` is in another format."""
    for signature_pattern, format_name in _UNSUPPORTED_FORMAT_NAMES.items():
        if re.search(signature_pattern, content[:_SIGNATURE_SEARCH_LENGTH]):
            raise InputError(f"{source_name} is {format_name}, not a PSI-BLAST ASCII matrix. {_REGENERATE_HINT}")
    header_match = _HEADER_PATTERN.search(content)
    if header_match is None or sorted(header_match[0].split()) != sorted(AMINO_ACIDS):
        raise InputError(
            f"{source_name} is not a PSI-BLAST ASCII matrix: it has no header of 20 amino acids. {_REGENERATE_HINT}"
        )
    return header_match


def _remove_stop_row(body: str) -> str:
    """Return `body` without the row that psiblast writes for a final `*` in the query."""
    last_newline_offset = body.rfind("\n")
    if last_newline_offset >= 0 and body[last_newline_offset:].split()[1:2] == ["*"]:
        return body[:last_newline_offset]
    return body


def _parse_fixed_width_rows(body: str, header: str) -> tuple[str, np.ndarray] | None:
    """Return the residues and scores of `body` with vectorized operations, or None unless it has BLAST's layout."""
    score_width = len(header) - len(header[:-1].rstrip())
    first_score_offset = len(header) - len(AMINO_ACIDS) * score_width
    if score_width not in _SCORE_WIDTHS or first_score_offset <= _RESIDUE_OFFSET:
        return None
    lines = body.encode().split(b"\n")
    # The matrix includes one character after the last score.
    characters = np.array(lines, f"S{len(header) + 1}").view(np.uint8).reshape(len(lines), -1)

    # The last three characters of a score have one of the forms "  5", " -5", " 12" and "-12".
    first_score_end = first_score_offset + score_width
    sign_bytes, tens_bytes, units_bytes = (
        np.ascontiguousarray(characters[:, first_score_end - distance : -1 : score_width]) for distance in (3, 2, 1)
    )
    tens_digits = tens_bytes - _ZERO_BYTE  # Unsigned subtraction maps every non-digit to 10 or more.
    units_digits = units_bytes - _ZERO_BYTE
    has_two_digits = tens_digits < 10
    is_valid = (units_digits < 10) & (has_two_digits | (tens_bytes == _SPACE_BYTE) | (tens_bytes == _MINUS_BYTE))
    is_valid &= (sign_bytes == _SPACE_BYTE) | (has_two_digits & (sign_bytes == _MINUS_BYTE))
    if not is_valid.all() or (characters[:, -1] > _SPACE_BYTE).any():
        return None
    position_bytes = characters[:, :_POSITION_WIDTH]
    positions = _BYTE_TO_DIGIT[position_bytes] @ _POSITION_DIGIT_WEIGHTS
    if not np.array_equal(positions, np.arange(1, len(lines) + 1)):
        return None

    # Multiplying by the boolean masks is faster than np.where.
    magnitudes = (units_digits + has_two_digits * tens_digits * np.uint8(10)).view(np.int8)
    is_negative = (sign_bytes == _MINUS_BYTE) | (tens_bytes == _MINUS_BYTE)
    signs = 1 - 2 * is_negative.view(np.int8)
    residues = characters[:, _RESIDUE_OFFSET].tobytes().decode("latin-1")
    return residues, magnitudes * signs


def _parse_rows_with_regex(body: str, source_name: str) -> tuple[str, np.ndarray]:
    """Return the residues and scores of `body`, whose columns may have any spacing. Scores are clipped to int8."""
    residues = []
    score_rows = []
    for position, line in enumerate(filter(str.strip, body.split("\n")), 1):
        row_match = _ROW_PATTERN.match(line)
        if row_match is None or int(row_match["position"]) != position:
            raise InputError(
                f"{source_name}: the row of residue {position} is missing, truncated or malformed. {_REGENERATE_HINT}"
            )
        residues.append(row_match["residue"])
        score_rows.append([float(score) for score in re.findall(r"-?\d+", row_match["scores"])])
    if not score_rows:
        raise InputError(f"{source_name} is truncated: it has no rows. {_REGENERATE_HINT}")
    return "".join(residues), np.clip(score_rows, _SCORE_RANGE.min, _SCORE_RANGE.max).astype(np.int8)


def _check_residues_match(residues: str, sequence: str, source_name: str) -> None:
    """Raise `InputError` unless the matrix's `residues` equal `sequence`. An unknown residue matches any residue."""
    if len(residues) != len(sequence):
        raise InputError(
            f"{source_name} has {len(residues)} rows for a protein of {len(sequence)} residues: "
            f"it is truncated or does not match the sequence. {_REGENERATE_HINT}"
        )
    actual_codes = encode_residues(standardize_sequence(residues.upper()))
    expected_codes = encode_residues(standardize_sequence(sequence))
    is_comparable = (actual_codes != UNKNOWN_RESIDUE_INDEX) & (expected_codes != UNKNOWN_RESIDUE_INDEX)
    mismatch_indices = np.flatnonzero(is_comparable & (actual_codes != expected_codes))
    if len(mismatch_indices):
        residue_index = mismatch_indices[0]
        raise InputError(
            f"{source_name} does not match the sequence: at residue {residue_index + 1}, "
            f"expected {sequence[residue_index]}, got {residues[residue_index]}. {_REGENERATE_HINT}"
        )
