import pytest
from labeling.input_files import capture_warnings, format_mitab_row, format_uniprot_export, write_file

from siplab.data.gold.build import build
from siplab.errors import InputError


def test_entry_without_sequence_is_skipped_with_warning(tmp_path, monkeypatch):
    warning_messages = capture_warnings(monkeypatch)
    uniprot_path = write_file(tmp_path / "uniprot.tsv", format_uniprot_export("Monomer.") + "P00009\t\t\n")
    assert len(build(uniprot=[uniprot_path]).decisions) == 1
    assert "Skipped 1 entries" in warning_messages[0]
    assert "uniprot.tsv: P00009 has no sequence" in warning_messages[0]


def test_build_raises_when_no_entry_has_sequence(tmp_path):
    uniprot_path = write_file(tmp_path / "uniprot.tsv", "Entry\tSubunit structure\nP00001\tMonomer.\n")
    with pytest.raises(InputError, match=r"uniprot\.tsv: no entry has a sequence.*--proteome"):
        build(uniprot=[uniprot_path])


def test_build_raises_when_only_interactions_are_given(tmp_path):
    with pytest.raises(InputError, match="Pass --proteome"):
        build(interactions=[write_file(tmp_path / "mitab.txt", format_mitab_row())])
