import numpy as np
from sklearn.model_selection import train_test_split

from siplab.features import OneHot, PssmRows, Tokens


def test_tokens_are_alphabet_indices():
    assert Tokens().transform(["ARUZ"])[0].tolist() == [0, 1, 4, 20]


def test_one_hot_encodes_alphabet_indices():
    np.testing.assert_array_equal(OneHot().transform(["ARUZ"])[0], np.eye(21)[[0, 1, 4, 20]])


def test_pssm_rows_are_unscaled_after_splitting(small_dataset):
    training_residues, _ = train_test_split(PssmRows().fit_transform(small_dataset.proteins), shuffle=False)
    np.testing.assert_array_equal(training_residues[1:][0], small_dataset.proteins[1].pssm)


def test_rows_are_computed_only_for_accessed_protein(small_dataset, monkeypatch):
    accessed_proteins = []
    monkeypatch.setattr(PssmRows, "rows", lambda self, protein: accessed_proteins.append(protein))
    training_residues, _ = train_test_split(PssmRows().fit_transform(small_dataset.proteins), shuffle=False)
    assert training_residues.lengths[0] == len(small_dataset.proteins[0].sequence)
    training_residues[1:][0]
    assert accessed_proteins == [small_dataset.proteins[1]]
