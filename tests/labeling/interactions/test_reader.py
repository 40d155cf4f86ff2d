from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from labeling.input_files import TAB3_HEADER, format_tab3_row, write_file, write_proteome

from siplab.data.gold.build import build
from siplab.data.gold.rules import RuleOutcome
from siplab.errors import InputError
from siplab.labeling.interactions.reader import read_interactions


@pytest.fixture
def archive_path(tmp_path):
    """A zip archive in which only the last file has a self-interaction of P00001."""
    path = tmp_path / "BIOGRID-ORGANISM.tab3.zip"
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.mkdir("directory")
        archive.writestr("other.txt", TAB3_HEADER + format_tab3_row(accession_fields="Q11111\t-\t-"))
        archive.writestr("yeast.txt", TAB3_HEADER + format_tab3_row())
    return path


def append_truncated_member(archive_path):
    """Add an uncompressed file with an incomplete row to `archive_path`."""
    with ZipFile(archive_path, "a") as archive:
        archive.writestr("truncated.txt", TAB3_HEADER + "7\t1\n")


def test_build_reads_every_archive_member(tmp_path, archive_path):
    gold_standard = build(write_proteome(tmp_path), interactions=[archive_path])
    assert gold_standard.decisions[0].outcome is RuleOutcome.SMALL_SCALE


def test_parse_error_names_archive_member(archive_path):
    append_truncated_member(archive_path)
    with pytest.raises(InputError, match=r"tab3\.zip \(truncated\.txt\), line 2"):
        list(read_interactions(archive_path))


def test_read_raises_when_archive_member_is_corrupt(archive_path):
    append_truncated_member(archive_path)
    archive_path.write_bytes(archive_path.read_bytes().replace(b"7\t1\n", b"7\t2\n"))
    with pytest.raises(InputError, match=r"cannot extract truncated\.txt"):
        list(read_interactions(archive_path))


def test_read_raises_when_archive_is_truncated(archive_path):
    archive_path.write_bytes(archive_path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be opened as a zip"):
        list(read_interactions(archive_path))


@pytest.mark.parametrize("file_content", ["", "P00001\tP00001\n"])
def test_read_raises_when_format_is_unknown(tmp_path, file_content):
    with pytest.raises(InputError, match=r"unknown\.txt: expected a PSI-MITAB row or a BioGRID"):
        list(read_interactions(write_file(tmp_path / "unknown.txt", file_content)))
