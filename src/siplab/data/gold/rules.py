"""The rules that map a protein's evidence to a label (Liu et al. 2016, doi:10.1007/s00726-016-2226-z)."""

from dataclasses import dataclass, fields
from enum import Enum

from siplab.errors import InputError
from siplab.labeling.comments.annotation import CommentClass
from siplab.labeling.evidence import ProteinEvidence
from siplab.labeling.states.known_state import UNIPROT_STRATUM

_STRATUM_BY_LABEL = {1: "interactions", 0: "unannotated", None: ""}


class RuleOutcome(Enum):
    """The labeling rules, in order of evaluation. The first rule that matches a protein determines its label.

    Attributes
    ----------
    rule : str
        The description of the rule in the evidence and counts tables.
    label : int or None
        1 for a positive, 0 for a negative, or None for an excluded protein.
    """

    ISOFORM = "isoform of another record", None
    TOO_SHORT = "too short", None
    TOO_LONG = "too long", None
    HOMO_OLIGOMER = "homo-oligomer in UniProt", 1
    PUBLICATIONS = "enough publications", 1
    SMALL_SCALE = "enough small-scale experiments", 1
    LARGE_SCALE = "enough large-scale experiments", 1
    TOO_FEW_EXPERIMENTS = "too few direct experiments", None
    UNCERTAIN_COMMENT = "inferred or uncertain in UniProt", None
    INDIRECT_EVIDENCE = "other evidence of self-interaction", None
    DUPLICATE_SEQUENCE = "same sequence as a protein with evidence", None
    MONOMER = "monomer in UniProt", 0
    NO_UNIPROT_ENTRY = "not in the UniProt files", None
    NOT_MONOMER = "not a known monomer", None
    NO_EVIDENCE = "no evidence of self-interaction", 0

    def __init__(self, rule: str, label: int | None) -> None:
        self.rule = rule
        self.label = label

    @property
    def stratum(self) -> str:
        """The source of the label: "uniprot", "interactions" or "unannotated". It is empty for an excluded protein."""
        if self in (RuleOutcome.HOMO_OLIGOMER, RuleOutcome.MONOMER):
            return UNIPROT_STRATUM
        return _STRATUM_BY_LABEL[self.label]


@dataclass(frozen=True)
class Rules:
    """The inclusive thresholds and the options of the labeling rules.

    A protein is a positive if UniProt annotates it as a homo-oligomer, or if its direct self-interactions reach one of
    `publications`, `small_scale` and `large_scale`.

    Parameters
    ----------
    min_length : int, default=50
        The minimum sequence length of a labeled protein.
    max_length : int, default=5000
        The maximum sequence length of a labeled protein.
    publications : int, default=2
        The number of publications that is sufficient for a positive.
    small_scale : int, default=1
        The number of small-scale experiments that is sufficient for a positive.
    large_scale : int, default=2
        The number of large-scale experiments that is sufficient for a positive.
    small_scale_limit : int, default=100
        The maximum number of interactor pairs in a small-scale publication.
    keep_unlisted : bool, default=False
        Whether a protein that is missing from the UniProt files can be a negative.
    monomers_only : bool, default=False
        Whether only the proteins that UniProt annotates as monomers are negatives.

    Examples
    --------
    >>> Rules(small_scale=2, large_scale=3).publications
    2
    """

    min_length: int = 50
    max_length: int = 5000
    publications: int = 2
    small_scale: int = 1
    large_scale: int = 2
    small_scale_limit: int = 100
    keep_unlisted: bool = False
    monomers_only: bool = False

    def __post_init__(self) -> None:
        """Validate the thresholds."""
        threshold_names = [rule_field.name for rule_field in fields(self) if rule_field.type is int]
        for threshold_name in threshold_names:
            threshold = getattr(self, threshold_name)
            if threshold < 1:
                option_name = threshold_name.replace("_", "-")
                raise InputError(f"--{option_name}: expected an integer of at least 1, got {threshold}.")
        if self.min_length > self.max_length:
            raise InputError(
                f"--min-length ({self.min_length}) exceeds --max-length ({self.max_length}). "
                "Decrease --min-length or increase --max-length."
            )

    def select_outcome(
        self, sequence_length: int, evidence: ProteinEvidence, has_duplicate_with_evidence: bool
    ) -> RuleOutcome:
        """Return the outcome of the first rule that matches a protein.

        Parameters
        ----------
        sequence_length : int
            The number of residues in the protein.
        evidence : ProteinEvidence
            The evidence that the protein self-interacts.
        has_duplicate_with_evidence : bool
            Whether a protein with an identical sequence has any evidence of self-interaction.

        Returns
        -------
        RuleOutcome
            The matching rule and its label.
        """
        comment_class = evidence.subunit.verdict
        condition_by_outcome = {
            RuleOutcome.TOO_SHORT: sequence_length < self.min_length,
            RuleOutcome.TOO_LONG: sequence_length > self.max_length,
            RuleOutcome.HOMO_OLIGOMER: comment_class is CommentClass.STATED,
            RuleOutcome.PUBLICATIONS: len(evidence.publication_ids) >= self.publications,
            RuleOutcome.SMALL_SCALE: evidence.small_scale_count >= self.small_scale,
            RuleOutcome.LARGE_SCALE: evidence.large_scale_count >= self.large_scale,
            RuleOutcome.TOO_FEW_EXPERIMENTS: bool(evidence.publication_ids),
            RuleOutcome.UNCERTAIN_COMMENT: comment_class is CommentClass.UNCERTAIN,
            RuleOutcome.INDIRECT_EVIDENCE: bool(evidence.indirect_evidence),
            RuleOutcome.DUPLICATE_SEQUENCE: has_duplicate_with_evidence,
            RuleOutcome.MONOMER: comment_class is CommentClass.MONOMER,
            RuleOutcome.NO_UNIPROT_ENTRY: not (evidence.has_uniprot_entry or self.keep_unlisted),
            RuleOutcome.NOT_MONOMER: self.monomers_only,
        }
        for outcome, is_satisfied in condition_by_outcome.items():
            if is_satisfied:
                return outcome
        return RuleOutcome.NO_EVIDENCE
