import pytest
from labeling.input_files import TAB3_HEADER, format_tab3_row, label_first_protein

from siplab.data.gold.rules import RuleOutcome
from siplab.errors import InputError


@pytest.mark.parametrize(
    ("tab3_rows", "expected_outcome"),
    [
        (format_tab3_row(), RuleOutcome.SMALL_SCALE),
        (format_tab3_row(accession_fields="-\tP00001|Q00009\t-"), RuleOutcome.SMALL_SCALE),
        (format_tab3_row(throughput="High Throughput|Low"), RuleOutcome.SMALL_SCALE),
        (format_tab3_row(throughput="High"), RuleOutcome.TOO_FEW_EXPERIMENTS),
        (
            format_tab3_row(throughput="High") + TAB3_HEADER + format_tab3_row(throughput="High", pubmed_id=2),
            RuleOutcome.PUBLICATIONS,
        ),
        (format_tab3_row("Affinity Capture-MS"), RuleOutcome.INDIRECT_EVIDENCE),
        (format_tab3_row("Affinity Capture-RNA"), RuleOutcome.NO_EVIDENCE),
        (format_tab3_row("Dosage Rescue", system_type="genetic"), RuleOutcome.NO_EVIDENCE),
    ],
)
def test_tab3_rows_yield_expected_outcome(tmp_path, tab3_rows, expected_outcome):
    assert label_first_protein(tmp_path, TAB3_HEADER + tab3_rows).outcome is expected_outcome


@pytest.mark.parametrize(
    ("file_content", "expected_message"),
    [
        (TAB3_HEADER, "no data rows"),
        (TAB3_HEADER + "7\t1\n", "line 2: expected 14 columns.* got 2"),
        (TAB3_HEADER + format_tab3_row(pubmed_id="1\textra"), "line 2: expected 14 columns.* got 15"),
        (TAB3_HEADER + format_tab3_row(system_type="other"), "line 2: .*'Experimental System Type', got 'other'"),
        (TAB3_HEADER.replace("SWISS-PROT", "Other") + format_tab3_row(), "column 'SWISS-PROT.* is missing"),
    ],
)
def test_build_raises_when_tab3_file_is_malformed(tmp_path, file_content, expected_message):
    with pytest.raises(InputError, match=rf"interactions_0\.txt.*{expected_message}"):
        label_first_protein(tmp_path, file_content)
