import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labeling.input_files import (
    COIMMUNOPRECIPITATION,
    DIRECT_INTERACTION,
    MITAB_COLUMN_NUMBERS,
    PHYSICAL_ASSOCIATION,
    PROTEIN_ID,
    PULL_DOWN,
    TWO_HYBRID,
    format_mitab_row,
    label_first_protein,
)

from siplab.data.gold.rules import RuleOutcome
from siplab.errors import InputError
from siplab.labeling.interactions.interaction import EvidenceType
from siplab.labeling.interactions.mitab import VALID_COLUMN_COUNTS, parse_mitab

SELF_ROLE = 'psi-mi:"MI:0503"(self)'
PUTATIVE_SELF_ROLE = 'psi-mi:"MI:0898"(putative self)'


@pytest.mark.parametrize(
    "field_overrides",
    [
        *({"column_count": column_count} for column_count in VALID_COLUMN_COUNTS),
        {"id_a": f"{PROTEIN_ID}-2", "id_b": f"{PROTEIN_ID}-2"},
        {"id_a": f"{PROTEIN_ID}-PRO_0000000001", "id_b": f"{PROTEIN_ID}-PRO_0000000001"},
        {
            "id_a": "intact:EBI-1",
            "id_b": "intact:EBI-1",
            "alternative_ids_a": PROTEIN_ID,
            "alternative_ids_b": "uniprot/swiss-prot:P00001",
        },
        {"id_a": "innatedb:1", "id_b": "innatedb:1", "aliases_a": PROTEIN_ID, "aliases_b": PROTEIN_ID},
        {"id_b": "-", "stoichiometry_a": "2"},
        {"id_b": "-", "stoichiometry_a": "0"},
        {"id_b": f"{PROTEIN_ID}-1"},
        {"interaction_type": 'psi-mi:"MI:0408"(disulfide bond)'},
        {"negative": "false"},
        {"column_count": 16, "expansion": ""},
    ],
)
def test_direct_small_scale_row_yields_positive(tmp_path, field_overrides):
    decision = label_first_protein(tmp_path, format_mitab_row(**field_overrides))
    assert decision.outcome is RuleOutcome.SMALL_SCALE


@pytest.mark.parametrize(
    ("field_overrides", "expected_type"),
    [
        ({"method": COIMMUNOPRECIPITATION, "interaction_type": PHYSICAL_ASSOCIATION}, EvidenceType.ASSOCIATION),
        ({"method": COIMMUNOPRECIPITATION, "interaction_type": "-"}, EvidenceType.ASSOCIATION),
        ({"method": PULL_DOWN, "interaction_type": 'psi-mi:"MI:0914"(association)'}, EvidenceType.ASSOCIATION),
        (
            {"interaction_type": 'psi-mi:"MI:1126"(self interaction)', "biological_role_a": PUTATIVE_SELF_ROLE},
            EvidenceType.PUTATIVE,
        ),
        ({"interaction_type": 'psi-mi:"MI:1127"(putative self interaction)'}, EvidenceType.PUTATIVE),
        ({"experimental_role_b": PUTATIVE_SELF_ROLE}, EvidenceType.PUTATIVE),
        ({"id_b": "-", "stoichiometry_a": "0", "biological_role_a": PUTATIVE_SELF_ROLE}, EvidenceType.PUTATIVE),
        *(
            ({"method": f"MI:{term_id}"}, EvidenceType.ENZYMATIC)
            for term_id in ("0415", "0424", "0435", "0512", "0997", "2355")
        ),
        ({"method": 'psi-mi:"MI:9999"(newtransferase assay)'}, EvidenceType.ENZYMATIC),
        *(({"method": f"MI:{term_id}"}, EvidenceType.PREDICTED) for term_id in ("0100", "2231", "2222", "2223")),
        ({"id_b": f"{PROTEIN_ID}-2"}, EvidenceType.DIFFERENT_PROTEOFORMS),
        ({"expansion": 'psi-mi:"MI:1060"(spoke expansion)'}, EvidenceType.ASSOCIATION),
        ({"id_b": "-"}, EvidenceType.ASSOCIATION),
        (
            {
                "publication": "pubmed:1|pubmed:2",
                "method": COIMMUNOPRECIPITATION,
                "interaction_type": f"{DIRECT_INTERACTION}|{PHYSICAL_ASSOCIATION}",
            },
            EvidenceType.ASSOCIATION,
        ),
        ({"method": 'psi-mi:"MI:0064"(interologs mapping)'}, EvidenceType.PREDICTED),
        ({"interaction_type": 'psi-mi:"MI:0217"(phosphorylation reaction)'}, EvidenceType.ENZYMATIC),
        ({"publication": "-"}, EvidenceType.UNPUBLISHED),
        ({"id_a": f"{PROTEIN_ID}-2", "id_b": f"{PROTEIN_ID}-3"}, EvidenceType.DIFFERENT_PROTEOFORMS),
        (
            {"id_a": f"{PROTEIN_ID}-PRO_0000000001", "id_b": f"{PROTEIN_ID}-PRO_0000000002"},
            EvidenceType.DIFFERENT_PROTEOFORMS,
        ),
        (dict.fromkeys(["id_a", "id_b"], f"{PROTEIN_ID}|uniprotkb:P00002"), EvidenceType.AMBIGUOUS),
    ],
)
def test_indirect_evidence_excludes_protein(tmp_path, field_overrides, expected_type):
    decision = label_first_protein(tmp_path, format_mitab_row(**field_overrides))
    assert decision.outcome is RuleOutcome.INDIRECT_EVIDENCE
    assert decision.evidence.indirect_evidence == {expected_type.value}


@pytest.mark.parametrize(
    "field_overrides",
    [
        {"negative": "true"},
        {"negative": "true", "aliases_a": 'psi-mi:x("a \\" and a\ttab")'},
        {"negative": "TRUE", "column_count": 36},
        {"id_b": "uniprotkb:P00002"},
        {"id_b": "uniprotkb:Q00002", "aliases_b": f"{PROTEIN_ID}(gene name)"},
        {"id_b": "-", "stoichiometry_a": "1"},
        {
            "id_b": "-",
            "stoichiometry_a": "0",
            "biological_role_a": SELF_ROLE,
            "interaction_type": 'psi-mi:"MI:0408"(disulfide bond)',
        },
        {"experimental_role_b": SELF_ROLE},
        {"interaction_type": 'psi-mi:"MI:1126"(self interaction)'},
        {"molecule_type_b": 'psi-mi:"MI:0250"(gene)'},
        {"interaction_type": 'psi-mi:"MI:0208"(genetic interaction)'},
    ],
)
def test_row_without_self_interaction_yields_no_evidence(tmp_path, field_overrides):
    decision = label_first_protein(tmp_path, format_mitab_row(**field_overrides))
    assert decision.outcome is RuleOutcome.NO_EVIDENCE


def test_merged_row_assigns_interaction_types_to_publications(tmp_path):
    mitab_row = format_mitab_row(
        publication="pubmed:1|pubmed:2",
        method=f"{COIMMUNOPRECIPITATION}|{TWO_HYBRID}",
        interaction_type=f"{PHYSICAL_ASSOCIATION}|{DIRECT_INTERACTION}",
    )
    assert label_first_protein(tmp_path, mitab_row).evidence.publication_ids == ["pubmed:2"]


@pytest.mark.parametrize(
    ("file_content", "expected_message"),
    [
        (
            format_mitab_row() + format_mitab_row(column_count=9),
            "line 2 is not a valid MITAB row: .* 15 columns, got 9",
        ),
        ("0\t" + format_mitab_row(), "line 1 is not a valid MITAB row: .* column 10, got 'pubmed:1'"),
        (format_mitab_row() + format_mitab_row(column_count=30), "line 2: expected 42 columns.* got 30"),
        (format_mitab_row() + format_mitab_row(interaction_type="extra\ttab"), "line 2: expected 42 columns.* got 43"),
        (format_mitab_row(negative="maybe"), "line 1: .* column 36 .* got 'maybe'"),
    ],
)
def test_build_raises_when_mitab_row_is_malformed(tmp_path, file_content, expected_message):
    with pytest.raises(InputError, match=rf"interactions_0\.txt, {expected_message}"):
        label_first_protein(tmp_path, file_content)


@settings(max_examples=100)
@given(
    st.sampled_from(VALID_COLUMN_COUNTS),
    st.dictionaries(st.sampled_from(list(MITAB_COLUMN_NUMBERS)), st.text('-:|"()12²pubmed', max_size=9)),
)
def test_arbitrary_row_parses_or_raises_with_line_number(column_count, field_overrides):
    fields = format_mitab_row(column_count, **field_overrides).rstrip("\n").split("\t")
    try:
        interactions = list(parse_mitab([(7, fields)], "file"))
    except InputError as error:
        assert str(error).startswith("file, line 7")
    else:
        assert interactions
        assert all(interaction.publication_ids or not interaction.publication_aliases for interaction in interactions)
