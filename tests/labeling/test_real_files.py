"""Tests on real UniProt, IntAct and BioGRID exports, which are not distributed with the project."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from siplab.data.gold.build import build
from siplab.data.gold.rules import RuleOutcome, Rules
from siplab.errors import InputError
from siplab.io.identifiers import extract_accession
from siplab.labeling.comments.annotation import CommentClass, parse_subunit_comment
from siplab.labeling.interactions.reader import read_interactions
from siplab.labeling.uniprot import read_uniprot

DATA_DIRECTORY = Path(os.environ.get("SIPLAB_TEST_DATA", ""))
CASES_DIRECTORY = Path(os.environ.get("SIPLAB_TEST_CASES", ""), "gold")
YEAST_PROTEOME_PATH = DATA_DIRECTORY / "annotations" / "yeast_UP000002311.fasta"
# The accession in a field that starts with "uniprotkb:P12345".
MITAB_ACCESSION_PATTERN = re.compile(r"(?:^|\t)uniprotkb:(\w{6})\b", re.MULTILINE)

requires_data = pytest.mark.skipif(not os.environ.get("SIPLAB_TEST_DATA"), reason="SIPLAB_TEST_DATA is unset")
requires_cases = pytest.mark.skipif(not os.environ.get("SIPLAB_TEST_CASES"), reason="SIPLAB_TEST_CASES is unset")


def label_mitab_proteins(directory, filename, **rule_params):
    """Return the outcome of each accession in the MITAB file `filename`, using synthetic sequences."""
    mitab_path = CASES_DIRECTORY / filename
    accessions = sorted(set(MITAB_ACCESSION_PATTERN.findall(mitab_path.read_text())))
    fasta_records = [f">{accession}\n{'M' * 50}{'E' * index}\n" for index, accession in enumerate(accessions)]
    proteome_path = directory / "proteome.fasta"
    proteome_path.write_text("".join(fasta_records))
    gold_standard = build(proteome_path, interactions=[mitab_path], rules=Rules(**rule_params))
    return {decision.protein.id: decision.outcome for decision in gold_standard.decisions}


def label_yeast_proteome(filename):
    """Return the yeast gold standard for the interaction file `filename`."""
    return build(YEAST_PROTEOME_PATH, interactions=[CASES_DIRECTORY / filename])


@pytest.fixture(scope="module")
def flat_file_entries():
    return [entry for path in (DATA_DIRECTORY / "formats" / "uniprot").iterdir() for entry in read_uniprot(path)]


@pytest.fixture(scope="module")
def tab2_decisions():
    return label_yeast_proteome("biogrid_get3_sgt2_self.tab2.txt").decisions


@requires_data
def test_reader_parses_every_mitab_row():
    for path in (DATA_DIRECTORY / "formats" / "mitab").iterdir():
        interactions = list(read_interactions(path))
        assert len(interactions) == sum("taxid:" in line for line in path.read_text().splitlines())
        for interaction in interactions:
            assert interaction.interactor_a.accession_groups
            assert interaction.interactor_b.accession_groups
            assert interaction.publication_ids[0].startswith("pubmed:")


@requires_data
def test_reader_parses_every_flat_file_entry(flat_file_entries):
    assert len(flat_file_entries) == 115
    assert all(entry.sequence.isalpha() for entry in flat_file_entries)


@requires_data
def test_reader_parses_fields_of_ywhae_entry(flat_file_entries):
    entry = next(entry for entry in flat_file_entries if entry.accession == "P62258")
    assert "YWHAE" in entry.gene_names
    assert "own partner in UniProt" in entry.indirect_evidence
    assert len(entry.sequence) == 255
    assert entry.taxon_id == "9606"
    assert parse_subunit_comment(entry.subunit_comment).verdict is CommentClass.STATED


@requires_cases
def test_implicit_oligomers_such_as_groel_are_uncertain():
    gold_standard = build(CASES_DIRECTORY / "subunit_missed.fasta", [CASES_DIRECTORY / "subunit_missed.tsv"])
    assert [decision.outcome for decision in gold_standard.decisions] == [RuleOutcome.UNCERTAIN_COMMENT] * 12


@requires_cases
@pytest.mark.parametrize(
    ("rule_params", "expected_outcome"),
    [({}, RuleOutcome.TOO_FEW_EXPERIMENTS), ({"large_scale": 1}, RuleOutcome.LARGE_SCALE)],
)
def test_two_hybrid_screen_counts_as_one_large_scale_experiment(tmp_path, rule_params, expected_outcome):
    outcomes = label_mitab_proteins(tmp_path, "intact_synechocystis_two_hybrid_self.mitab27.txt", **rule_params)
    assert Counter(outcomes.values())[expected_outcome] == 107


@requires_cases
def test_method_determines_whether_physical_association_is_direct(tmp_path):
    outcomes = label_mitab_proteins(tmp_path, "imex_self_rows.mitab27.txt")
    assert outcomes["P15941"] is RuleOutcome.INDIRECT_EVIDENCE  # Its only method is cross-linking.
    assert Counter(outcomes.values())[RuleOutcome.SMALL_SCALE] == 13


@requires_cases
def test_direct_interaction_yields_positive(tmp_path):
    assert label_mitab_proteins(tmp_path, "intact_19696444_fgfr1_direct.mitab27.txt")["P11362"].label == 1


@requires_cases
def test_autophosphorylation_is_indirect_evidence(tmp_path):
    outcomes = label_mitab_proteins(tmp_path, "intact_intramolecular_lone.mitab27.txt")
    assert outcomes["Q86PE7"] is RuleOutcome.INDIRECT_EVIDENCE


@requires_cases
@requires_data
def test_tab2_self_interactions_yield_positives(tab2_decisions):
    positive_ids = [decision.protein.id for decision in tab2_decisions if decision.outcome.label == 1]
    assert set(map(extract_accession, positive_ids)) == {"Q12154", "Q12118"}


@requires_cases
@requires_data
def test_tab3_yields_same_decisions_as_tab2(tab2_decisions):
    assert label_yeast_proteome("biogrid_get3_sgt2_self_rearranged.tab3.txt").decisions == tab2_decisions


@requires_cases
@requires_data
def test_tab3_without_self_interactions_yields_no_evidence():
    gold_standard = label_yeast_proteome("biogrid_yeast_no_self.tab3.txt")
    assert gold_standard.input_counts["interactions read"] == 50
    assert not any(decision.evidence.suggests_self_interaction for decision in gold_standard.decisions)


@requires_cases
@requires_data
def test_build_raises_when_mitab_has_only_entrez_ids():
    with pytest.raises(InputError, match=r"matches no protein.*entrez"):
        label_yeast_proteome("biogrid_ecoli_old.mitab25.txt")
