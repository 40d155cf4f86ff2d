"""Heuristics that detect names, prose, nucleotides and annotation tracks in a sequence field.

Almost every letter is an amino acid code, so the alphabet alone does not identify a protein. These functions use
length, case, layout and letter frequencies.
"""

import re
from collections import Counter
from itertools import groupby

from siplab.io.sequence_limits import MIN_SEQUENCE_LENGTH, MIN_UNAMBIGUOUS_LENGTH

_PLACEHOLDER_PATTERN = re.compile(
    r"[\W\d]*|#?N/?A|N[DA]N?|NONE|NULL|NIL|TB[ADC]|MISSING|UNKNOWN|EMPTY|PENDING|DELETED|TRUE|FALSE|SEQ"
    r"|(UN)?AVAILABLE|SEQUENCE( ?(UN|NOT ?)AVAILABLE)?",
    re.IGNORECASE,
)

_COMMON_BLOCK_LENGTHS = {1, 3, 5, 10}
_MAX_WORD_LENGTH = 99
_MIN_VOWEL_FRACTION = 0.3
_MIN_FULL_LINE_FRACTION = 0.75

_NUCLEOTIDE_PATTERN = re.compile("[ACGTUNRYKMSWBDHV]+")
_MIN_NUCLEOTIDE_LENGTH = 5
_MIN_BASE_FRACTION = 0.9
# Fish antifreeze glycoproteins are the only Swiss-Prot sequences that resemble DNA.
_ANTIFREEZE_PATTERN = re.compile("(AAT){4,}A*")

_ANNOTATION_ALPHABET_PATTERN = re.compile("[HECGITSBLOMP]{10,}")
# Secondary structure codes, or membrane topology codes.
_ANNOTATION_PATTERN = re.compile("(?=.*[HE])[HECGITSBL]+|(?=.*[IO])[SIOMLTPB]+")
_MIN_MEAN_RUN_LENGTH = 2
_TRACK_COUNTS = (2, 3, 4)  # Each count includes the sequence itself.
_MAX_TRACK_ALPHABET_SIZE = 3
_MIN_PROTEIN_ALPHABET_SIZE = 10


def is_placeholder(text: str) -> bool:
    """Return whether `text` has no letters, or denotes a missing value, such as `N/A`."""
    return bool(_PLACEHOLDER_PATTERN.fullmatch(text))


def is_prose(line: str, is_first_line: bool) -> bool:
    """Return whether the space-separated tokens of `line` include words, based on their length, case and letters."""
    tokens = line.removesuffix("*").split()
    if len(tokens) < 2:
        return False
    token_lengths = [len(token) for token in tokens]
    block_length = token_lengths[0]
    if is_evenly_wrapped(token_lengths) and block_length in _COMMON_BLOCK_LENGTHS:
        return False
    if not (line.isupper() or line.islower()):
        return min(token_lengths) < MIN_UNAMBIGUOUS_LENGTH
    if line.islower() or re.search("[BJOU]", line):  # These letters are common in words and rare in proteins.
        return sum(token_lengths) < MIN_UNAMBIGUOUS_LENGTH * len(tokens)

    starts_with_name = token_lengths[0] < MIN_UNAMBIGUOUS_LENGTH and not tokens[0].startswith("M")
    continues_with_protein = token_lengths[1] >= MIN_UNAMBIGUOUS_LENGTH and tokens[1].startswith("M")
    return is_first_line and starts_with_name and continues_with_protein


def is_evenly_wrapped(lengths: list[int]) -> bool:
    """Return whether all `lengths` equal the first, except that the last may be smaller."""
    return all(length == lengths[0] for length in lengths[:-1]) and lengths[-1] <= lengths[0]


def has_word_like_vowel_fraction(text: str, letter_count: int) -> bool:
    """Return whether lower-case vowels are at least `_MIN_VOWEL_FRACTION` of the `letter_count` letters of `text`.

    The result is False unless `MIN_SEQUENCE_LENGTH <= letter_count < MIN_UNAMBIGUOUS_LENGTH`.
    """
    if not MIN_SEQUENCE_LENGTH <= letter_count < MIN_UNAMBIGUOUS_LENGTH:
        return False
    return len(re.findall("[aeiouy]", text)) >= _MIN_VOWEL_FRACTION * letter_count


def is_word(sequence: str) -> bool:
    """Return whether `sequence` has at most `_MAX_WORD_LENGTH` letters, and more O codes than a protein plausibly has.

    A sequence with two of J, X and Z is not a word, because those are codes for ambiguous residues.
    """
    if len(sequence) > _MAX_WORD_LENGTH:
        return False
    max_pyrrolysine_count = 0 if len(sequence) < MIN_UNAMBIGUOUS_LENGTH else 1
    return sequence.count("O") > max_pyrrolysine_count and len(set(sequence) & set("JXZ")) < 2


def is_nucleotide_sequence(sequence: str) -> bool:
    """Return whether `sequence` consists of IUPAC nucleotide codes, at least 90% of them A, C, G, T, U or N."""
    if len(sequence) < _MIN_NUCLEOTIDE_LENGTH or not _NUCLEOTIDE_PATTERN.fullmatch(sequence):
        return False
    if _ANTIFREEZE_PATTERN.fullmatch(sequence):
        return False
    base_count = sum(map(sequence.count, "ACGTUN"))
    return base_count >= _MIN_BASE_FRACTION * len(sequence)


def is_structure_annotation(letters: str) -> bool:
    """Return whether `letters` consists of runs of secondary structure or membrane topology codes."""
    if not (_ANNOTATION_ALPHABET_PATTERN.fullmatch(letters) and _ANNOTATION_PATTERN.fullmatch(letters)):
        return False
    run_count = sum(1 for _ in groupby(letters))
    return len(letters) >= _MIN_MEAN_RUN_LENGTH * run_count


def find_outlier_line(lines_by_index: dict[int, str]) -> int | None:
    """Return the key in `lines_by_index` of a line whose case or length is inconsistent with the others, or None."""
    widths = [len(line) for line in lines_by_index.values()]
    max_width = max(widths)
    if max_width < 2 * MIN_UNAMBIGUOUS_LENGTH:
        return None

    lower_case_indices = [line_index for line_index, line in lines_by_index.items() if line != line.upper()]
    if len(lower_case_indices) == 1 and len(lines_by_index) > 1:
        lower_case_line = lines_by_index[lower_case_indices[0]]
        if re.search("[ o]", lower_case_line) or len(lower_case_line) < MIN_UNAMBIGUOUS_LENGTH:
            return lower_case_indices[0]

    # Text that was wrapped twice also has short lines, but their width repeats.
    width_counts = Counter(widths)
    # A final stop character may be on a separate line.
    last_position = max(position for position, width in enumerate(widths) if width > 1)
    line_indices = list(lines_by_index)
    for position, width in enumerate(widths[: last_position + 1]):
        is_remainder = position == last_position and widths[position - 1] >= _MIN_FULL_LINE_FRACTION * max_width
        if width < MIN_UNAMBIGUOUS_LENGTH and width_counts[width] == 1 and not is_remainder:
            return line_indices[position]
    return None


def find_annotation_line(lines_by_index: dict[int, str]) -> int | None:
    """Return the key in `lines_by_index` of the first line of a per-residue annotation track, or None."""
    lines = list(lines_by_index.values())
    for track_count in _TRACK_COUNTS:
        lines_per_track, remainder = divmod(len(lines), track_count)
        if lines_per_track == 0 or remainder:
            continue
        sequence_lines = lines[:lines_per_track]
        track_lines = lines[-lines_per_track:]
        if list(map(len, sequence_lines)) != list(map(len, track_lines)):
            continue
        if _is_annotation_track("".join(track_lines).upper(), "".join(sequence_lines)):
            return list(lines_by_index)[-lines_per_track]
    return None


def _is_annotation_track(track: str, sequence: str) -> bool:
    if len(track) < MIN_UNAMBIGUOUS_LENGTH:
        return False
    if len(set(track)) <= _MAX_TRACK_ALPHABET_SIZE and len(set(sequence)) >= _MIN_PROTEIN_ALPHABET_SIZE:
        return True
    return is_structure_annotation(track)
