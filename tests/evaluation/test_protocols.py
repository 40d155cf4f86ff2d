from dataclasses import replace

import numpy as np
import pytest
from support import make_random_sequence, mutate_sequence, require_programs

from siplab import BalancedHoldout, CrossValidation, Dataset, External, Protein
from siplab.errors import InputError, MissingDependencyError
from siplab.evaluation.plan import compute_groups

DEMO_CLASS_COUNTS = (900, 300)


def get_protein_ids(plan, row_indices):
    return [plan.pooled_dataset.proteins[index].id for index in row_indices]


def get_family_names(plan, row_indices):
    return [protein_id.split("-")[0] for protein_id in get_protein_ids(plan, row_indices)]


def count_classes(plan, row_indices):
    return np.bincount(plan.pooled_dataset.labels[row_indices])


@pytest.fixture(scope="module")
def family_dataset():
    """Twelve families of four proteins, with IDs `FAMILY-MEMBER`. Members 0 and 3 have the same sequence."""
    rng = np.random.default_rng(4)
    proteins = []
    for family_index in range(12):
        ancestor = make_random_sequence(rng, 120)
        sequences = [mutate_sequence(rng, ancestor, 0.2) for _ in range(3)]
        sequences.append(sequences[0])
        proteins += [Protein(f"{family_index}-{index}", sequence) for index, sequence in enumerate(sequences)]
    return Dataset("families", proteins, np.arange(48) // 4 % 2)


@pytest.fixture(scope="module", params=[CrossValidation(), BalancedHoldout()], ids=["cross_validation", "holdout"])
def protocol(request):
    return request.param


@pytest.fixture(scope="module")
def full_plan(demo_dataset, protocol):
    return protocol.make_plan(demo_dataset)


@pytest.fixture(scope="module")
def half_plan(demo_dataset, protocol):
    return replace(protocol, train_share=0.5).make_plan(demo_dataset)


@pytest.fixture(scope="module")
def quarter_plan(demo_dataset, protocol):
    return replace(protocol, train_share=0.25).make_plan(demo_dataset)


@pytest.fixture(scope="module")
def repeated_plan(demo_dataset):
    return CrossValidation(repeats=2).make_plan(demo_dataset)


def test_cross_validation_tests_each_protein_once_per_repeat(demo_dataset, repeated_plan):
    assert np.bincount(repeated_plan.test_indices).tolist() == [2] * len(demo_dataset)


def test_cross_validation_is_stratified(repeated_plan):
    for split in repeated_plan.splits:
        assert count_classes(repeated_plan, split.test_indices)[1] == pytest.approx(60, abs=2)


def test_cross_validation_repeats_use_different_folds(repeated_plan):
    assert set(repeated_plan.splits[0].test_indices) != set(repeated_plan.splits[5].test_indices)


def test_homolog_pairs_do_not_cross_splits(demo_dataset, full_plan):
    proteins = full_plan.pooled_dataset.proteins
    pairs = demo_dataset.homologs.pairs(proteins, proteins)
    homolog_pairs = pairs[(pairs["identity"] >= 0.3) & (pairs["cover"] >= 0.5) & (pairs["evalue"] <= 0.001)]
    assert np.sum(homolog_pairs["query"] != homolog_pairs["target"]) > 200
    inner_splits = full_plan.make_inner_splits(full_plan.splits[0])
    for split in [*full_plan.splits, *inner_splits]:
        has_test_query = np.isin(homolog_pairs["query"], split.test_indices)
        has_training_target = np.isin(homolog_pairs["target"], split.train_indices)
        assert not (has_test_query & has_training_target).any()


def test_splits_are_independent_of_record_order(demo_dataset):
    plan = CrossValidation().make_plan(demo_dataset)
    reversed_plan = CrossValidation().make_plan(demo_dataset.subset(range(len(demo_dataset))[::-1]))
    expected_ids = get_protein_ids(plan, plan.splits[0].train_indices)
    assert get_protein_ids(reversed_plan, reversed_plan.splits[0].train_indices) == expected_ids
    assert reversed_plan.digest == plan.digest


def test_splits_depend_on_seed(demo_dataset, protocol, full_plan):
    assert protocol.make_plan(demo_dataset, seed=1).digest != full_plan.digest


@pytest.mark.parametrize(
    ("holdout", "test_class_counts"),
    [
        (BalancedHoldout(), [150, 50]),
        (BalancedHoldout(group="none", test_positives=10, test_negatives=300), [300, 10]),
    ],
    ids=["test_share", "explicit_counts"],
    scope="class",
)
class TestBalancedHoldout:
    @pytest.fixture(scope="class")
    @staticmethod
    def plan(demo_dataset, holdout, test_class_counts):
        return holdout.make_plan(demo_dataset)

    def test_repeats_use_different_test_sets(self, plan):
        assert len({tuple(split.test_indices) for split in plan.splits}) == 5

    def test_test_set_has_requested_class_counts(self, plan, test_class_counts):
        for split in plan.splits:
            assert count_classes(plan, split.test_indices).tolist() == test_class_counts

    def test_training_set_is_balanced(self, plan, test_class_counts):
        _, positive_count = np.subtract(DEMO_CLASS_COUNTS, test_class_counts)
        for split in plan.splits:
            assert count_classes(plan, split.train_indices).tolist() == [positive_count, positive_count]

    def test_negative_weight_restores_class_ratio(self, plan, test_class_counts):
        negative_count, positive_count = np.subtract(DEMO_CLASS_COUNTS, test_class_counts)
        for split in plan.splits:
            assert split.negative_weight == pytest.approx(negative_count / positive_count)


@pytest.mark.parametrize(("grouping", "expected_count"), [("homology", 12), ("identical", 36), ("none", 48)])
def test_compute_groups_applies_grouping(family_dataset, grouping, expected_count):
    require_programs("diamond")
    assert len(set(compute_groups(family_dataset, grouping))) == expected_count


def test_compute_groups_merges_named_groups_with_identical_sequences(family_dataset):
    named_dataset = replace(family_dataset, groups=np.arange(48) // 2)
    assert len(set(compute_groups(named_dataset, "homology"))) == 12


@pytest.mark.parametrize(
    ("drop_homologs", "expected_ids"),
    [(False, {"0-3", "1-0", "1-3"}), (True, {"0-1", "0-2", "0-3", "1-0", "1-1", "1-2", "1-3"})],
)
def test_external_drops_training_proteins_related_to_test_set(family_dataset, drop_homologs, expected_ids):
    require_programs("diamond")
    training_dataset = family_dataset.subset(range(1, 48))
    plan = External(drop_homologs=drop_homologs).make_plan(training_dataset, test_dataset=family_dataset.subset([0, 4]))
    [split] = plan.splits
    original_ids = {protein.id for protein in training_dataset.proteins}
    assert original_ids - set(get_protein_ids(plan, split.train_indices)) == expected_ids
    assert sorted(get_protein_ids(plan, split.test_indices)) == ["0-0", "1-0"]


@pytest.fixture(scope="module")
def primary_dataset(family_dataset):
    """Member 0 of each family."""
    return family_dataset.subset(range(0, 48, 4))


@pytest.fixture(scope="module")
def extended_plan(family_dataset, primary_dataset):
    """A plan of `primary_dataset`, with member 1 of each family as the extra dataset."""
    require_programs("diamond")
    return CrossValidation(folds=3).make_plan(primary_dataset, extra_dataset=family_dataset.subset(range(1, 48, 4)))


def test_extra_dataset_preserves_split_hash(primary_dataset, extended_plan):
    assert extended_plan.digest == CrossValidation(folds=3).make_plan(primary_dataset).digest


def test_extra_dataset_adds_only_proteins_unrelated_to_test_set(extended_plan):
    for split in extended_plan.splits:
        training_families = get_family_names(extended_plan, split.train_indices)
        assert len(training_families) == 16
        assert set(training_families).isdisjoint(get_family_names(extended_plan, split.test_indices))


def test_train_share_preserves_split_hash(quarter_plan, half_plan, full_plan):
    assert quarter_plan.digest == half_plan.digest == full_plan.digest


def test_train_share_preserves_test_sets(quarter_plan, full_plan):
    for quarter_split, full_split in zip(quarter_plan.splits, full_plan.splits, strict=True):
        assert quarter_split.test_indices.tolist() == full_split.test_indices.tolist()


def test_train_share_samples_are_nested(quarter_plan, half_plan, full_plan):
    for quarter_split, half_split, full_split in zip(
        quarter_plan.splits, half_plan.splits, full_plan.splits, strict=True
    ):
        assert set(quarter_split.train_indices) < set(half_split.train_indices) < set(full_split.train_indices)


def test_train_share_is_stratified(half_plan, full_plan):
    for half_split, full_split in zip(half_plan.splits, full_plan.splits, strict=True):
        half_counts = count_classes(half_plan, half_split.train_indices)
        full_counts = count_classes(full_plan, full_split.train_indices)
        assert half_counts / full_counts == pytest.approx([0.5, 0.5], abs=0.06)


def test_train_share_does_not_split_groups(half_plan, full_plan):
    for half_split, full_split in zip(half_plan.splits, full_plan.splits, strict=True):
        groups = full_plan.get_training_groups(full_split)
        is_sampled = np.isin(full_split.train_indices, half_split.train_indices)
        assert len(set(groups)) < len(groups)
        assert set(groups[is_sampled]).isdisjoint(groups[~is_sampled])


def test_train_share_applies_to_final_split(half_plan, full_plan):
    half_size = len(half_plan.protocol.make_final_split(half_plan).train_indices)
    full_size = len(full_plan.protocol.make_final_split(full_plan).train_indices)
    assert half_size == pytest.approx(full_size / 2, rel=0.05)


def test_train_share_applies_to_scikit_learn_splits(demo_dataset, half_plan):
    training_sizes = [len(train_indices) for train_indices, _ in half_plan.protocol.split(demo_dataset)]
    assert training_sizes == [len(split.train_indices) for split in half_plan.splits]


@pytest.mark.parametrize(
    ("train_share", "message"), [(0.001, "Increase protocol.train_share"), (0, "above 0"), (50, "at most 1")]
)
def test_plan_raises_when_train_share_is_invalid(demo_dataset, protocol, train_share, message):
    with pytest.raises(InputError, match=message):
        replace(protocol, train_share=train_share).make_plan(demo_dataset)


@pytest.mark.parametrize(
    ("protocol_class", "parameter_name", "invalid_value"),
    [
        (External, "inner_folds", 1),
        (CrossValidation, "folds", 1),
        (CrossValidation, "repeats", 1.5),
        (BalancedHoldout, "repeats", None),
        (BalancedHoldout, "test_positives", 0),
        (BalancedHoldout, "test_negatives", "10"),
    ],
)
def test_protocol_raises_when_integer_parameter_is_invalid(protocol_class, parameter_name, invalid_value):
    with pytest.raises(InputError, match=f"protocol.{parameter_name} must be an integer .* got {invalid_value!r}"):
        protocol_class(**{parameter_name: invalid_value})


def test_train_test_fold_column_defines_one_split(small_dataset):
    fold_names = np.where(np.arange(len(small_dataset)) % 4, "train", "test")
    plan = CrossValidation().make_plan(replace(small_dataset, folds=fold_names))
    [split] = plan.splits
    assert set(plan.pooled_dataset.folds[split.train_indices]) == {"train"}
    assert set(plan.pooled_dataset.folds[split.test_indices]) == {"test"}


def test_plan_raises_when_positive_groups_are_fewer_than_folds(family_dataset):
    with pytest.raises(InputError, match="too few positives for 5 folds: 4 in 3 groups"):
        CrossValidation(group="identical").make_plan(family_dataset.subset([*range(12), *range(16, 20)]))


def test_plan_raises_when_diamond_is_missing(family_dataset, monkeypatch):
    monkeypatch.setenv("PATH", "")
    uncached_proteins = [Protein(protein.id, protein.sequence[1:]) for protein in family_dataset.proteins]
    with pytest.raises(MissingDependencyError, match=r"protocol\.group=identical"):
        CrossValidation().make_plan(replace(family_dataset, proteins=uncached_proteins))


def test_demo_plan_does_not_require_diamond(demo_dataset, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert len(CrossValidation().make_plan(demo_dataset).splits) == 5
