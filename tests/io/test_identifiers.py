import pytest

from siplab.io.identifiers import IdIndex, extract_accession


@pytest.mark.parametrize(
    ("identifier", "expected_accession"),
    [("sp|P12345|NAME_HUMAN", "P12345"), ("gi|7|ref|NP_1.1|", "NP_1.1"), ("NP_1.1", "NP_1.1"), ("mine|v2", "mine|v2")],
)
def test_extract_accession_removes_database_prefix(identifier, expected_accession):
    assert extract_accession(identifier) == expected_accession


@pytest.mark.parametrize(
    ("identifier", "stored_ids", "expected_indices"),
    [
        ("P12345", ["sp|P12345|A_YEAST Some protein", "P1234"], [0]),
        ("A_YEAST", ["sp|P12345|A_YEAST"], [0]),
        ("p12345", ["sp_P12345_A_YEAST"], [0]),
        ("1ABC_1", ["1ABC_1|Chains", "1ABC_11|Chains"], [0]),
        ("NP_1", ["NP_1.2"], [0]),
        ("NP_1.2", ["NP_1", "NP_1_2"], [1]),
        ("1abc_A", ["1abc_a", "1abc_A"], [1]),
        ("NP_1", ["NP_1.1", "NP_1.2"], [0, 1]),
    ],
)
def test_find_matches_returns_best_matching_ids(identifier, stored_ids, expected_indices):
    assert IdIndex(stored_ids).find_matches(identifier) == [stored_ids[index] for index in expected_indices]


@pytest.mark.parametrize(
    ("identifier", "stored_id"), [("NP_1.1", "NP_1.2"), ("P12345-2", "P12345"), ("Protein A", "Protein B")]
)
def test_find_matches_ignores_common_prefix(identifier, stored_id):
    assert IdIndex([stored_id]).find_matches(identifier) == []
