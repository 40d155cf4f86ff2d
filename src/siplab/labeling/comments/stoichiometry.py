"""Subunit counts from terms such as "homohexamer", "24-mer" and "homooligomer of 12 subunits"."""

from collections.abc import Iterable

from siplab.labeling.comments.clause import Phrase, compile_ignore_case

_SUBUNIT_COUNT_BY_PREFIX = {
    "di": 2,
    "tri": 3,
    "tetra": 4,
    "penta": 5,
    "hexa": 6,
    "hepta": 7,
    "octa": 8,
    "octo": 8,
    "nona": 9,
    "deca": 10,
    "undeca": 11,
    "dodeca": 12,
    "trideca": 13,
    "tetradeca": 14,
    "pentadeca": 15,
    "hexadeca": 16,
    "heptadeca": 17,
    "octadeca": 18,
    "eicosa": 20,
    "icosa": 20,
    "tetracosa": 24,
}
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBER_BY_WORD: dict[str, int] = {word: number for number, word in enumerate(_NUMBER_WORDS.split(), start=2)}
_NUMERIC_PREFIX_REGEX = "|".join(_SUBUNIT_COUNT_BY_PREFIX)

# An integer greater than 1: "two" or "24".
NUMBER_REGEX = rf"(?:{'|'.join(_NUMBER_BY_WORD)}|[2-9]|[1-9]\d+)"
# The part of an oligomer's name before "mer": "hexa", "oligo" or "24-".
OLIGOMER_PREFIX_REGEX = rf"(?:{_NUMERIC_PREFIX_REGEX}|oligo|multi|poly|{NUMBER_REGEX}-)"

# "hexamer" (group 1 is the prefix) or "24-mer" (group 2 is the number).
_OLIGOMER_NAME_PATTERN = compile_ignore_case(rf"({_NUMERIC_PREFIX_REGEX})mer|({NUMBER_REGEX})-mer")
# "homooligomer of 12 subunits". Group 1 is the number.
_EXPLICIT_COUNT_PATTERN = compile_ignore_case(
    rf"\w*mers?,? (?:composed |consisting |made )?of ({NUMBER_REGEX}) "
    r"(?:identical )?(?:subunits|chains|monomers|protomers)"
)
# An assembly of unbounded size: "homooligomer", "polymerizes" or "filaments".
_UNBOUNDED_ASSEMBLY_PATTERN = compile_ignore_case(
    r"(?:oligo|multi|poly)mers?$|polymeri|^(?:filaments?|fibrils?|aggregates|high(?:er)?[- ]order)$"
)
# The left context of a subassembly: "tetramer of " or "formed of two ".
_SUBASSEMBLY_CONTEXT_PATTERN = compile_ignore_case(
    rf"\b(?:\w+mers? of|(?:of|as|by|from) {NUMBER_REGEX})(?: [\w-]+){{0,2}} $"
)
# The right context of a lower bound: " or higher".
_LOWER_BOUND_CONTEXT_PATTERN = compile_ignore_case(r" (?:or|and|and/or) (?:an? )?(?:higher|larger)")


def parse_subunit_count(phrase: Phrase) -> int:
    """Return the subunit count that `phrase` specifies, or 0 if it specifies none."""
    if name_match := _OLIGOMER_NAME_PATTERN.search(phrase.matched_text):
        prefix, number_token = name_match.groups()
        return _SUBUNIT_COUNT_BY_PREFIX[prefix.lower()] if prefix else _parse_number(number_token)
    count_match = _EXPLICIT_COUNT_PATTERN.search(phrase.matched_text + phrase.right_context)
    if count_match and count_match.start() < len(phrase.matched_text):
        return _parse_number(count_match[1])
    return 0


def _parse_number(number_token: str) -> int:
    """Convert `number_token`, such as "24" or "two", to an integer."""
    return int(number_token) if number_token.isdecimal() else _NUMBER_BY_WORD[number_token.lower()]


def resolve_subunit_count(stated_phrases: Iterable[Phrase], possible_phrases: Iterable[Phrase]) -> int:
    """Return the unique subunit count of the homo-oligomers in `stated_phrases`, or 0 if there are several or none.

    A subassembly, such as the trimers in "homohexamer of two homotrimers", is not a second state. The result is also 0
    if an assembly in `possible_phrases`, which are hedged or have unspecified subunits, may be larger.
    """
    assembly_phrases = [
        phrase for phrase in stated_phrases if not _SUBASSEMBLY_CONTEXT_PATTERN.search(phrase.left_context)
    ]
    subunit_counts = {parse_subunit_count(phrase) for phrase in assembly_phrases} - {0}
    if len(subunit_counts) != 1:
        return 0
    [subunit_count] = subunit_counts
    assembly_phrases += [phrase for phrase in possible_phrases if not phrase.matched_text.lower().startswith("hetero")]
    if any(_may_exceed_count(phrase, subunit_count) for phrase in assembly_phrases):
        return 0
    return subunit_count


def _may_exceed_count(phrase: Phrase, subunit_count: int) -> bool:
    """Return whether the assembly in `phrase` may have more than `subunit_count` subunits."""
    if _LOWER_BOUND_CONTEXT_PATTERN.match(phrase.right_context):
        return True
    parsed_count = parse_subunit_count(phrase)
    if parsed_count == 0:
        return bool(_UNBOUNDED_ASSEMBLY_PATTERN.search(phrase.matched_text))
    return parsed_count > subunit_count
