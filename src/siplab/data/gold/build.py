"""Labeling of a proteome from UniProt files and interaction exports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from siplab.data.gold.result import CLASS_NAME_BY_LABEL, GoldStandard, LabelDecision, OutputPaths
from siplab.data.gold.rules import RuleOutcome, Rules
from siplab.errors import InputError
from siplab.labeling.comments.annotation import CommentClass
from siplab.labeling.evidence import EvidenceCollector, ProteinEvidence
from siplab.labeling.interactions.reader import read_interactions
from siplab.labeling.proteome import Proteome, build_proteome_from_entries, read_proteome
from siplab.labeling.states.known_state import UNIPROT_STRATUM, KnownState, cite_uniprot
from siplab.labeling.uniprot import UniProtEntry, read_uniprot
from siplab.runtime.filesystem import PathLike, create_workspace
from siplab.runtime.progress import logger

_LABEL_BY_COMMENT_CLASS = {CommentClass.MONOMER: 0, CommentClass.STATED: 1}


def build(
    proteome: PathLike | None = None,
    uniprot: Sequence[PathLike] = (),
    interactions: Sequence[PathLike] = (),
    rules: Rules | None = None,
) -> GoldStandard:
    """Label proteins from UniProt files and from MITAB or BioGRID files.

    Parameters
    ----------
    proteome : path-like, optional
        A FASTA file of the proteins to label. By default, the entries of the `uniprot` files are labeled.
    uniprot : sequence of path-like
        UniProt flat files or table exports.
    interactions : sequence of path-like
        PSI-MITAB or BioGRID files. At least one of `uniprot` and `interactions` must be non-empty.
    rules : Rules, optional
        The thresholds and options. By default ``Rules()``.

    Returns
    -------
    GoldStandard
        A decision for each protein, and the counts of input rows.

    Examples
    --------
    >>> gold_standard = build("yeast.fasta", ["yeast.tsv.gz"], ["intact.txt.gz"])  # doctest: +SKIP
    >>> labels = [decision.outcome.label for decision in gold_standard.decisions]  # doctest: +SKIP
    """
    if not (uniprot or interactions):
        raise InputError("No evidence files were specified. Pass --uniprot, --interactions or both.")
    rules = rules or Rules()
    if not uniprot:
        if rules.monomers_only:
            raise InputError("--monomers-only requires UniProt comments. Pass --uniprot, or omit --monomers-only.")
        rules = replace(rules, keep_unlisted=True)
    interaction_files = [(_prefetch_first_record(read_interactions(path), path), path) for path in interactions]

    collector = _collect_uniprot_evidence(proteome, uniprot)
    for interaction_records, path in interaction_files:
        collector.add_interactions(interaction_records, path)
    evidence_by_accession = collector.aggregate_evidence(rules.small_scale_limit)
    decisions = _apply_rules(rules, collector.proteome, evidence_by_accession)

    if not (uniprot and interactions):
        missing_input = "interaction" if uniprot else "UniProt"
        logger.warning("No %s files were specified, so some negatives may be known to self-interact.", missing_input)
    for missing_label in {0, 1} - {decision.outcome.label for decision in decisions}:
        logger.warning(
            "No protein is labeled %s, so the dataset cannot be used for training. See the counts table.",
            CLASS_NAME_BY_LABEL[missing_label],
        )
    return GoldStandard(decisions, collector.input_counts)


def known_states(uniprot: Sequence[PathLike], proteome: PathLike | None = None) -> list[KnownState]:
    """Return the entries of `uniprot`, of any length, annotated as a monomer or a homo-oligomer but not both.

    Parameters
    ----------
    uniprot : sequence of path-like
        UniProt flat files or table exports.
    proteome : path-like, optional
        A FASTA file that provides the proteins. By default, the sequences are read from the `uniprot` files.

    Returns
    -------
    list of KnownState
        The states, each with its `protein`, `label`, `subunits` (0 if unknown) and UniProt `sentence`.
    """
    collector = _collect_uniprot_evidence(proteome, uniprot)
    states = []
    for accession, evidence in collector.aggregate_evidence(Rules.small_scale_limit).items():
        annotation = evidence.subunit
        if annotation.verdict not in _LABEL_BY_COMMENT_CLASS or annotation.is_also_monomer:
            continue
        state = KnownState(
            protein=collector.proteome.proteins[accession],
            label=_LABEL_BY_COMMENT_CLASS[annotation.verdict],
            subunits=annotation.subunits,
            stratum=UNIPROT_STRATUM,
            evidence=cite_uniprot(annotation.sentence),
        )
        states.append(state)
    return states


def plan_outputs(table: PathLike, inputs: Sequence[PathLike]) -> OutputPaths:
    """Return the output paths `NAME.tsv`, `NAME.evidence.tsv` and `NAME.counts.tsv` for the path `table`.

    Raise `InputError` if the parent directory is not writable, or if an output path is a directory or one of `inputs`.
    """
    table_path = Path(table).expanduser()
    suffix = table_path.suffix
    if suffix.lower() not in {".tsv", ".csv"}:
        raise InputError(
            f"Cannot write {table_path}: expected the suffix .tsv or .csv, got '{suffix}'. Change the suffix of --out."
        )
    output_paths = OutputPaths(
        table=table_path,
        evidence=table_path.with_suffix(f".evidence{suffix}"),
        counts=table_path.with_suffix(f".counts{suffix}"),
    )
    input_paths = [Path(input_path).expanduser() for input_path in inputs]
    existing_input_paths = [input_path for input_path in input_paths if input_path.exists()]
    try:
        for output_path in output_paths:
            if output_path.is_dir():
                raise InputError(f"Cannot write {output_path}: it is a directory. Set --out to a valid path.")
            if output_path.exists() and any(map(output_path.samefile, existing_input_paths)):
                raise InputError(f"Cannot write {output_path}: it is an input file. Set --out to a valid path.")
        with create_workspace(table_path.parent):  # Raises OSError if the directory is not writable.
            return output_paths
    except OSError as error:
        raise InputError(f"Cannot write {table_path}: {error.strerror}. Set --out to a valid path.") from error


def _collect_uniprot_evidence(proteome_path: PathLike | None, uniprot_paths: Sequence[PathLike]) -> EvidenceCollector:
    """Return a collector with the evidence in `uniprot_paths`, whose entries are the default proteome."""
    uniprot_files: list[tuple[Iterable[UniProtEntry], PathLike]] = [
        (_prefetch_first_record(read_uniprot(path), path), path) for path in uniprot_paths
    ]
    if proteome_path is None:
        uniprot_files = [(list(entries), path) for entries, path in uniprot_files]  # The entries are iterated twice.
        proteome = build_proteome_from_entries(uniprot_files)
    else:
        proteome = read_proteome(proteome_path)
    collector = EvidenceCollector(proteome)
    for entries, path in uniprot_files:
        collector.add_entries(entries, path)
    return collector


def _prefetch_first_record[T](records: Iterator[T], path: PathLike) -> Iterator[T]:
    """Return an iterator over `records` after reading the first, so that an invalid `path` fails early."""
    first_record = next(records, None)
    if first_record is None:
        raise InputError(f"{path} has a header but no data rows. Export it again, or omit it.")
    return chain([first_record], records)


def _apply_rules(
    rules: Rules, proteome: Proteome, evidence_by_accession: dict[str, ProteinEvidence]
) -> list[LabelDecision]:
    """Return a decision for each main record of `proteome`, followed by one for each isoform."""
    sequences_with_evidence = {
        protein.residues
        for accession, protein in proteome.proteins.items()
        if evidence_by_accession[accession].suggests_self_interaction
    }
    decisions = []
    for accession, protein in proteome.proteins.items():
        evidence = evidence_by_accession[accession]
        has_duplicate_with_evidence = protein.residues in sequences_with_evidence
        outcome = rules.select_outcome(len(protein.sequence), evidence, has_duplicate_with_evidence)
        decisions.append(LabelDecision(protein, outcome, evidence))
    decisions += [LabelDecision(isoform, RuleOutcome.ISOFORM, ProteinEvidence()) for isoform in proteome.isoforms]
    return decisions
