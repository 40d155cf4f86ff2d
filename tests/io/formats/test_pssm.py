import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import REAL_DATA_DIRECTORY, requires_real_data

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.homology.blosum import build_blosum_profile
from siplab.homology.profiles.transformer import Profiles
from siplab.io.alphabet import AMINO_ACIDS
from siplab.io.formats.pssm import format_pssm, parse_pssm, read_pssm

SEQUENCE = "MKVW"
BLOSUM_SCORES = build_blosum_profile(SEQUENCE)
PSSM_CONTENT = format_pssm(SEQUENCE, BLOSUM_SCORES)
LAST_SCORE_OFFSET = PSSM_CONTENT.index("    4 W") + 88
ROW_FIELD_COUNT = 44
PSSM_FILE_NAMES = ["P12345.txt.pssm", "sp_P12345_A_YEAST.pssm", "p12345.fasta.pssm.txt"]

SCORE_STRATEGY = arrays(int, (len(SEQUENCE), 20), elements=st.integers(-19, 19))
WIDTH_STRATEGY = st.sampled_from([3, 4])


def format_matrix(sequence, scores, score_width, column_headers=AMINO_ACIDS):
    column_indices = [AMINO_ACIDS.index(amino_acid) for amino_acid in column_headers]
    score_headers = "".join(f"{amino_acid:>{score_width}}" for amino_acid in column_headers)
    percentage_headers = "".join(f"{amino_acid:>4}" for amino_acid in column_headers)
    lines = ["", "Last position-specific scoring matrix", " " * 9 + score_headers + percentage_headers]
    for position, (residue, row_scores) in enumerate(zip(sequence, scores, strict=True), 1):
        score_cells = "".join(f"{score:{score_width}d}" for score in row_scores[column_indices])
        lines.append(f"{position:5d} {residue}  {score_cells} {' 100' * 20}  0.1 0.2")
    return "\n".join([*lines, "", "      K   Lambda", ""])


@given(SCORE_STRATEGY, WIDTH_STRATEGY, st.permutations(AMINO_ACIDS))
def test_parse_pssm_reads_fixed_width_columns(scores, score_width, column_headers):
    content = format_matrix(SEQUENCE, scores, score_width, column_headers)
    np.testing.assert_array_equal(parse_pssm(content, "input", SEQUENCE), scores)


@given(SCORE_STRATEGY, WIDTH_STRATEGY, st.permutations(AMINO_ACIDS))
def test_parse_pssm_reads_tab_separated_columns(scores, score_width, column_headers):
    lines = format_matrix(SEQUENCE, scores, score_width, column_headers).split("\n")
    content = "\n".join(" " + "\t".join(line.split()) for line in lines)
    np.testing.assert_array_equal(parse_pssm(content, "input", SEQUENCE), scores)


def test_parse_pssm_reads_scores_without_separating_space():
    scores = np.tile([-9, -10, 11, -12], (len(SEQUENCE), 5))
    content = format_matrix(SEQUENCE, scores, score_width=3)
    assert " -9-10" in content
    np.testing.assert_array_equal(parse_pssm(content, "input", SEQUENCE), scores)


def test_parse_pssm_skips_final_stop_row():
    content = format_matrix("MKV*", BLOSUM_SCORES, score_width=3)
    np.testing.assert_array_equal(parse_pssm(content, "input", "MKV"), BLOSUM_SCORES[:3])


def test_unknown_residue_matches_any_residue():
    content = format_matrix("MXVW", BLOSUM_SCORES, score_width=3)
    np.testing.assert_array_equal(parse_pssm(content, "input", "MOVW"), BLOSUM_SCORES)


def test_read_pssm_reads_gzipped_crlf_file(tmp_path):
    path = tmp_path / "protein.pssm.gz"
    path.write_bytes(gzip.compress(PSSM_CONTENT.replace("\n", "\r\n").encode()))
    np.testing.assert_array_equal(read_pssm(path, SEQUENCE), BLOSUM_SCORES)


@given(st.integers(0, LAST_SCORE_OFFSET))
def test_parse_pssm_raises_when_content_is_truncated(truncated_length):
    for sequence in (None, SEQUENCE):
        with pytest.raises(InputError, match=r"^input"):
            parse_pssm(PSSM_CONTENT[:truncated_length], "input", sequence)


@pytest.mark.parametrize(
    ("sequence", "expected_message"), [("MKVY", "residue 4, expected Y, got W"), ("MKV", "4 rows")]
)
def test_parse_pssm_raises_when_sequence_differs(sequence, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_pssm(PSSM_CONTENT, "input", sequence)


@requires_real_data
def test_read_pssm_reads_output_of_real_blast_versions():
    paths = sorted((REAL_DATA_DIRECTORY / "formats" / "pssm").iterdir())
    assert paths
    for path in paths:
        rows = [line.split() for line in path.read_text().splitlines()]
        expected_scores = [[int(score) for score in row[2:22]] for row in rows if len(row) == ROW_FIELD_COUNT]
        assert read_pssm(path).tolist() == expected_scores


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ("PssmWithParameters ::= {\n  pssm {\n", r"ASN\.1"),
        ("Query profile of sequence 0\nPos\tCns\t" + "\t".join(sorted(AMINO_ACIDS)) + "\n", "MMseqs2"),
    ],
)
def test_unsupported_format_error_names_format(content, format_name):
    with pytest.raises(InputError, match=format_name):
        parse_pssm(content, "input", SEQUENCE)


@pytest.mark.parametrize("file_name", PSSM_FILE_NAMES)
def test_profiles_finds_file_by_protein_id(tmp_path, file_name):
    (tmp_path / file_name).write_text(PSSM_CONTENT)
    [protein] = Profiles(directory=tmp_path).transform([Protein("sp|P12345|A_YEAST", SEQUENCE)])
    np.testing.assert_array_equal(protein.pssm, BLOSUM_SCORES)


@pytest.mark.parametrize("file_name", PSSM_FILE_NAMES)
def test_missing_file_error_names_nearest_id(tmp_path, file_name):
    (tmp_path / file_name).write_text(PSSM_CONTENT)
    with pytest.raises(InputError, match=r"most similar id is '.*12345"):
        Profiles(directory=tmp_path).transform([Protein("P12346", SEQUENCE)])


def test_profiles_raises_when_directory_is_missing(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Profiles(directory=tmp_path / "missing").transform([Protein("P12346", SEQUENCE)])
