import numpy as np
import pytest
from support import make_random_sequence, mutate_sequence, require_programs

from siplab.features import HomologVote

LABELS = np.array([1, 1, 1, 0, 0, 0, 1])
FAMILY_INDICES = np.array([0, 0, 0, 1, 1, 1, 2])
PREVALENCE = 4 / 7


@pytest.fixture(scope="module")
def sequences():
    """The ancestors of a positive and a negative family, and the training sequences: three of each and a singleton."""
    require_programs("diamond")
    rng = np.random.default_rng(3)
    *ancestors, singleton = (make_random_sequence(rng, 150) for _ in range(3))
    family_members = [mutate_sequence(rng, ancestor, 0.1) for ancestor in ancestors for _ in range(3)]
    return {"ancestors": ancestors, "training": [*family_members, singleton]}


@pytest.fixture(scope="module")
def training_fractions(sequences):
    return HomologVote(evalue=0.001).fit_transform(sequences["training"], LABELS)[:, 0]


def test_fit_transform_follows_labels_of_homologs(training_fractions):
    assert training_fractions[:3].min() > 0.85
    assert training_fractions[3:6].max() < 0.15


def test_fit_transform_excludes_self_hit(training_fractions):
    assert training_fractions[6] == pytest.approx(PREVALENCE)


def test_fit_transform_excludes_hits_within_group(sequences):
    matrix = HomologVote(evalue=0.001).fit_transform(sequences["training"], LABELS, FAMILY_INDICES)
    np.testing.assert_allclose(matrix[:, 0], PREVALENCE, rtol=1e-6)


def test_transform_falls_back_to_prevalence_only_without_homologs(sequences):
    vote = HomologVote(evalue=0.001).fit(sequences["training"], LABELS, FAMILY_INDICES)
    matrix = vote.transform([*sequences["ancestors"], "MK", "MUOBZJX" * 5000])
    assert matrix[:, 0] == pytest.approx([1, 0, PREVALENCE, PREVALENCE], abs=0.08)
