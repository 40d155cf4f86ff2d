"""Classification of UniProt's "Subunit structure" comments by oligomeric state and subunit count.

A comment is split into sentences, and the highest-priority mention in any sentence determines its class.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from siplab.labeling.comments.clause import EVIDENCE_TAG_PATTERN, Phrase, normalize_gene_name
from siplab.labeling.comments.mentions import Mention, MentionType, find_mentions
from siplab.labeling.comments.stoichiometry import resolve_subunit_count


class CommentClass(IntEnum):
    """The classification of a subunit comment, in increasing order of priority.

    Attributes
    ----------
    NONE
        No assembly is mentioned, or it is negated, or it consists of other proteins.
    MONOMER
        A monomer is stated, and no phrase indicates a possible oligomer.
    UNCERTAIN
        A homo-oligomer is inferred or hedged, or an assembly may contain several copies of the protein.
    STATED
        A homo-oligomer is stated.
    """

    NONE = 0
    MONOMER = 1
    UNCERTAIN = 2
    STATED = 3


class SubunitAnnotation(NamedTuple):
    """The result of parsing the subunit comments of one UniProt entry.

    Attributes
    ----------
    verdict : CommentClass
        The classification of the comments.
    sentence : str
        The sentence that determined `verdict`, followed by its comment's ECO evidence codes.
    subunits : int
        1 for a monomer, the subunit count of a stated homo-oligomer, or 0 if the count is unknown.
    is_also_monomer : bool
        Whether a stated homo-oligomer is also reported to occur as a monomer.
    """

    verdict: CommentClass
    sentence: str = ""
    subunits: int = 0
    is_also_monomer: bool = False


_INFERRED_MENTION_TYPES = {
    MentionType.OLIGOMER: MentionType.POSSIBLE_OLIGOMER,
    MentionType.MONOMER: MentionType.POSSIBLE_MONOMER,
}
# "{ECO:0000269|PubMed:1, ECO:0000250}.".
_EVIDENCE_BLOCK_PATTERN = re.compile(r"\{ECO:[^}]*\}\.?")
_EVIDENCE_CODE_PATTERN = re.compile(r"ECO:\d+")
# The codes for an experiment, an author statement, and (two codes) experiment with computation, as in a structure.
_EXPERIMENTAL_CODE_PATTERN = re.compile(r"ECO:\s*(?:0000269|0000303|0000244|0007744)")
# "PubMed:123" or "Ref.4".
_CITATION_PATTERN = re.compile(r"PubMed:\d+|Ref\.\d+")
# The space in "Homodimer. Binds XYZ2", but not in "E. coli".
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=\.) ?;? (?=[A-Z0-9\[(])")


def parse_subunit_comment(comment_text: str, gene_names: Iterable[str] = ()) -> SubunitAnnotation:
    """Classify the subunit comments of one UniProt entry.

    Parameters
    ----------
    comment_text : str
        The entry's comments. If there are several, each starts with "SUBUNIT:".
    gene_names : iterable of str, optional
        The protein's gene names, which distinguish its homodimer from a partner's.

    Returns
    -------
    SubunitAnnotation
        The classification, the sentence that determined it and the subunit count.

    Examples
    --------
    >>> parse_subunit_comment("Interacts with the ABC1 homodimer.", ["XYZ2"]).verdict.name
    'NONE'
    >>> parse_subunit_comment("Homohexamer; dimer of trimers.").subunits
    6
    """
    normalized_names = {normalize_gene_name(gene_name) for gene_name in gene_names}
    phrases_by_type: defaultdict[MentionType, list[Phrase]] = defaultdict(list)
    first_sentence_by_type: dict[MentionType, str] = {}
    for comment in " ".join(comment_text.split()).split("SUBUNIT:"):
        for mention, sentence in _find_comment_mentions(comment, normalized_names):
            phrases_by_type[mention.mention_type].append(mention.phrase)
            first_sentence_by_type.setdefault(mention.mention_type, sentence)

    stated_phrases = phrases_by_type[MentionType.OLIGOMER]
    possible_phrases = phrases_by_type[MentionType.POSSIBLE_OLIGOMER]
    monomer_phrases = phrases_by_type[MentionType.MONOMER]
    if stated_phrases:
        return SubunitAnnotation(
            CommentClass.STATED,
            first_sentence_by_type[MentionType.OLIGOMER],
            subunits=resolve_subunit_count(stated_phrases, possible_phrases),
            is_also_monomer=bool(monomer_phrases or phrases_by_type[MentionType.POSSIBLE_MONOMER]),
        )
    if possible_phrases:
        return SubunitAnnotation(CommentClass.UNCERTAIN, first_sentence_by_type[MentionType.POSSIBLE_OLIGOMER])
    if monomer_phrases:
        return SubunitAnnotation(CommentClass.MONOMER, first_sentence_by_type[MentionType.MONOMER], subunits=1)
    return SubunitAnnotation(CommentClass.NONE)


def _find_comment_mentions(comment: str, gene_names: set[str]) -> Iterator[tuple[Mention, str]]:
    """Yield each mention in one `comment`, and its sentence with the comment's evidence codes appended."""
    evidence_block = "".join(_EVIDENCE_BLOCK_PATTERN.findall(comment))
    comment_body = " ".join(_EVIDENCE_BLOCK_PATTERN.sub("", comment).split())
    is_inferred = bool(evidence_block) and not _EXPERIMENTAL_CODE_PATTERN.search(evidence_block)
    block_citations = set(_CITATION_PATTERN.findall(evidence_block))
    inline_citations = set(_CITATION_PATTERN.findall(comment_body))
    # If every publication is cited inline, an untagged sentence has no citation, so the next tag applies to it.
    is_fully_cited = bool(evidence_block) and block_citations <= inline_citations

    sentences = _SENTENCE_BOUNDARY_PATTERN.split(comment_body)
    for sentence_index, sentence in enumerate(sentences):
        following_text = ""
        if is_fully_cited and not EVIDENCE_TAG_PATTERN.search(sentence):
            following_text = " ".join(sentences[sentence_index + 1 :])
        for mention_type, phrase in find_mentions(sentence, following_text, gene_names):
            if is_inferred:
                mention_type = _INFERRED_MENTION_TYPES.get(mention_type, mention_type)
            yield Mention(mention_type, phrase), _append_evidence_codes(sentence, evidence_block)


def _append_evidence_codes(sentence: str, evidence_block: str) -> str:
    """Return `sentence` followed by the distinct codes in `evidence_block`, as in "Homodimer. {ECO:0000250}"."""
    evidence_codes = sorted(set(_EVIDENCE_CODE_PATTERN.findall(evidence_block)))
    code_suffix = " {" + ", ".join(evidence_codes) + "}" if evidence_codes else ""
    return (sentence.strip(" ;") + code_suffix).strip()
