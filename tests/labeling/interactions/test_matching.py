import pytest
from labeling.input_files import (
    TAB2_HEADER,
    TAB3_HEADER,
    capture_warnings,
    format_mitab_row,
    format_tab2_row,
    format_tab3_row,
    label_first_protein,
    make_sequence,
    write_file,
    write_proteome,
)

from siplab.data.gold.build import build
from siplab.data.gold.rules import RuleOutcome
from siplab.errors import InputError

ISOFORM_COMMENT = "IsoId=P00001-1; Sequence=VSP_1; Name=B; IsoId=P00001-2; Sequence=Displayed;"
GENE_NAME_TABLE = "Entry\tGene Names\tSubunit structure\nP00002\tABC2 OLD1\t\nP00003\tABC3 ABC1 YAA003W\t\n"


def label_isoform_interaction(proteome_path, isoform_id, uniprot_paths=()):
    """Return the outcome for P00001 when it interacts directly with `isoform_id`."""
    mitab_path = write_file(proteome_path.with_name("mitab.txt"), format_mitab_row(id_b=f"uniprotkb:{isoform_id}"))
    return build(proteome_path, uniprot_paths, [mitab_path]).decisions[0].outcome


def find_tab2_positives(directory, tab2_rows, uniprot_paths=()):
    """Return the IDs of the proteins that `tab2_rows` label as positives."""
    tab2_path = write_file(directory / "tab2.txt", TAB2_HEADER + tab2_rows)
    decisions = build(write_proteome(directory), uniprot_paths, [tab2_path]).decisions
    return [decision.protein.id for decision in decisions if decision.outcome.label == 1]


@pytest.fixture
def proteome_without_taxon(tmp_path):
    return write_file(tmp_path / "proteome.fasta", f">P00001 GN=ABC1\n{make_sequence(1)}\n")


@pytest.mark.parametrize(
    "uniprot_content",
    [
        f"Entry\tSubunit structure\tAlternative products (isoforms)\nP00001\t\t{ISOFORM_COMMENT}\n",
        f"ID   A_YEAST Reviewed; 60 AA.\nAC   P00001;\nCC   -!- ALTERNATIVE PRODUCTS:\nCC   {ISOFORM_COMMENT}\n//",
    ],
    ids=["table", "flat_file"],
)
def test_uniprot_entry_determines_canonical_isoform(tmp_path, uniprot_content):
    proteome_path = write_proteome(tmp_path)
    uniprot_paths = [write_file(tmp_path / "uniprot.txt", uniprot_content)]
    assert label_isoform_interaction(proteome_path, "P00001-1", uniprot_paths) is RuleOutcome.INDIRECT_EVIDENCE
    assert label_isoform_interaction(proteome_path, "P00001-2", uniprot_paths) is RuleOutcome.SMALL_SCALE


@pytest.mark.parametrize("isoform_id", ["P00001-1", "P00001-2"])
def test_no_isoform_is_canonical_when_first_isoform_sequence_differs(tmp_path, isoform_id):
    fasta_content = f">P00001\n{make_sequence(1)}\n>P00001-1\n{make_sequence(2)}\n"
    proteome_path = write_file(tmp_path / "proteome.fasta", fasta_content)
    assert label_isoform_interaction(proteome_path, isoform_id) is RuleOutcome.INDIRECT_EVIDENCE


def test_tab2_symbol_matches_only_within_organism(tmp_path):
    tab2_rows = format_tab2_row("Abc1") + format_tab2_row("ABC2", taxon_id=9606)
    assert find_tab2_positives(tmp_path, tab2_rows) == ["sp|P00001|N1_YEAST"]


def test_tab2_symbol_does_not_match_synonyms(tmp_path):
    uniprot_path = write_file(tmp_path / "uniprot.tsv", GENE_NAME_TABLE)
    tab2_rows = format_tab2_row("ABC1") + format_tab2_row("OLD1")
    assert find_tab2_positives(tmp_path, tab2_rows, [uniprot_path]) == ["sp|P00001|N1_YEAST"]


def test_tab2_systematic_name_matches_any_gene_name(tmp_path):
    uniprot_path = write_file(tmp_path / "uniprot.tsv", GENE_NAME_TABLE)
    tab2_row = format_tab2_row("NEW1", systematic_name="YAA003W")
    assert find_tab2_positives(tmp_path, tab2_row, [uniprot_path]) == ["sp|P00003|N3_YEAST"]


def test_tab2_matches_with_warning_when_organism_is_unknown(tmp_path, proteome_without_taxon, monkeypatch):
    warning_messages = capture_warnings(monkeypatch)
    tab2_path = write_file(tmp_path / "tab2.txt", TAB2_HEADER + format_tab2_row())
    assert build(proteome_without_taxon, interactions=[tab2_path]).decisions[0].outcome.label == 1
    assert "has taxonomy ID 4932" in warning_messages[0]


def test_build_raises_when_gene_names_match_several_organisms(tmp_path, proteome_without_taxon):
    tab2_path = write_file(tmp_path / "tab2.txt", TAB2_HEADER + format_tab2_row() + format_tab2_row(taxon_id=9606))
    with pytest.raises(InputError, match=r"tab2\.txt.*1 organism, got 2, including taxonomy IDs 4932 and 9606"):
        build(proteome_without_taxon, interactions=[tab2_path])


@pytest.mark.parametrize(
    "file_content",
    [
        TAB3_HEADER + format_tab3_row(accession_fields="-\t-\tNP_000001"),
        format_mitab_row(id_a="refseq:NP_000001.1", id_b="refseq:NP_000001"),
    ],
    ids=["tab3", "mitab"],
)
def test_refseq_id_matches_regardless_of_version(tmp_path, file_content):
    proteome_path = write_file(tmp_path / "proteome.fasta", f">NP_000001.2 protein\n{make_sequence(1)}\n")
    interactions_path = write_file(tmp_path / "interactions.txt", file_content)
    assert build(proteome_path, interactions=[interactions_path]).decisions[0].outcome is RuleOutcome.SMALL_SCALE


@pytest.mark.parametrize(
    ("file_content", "expected_message"),
    [
        (format_mitab_row(id_a="uniprotkb:Q11111", id_b="uniprotkb:Q11111"), "P00001.*Q11111"),
        (TAB2_HEADER + format_tab2_row(taxon_id=9606), "'ABC1' with taxonomy ID 9606.*tab3"),
    ],
    ids=["mitab", "tab2"],
)
def test_build_raises_when_no_interactor_matches(tmp_path, file_content, expected_message):
    with pytest.raises(InputError, match=rf"interactions_0\.txt matches no protein.*{expected_message}"):
        label_first_protein(tmp_path, file_content)
