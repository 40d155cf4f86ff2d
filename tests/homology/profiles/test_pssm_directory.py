import pytest

from siplab.homology.profiles.pssm_directory import get_pssm_file_name

UNSAFE_IDS = ["a/b", "a|b", "a b", "a%2Fb", "..", "-rf", "x" * 400, "x" * 401]


def test_distinct_ids_have_distinct_file_names():
    file_names = {get_pssm_file_name(protein_id) for protein_id in UNSAFE_IDS}
    assert len(file_names) == len(UNSAFE_IDS)


@pytest.mark.parametrize("protein_id", UNSAFE_IDS, ids=lambda protein_id: protein_id[:8])
def test_file_name_is_shell_safe(protein_id):
    file_name = get_pssm_file_name(protein_id)
    assert len(file_name) < 255
    assert not file_name.startswith((".", "-"))
    assert set(file_name).isdisjoint("/| ")
