import subprocess
import sys
from typing import NamedTuple

import pytest
from labeling.input_files import (
    COIMMUNOPRECIPITATION,
    FLAT_FILE_WITH_SEQUENCES,
    PHYSICAL_ASSOCIATION,
    capture_warnings,
    format_mitab_row,
    format_uniprot_export,
    label_first_protein,
    make_sequence,
    write_file,
    write_proteome,
)
from support import read_tsv

from siplab.cli.main import build_parser
from siplab.data.custom import load_custom
from siplab.data.gold.build import build, known_states
from siplab.data.gold.rules import RuleOutcome, Rules
from siplab.errors import InputError


class RuleCase(NamedTuple):
    """A protein and its expected outcome. It has no UniProt entry if `comment` is None."""

    accession: str
    sequence: str
    expected_outcome: RuleOutcome
    comment: str | None = ""
    partners: str = ""


RULE_CASES = [
    RuleCase("P00001", make_sequence(1, 50), RuleOutcome.HOMO_OLIGOMER, "Homodimer."),
    RuleCase("P00002", make_sequence(2, 5000), RuleOutcome.NO_EVIDENCE, "Interacts with the ABC1 homodimer.", "P00001"),
    RuleCase("P00003", make_sequence(3, 49), RuleOutcome.TOO_SHORT, "Homodimer."),
    RuleCase("P00004", make_sequence(4, 5001), RuleOutcome.TOO_LONG),
    RuleCase("P00005", make_sequence(5), RuleOutcome.UNCERTAIN_COMMENT, "=Homodimer (By similarity)."),
    RuleCase("P00006", make_sequence(6), RuleOutcome.INDIRECT_EVIDENCE, partners="P00001; P00006"),
    RuleCase("P00007", make_sequence(1, 50), RuleOutcome.DUPLICATE_SEQUENCE),
    RuleCase("P00008", make_sequence(8), RuleOutcome.NO_UNIPROT_ENTRY, comment=None),
    RuleCase("P00009", make_sequence(10), RuleOutcome.UNCERTAIN_COMMENT, "Forms polymers."),
    RuleCase("P00010", make_sequence(11), RuleOutcome.INDIRECT_EVIDENCE, "Monomer.", "P00010"),
    RuleCase("P00001-2", make_sequence(9), RuleOutcome.ISOFORM, comment=None),
]


def run_build_command(*arguments):
    args = build_parser().parse_command(["dataset", "build", *map(str, arguments)])
    args.handler(args)


def write_rule_cases(directory):
    """Write `RULE_CASES` to `directory`, and return the paths of the proteome and of the UniProt table."""
    fasta_records = [f">{rule_case.accession}\n{rule_case.sequence}\n" for rule_case in RULE_CASES]
    uniprot_lines = ["Entry\tSubunit structure\tInteracts with\n"]
    for rule_case in RULE_CASES:
        if rule_case.comment is not None:
            uniprot_lines.append(f"{rule_case.accession}\t{rule_case.comment}\t{rule_case.partners}\n")
    proteome_path = write_file(directory / "proteome.fasta.gz", "".join(fasta_records))
    uniprot_path = write_file(directory / "uniprot.tsv", "".join(uniprot_lines))
    return proteome_path, uniprot_path


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """The directory that the command creates for the tables of `RULE_CASES`."""
    directory = tmp_path_factory.mktemp("rule_cases")
    proteome_path, uniprot_path = write_rule_cases(directory)
    run_build_command("--proteome", proteome_path, "--uniprot", uniprot_path, "--out", directory / "new" / "gold.tsv")
    return directory / "new"


def test_output_table_loads_as_custom_dataset(output_directory):
    dataset = load_custom(table=output_directory / "gold.tsv")
    assert [protein.id for protein in dataset.proteins] == ["P00001", "P00002"]
    assert list(dataset.labels) == [1, 0]


def test_evidence_table_contains_rule_of_each_protein(output_directory):
    actual_rules = {row["id"]: row["rule"] for row in read_tsv(output_directory / "gold.evidence.tsv")}
    assert actual_rules == {rule_case.accession: rule_case.expected_outcome.rule for rule_case in RULE_CASES}


def test_evidence_table_escapes_spreadsheet_formulas(output_directory):
    assert read_tsv(output_directory / "gold.evidence.tsv")[4]["subunit_sentence"].startswith("'=")


def test_rule_counts_sum_to_protein_count(output_directory):
    count_rows = read_tsv(output_directory / "gold.counts.tsv")
    assert sum(int(row["count"]) for row in count_rows if row["class"] != "input") == len(RULE_CASES)


def test_command_prints_class_counts(tmp_path, capsys):
    proteome_path, uniprot_path = write_rule_cases(tmp_path)
    run_build_command("--proteome", proteome_path, "--uniprot", uniprot_path, "--out", tmp_path / "gold.tsv")
    assert "1 positives and 1 negatives" in capsys.readouterr().out


def test_keep_unlisted_labels_protein_without_entry_as_negative(tmp_path):
    proteome_path, uniprot_path = write_rule_cases(tmp_path)
    gold_standard = build(proteome_path, [uniprot_path], rules=Rules(keep_unlisted=True))
    assert gold_standard.decisions[7].outcome is RuleOutcome.NO_EVIDENCE


@pytest.mark.parametrize(
    ("flags", "expected_unannotated_lines"),
    [([], [f"P00005,{make_sequence(5)},0,,unannotated"]), (["--monomers-only"], [])],
    ids=["default", "monomers_only"],
)
def test_command_labels_uniprot_export_without_proteome(tmp_path, flags, expected_unannotated_lines):
    comments = ["Monomer.", "Homotetramer.", "Self-associates.", "Monomer.", "Binds XYZ2."]
    uniprot_path = write_file(tmp_path / "uniprot.tsv", format_uniprot_export(*comments))
    mitab_path = write_file(tmp_path / "mitab.txt", format_mitab_row(id_a="uniprotkb:P00004", id_b="uniprotkb:P00004"))
    run_build_command("--uniprot", uniprot_path, "--interactions", mitab_path, "--out", tmp_path / "gold.csv", *flags)
    assert (tmp_path / "gold.csv").read_text().splitlines() == [
        "id,sequence,label,subunits,stratum",
        f"P00001,{make_sequence(1)},0,1,uniprot",
        f"P00002,{make_sequence(2)},1,4,uniprot",
        f"P00003,{make_sequence(3)},1,,uniprot",
        f"P00004,{make_sequence(4)},1,,interactions",
        *expected_unannotated_lines,
    ]


def test_build_raises_when_monomers_only_has_no_uniprot_file(tmp_path):
    with pytest.raises(InputError, match="omit --monomers-only"):
        label_first_protein(tmp_path, format_mitab_row(), monomers_only=True)


def test_build_validates_every_file_before_reading_first_file(tmp_path):
    first_path = write_file(tmp_path / "first.txt", format_mitab_row() + "malformed row\n")
    last_path = write_file(tmp_path / "last.txt", "unknown format\n")
    with pytest.raises(InputError, match=r"last\.txt"):
        build(write_proteome(tmp_path), interactions=[first_path, last_path])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--out", "uniprot.evidence.tsv"], "is an input file"),
        (["--out", "uniprot.tsv"], "is an input file"),
        (["--out", "gold.xlsx"], r"expected the suffix \.tsv or \.csv, got '\.xlsx'"),
        (["--out", "proteome.fasta/gold.tsv"], "Cannot write"),
        (["--out", "gold.tsv", "--publications", "0"], "--publications: expected an integer of at least 1, got 0"),
        (["--out", "gold.tsv", "--max-length", "10"], r"exceeds --max-length \(10\)"),
    ],
)
def test_command_writes_nothing_when_arguments_are_invalid(tmp_path, monkeypatch, arguments, expected_message):
    proteome_path = write_proteome(tmp_path)
    uniprot_path = write_file(tmp_path / "uniprot.evidence.tsv", "Entry\tSubunit structure\nP00001\tHomodimer.\n")
    original_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=expected_message):
        run_build_command("--proteome", proteome_path, "--uniprot", uniprot_path, *arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_contents


@pytest.mark.parametrize(
    "expected_warning", ["only self-interactions", "No UniProt files", "No protein is labeled positive"]
)
def test_build_warns_when_evidence_is_incomplete(tmp_path, monkeypatch, expected_warning):
    warning_messages = capture_warnings(monkeypatch)
    label_first_protein(tmp_path, format_mitab_row(method=COIMMUNOPRECIPITATION, interaction_type=PHYSICAL_ASSOCIATION))
    assert expected_warning in " ".join(warning_messages)


def test_known_states_includes_only_unambiguous_comments(tmp_path):
    stated_comments = ["Binds XYZ2. Monomer.", "Homohexamer.", "Homooligomer."]
    ambiguous_comments = ["Homodimer (By similarity).", "Monomer (Probable).", "Monomer and homodimer.", "Forms rings."]
    uniprot_path = write_file(
        tmp_path / "uniprot.tsv", format_uniprot_export(*stated_comments, *ambiguous_comments, "")
    )
    states = known_states([uniprot_path])
    assert [(state.protein.sequence, state.label, state.subunits, state.sentence) for state in states] == [
        (make_sequence(1), 0, 1, "Monomer."),
        (make_sequence(2), 1, 6, "Homohexamer."),
        (make_sequence(3), 1, 0, "Homooligomer."),
    ]


def test_known_states_uses_proteome_records(tmp_path):
    uniprot_path = write_file(tmp_path / "uniprot.tsv", format_uniprot_export("Monomer."))
    assert known_states([uniprot_path], write_proteome(tmp_path))[0].protein.id == "sp|P00001|N1_YEAST"


def test_known_states_reads_sequences_from_flat_file(tmp_path):
    [state] = known_states([write_file(tmp_path / "uniprot.dat", FLAT_FILE_WITH_SEQUENCES)])
    assert (state.protein.id, state.protein.sequence, state.label) == ("P00001", "MKLEFWHEEEEFFK", 1)


def test_command_module_does_not_import_numpy():
    script = "import sys, siplab.cli.commands.dataset; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
