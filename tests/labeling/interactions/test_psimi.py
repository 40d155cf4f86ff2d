import pytest
from labeling.input_files import (
    PHYSICAL_ASSOCIATION,
    TAB3_HEADER,
    format_mitab_row,
    format_tab3_row,
    label_first_protein,
)

from siplab.data.gold.rules import RuleOutcome


@pytest.mark.parametrize(
    ("method_ids", "system", "expected_outcome"),
    [
        ("0018 0397 0728", "Two-hybrid", RuleOutcome.SMALL_SCALE),
        ("0809 1204 0112", "PCA", RuleOutcome.SMALL_SCALE),
        ("0055 0012", "FRET", RuleOutcome.SMALL_SCALE),
        ("0047", "Far Western", RuleOutcome.SMALL_SCALE),
        ("0114 0077", "Co-crystal Structure", RuleOutcome.SMALL_SCALE),
        ("0096 0107", "Reconstituted Complex", RuleOutcome.SMALL_SCALE),
        ("0006 0007", "Affinity Capture-Western", RuleOutcome.INDIRECT_EVIDENCE),
        ("0424 0435", "Biochemical Activity", RuleOutcome.INDIRECT_EVIDENCE),
    ],
)
def test_mitab_methods_yield_same_evidence_as_biogrid_system(tmp_path, method_ids, system, expected_outcome):
    expected_decision = label_first_protein(tmp_path, TAB3_HEADER + format_tab3_row(system))
    assert expected_decision.outcome is expected_outcome
    mitab_rows = [
        format_mitab_row(method=f"MI:{method_id}", interaction_type=PHYSICAL_ASSOCIATION)
        for method_id in method_ids.split()
    ]
    for file_content in (*mitab_rows, "".join(mitab_rows)):
        assert label_first_protein(tmp_path, file_content) == expected_decision


def test_crystal_structure_with_association_type_is_direct(tmp_path):
    mitab_row = format_mitab_row(
        column_count=15,
        method='psi-mi:"MI:0114"(x-ray crystallography)',
        interaction_type='psi-mi:"MI:0914"(association)',
    )
    assert label_first_protein(tmp_path, mitab_row).outcome is RuleOutcome.SMALL_SCALE


def test_solid_phase_assay_is_not_enzymatic(tmp_path):
    mitab_row = format_mitab_row(method='psi-mi:"MI:0892"(solid phase assay)')
    assert label_first_protein(tmp_path, mitab_row).outcome is RuleOutcome.SMALL_SCALE
