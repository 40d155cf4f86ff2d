import pytest

from siplab.data.proteins import Protein
from siplab.labeling.states.known_state import KnownState, UndeterminedStateError, merge_states

PROTEIN = Protein("P1", "MKVLAWEDRS" * 10)
DIMER_STRUCTURE = KnownState(PROTEIN, 1, 2, "structure", "PDB 1abc (C2)")
CONFLICTING_STRUCTURES = KnownState.from_consensus(PROTEIN, 0, "structure", "PDB 1abc (C2), 2abc (D2)")
MONOMER_COMMENT = KnownState(PROTEIN, 0, 1, "uniprot", "UniProt: Monomer.")
DIMER_COMMENT = KnownState(PROTEIN, 1, 2, "uniprot", "UniProt: Homodimer.")
TRIMER_COMMENT = KnownState(PROTEIN, 1, 3, "uniprot", "UniProt: Homotrimer.")
OLIGOMER_COMMENT = KnownState(PROTEIN, 1, 0, "uniprot", "UniProt: Homooligomer.")


@pytest.mark.parametrize("uniprot_state", [DIMER_COMMENT, OLIGOMER_COMMENT])
def test_merge_prefers_structure_over_compatible_comment(uniprot_state):
    assert merge_states(DIMER_STRUCTURE, uniprot_state) == DIMER_STRUCTURE
    assert merge_states(uniprot_state, DIMER_STRUCTURE) == DIMER_STRUCTURE


def test_merge_inherits_unspecified_count():
    assert merge_states(DIMER_COMMENT, OLIGOMER_COMMENT).subunits == 2
    assert merge_states(OLIGOMER_COMMENT, DIMER_COMMENT).subunits == 2


def test_merge_cites_both_sources_when_counts_conflict():
    merged_state = merge_states(DIMER_STRUCTURE, TRIMER_COMMENT)
    assert (merged_state.subunits, merged_state.evidence) == (0, "PDB 1abc (C2); UniProt: Homotrimer.")


@pytest.mark.parametrize("existing_state", [CONFLICTING_STRUCTURES, merge_states(DIMER_STRUCTURE, TRIMER_COMMENT)])
def test_merge_keeps_count_unknown_after_conflict(existing_state):
    assert merge_states(existing_state, TRIMER_COMMENT).subunits == 0


def test_merge_raises_when_labels_conflict():
    with pytest.raises(UndeterminedStateError, match="conflicting labels"):
        merge_states(DIMER_STRUCTURE, MONOMER_COMMENT)


@pytest.mark.parametrize(("state", "expected_sentence"), [(DIMER_COMMENT, "Homodimer."), (DIMER_STRUCTURE, "")])
def test_sentence_is_uniprot_statement(state, expected_sentence):
    assert state.sentence == expected_sentence
