import pytest
from support import require_programs

from siplab.errors import MissingDependencyError
from siplab.homology import programs
from siplab.homology.database import prepare_database
from siplab.homology.profiles.families import FamilyIndex
from siplab.io.formats.fasta import format_fasta

pytestmark = pytest.mark.usefixtures("empty_cache_directory")


def build_family_index(sequences, directory):
    require_programs("diamond")
    fasta_path = directory / "database"
    fasta_path.write_text(format_fasta(enumerate(sequences)))
    return FamilyIndex(prepare_database(fasta_path))


@pytest.mark.slow
def test_index_contains_all_sequences_when_first_is_dna_like(family_sequences, tmp_path):
    sequences = ["GA" * 50, *family_sequences]
    family_index = build_family_index(sequences, tmp_path)
    member_indices = family_index.find_members(range(-10, 20), 100)  # The negative IDs are those of padding records.
    assert sorted(family_index.read_sequences(member_indices)) == sorted(sequences)


@pytest.mark.parametrize(
    ("version", "expects_option"), [("2.1.2", False), ("2.1.10", False), ("2.1.11", True), ("2.2.0", True)]
)
def test_single_round_option_depends_on_diamond_version(
    family_sequences, tmp_path, monkeypatch, version, expects_option
):
    def interrupt_linclust(*arguments, **options):
        if "linclust" in arguments:
            raise InterruptedError(" ".join(map(str, arguments)))

    monkeypatch.setattr(programs, "get_version", lambda program: f"diamond version {version}")
    monkeypatch.setattr(programs, "run_program", interrupt_linclust)
    with pytest.raises(InterruptedError) as exception_info:
        build_family_index(family_sequences, tmp_path)
    command_line = str(exception_info.value)
    assert ("--cluster-steps faster_lin" in command_line) == expects_option


def test_index_raises_when_diamond_predates_linclust(family_sequences, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "get_version", lambda program: "diamond version 2.1.1")
    with pytest.raises(MissingDependencyError, match=r"2\.1\.2 or later, got 2\.1\.1"):
        build_family_index(family_sequences, tmp_path)
