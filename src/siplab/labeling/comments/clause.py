"""Negation, hedging and referent detection for a phrase in a UniProt subunit comment."""

import re
from enum import Enum
from typing import NamedTuple, Self


def compile_ignore_case(regex: str) -> re.Pattern[str]:
    """Compile `regex` with `re.IGNORECASE`."""
    return re.compile(regex, re.IGNORECASE)


# " (PubMed:123)" or " (By similarity)". Group 1 is set only for a citation.
EVIDENCE_TAG_PATTERN = compile_ignore_case(r" ?\((?:(PubMed|Ref\.)[^)]*|By similarity|Probable|Potential|Possible)\)")
# "ABC1", "GroEL" or "ABC1/DEF2", but not "DNA" or "ATP".
GENE_SYMBOL_REGEX = r"(?![DR]NA\b|[AG][TD]P\b)(?:[A-Z][A-Za-z]?[A-Z0-9]|[A-Z][a-z]{2}[A-Z0-9])[\w/-]*"
# "ABC1, DEF2 and GHI3".
_GENE_SYMBOL_LIST_REGEX = rf"{GENE_SYMBOL_REGEX}(?:(?:,| and| or|, and| and/or) {GENE_SYMBOL_REGEX})*"

# In the examples below, [brackets] mark the phrase. A pattern matches the text before or after it.

# "ABC1 [homodimer]", but not "ABC1-bound [homodimer]".
_PRECEDING_GENE_PATTERN = re.compile(
    rf"\b({_GENE_SYMBOL_LIST_REGEX})"
    r"(?<!-linked)(?<!-bound)(?<!-binding)(?<!dependent)(?<!induced)(?<!mediated) \(?$"
)
# "[homodimeric] ABC1", "[homodimerization] of ABC1" or "[homodimer] (ABC1 or DEF2)".
_FOLLOWING_GENE_PATTERN = re.compile(
    rf"(?:(?<=ic)|(?: forms?| formation)? of(?: the)?(?: [a-z]+){{0,3}}) ({_GENE_SYMBOL_LIST_REGEX})"
    rf"| \(({GENE_SYMBOL_REGEX} or {GENE_SYMBOL_REGEX})\)"
)
# "ABC1 also forms a [homodimer]".
_SUBJECT_GENE_PATTERN = re.compile(
    rf"(?:^|, |\band |\bwhile |\bwhereas )(?:The )?({_GENE_SYMBOL_LIST_REGEX}) "
    r"(?:(?:also|can|may|likely|probably|is|are|forms?|exists?|acts?|binds [DR]NA|as|an?|[a-z]+ly) )+$"
)
# "Isoform 2 forms a [homodimer]".
_ISOFORM_SUBJECT_PATTERN = re.compile(r"\b[Ii]soforms? \S+ (?:[a-z]+ )*$")
# "The complex exists as a [homodimer]" or "This heterodimer [self-associates]".
_COMPLEX_SUBJECT_PATTERN = compile_ignore_case(
    r"\b(?:(?:sub)?complex(?:es)?|hetero\w+mers?)(?:,? (?:that|which))? "
    r"(?:(?:is|are|can|may|also|likely|probably|proposed|to|forms?|an?|exists?|as|monomer or|further|then|obligatory|"
    r"assembles?|associates?|into) )+$"
    r"|\b(?:the|this|these|whole) (?:complex(?:es)?|hetero\w+mers?) $|\bheterodimeric\b.* to form an? $"
)
# "Interacts with a kinesin [homodimer]". Group 1 is the text between the verb and the phrase.
_INTERACTION_VERB_PATTERN = compile_ignore_case(
    r"\b(?:(?:interact|associat|complex|heterodimer|hetero\w+mer)\w*\b.*\bwith|binds?|bound to)\b(.*)"
)
# A word that ends the verb's object, such as "as" in "Binds DNA as a [homodimer]".
_OBJECT_END_PATTERN = compile_ignore_case(
    r"\b(?:as|forms?|forming|formation|into|its|via|when|upon|requires?|leads?|induces?|promot\w+|through|by|for|"
    r"inhibit\w+|prevent\w+|enhanc\w+|is|are|can|may|in|but|also|thereby)\b|\b(?:and|or) (?:an? )?$|, $"
)
# "A complex composed of a [homodimer]".
_COMPLEX_COMPONENT_PATTERN = compile_ignore_case(
    r"\b(?:complex|hetero\w+)\b.*\b(?:composed|consist\w+|compris\w+|contain\w+|made)\b"
)
# "enhances XYZ2 activity and [self-association]". Group 1 is the regulated gene.
_REGULATED_GENE_PATTERN = re.compile(
    rf"\b(?:enhanc|inhibit|promot|prevent|induc|block|regulat)\w+ (?:the )?({GENE_SYMBOL_REGEX}) "
)
# "Can form a stable [homodimer]", optionally after an isoform or chain name in square brackets.
_IMPLICIT_SUBJECT_PATTERN = compile_ignore_case(
    r"(?:\[[^]]*\]: )?(?:(?:can|may|also|probabl[ey]|forms?|exists?|acts?|functions?|binds?|to|[DR]NA|as|an?|both|able|"
    r"monomers?,?|and|or|\w+ly|high\w*|order|higher-order|large|stable|disulfide-linked|\w*parallel|seems|active|"
    r"soluble) )*"
)

# "Does not form [homodimers]", but not "Does not require zinc to [homodimerize]" or "not X but forms [homodimers]".
_PRECEDING_NEGATION_PATTERN = compile_ignore_case(
    r"\b(?:not|cannot|unable|incapable|fails?|no|neither|nor|never|rather than)\b"
    r"(?! only| require| affect| necessary| required| needed| modulate| alter| impair| prevent| essential| clear| known"
    r"| disrupt| inhibit| interfere| effect| involved| depend| influence)"
    r"(?:(?!\b(?:but|however|although|whereas|while|instead|unless|until|except|and (?:forms?|can|is|also))\b"
    r"|, (?:and|forms?|can)).)*$"
)
# "[Homodimers] were not detected".
_FOLLOWING_NEGATION_PATTERN = compile_ignore_case(
    r"(?: \w+)? (?:(?:is|are|was|were|has|have|could) not|cannot) (?:been |be )?(?:observed|detected|formed)"
)
# "May form [homodimers]", but not "May bind X but forms [homodimers]".
_PRECEDING_HEDGE_PATTERN = compile_ignore_case(
    r"\b(?:may|might|could|probabl[ey]|possibl[ey]|potential(?:ly)?|likely|seems?|appears?|proposed|putative|"
    r"thought|predicted|suggested|believed|presumably|perhaps|whether)\b(?:(?!\b(?:but|and (?:forms|can|is))\b).)*$"
)
# "[Homodimers] may exist" or "[Homodimerization] is proposed".
_FOLLOWING_HEDGE_PATTERN = compile_ignore_case(
    r"(?: form)? (?:(?:may|might) (?:form(?=[,.;]| \()|be formed|exist|occur)"
    r"|is (?:proposed|questioned|predicted|possible|likely|uncertain))"
)


class Referent(Enum):
    """The protein or complex that a phrase refers to."""

    ENTRY_PROTEIN = "the protein of the UniProt entry"
    AMBIGUOUS = "the protein of the UniProt entry or another protein"
    PARTNER = "an interaction partner"
    COMPLEX = "an entire complex"


class Phrase(NamedTuple):
    """A regular expression match in a sentence, with its context.

    Attributes
    ----------
    left_context : str
        The text from the start of the clause to the match, without evidence tags.
    matched_text : str
        The match.
    right_context : str
        The text from the match to the end of the sentence, without evidence tags.
    evidence_tags : str
        The citations and qualifiers, such as "(By similarity)", that follow the match in the sentence.
    """

    left_context: str
    matched_text: str
    right_context: str
    evidence_tags: str

    @classmethod
    def from_match(cls, match: re.Match[str]) -> Self:
        """Create a phrase from a `match` in a sentence."""
        clause_prefix = match.string[: match.start()].rpartition(";")[2]
        sentence_suffix = match.string[match.end() :]
        return cls(
            left_context=EVIDENCE_TAG_PATTERN.sub("", clause_prefix).lstrip(),
            matched_text=match[0],
            right_context=EVIDENCE_TAG_PATTERN.sub("", sentence_suffix),
            evidence_tags="".join(tag_match[0] for tag_match in EVIDENCE_TAG_PATTERN.finditer(sentence_suffix)),
        )

    @property
    def has_implicit_subject(self) -> bool:
        """Whether `left_context` names no subject, as in "Can form a", so that the subject is the entry's protein."""
        return bool(_IMPLICIT_SUBJECT_PATTERN.fullmatch(self.left_context))

    @property
    def is_negated(self) -> bool:
        """Whether `left_context` or `right_context` negates the phrase."""
        if _PRECEDING_NEGATION_PATTERN.search(self.left_context):
            return True
        return bool(_FOLLOWING_NEGATION_PATTERN.match(self.right_context))

    def is_uncertain(self, following_text: str) -> bool:
        """Return whether the phrase is hedged, or its next evidence tag is a qualifier rather than a citation.

        The next tag is searched for in the phrase's sentence, then in `following_text`.
        """
        if _PRECEDING_HEDGE_PATTERN.search(self.left_context) or _FOLLOWING_HEDGE_PATTERN.match(self.right_context):
            return True
        tag_match = EVIDENCE_TAG_PATTERN.search(self.evidence_tags + following_text)
        return tag_match is not None and tag_match[1] is None

    def resolve_referent(self, gene_names: set[str]) -> Referent:
        """Return the phrase's referent, given the normalized `gene_names` of the entry's protein."""
        referenced_genes = self._find_referenced_genes()
        is_adjective_of_gene = self.matched_text.endswith("ic") and bool(referenced_genes)  # "Homodimeric XYZ2"
        if self.has_implicit_subject and not is_adjective_of_gene:
            return Referent.ENTRY_PROTEIN
        if _COMPLEX_SUBJECT_PATTERN.search(self.left_context):
            return Referent.COMPLEX
        if referenced_genes:
            return self._resolve_named_referent(referenced_genes, gene_names)
        if self._is_interaction_object():
            return Referent.PARTNER
        if self._follows_regulated_partner(gene_names) or _COMPLEX_COMPONENT_PATTERN.search(self.left_context):
            return Referent.AMBIGUOUS
        return Referent.ENTRY_PROTEIN

    def _resolve_named_referent(self, referenced_genes: set[str], gene_names: set[str]) -> Referent:
        """Return the referent of a phrase that is attributed to `referenced_genes`."""
        if referenced_genes & gene_names:
            return Referent.ENTRY_PROTEIN
        if _SUBJECT_GENE_PATTERN.match(self.left_context):
            return Referent.AMBIGUOUS  # The subject may be an alias of the entry's protein that is not a gene name.
        if gene_names or self._is_interaction_object():
            return Referent.PARTNER
        return Referent.AMBIGUOUS

    def _is_interaction_object(self) -> bool:
        """Return whether the phrase is the grammatical object of a verb such as "interacts with"."""
        verb_match = _INTERACTION_VERB_PATTERN.search(self.left_context)
        return verb_match is not None and not _OBJECT_END_PATTERN.search(verb_match[1])

    def _follows_regulated_partner(self, gene_names: set[str]) -> bool:
        """Return whether `left_context` describes the regulation of a gene that is not in `gene_names`."""
        regulation_match = _REGULATED_GENE_PATTERN.search(self.left_context)
        return regulation_match is not None and gene_names.isdisjoint(extract_gene_symbols(regulation_match[1]))

    def _find_referenced_genes(self) -> set[str]:
        """Return the normalized gene symbols to which the phrase is attributed, as in "ABC1 homodimer"."""
        if _ISOFORM_SUBJECT_PATTERN.search(self.left_context):
            return set()
        gene_match = (
            _PRECEDING_GENE_PATTERN.search(self.left_context)
            or _FOLLOWING_GENE_PATTERN.match(self.matched_text + self.right_context, len(self.matched_text))
            or _SUBJECT_GENE_PATTERN.search(self.left_context)
        )
        if gene_match is None:
            return set()
        return extract_gene_symbols(gene_match[gene_match.lastindex or 0])


def normalize_gene_name(gene_name: str) -> str:
    """Return `gene_name` in uppercase and without hyphens, for comparison."""
    return gene_name.upper().replace("-", "")


def extract_gene_symbols(comment_text: str) -> set[str]:
    """Return the normalized gene symbols in `comment_text`, including the parts of `ABC1/DEF2` and `ABC1-DEF2`."""
    symbol_parts = []
    for symbol in re.findall(rf"\b{GENE_SYMBOL_REGEX}", comment_text):
        symbol_parts += symbol.split("/")
        symbol_parts += symbol.split("-")
    return {normalize_gene_name(symbol_part) for symbol_part in symbol_parts}
