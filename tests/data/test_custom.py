import openpyxl
import pytest

from siplab.data.custom import load_custom
from siplab.errors import InputError
from siplab.io.formats.fasta import format_fasta

SEQUENCE_A, SEQUENCE_B, SEQUENCE_C, SEQUENCE_D = (prefix + "KVLAWHEDRS" * 6 for prefix in ("MA", "MD", "ME", "MF"))

FASTA = ">sp|P12345|ONE_YEAST first\nMKVLAW\n>NA\nMSTPQF\n>007\nMHHEDR\n"
LABEL_TABLE = "id,label\nP12345,1\nNA,0\n007,0\n"
EXPECTED_ROWS = [("sp|P12345|ONE_YEAST", "MKVLAW", 1), ("NA", "MSTPQF", 0), ("007", "MHHEDR", 0)]


def load_file_contents(directory, **file_contents):
    """Write each keyword argument to a file of that name, and pass the paths to `load_custom`."""
    for parameter_name, content in file_contents.items():
        (directory / parameter_name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_custom(**{parameter_name: directory / parameter_name for parameter_name in file_contents})


def load_label_file(labels_path):
    sequences_path = labels_path.with_name("input.fasta")
    sequences_path.write_text(FASTA)
    return load_custom(sequences=sequences_path, labels=labels_path)


def load_label_csv(directory, label_table):
    labels_path = directory / "labels.csv"
    labels_path.write_bytes(label_table.encode())
    return load_label_file(labels_path)


def get_dataset_rows(dataset):
    labeled_proteins = zip(dataset.proteins, dataset.labels, strict=True)
    return [(protein.id, protein.sequence, label) for protein, label in labeled_proteins]


@pytest.mark.parametrize(
    "file_contents",
    [
        {"table": f'"id"\t"sequence"\t"label"\n"1"\t"a"\t"{SEQUENCE_A}"\tTRUE\n"2"\t"b"\t"{SEQUENCE_B}"\tFALSE\n'},
        {"table": f'"sequence" "label"\n"a" "{SEQUENCE_A}" 1\n"b" "{SEQUENCE_B}" 0\n'},
        {"table": f'"";"sequence";"label"\n"a";"{SEQUENCE_A}";1\n"b";"{SEQUENCE_B}";0\n'},
        {"table": f"a,{SEQUENCE_A},1\nb,{SEQUENCE_B},0\n"},
        {"table": f"id\tsequence\tlabel\r\na\t{SEQUENCE_A}\t1\r\nb\t{SEQUENCE_B}\t0\r\n".encode("utf-16")},
        {"table": f"id,sequence,label,note\na,{SEQUENCE_A},1,protéine\nb,{SEQUENCE_B},0,\n".encode("cp1252")},
        {"sequences": f">a|1|training\n{SEQUENCE_A}\n>b|0|training\n{SEQUENCE_B}\n"},
        {"sequences": f">a SET=train TARGET=1\n{SEQUENCE_A}\n>b TARGET=0 SET=train\n{SEQUENCE_B}\n"},
        {"sequences": f">a\n{SEQUENCE_A}\n>dna\nGGATCCGGATCC\n>b\n{SEQUENCE_B}\n", "labels": "a\t1\nb\t0\n"},
    ],
)
def test_load_custom_reads_third_party_formats(tmp_path, file_contents):
    dataset = load_file_contents(tmp_path, **file_contents)
    assert get_dataset_rows(dataset) == [("a", SEQUENCE_A, 1), ("b", SEQUENCE_B, 0)]
    assert dataset.folds is None


def test_rows_without_ids_are_numbered(tmp_path):
    dataset = load_file_contents(tmp_path, table=f"sequence,label\n{SEQUENCE_A},1\n{SEQUENCE_B},0\n")
    assert get_dataset_rows(dataset) == [("1", SEQUENCE_A, 1), ("2", SEQUENCE_B, 0)]


def test_colliding_sequential_ids_get_class_prefix(tmp_path):
    dataset = load_file_contents(
        tmp_path, positives=f">s1\n{SEQUENCE_A}\n>s2\n{SEQUENCE_B}\n", negatives=f">s1\n{SEQUENCE_C}\n"
    )
    assert get_dataset_rows(dataset) == [
        ("positive_s1", SEQUENCE_A, 1),
        ("positive_s2", SEQUENCE_B, 1),
        ("negative_s1", SEQUENCE_C, 0),
    ]


def test_error_lists_all_invalid_table_rows(tmp_path):
    lines = [
        "id,sequence,label",
        f"a,{SEQUENCE_A}*{SEQUENCE_A},1",
        f"b,{SEQUENCE_B},maybe",
        "c,EGFR,0",
        f"d,{SEQUENCE_C},0",
        f"e,{SEQUENCE_D},1",
        f"µ,{SEQUENCE_D},1",
        f"f,{SEQUENCE_D},1",
    ]
    with pytest.raises(InputError) as exc_info:
        load_file_contents(tmp_path, table="\n".join(lines).encode("cp1252"))
    for expected_substring in ("4 records", "(a) has '*'", "(b): 'maybe'", "(c) has only 'EGFR'", "Windows-1252"):
        assert expected_substring in str(exc_info.value)


def test_error_lists_invalid_records_of_both_files(tmp_path):
    with pytest.raises(InputError, match=r"(?s)positives, line 1.*negatives, line 3"):
        load_file_contents(tmp_path, positives=">a\nNone\n", negatives=f">b\n{SEQUENCE_B}\n>c\nMK-V\n")


def test_long_error_list_is_truncated(tmp_path):
    with pytest.raises(InputError, match=r"(?s)\n- and 15 more\.$"):
        load_file_contents(tmp_path, table="sequence,label\n" + "NA,1\n" * 25)


@pytest.mark.parametrize(
    ("label_table", "expected_message"),
    [
        ("NP_17,1\ngene,0", "most similar id is 'NP_71.1'"),
        ("NP_71,1\ngene,0", "matches 'NP_71.1' and 'NP_71.2'"),
        ("gene.1,1\ngene.2,1\nNP_71.1,0", "row 'gene.1': both match the record 'gene'"),
    ],
)
def test_id_match_error_names_candidate_ids(tmp_path, label_table, expected_message):
    fasta = format_fasta([("NP_71.1", SEQUENCE_A), ("NP_71.2", SEQUENCE_B), ("gene", SEQUENCE_C)])
    with pytest.raises(InputError, match=expected_message):
        load_file_contents(tmp_path, sequences=fasta, labels=label_table)


@pytest.mark.parametrize(
    "file_contents",
    [
        {"table": f"sequence,label,split\n{SEQUENCE_A},1,test\n{SEQUENCE_B},0,train\n"},
        {"sequences": f">a|1|testing\n{SEQUENCE_A}\n>b|0|training\n{SEQUENCE_B}\n"},
    ],
)
def test_load_custom_reads_train_test_split(tmp_path, file_contents):
    assert load_file_contents(tmp_path, **file_contents).summary()["folds"] == "one split: 1 train, 1 test"


@pytest.mark.parametrize(
    "label_table",
    [
        LABEL_TABLE,
        LABEL_TABLE.replace(",", ";"),
        LABEL_TABLE.replace(",", "\t"),
        LABEL_TABLE.replace(",", " , ").replace("\n", "\r\n"),
        "\ufeff" + LABEL_TABLE.replace("id,label", "ID,Label"),
        "My proteins, by label\n\n" + LABEL_TABLE,
        LABEL_TABLE.replace("\n", "\n,\n\n"),
        LABEL_TABLE.replace(",0", ",-1"),
        LABEL_TABLE.replace(",0", ",No").replace(",1", ",YES"),
        LABEL_TABLE.replace(",0", ",false").replace(",1", ",TRUE"),
        LABEL_TABLE.replace(",0", ",0.0").replace(",1", ",1.0"),
        LABEL_TABLE.replace("P12345", "sp|P12345|ONE_YEAST"),
        LABEL_TABLE.replace(",0", ",0.00e+00").replace(",1", ",1E+00"),
        LABEL_TABLE + LABEL_TABLE,
        'label,note,Accession\n1,"binds, twice",P12345\n0,,NA\n0,"two\nlines",007\n',
    ],
)
def test_load_custom_reads_label_table_variants(tmp_path, label_table):
    assert get_dataset_rows(load_label_csv(tmp_path, label_table)) == EXPECTED_ROWS


def test_workbook_cells_are_read_as_displayed(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in (["Screen 3"], [], ["ID", "LABEL"], ["P12345", True], ["NA", 0], [], [7, 0.0]):
        sheet.append(row)
    sheet["A7"].number_format = "000"
    labels_path = tmp_path / "labels.xlsx"
    workbook.save(labels_path)
    assert get_dataset_rows(load_label_file(labels_path)) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("label_table", "expected_message"),
    [
        (LABEL_TABLE + "NA,1\n", "row 5.*: 'NA' is a duplicate of .*row 3.*, with a different label"),
        (LABEL_TABLE + "Q999,1\n", "row 5.*: 'Q999' has a label but no sequence"),
        (LABEL_TABLE.replace(",1", ",0"), "only negatives"),
        (LABEL_TABLE.replace("NA,0", "NA,maybe"), r"row 3 \(NA\): 'maybe' is not a valid label"),
        (LABEL_TABLE.replace("NA,0", "NA,"), r"row 3 \(NA\) has no label"),
        (LABEL_TABLE.replace("NA,0", "NA,-1"), "both 0 .* and -1"),
        (LABEL_TABLE.replace("NA,0", "NA,0,1"), "row 3 has more cells"),
        (LABEL_TABLE.replace("label", "lable"), "no header row with the column 'label'"),
        ("id,label,label\nNA,0,1\n", "2 columns named 'label'"),
        ('id,label,note\nP12345,1,\nNA,0,"open\n007,0,\n', "unmatched quotation mark"),
    ],
)
def test_label_table_error_names_location(tmp_path, label_table, expected_message):
    with pytest.raises(InputError, match=f"labels.csv.*{expected_message}"):
        load_label_csv(tmp_path, label_table)


def test_table_sequence_is_converted_to_upper_case(tmp_path):
    dataset = load_file_contents(tmp_path, table=f"id\tSequence\tlabel\na\tmkvlawhedr\t1\nb\t{SEQUENCE_B}\t0\n")
    assert dataset.proteins[0].sequence == "MKVLAWHEDR"


def test_table_accepts_titin_length_sequence(tmp_path):
    dataset = load_file_contents(tmp_path, table=f"id\tSequence\tlabel\na\t{SEQUENCE_A}\t1\nb\t{'MK' * 17_500}\t0\n")
    assert len(dataset.proteins[1].sequence) == 35_000


def test_load_custom_reads_optional_columns(tmp_path):
    table = f"id\tSequence\tlabel\tgroup\tfold\na\t{SEQUENCE_A}\t1\tg\t1.0\nb\t{SEQUENCE_B}\t0\th\t2\n"
    dataset = load_file_contents(tmp_path, table=table)
    assert dataset.groups.tolist() == ["g", "h"]
    assert dataset.folds.tolist() == ["1", "2"]


def test_load_custom_raises_when_id_is_in_both_files(tmp_path):
    with pytest.raises(InputError, match=r"'P12345' is a duplicate of .*positives, line 1.*, with a different label"):
        load_file_contents(tmp_path, positives=FASTA, negatives=">P12345\nMKVLAW\n")
