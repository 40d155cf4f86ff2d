"""Detection of the phrases in one sentence of a subunit comment that describe the protein's oligomeric state.

Only an explicit term, such as "homodimer", states a homo-oligomer. Any other assembly term is a possible homo-oligomer,
unless the sentence negates it or attributes it to other proteins, so an ambiguous comment yields no negative label.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from siplab.labeling.comments.clause import (
    GENE_SYMBOL_REGEX,
    Phrase,
    Referent,
    compile_ignore_case,
    extract_gene_symbols,
)
from siplab.labeling.comments.stoichiometry import NUMBER_REGEX, OLIGOMER_PREFIX_REGEX, parse_subunit_count


class MentionType(Enum):
    """The oligomeric state that a phrase describes, and whether the phrase is certain."""

    OLIGOMER = auto()
    POSSIBLE_OLIGOMER = auto()
    MONOMER = auto()
    POSSIBLE_MONOMER = auto()


class Mention(NamedTuple):
    """A phrase that describes an oligomeric state."""

    mention_type: MentionType
    phrase: Phrase


# In the examples below, [brackets] mark the phrase where a pattern matches its left or right context.

# "homodimer", "homo- and heterodimer", "homophilic", "self-associates" or "tetramer of identical subunits".
_HOMO_OLIGOMER_PATTERN = compile_ignore_case(
    rf"\b\w*homo-? ?{OLIGOMER_PREFIX_REGEX}?mer\w*|\bhomo(?!log)\w+mer\w*"
    r"|\bhomo-?(?:,? (?:and|or|and/or|as well as) (?:an? )?|/|, )hetero-? ?\w+"
    r"|\bhomophilic\w*|\bhomotypic(?:ally|(?= (?:and \w+ )?(?:interactions?|binding|associat\w+|complex\w*|\w+mer\w*)\b"
    r"(?! motif)))|\bhomo-?(?:complex|filament|interact|associat)\w*"
    rf"|\b(?:self[- ]*|auto-?)(?:associat|interact|assembl|aggregat|bind|ligand|{OLIGOMER_PREFIX_REGEX}mer)\w*"
    r"|\b\w+mer of (?:\w+ )?identical (?:subunits|chains)"
)
# "with itself" or "binds self".
_SELF_REFERENCE_PATTERN = compile_ignore_case(r"(?:\b(?:with|to|binds?|and|or)|,) (?:both )?(?:it)?self\b(?!-)")
# "interacts", "binds" or "dimerizes".
_BINDING_TERM_PATTERN = compile_ignore_case(r"\b(?:interact\w*|bind\w*|associat\w+|complex\w*|\w+mer\w*)\b")
# "phosphorylation [and self]".
_MODIFICATION_CONTEXT_PATTERN = compile_ignore_case(r"\b(?:stabili|phosphoryl|ubiquitin)\w+ $")
# "RNA homopolymer" or "ADP-ribose polymers".
_NUCLEIC_ACID_POLYMER_PATTERN = compile_ignore_case(
    r"[RD]NA,? (?:or [RD]NA )?homopolymer|homopolymer\w* (?:of )?[RD]NA|ribohomopolymer"
    r"|(?:ADP-ribose|[RD]NA) polymers?\b"
)

# "dimer" or "polymerizes" without a prefix; also "heterotetramer", since 4 or more subunits are rarely all distinct.
_GENERIC_OLIGOMER_PATTERN = compile_ignore_case(
    rf"(?<!\w)(?<!hetero-)(?<!hetero )(?<!homo-)(?<!homo )(?<!self-){OLIGOMER_PREFIX_REGEX}mer(?:s|ic|i[sz]\w+)?\b"
    rf"|\bhetero-? ?(?!di|tri|oligo|multi){OLIGOMER_PREFIX_REGEX}mer(?:s|ic)?\b"
)
# "filaments", "capsid" or "ring", but not the RING domain.
_ASSEMBLY_SHAPE_PATTERN = compile_ignore_case(
    r"(?<![\w-])(?:(?:proto)?filament(?:s|ous)?|fibrils?|fib(?:er|re)s?|(?-i:[Rr]ings?)|capsids?|lattices?|cages?|"
    r"shells?|aggregates?|aggregation|clusters|amyloid|arrays?|sheets|spirals?|tubes?|barrel|doughnut|toroid\w*|"
    r"(?:icos|oct)ahedr\w+|spheres?|cylinders?|pores?|helical|high(?:er)?[- ]order)\b"
)
# "assembles into long [filaments]".
_ASSEMBLY_VERB_PATTERN = compile_ignore_case(
    r"\b(?:form(?:s|ing|ed)?|formation of|assembl\w+|arrang\w+|organi[sz]\w+|into|its|undergo\w*) (?:\S+ ){0,5}$"
)
# "identical subunits", "each monomer", "domain-swapped" or "12 subunits form".
_IMPLIED_OLIGOMER_PATTERN = compile_ignore_case(
    r"(?<!non-)\bidentical (?:\S+ )?(?:subunits|chains|monomers|polypeptides)|\b(?:both|each|adjacent|two) monomers?\b"
    r"|\b(?:an)?other (?:molecules?|copy|copies) of (?:itself|the (?:same )?protein)|\bdomain[- ]swap\w+"
    rf"|\b{NUMBER_REGEX} (?:subunits|chains|protomers) (?:form|assemble|are arranged|per turn)"
    rf"|\b{NUMBER_REGEX}-polypeptide"
    r"|\bisoforms? \S+ (?:\w+ )?(?:interacts?|associates?|binds?) (?:with |to )?isoform"
)
# "two copies of", "alpha(3)", "2:2", or the number in "3 ABC1 subunits".
_COPY_NUMBER_PATTERN = compile_ignore_case(
    rf"\b(?:{NUMBER_REGEX}|multiple|several|many) (?:or more )?(?:copies|molecules|protomers)\b"
    r"(?: each)?(?: of(?: each)?)?"
    rf"|\b(?:alpha|beta|gamma|(?-i:[a-c]))\({NUMBER_REGEX}(?:-\d+)?\)|\b(?-i:[A-Z][a-z]{{2}}[A-Z])\({NUMBER_REGEX}\)"
    rf"|(?<![\w.-]){NUMBER_REGEX}"
    rf"(?= (?:(?-i:{GENE_SYMBOL_REGEX}) (?:subunits|chains|molecules|monomers)|(?:heavy|light) chains))"
    rf"|\b{NUMBER_REGEX} subunits of(?= (?-i:{GENE_SYMBOL_REGEX}))|\b([2-9]):\1\b|\b{NUMBER_REGEX}(?= hetero\w+mers\b)"
)
# The number in "of two alpha chains", but not in "of two different chains".
_COMPONENT_COUNT_PATTERN = compile_ignore_case(
    rf"(?:(?<=\bof )|(?<=\band )|(?<=, )){NUMBER_REGEX}"
    r"(?= (?!different|distinct|non-?identical|other|types|kDa|hetero|"
    r"subunits|chains|proteins|polypeptides|components|units|copies|molecules))"
)
# A sentence that specifies a composition: "tetramer" or "consists of 2 ".
_COMPOSITION_PATTERN = compile_ignore_case(rf"mer(?:s|ic)?\b|\b(?:composed|consist\w+) of {NUMBER_REGEX} ")
# "[trimer] of ABC1, DEF2 and GHI3" or "[trimer] with DEF2 and GHI3".
_COMPONENT_LIST_PATTERN = compile_ignore_case(
    r"\)?,? (?:\([^)]*\) )?(?:\S+ )?(?:(?:sub)?complex(?:es)?,? )?(?:(?:that|which) (?:is )?)?(?:at least )?"
    r"(?:(?P<with_partners>with)|between|of|composed|consist\w+|compris\w+|contain\w+|formed|made)\b"
    r"(?P<components>[^;]*)"
)
# "ABC1", "alpha" or "catalytic".
_COMPONENT_NAME_PATTERN = compile_ignore_case(
    rf"\b(?:(?-i:{GENE_SYMBOL_REGEX})|(?:an)?other|alpha|beta|gamma|delta|epsilon|zeta|heavy|light|large|small|"
    r"catalytic|regulatory)\b"
)
# A component list that allows repeats: " identical chains" or " two dimers".
_REPEATED_COMPONENT_PATTERN = compile_ignore_case(
    rf"\b(?:either|itself|identical|alone)\b|^ (?:{NUMBER_REGEX} )?(?:\S+ )?\w+mers\b"
)
# "(also named DEF2)".
_PARENTHETICAL_PATTERN = re.compile(r"\([^)]*\)")
# "[heptameric] XYZ complex".
_COMPLEX_NAME_PATTERN = compile_ignore_case(r"(?:[ -]\S+){0,4}? \(?(?:sub)?complex")
# "Component of the [heptameric]".
_COMPLEX_MEMBERSHIP_PATTERN = compile_ignore_case(
    r"\b(?:component|part|subunit|member|found|identified) (?:of|in) (?:\S+ ){1,3}$"
)
# "actin [filaments]".
_CYTOSKELETON_PATTERN = compile_ignore_case(r"\b(?:actin|tubulin|microtubules?|intermediate|keratin|stress|collagen) $")
_POLYMER_PATTERN = compile_ignore_case(r"polymer|filament|fibril|lattice|array|capsid")
# "two copies of" followed by " ABC1" or " subunit ABC1".
_COUNTED_GENE_PATTERN = re.compile(rf" (?:\S+ )?{GENE_SYMBOL_REGEX}")
# "Interacts with XYZ2 and ABC1.". Group 1 is the list.
_PARTNER_LIST_PATTERN = re.compile(
    rf"(?:Interacts|Associates) with ((?:{GENE_SYMBOL_REGEX}(?:,| and|, and) )*{GENE_SYMBOL_REGEX})(?:[.;]| \()"
)
# ", ", " and " or ", and ".
_LIST_SEPARATOR_PATTERN = re.compile(r",? (?:and )?")

_MONOMER_PATTERN = compile_ignore_case(r"\bmonomer(?:s|ic)?\b")
# "is a [monomer]".
_COPULA_PATTERN = compile_ignore_case(r"\b(?:is|are|as|be) (?:an? )?$")
# "Homodimer or [monomer]" or "becomes [monomeric]".
_ALTERNATIVE_STATE_PATTERN = compile_ignore_case(r"(?:\b(?:and|or|becomes?|into|to)|mers?,) (?:an? )?$|^the $")
# "[Monomeric] in solution", but not "[monomeric] actin".
_PREDICATIVE_CONTEXT_PATTERN = re.compile(r"[.,;]| (?:\(|in|and|or|upon|when|at|form|protein|enzyme)")
# "Binds to [monomers]".
_BINDING_VERB_PATTERN = compile_ignore_case(r"\bbinds? (?:to )?$")
# "Mainly [monomeric]" or "[Monomer] in the absence of zinc".
_CONDITIONAL_STATE_PATTERN = compile_ignore_case(
    r"\b(?:mainly|mostly|predominantly|primarily|largely|also|absence|presence|when|unless|until|equilibrium|inactive|"
    r"dissociat\w+|unstimulated|latent|unliganded|apo\w*)\b"
)


def find_mentions(sentence: str, following_text: str, gene_names: set[str]) -> Iterator[Mention]:
    """Yield the mentions in `sentence` of the state of the protein with the normalized `gene_names`.

    The first evidence tag in `following_text` applies to a phrase that no tag follows in `sentence`.
    """
    sentence = _NUCLEIC_ACID_POLYMER_PATTERN.sub("nucleic acid", sentence)
    yield from _find_homo_oligomer_mentions(sentence, following_text, gene_names)
    yield from _find_self_binding_mentions(sentence, following_text)
    for phrase in _find_possible_assemblies(sentence, gene_names):
        yield Mention(MentionType.POSSIBLE_OLIGOMER, phrase)
    yield from _find_monomer_mentions(sentence, following_text, gene_names)


def _find_phrases(pattern: re.Pattern[str], sentence: str) -> list[Phrase]:
    """Return the matches of `pattern` in `sentence` that are not negated."""
    phrases = map(Phrase.from_match, pattern.finditer(sentence))
    return [phrase for phrase in phrases if not phrase.is_negated]


def _find_homo_oligomer_mentions(sentence: str, following_text: str, gene_names: set[str]) -> Iterator[Mention]:
    """Yield a mention for each explicit term in `sentence`, such as "homodimer", that may refer to the protein."""
    for phrase in _find_phrases(_HOMO_OLIGOMER_PATTERN, sentence):
        referent = phrase.resolve_referent(gene_names)
        if referent in (Referent.ENTRY_PROTEIN, Referent.AMBIGUOUS):
            is_certain = referent is Referent.ENTRY_PROTEIN and not phrase.is_uncertain(following_text)
            yield Mention(MentionType.OLIGOMER if is_certain else MentionType.POSSIBLE_OLIGOMER, phrase)


def _find_self_binding_mentions(sentence: str, following_text: str) -> Iterator[Mention]:
    """Yield a mention for each reflexive phrase in `sentence`, such as "interacts with itself"."""
    for phrase in _find_phrases(_SELF_REFERENCE_PATTERN, sentence):
        if _MODIFICATION_CONTEXT_PATTERN.search(phrase.left_context):
            continue
        has_binding_term = bool(_BINDING_TERM_PATTERN.search(phrase.left_context + phrase.matched_text))
        is_certain = has_binding_term and not phrase.is_uncertain(following_text)
        yield Mention(MentionType.OLIGOMER if is_certain else MentionType.POSSIBLE_OLIGOMER, phrase)


def _find_possible_assemblies(sentence: str, gene_names: set[str]) -> Iterator[Phrase]:
    """Yield the phrases in `sentence` that may describe self-assembly, such as "forms polymers" or "two copies of"."""
    assembly_phrases = _find_phrases(_GENERIC_OLIGOMER_PATTERN, sentence)
    for phrase in _find_phrases(_ASSEMBLY_SHAPE_PATTERN, sentence):
        if phrase.has_implicit_subject or _ASSEMBLY_VERB_PATTERN.search(phrase.left_context):
            assembly_phrases.append(phrase)
    for phrase in assembly_phrases:
        if phrase.resolve_referent(gene_names) is not Referent.PARTNER and not _excludes_self_assembly(phrase):
            yield phrase

    for phrase in _find_phrases(_IMPLIED_OLIGOMER_PATTERN, sentence):
        if phrase.resolve_referent(gene_names) is not Referent.PARTNER:
            yield phrase

    copy_number_phrases = _find_phrases(_COPY_NUMBER_PATTERN, sentence)
    if _COMPOSITION_PATTERN.search(sentence):
        copy_number_phrases += _find_phrases(_COMPONENT_COUNT_PATTERN, sentence)
    for phrase in copy_number_phrases:
        if _may_count_entry_protein(phrase, gene_names):
            yield phrase

    if partner_list_match := _PARTNER_LIST_PATTERN.match(sentence):
        partner_names = _LIST_SEPARATOR_PATTERN.split(partner_list_match[1].upper())
        if gene_names.intersection(partner_names):
            yield Phrase.from_match(partner_list_match)


def _excludes_self_assembly(phrase: Phrase) -> bool:
    """Return whether the assembly in `phrase` cannot contain two copies of the entry's protein.

    This is true for "a trimer of ABC1, DEF2 and GHI3", and false for "a hexamer of ABC1 and DEF2".
    """
    if _CYTOSKELETON_PATTERN.search(phrase.left_context):
        return True
    if _POLYMER_PATTERN.search(phrase.matched_text):  # A polymer of heterodimers contains many copies of each subunit.
        return False
    if _COMPLEX_NAME_PATTERN.match(phrase.right_context) and _COMPLEX_MEMBERSHIP_PATTERN.search(phrase.left_context):
        return True
    list_match = _COMPONENT_LIST_PATTERN.match(phrase.right_context)
    if not list_match or _REPEATED_COMPONENT_PATTERN.search(list_match["components"]):
        return False
    component_list = _PARENTHETICAL_PATTERN.sub("", list_match["components"])  # These are synonyms and alternatives.
    component_names = {component_name.upper() for component_name in _COMPONENT_NAME_PATTERN.findall(component_list)}
    component_count = len(component_names)
    if list_match["with_partners"]:
        component_count += 1  # The entry's protein is not in the list.
    return component_count >= max(parse_subunit_count(phrase), 2)


def _may_count_entry_protein(phrase: Phrase, gene_names: set[str]) -> bool:
    """Return whether the copy number in `phrase`, such as "two copies of", may refer to a gene in `gene_names`."""
    if not gene_names or not _COUNTED_GENE_PATTERN.match(phrase.right_context):
        return True
    return bool(gene_names & extract_gene_symbols(phrase.right_context))


def _find_monomer_mentions(sentence: str, following_text: str, gene_names: set[str]) -> Iterator[Mention]:
    """Yield the mentions for each occurrence of the term "monomer" in `sentence`.

    "Monomer" and "is a monomer" state a monomer. A conditional statement, such as "Mainly monomeric", also implies
    a possible oligomer.
    """
    for phrase in _find_phrases(_MONOMER_PATTERN, sentence):
        is_asserted = phrase.has_implicit_subject or bool(_COPULA_PATTERN.search(phrase.left_context))
        if not is_asserted and not _ALTERNATIVE_STATE_PATTERN.search(phrase.left_context):
            continue
        referent = phrase.resolve_referent(gene_names)
        if referent in (Referent.PARTNER, Referent.COMPLEX) or _is_partner_monomer(phrase):
            continue
        if _CONDITIONAL_STATE_PATTERN.search(phrase.left_context + phrase.right_context):
            yield Mention(MentionType.POSSIBLE_OLIGOMER, phrase)
            yield Mention(MentionType.POSSIBLE_MONOMER, phrase)
        elif is_asserted and referent is Referent.ENTRY_PROTEIN and not phrase.is_uncertain(following_text):
            yield Mention(MentionType.MONOMER, phrase)
        else:
            yield Mention(MentionType.POSSIBLE_MONOMER, phrase)


def _is_partner_monomer(phrase: Phrase) -> bool:
    """Return whether `phrase` describes a binding partner, as in "monomeric actin" or "Binds to monomers"."""
    if phrase.matched_text.lower() == "monomeric" and not _PREDICATIVE_CONTEXT_PATTERN.match(phrase.right_context):
        return True
    return bool(_BINDING_VERB_PATTERN.search(phrase.left_context))
