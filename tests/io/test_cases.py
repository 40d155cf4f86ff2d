"""Regression tests for files in the formats of third-party programs. The sequences are synthetic."""

import gzip
import shutil
import sys

import h5py
import numpy as np
import openpyxl
import pytest
from Bio.SeqUtils import seq3
from sklearn.linear_model import LogisticRegression
from support import FAST_METHOD_OVERRIDES, make_random_sequence, read_tsv

import siplab
from siplab.data.inputs import read_input
from siplab.errors import InputError
from siplab.features import Composition, Precomputed
from siplab.io.formats.fasta import format_fasta
from siplab.io.formats.pssm import format_pssm
from siplab.io.records import validate_for_scoring
from siplab.io.tables import write_table

SEQUENCE_A = "MKTAYIWQDRLSEGNHFVPCLKDEAGRSTQYVNMIPLEHKWDAGSFRTLVE"
SEQUENCE_B = "MSDEQLKRWAVHNGYFTPLICEKRDSAQGVLNTHEYMFPKLIRD"
SEQUENCES = [SEQUENCE_A, SEQUENCE_B, SEQUENCE_A[:30] + SEQUENCE_B[20:], SEQUENCE_B[:25] + SEQUENCE_A[25:]]
IDS = ["p1", "p2", "p3", "p4"]
LABELS = [1, 0, 0, 1]
VECTORS = np.arange(12, dtype=np.float32).reshape(4, 3)
TWO_RECORD_FASTA = f">p1\n{SEQUENCE_A}\n>p2\n{SEQUENCE_B}\n"


@pytest.fixture
def write_file(tmp_path):
    def write_text_file(file_name, content, encoding="utf-8"):
        path = tmp_path / file_name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding=encoding)
        return path

    return write_text_file


def format_rows(template, ids=IDS):
    """Return `template`, formatted for each of the four proteins and concatenated."""
    rows = enumerate(zip(ids, SEQUENCES, LABELS, strict=True), 1)
    return "".join(
        template.format(row_number=row_number, id=identifier, sequence=sequence, label=label)
        for row_number, (identifier, sequence, label) in rows
    )


def read_sequences(path):
    return [(record.id, record.sequence) for record in validate_for_scoring(read_input(path))]


def get_dataset_rows(dataset):
    labels = dataset.labels.tolist()
    return [(protein.id, protein.sequence, label) for protein, label in zip(dataset.proteins, labels, strict=True)]


def build_expected_rows(ids=IDS):
    return list(zip(ids, SEQUENCES, LABELS, strict=True))


def read_vectors(path, ids=IDS):
    proteins = [siplab.Protein(identifier, sequence) for identifier, sequence in zip(ids, SEQUENCES, strict=True)]
    return Precomputed(str(path)).fit_transform(proteins)


# Sequence files

SEQUENCE_FILES = {
    "three-letter codes": f">p1\n{' '.join(map(seq3, SEQUENCE_A))}\n>p2\n{seq3(SEQUENCE_B)}\n",
    "final period": f">p1 gene=1\n{SEQUENCE_A}.\n>p2 gene=2\n{SEQUENCE_B}.\n",
    "hash comment": f"# two proteins\n{TWO_RECORD_FASTA}",
    "UniProt table": (
        f"Entry\tEntry Name\tLength\tSequence\np1\tA_YEAST\t51\t{SEQUENCE_A}\np2\tB_YEAST\t44\t{SEQUENCE_B}\n"
    ),
}


@pytest.mark.parametrize("case_name", SEQUENCE_FILES)
def test_sequence_file_is_read(write_file, case_name):
    assert read_sequences(write_file("input", SEQUENCE_FILES[case_name])) == [("p1", SEQUENCE_A), ("p2", SEQUENCE_B)]


def test_utf16_fasta_is_read(write_file):
    assert read_sequences(write_file("input.fasta", TWO_RECORD_FASTA, "utf-16")) == [
        ("p1", SEQUENCE_A),
        ("p2", SEQUENCE_B),
    ]


def test_bare_sequence_is_one_record(write_file):
    assert read_sequences(write_file("input.txt", f"{SEQUENCE_A}\n")) == [("sequence", SEQUENCE_A)]


def test_bare_sequences_are_numbered_by_line(write_file):
    assert read_sequences(write_file("input.txt", f"{SEQUENCE_A}\n{SEQUENCE_B}\n")) == [
        ("1", SEQUENCE_A),
        ("2", SEQUENCE_B),
    ]


def test_uniprot_workbook_is_read(tmp_path):
    path = tmp_path / "uniprot.xlsx"
    write_table(path, [("Entry", "Length", "Sequence"), ("p1", 51, SEQUENCE_A), ("p2", 44, SEQUENCE_B)])
    assert read_sequences(path) == [("p1", SEQUENCE_A), ("p2", SEQUENCE_B)]


INVALID_RECORDS = {
    "BioMart placeholder": ("Sequence unavailable", "has no sequence"),
    "only a stop": ("*", "has no sequence"),
    "annotation line": (f"{SEQUENCE_A}\n{'S' * 16}{'O' * 35}", "annotation"),
    "header without >": (f"{SEQUENCE_A}\nprotein2\n{SEQUENCE_B}", "'protein2' on line 3"),
    "short DNA": ("GCGAATTCGC", "DNA"),
    "RNA": ("GGCUAGCUUCGGCUAGCCAU", "RNA"),
    "internal period": (f"{SEQUENCE_A}.{SEQUENCE_B}", "residue 52. That is an internal stop"),
    "internal asterisk": (f"{SEQUENCE_A}*{SEQUENCE_B}", "residue 52. That is an internal stop"),
    "two chains": (f"{SEQUENCE_A}:{SEQUENCE_A}", "provide a single chain"),
}


@pytest.mark.parametrize("case_name", INVALID_RECORDS)
def test_invalid_record_does_not_affect_next_record(write_file, case_name):
    sequence_text, expected_message = INVALID_RECORDS[case_name]
    path = write_file("input.fasta", f">invalid\n{sequence_text}\n>valid\n{SEQUENCE_B}\n")
    invalid_record, valid_record = validate_for_scoring(read_input(path))
    assert expected_message in invalid_record.problem
    assert (valid_record.sequence, valid_record.problem) == (SEQUENCE_B, "")


def test_windows_1252_fasta_error_names_encoding(write_file):
    path = write_file("input.fasta", f">\u00b5-calpain\n{SEQUENCE_A}\n", "cp1252")
    with pytest.raises(InputError, match="Windows-1252"):
        read_sequences(path)


# Labeled datasets

LABELED_TABLES = {
    "R write.table": '"id"\t"sequence"\t"label"\n' + format_rows('"{row_number}"\t"{id}"\t"{sequence}"\t{label}\n'),
    "R row names": '"","sequence","label"\n' + format_rows('"{id}","{sequence}",{label}\n'),
}


@pytest.mark.parametrize("case_name", LABELED_TABLES)
def test_labeled_table_is_read(write_file, case_name):
    dataset = siplab.load_custom(table=write_file("table.txt", LABELED_TABLES[case_name]))
    assert get_dataset_rows(dataset) == build_expected_rows()


def test_utf16_table_is_read(write_file):
    path = write_file("table.txt", "id\tsequence\tlabel\n" + format_rows("{id}\t{sequence}\t{label}\n"), "utf-16")
    assert get_dataset_rows(siplab.load_custom(table=path)) == build_expected_rows()


def test_gzipped_workbook_is_read(tmp_path):
    workbook_path = tmp_path / "table.xlsx"
    write_table(workbook_path, [("Entry", "Sequence", "Label"), *build_expected_rows()])
    path = tmp_path / "table.xlsx.gz"
    path.write_bytes(gzip.compress(workbook_path.read_bytes()))
    assert get_dataset_rows(siplab.load_custom(table=path)) == build_expected_rows()


def test_table_without_ids_is_numbered(write_file):
    path = write_file("table.csv", "sequence,label\n" + format_rows("{sequence},{label}\n"))
    assert get_dataset_rows(siplab.load_custom(table=path)) == build_expected_rows(["1", "2", "3", "4"])


def test_windows_1252_table_error_names_encoding(write_file):
    path = write_file("table.csv", "id;sequence;label\n" + format_rows("\u00b5{id};{sequence};{label}\n"), "cp1252")
    with pytest.raises(InputError, match="Windows-1252"):
        siplab.load_custom(table=path)


@pytest.mark.parametrize("header", [">{id}|{label}|training", ">{id} TARGET={label} SET=train"])
def test_labels_are_read_from_fasta_headers(write_file, header):
    path = write_file("input.fasta", format_rows(header + "\n{sequence}\n"))
    assert get_dataset_rows(siplab.load_custom(sequences=path)) == build_expected_rows()


@pytest.mark.parametrize(
    ("header", "table_ids"),
    [
        (">{id}|Chains A, B|Kinase|Bos taurus (9913)", ["1ABC_1", "1ABC_2", "1ABC_3", "1ABC_4"]),
        (">{id}|{label}|training", IDS),
        (">{id}.3 kinase [Bos taurus]", ["NP_11", "NP_12", "NP_13", "NP_14"]),
    ],
    ids=["RCSB", "iLearnPlus", "versioned"],
)
def test_label_table_matches_short_form_of_fasta_id(write_file, header, table_ids):
    sequences_path = write_file("input.fasta", format_rows(header + "\n{sequence}\n", table_ids))
    labels_path = write_file("labels.csv", "id,label\n" + format_rows("{id},{label}\n", table_ids))
    dataset = siplab.load_custom(sequences=sequences_path, labels=labels_path)
    assert [protein.sequence for protein in dataset.proteins] == SEQUENCES
    assert dataset.labels.tolist() == LABELS


def test_label_table_without_header_is_read(write_file):
    sequences_path = write_file("input.fasta", format_rows(">{id}\n{sequence}\n"))
    labels_path = write_file("labels.txt", format_rows("{id}\t{label}\r\n"))
    assert get_dataset_rows(siplab.load_custom(sequences=sequences_path, labels=labels_path)) == build_expected_rows()


def test_numbered_ids_get_class_prefix(write_file):
    positives_path = write_file("positives.fasta", format_fasta(enumerate(SEQUENCES[:2], 1)))
    negatives_path = write_file("negatives.fasta", format_fasta(enumerate(SEQUENCES[2:], 1)))
    dataset = siplab.load_custom(positives=positives_path, negatives=negatives_path)
    assert [protein.id for protein in dataset.proteins] == ["positive_1", "positive_2", "negative_1", "negative_2"]
    assert dataset.labels.tolist() == [1, 1, 0, 0]


def test_train_test_fold_column_scores_only_test_rows(tmp_path):
    rng = np.random.default_rng(0)
    folds = ["train"] * 30 + ["test"] * 10
    rows = [(f"p{index}", make_random_sequence(rng, 60), index % 2, fold) for index, fold in enumerate(folds)]
    path = tmp_path / "table.csv"
    write_table(path, [("id", "sequence", "label", "fold"), *rows])
    protocol = siplab.CrossValidation(group="identical")
    result = siplab.evaluate(siplab.load_custom(table=path), Composition(), LogisticRegression(), protocol)
    assert sorted(result.to_frame()["id"]) == [f"p{index}" for index in range(30, 40)]


# Precomputed vectors


@pytest.mark.parametrize(
    ("key_template", "ids"),
    [
        ("{id} kinase OS=Bos taurus", IDS),
        ("{id} Na/K transporter", IDS),
        ("{id_with_underscores}", ["NP_11.3", "NP_12.3", "NP_13.3", "NP_14.3"]),
    ],
    ids=["complete header", "slash in header", "periods replaced"],
)
def test_hdf5_key_matches_protein_id(tmp_path, key_template, ids):
    path = tmp_path / "vectors.h5"
    with h5py.File(path, "w") as file:
        for identifier, vector in zip(ids, VECTORS, strict=True):
            file[key_template.format(id=identifier, id_with_underscores=identifier.replace(".", "_"))] = vector
    np.testing.assert_array_equal(read_vectors(path, ids), VECTORS)


@pytest.mark.parametrize("keys", [["3", "2", "1", "0"], ["9f1c", "07ab", "e44d", "5b20"]], ids=["indices", "hashes"])
def test_original_id_attribute_overrides_hdf5_key(tmp_path, keys):
    ids = ["0", "1", "2", "3"]
    path = tmp_path / "vectors.h5"
    with h5py.File(path, "w") as file:
        for key, identifier, vector in zip(keys, ids, VECTORS, strict=True):
            file[key] = vector
            file[key].attrs["original_id"] = identifier
    np.testing.assert_array_equal(read_vectors(path, ids), VECTORS)


def test_single_row_matrix_is_read_as_vector(tmp_path):
    path = tmp_path / "vectors.h5"
    with h5py.File(path, "w") as file:
        for identifier, vector in zip(IDS, VECTORS, strict=True):
            file[identifier] = vector[np.newaxis]
    np.testing.assert_array_equal(read_vectors(path), VECTORS)


def test_npz_matrix_rows_are_matched_by_id(tmp_path):
    path = tmp_path / "vectors.npz"
    np.savez(path, ids=IDS[::-1], embeddings=VECTORS[::-1])
    np.testing.assert_array_equal(read_vectors(path), VECTORS)


# Profile directories


def read_profile(directory):
    (protein,) = siplab.Profiles(directory=str(directory)).transform([siplab.Protein("p1", SEQUENCE_A)])
    return protein.pssm


def test_pssm_with_double_suffix_is_found(write_file):
    scores = np.random.default_rng(0).integers(-9, 10, (len(SEQUENCE_A), 20))
    path = write_file("profiles/p1.txt.pssm", format_pssm(SEQUENCE_A, scores))
    np.testing.assert_array_equal(read_profile(path.parent), scores)


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ("PssmWithParameters ::= {\n  pssm {\n    isProtein TRUE,\n", r"ASN\.1"),
        ("Query profile of sequence 0\nPos\tCns\tA\tC\tD\n0\tM\t-1\t-1\t-3\n", "MMseqs2"),
    ],
    ids=["ASN.1", "MMseqs2"],
)
def test_unsupported_profile_error_names_format(write_file, content, format_name):
    path = write_file("profiles/p1.pssm", content)
    with pytest.raises(InputError, match=format_name):
        read_profile(path.parent)


# The predict command


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory, empty_store_path):
    """Return a directory with two models: `composition`, and `profiles`, which requires PSSMs."""
    directory = tmp_path_factory.mktemp("models")
    shutil.copy(empty_store_path, directory)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        siplab.train(*FAST_METHOD_OVERRIDES, "protocol.folds=2", "model=composition")
        siplab.train("feature=ac", "classifier=logistic", "protocol.folds=2", "model=profiles")
    return directory


@pytest.mark.slow
def test_predict_reads_several_files(run_cli, write_file, model_directory):
    paths = [write_file("first.fasta", TWO_RECORD_FASTA), write_file("second.fasta", f">p3\n{SEQUENCES[2]}\n")]
    run_cli("predict", *paths, "--model", model_directory / "composition", "--out", "output.tsv")
    assert [row["id"] for row in read_tsv("output.tsv")] == ["p1", "p2", "p3"]


@pytest.mark.slow
def test_predict_reads_standard_input(run_cli, write_file, model_directory, monkeypatch):
    with write_file("input.fasta", TWO_RECORD_FASTA).open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        run_cli("predict", "-", "--model", model_directory / "composition", "--out", "output.tsv")
    assert [(row["id"], row["length"]) for row in read_tsv("output.tsv")] == [("p1", "51"), ("p2", "44")]


@pytest.mark.slow
def test_predict_writes_workbook(run_cli, write_file, model_directory):
    path = write_file("input.fasta", TWO_RECORD_FASTA)
    run_cli("predict", path, "--model", model_directory / "composition", "--out", "output.xlsx")
    sheet = openpyxl.load_workbook("output.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["id", "p1", "p2"]


@pytest.mark.slow
def test_predict_fails_when_profile_directory_is_missing(run_cli, write_file, model_directory):
    path = write_file("input.fasta", TWO_RECORD_FASTA)
    output = run_cli(
        "predict", path, "--model", model_directory / "profiles", "--profiles", "missing", expected_exit_code=1
    )
    assert "does not exist" in output
