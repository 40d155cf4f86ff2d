"""The result of building a gold standard, and its three output tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from siplab.data.gold.rules import RuleOutcome
from siplab.data.proteins import Protein
from siplab.io.tables import write_table
from siplab.labeling.evidence import ProteinEvidence
from siplab.labeling.states.known_state import UNIPROT_STRATUM, UNKNOWN_COUNT

CLASS_NAME_BY_LABEL = {1: "positive", 0: "negative", None: "left out"}

_MAX_WRITTEN_PUBLICATION_IDS = 50
_DATASET_COLUMNS = ("id", "sequence", "label", "subunits", "stratum")
_COUNT_COLUMNS = ("class", "rule", "count")
_EVIDENCE_COLUMNS = (
    "id",
    "length",
    "class",
    "rule",
    "subunit",
    "subunit_sentence",
    "publications",
    "small_scale",
    "large_scale",
    "publication_ids",
    "other_evidence",
)


class LabelDecision(NamedTuple):
    """The label of one protein and the evidence for it.

    Attributes
    ----------
    protein : Protein
        The protein, with its `id` and `sequence`.
    outcome : RuleOutcome
        The rule that matched, with its `rule` description, `stratum` and `label`.
    evidence : ProteinEvidence
        The evidence of self-interaction. `evidence.subunit` is the classification of the subunit comment.
    """

    protein: Protein
    outcome: RuleOutcome
    evidence: ProteinEvidence

    @property
    def subunits(self) -> int:
        """The subunit count if the label and the count are from the UniProt comment, otherwise 0."""
        return self.evidence.subunit.subunits if self.outcome.stratum == UNIPROT_STRATUM else UNKNOWN_COUNT


class OutputPaths(NamedTuple):
    """The paths of the labeled table, the evidence table and the counts table."""

    table: Path
    evidence: Path
    counts: Path


@dataclass(frozen=True)
class GoldStandard:
    """The labeled proteome that `build` returns.

    Attributes
    ----------
    decisions : list of LabelDecision
        One decision for each record of the proteome.
    input_counts : Counter of str
        The number of input rows in each category.
    """

    decisions: list[LabelDecision]
    input_counts: Counter[str]

    def counts(self) -> list[tuple[str, str, int]]:
        """Return the rows of the counts table.

        Returns
        -------
        list of (str, str, int)
            The class, the description and the protein count of each rule, followed by ``"input"``, the category and
            the row count of each category in `input_counts`.
        """
        outcome_counts = Counter(decision.outcome for decision in self.decisions)
        rule_rows = [
            (CLASS_NAME_BY_LABEL[outcome.label], outcome.rule, outcome_counts[outcome]) for outcome in RuleOutcome
        ]
        input_rows = [("input", category, row_count) for category, row_count in sorted(self.input_counts.items())]
        return [*rule_rows, *input_rows]

    def write(self, outputs: OutputPaths) -> None:
        """Write the labeled table that `dataset=custom` reads, the evidence table and the counts table.

        Parameters
        ----------
        outputs : OutputPaths
            The paths from `plan_outputs`.
        """
        write_table(outputs.evidence, self._iter_evidence_rows())
        write_table(outputs.counts, [_COUNT_COLUMNS, *self.counts()])
        write_table(outputs.table, self._iter_dataset_rows())

    def _iter_dataset_rows(self) -> Iterator[Sequence[object]]:
        yield _DATASET_COLUMNS
        for decision in self.decisions:
            protein, outcome, _ = decision
            if outcome.label is not None:
                yield protein.id, protein.sequence, outcome.label, decision.subunits or "", outcome.stratum

    def _iter_evidence_rows(self) -> Iterator[Sequence[object]]:
        yield _EVIDENCE_COLUMNS
        for protein, outcome, evidence in self.decisions:
            yield (
                protein.id,
                len(protein.sequence),
                CLASS_NAME_BY_LABEL[outcome.label],
                outcome.rule,
                evidence.subunit.verdict.name.lower(),
                evidence.subunit.sentence,
                len(evidence.publication_ids),
                evidence.small_scale_count,
                evidence.large_scale_count,
                "|".join(evidence.publication_ids[:_MAX_WRITTEN_PUBLICATION_IDS]),
                "|".join(sorted(evidence.indirect_evidence)),
            )
