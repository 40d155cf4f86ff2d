import pytest
from labeling.input_files import (
    PULL_DOWN,
    TAB3_HEADER,
    capture_warnings,
    format_mitab_row,
    format_tab3_row,
    format_uniprot_export,
    label_first_protein,
    write_file,
    write_proteome,
)

from siplab.data.gold.build import build
from siplab.data.gold.rules import RuleOutcome
from siplab.errors import InputError

MINT_DATABASE = 'psi-mi:"MI:0471"(MINT)'


def format_screen(publication="pubmed:1", pair_count=101):
    """Return MITAB lines for `pair_count` distinct pairs in `publication`, none of which involves P00001."""
    return "".join(
        format_mitab_row(id_a="uniprotkb:P00002", id_b=f"uniprotkb:Q{pair_index:05}", publication=publication)
        for pair_index in range(pair_count)
    )


@pytest.mark.parametrize(
    ("pair_count", "rule_params", "expected_outcome"),
    [
        (99, {}, RuleOutcome.SMALL_SCALE),
        (100, {}, RuleOutcome.TOO_FEW_EXPERIMENTS),
        (101, {"small_scale_limit": 200}, RuleOutcome.SMALL_SCALE),
    ],
)
def test_publication_is_large_scale_above_pair_limit(tmp_path, pair_count, rule_params, expected_outcome):
    file_content = format_mitab_row() + format_screen(pair_count=pair_count)
    assert label_first_protein(tmp_path, file_content, **rule_params).outcome is expected_outcome


def test_duplicate_pairs_do_not_increase_publication_size(tmp_path):
    screen_rows = format_screen(pair_count=60)
    decision = label_first_protein(tmp_path, format_mitab_row() + screen_rows, screen_rows)
    assert decision.outcome is RuleOutcome.SMALL_SCALE


def test_two_large_scale_methods_yield_positive(tmp_path):
    file_content = format_mitab_row() + format_mitab_row(method=PULL_DOWN) + format_screen()
    assert label_first_protein(tmp_path, file_content).outcome is RuleOutcome.LARGE_SCALE


@pytest.mark.parametrize(
    ("rule_params", "expected_outcome"),
    [({}, RuleOutcome.PUBLICATIONS), ({"publications": 3, "large_scale": 3}, RuleOutcome.TOO_FEW_EXPERIMENTS)],
)
def test_thresholds_determine_outcome_of_two_large_publications(tmp_path, rule_params, expected_outcome):
    self_interaction_rows = format_mitab_row() + format_mitab_row(publication="pubmed:2")
    file_content = self_interaction_rows + format_screen() + format_screen("pubmed:2")
    assert label_first_protein(tmp_path, file_content, **rule_params).outcome is expected_outcome


@pytest.mark.parametrize(
    "duplicate_content",
    [
        format_mitab_row(),
        format_mitab_row(database=MINT_DATABASE, method=PULL_DOWN),
        format_mitab_row(method='psi-mi:"MI:1356"(validated two hybrid)'),
        *(format_mitab_row(method=f"MI:{term_id}") for term_id in ("0727", "0728", "0916")),
        format_mitab_row(database=MINT_DATABASE, publication="imex:IM-1"),
        format_mitab_row(database=MINT_DATABASE, publication='doi:"10.1/X"'),
        TAB3_HEADER + format_tab3_row("PCA", "High"),
    ],
)
def test_duplicate_experiment_is_counted_once(tmp_path, duplicate_content):
    original_content = format_mitab_row(publication="imex:IM-1|doi:10.1/x|pubmed:1") + format_screen()
    for file_contents in ((original_content, duplicate_content), (duplicate_content, original_content)):
        evidence = label_first_protein(tmp_path, *file_contents).evidence
        assert evidence.publication_ids == ["pubmed:1"]
        assert (evidence.small_scale_count, evidence.large_scale_count) == (0, 1)


@pytest.mark.parametrize(
    ("pair_count", "throughput", "expected_outcome"),
    [(0, "High", RuleOutcome.TOO_FEW_EXPERIMENTS), (101, "Low", RuleOutcome.SMALL_SCALE)],
)
def test_stated_throughput_overrides_publication_size(tmp_path, pair_count, throughput, expected_outcome):
    mitab_content = format_mitab_row() + format_screen(pair_count=pair_count)
    tab3_content = TAB3_HEADER + format_tab3_row(throughput=throughput)
    assert label_first_protein(tmp_path, mitab_content, tab3_content).outcome is expected_outcome


def test_unmatched_entries_are_reported(tmp_path, monkeypatch):
    warning_messages = capture_warnings(monkeypatch)
    uniprot_path = write_file(tmp_path / "uniprot.tsv", format_uniprot_export(*["Monomer."] * 5))
    gold_standard = build(write_proteome(tmp_path), [uniprot_path])
    assert ("input", "UniProt entries that match no protein", 2) in gold_standard.counts()
    assert "uniprot.tsv: 2 of 5 entries match no protein" in warning_messages[0]
    assert "'P00004'" in warning_messages[0]


def test_unmatched_interactions_are_reported(tmp_path, monkeypatch):
    warning_messages = capture_warnings(monkeypatch)
    unmatched_rows = format_mitab_row(id_a="uniprotkb:Q11111", id_b="uniprotkb:Q22222") * 2
    mitab_path = write_file(tmp_path / "mitab.txt", format_mitab_row() + unmatched_rows)
    gold_standard = build(write_proteome(tmp_path), interactions=[mitab_path])
    assert ("input", "interactions that match no protein", 2) in gold_standard.counts()
    assert "mitab.txt: 2 of 3 interactions match no protein" in warning_messages[0]


def test_build_raises_when_no_entry_matches(tmp_path):
    uniprot_path = write_file(tmp_path / "uniprot.tsv", "Entry\tSubunit structure\nQ11111\tHomodimer.\n")
    with pytest.raises(InputError, match=r"uniprot\.tsv matches no protein"):
        build(write_proteome(tmp_path), [uniprot_path])
