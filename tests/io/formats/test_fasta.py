import gzip
from textwrap import wrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siplab.data.inputs import parse_fasta, read_fasta
from siplab.data.proteins import Protein
from siplab.errors import InputError

FASTA = ">a\nMKVLAW\nHEDR\n>b\nMSTPQF\n"
EXPECTED_PROTEINS = [Protein("a", "MKVLAWHEDR"), Protein("b", "MSTPQF")]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(FASTA.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(FASTA.replace("\n", "\r").encode(), id="cr"),
        pytest.param(FASTA.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(FASTA.replace(">", "\ufeff>").encode(), id="concatenated files with byte order marks"),
        pytest.param(FASTA.lower().encode(), id="lower case"),
        pytest.param(b"\n" + FASTA.replace("\n", "\n \n").encode(), id="blank lines"),
        pytest.param(b">a\n  1 MKVLA WHEDR\n>b\nMST\tPQF 6", id="spaces and numbers"),
        pytest.param(b"; made today\n>a\n;note\nMKVLAWHEDR\n>b\nMSTPQF\n", id="comments"),
        pytest.param(b">a\nMKVLAWHEDR*\n>b\nMSTPQF\n*\n", id="final stop"),
        pytest.param(gzip.compress(FASTA.encode()), id="gzip"),
        pytest.param(FASTA.replace(">a", "> a 5'->3' exonuclease").encode(), id="> in a header"),
        pytest.param(FASTA.replace(">a", ">a protéine").encode(), id="accents"),
        pytest.param(FASTA.replace(">a", ">a protéine").encode("cp1252"), id="windows accents"),
        pytest.param(FASTA.encode("utf-16"), id="utf-16"),
        pytest.param(gzip.compress(("\ufeff" + FASTA).encode("utf-16-be")), id="gzipped big-endian utf-16"),
        pytest.param(b"# exported today\n" + FASTA.encode(), id="# comment"),
        pytest.param(b"Two proteins\n\n" + FASTA.encode(), id="title"),
        pytest.param(b">a\nMKVLAWHEDR.\n>b\nMSTPQF.\n", id="final dot"),
        pytest.param((FASTA + FASTA).encode(), id="repeated records"),
    ],
)
def test_read_fasta_accepts_format_variants(tmp_path, content):
    path = tmp_path / "input.fasta"
    path.write_bytes(content)
    assert read_fasta(path) == EXPECTED_PROTEINS


@pytest.fixture
def dataset_check_output(run_cli, working_directory):
    """The output of `siplab dataset check` for files with an empty last record and nonstandard residues."""
    (working_directory / "positives.fasta").write_text(FASTA + ">sp")
    (working_directory / "negatives.fasta").write_text(">c\nMWWUX\n")
    return run_cli("dataset", "check", "--positives", "positives.fasta", "--negatives", "negatives.fasta")


def test_empty_last_record_is_logged(dataset_check_output):
    assert "skipped the empty last record" in dataset_check_output


def test_empty_last_record_is_excluded_from_prevalence(dataset_check_output):
    assert "66.67%" in dataset_check_output


def test_dataset_check_counts_nonstandard_residues(dataset_check_output):
    assert "U x 1, X x 1 in 1 proteins" in dataset_check_output


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b">a\nMKV\n>a\nMKW\n", "line 3: record 'a' repeats an id"),
        (b">a\nMKV\n>gene\nATGGCGTTAGCCAATTGA\n", "'gene' looks like DNA"),
        (b">a\nMKV*LL\n", "'a' has '\\*' at residue 4.*internal stop"),
        (b">a\nMK-V\n", "alignment gap"),
        (b">a\nMKV>b\nMKL\n", "on a new line"),
        (b">a\n>b\nMKV\n", "'a' has no sequence"),
        (b">\nMKV\n", "has no id"),
        (b"MKV\n", "not FASTA"),
        (FASTA.replace(">a", ">µ").encode("cp1252"), "line 1.*Windows-1252"),
        (b"a\n" + b"MKVLAW" * 9 + b"\n" + FASTA.encode(), "above its first header"),
        (b"", "no sequences"),
        (gzip.compress(FASTA.encode())[:-9], "corrupt"),
        pytest.param(b">a\n" + b"MK" * 50_001, "the limit is 100,000", id="too long"),
    ],
)
def test_read_fasta_error_names_location(tmp_path, content, expected_message):
    path = tmp_path / "input.fasta"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"input.fasta.*{expected_message}"):
        read_fasta(path)


@given(st.lists(st.text("DFKQWYZJ", min_size=1, max_size=90), min_size=1, max_size=4), st.integers(1, 70))
def test_parse_fasta_is_invariant_to_line_width(sequences, line_width):
    lines = []
    for index, sequence in enumerate(sequences):
        lines.append(f">p{index} description")
        lines += wrap(sequence, line_width)
    assert [protein.sequence for protein in parse_fasta(lines, "input")] == sequences


@given(st.lists(st.text(">;*MKé ß1-\t", max_size=8), max_size=6))
def test_arbitrary_lines_produce_valid_proteins_or_input_error(lines):
    try:
        for protein in parse_fasta(lines, "input"):
            assert protein.sequence.isascii()
            assert protein.sequence.isupper()
    except InputError as error:
        assert "input" in str(error)
