"""The split of homology groups into a development set and a reserved test set, which model selection does not use."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

import siplab

PARTITION_COUNT = 5
RESERVED_PARTITION = 0
DEVELOPMENT_PARTITIONS = (1, 2, 3, 4)


def load_species_datasets() -> dict[str, siplab.Dataset]:
    """Return the yeast and human datasets by name. They share an index, so one homolog search covers every subset."""
    datasets = [siplab.load_yeast(), siplab.load_human("human_rebuilt", os.environ.get("SIPLAB_HUMAN_NEGATIVES"))]
    homolog_index = siplab.HomologIndex([protein for dataset in datasets for protein in dataset.proteins])
    return {dataset.name: replace(dataset, homologs=homolog_index) for dataset in datasets}


def compute_group_hashes(proteins: Sequence[siplab.Protein]) -> list[int]:
    """Return the minimum sequence hash in the homology group of each of `proteins`.

    The groups are always from the masked search, so that the split is stable.
    """
    groups = siplab.HomologIndex(proteins, masked=True).groups()
    min_hash_by_group: dict[int, int] = {}
    for group, protein in zip(groups, proteins, strict=True):
        sequence_hash = int(protein.digest, 16)
        min_hash_by_group[group] = min(min_hash_by_group.get(group, sequence_hash), sequence_hash)
    return [min_hash_by_group[group] for group in groups]


def compute_partition_mask(dataset: siplab.Dataset, partitions: Collection[int]) -> np.ndarray:
    """Return whether each protein of `dataset` is in one of `partitions`. The result does not depend on labels."""
    group_hashes = compute_group_hashes(dataset.proteins)
    return np.array([group_hash % PARTITION_COUNT in partitions for group_hash in group_hashes])


def select_development_set(
    dataset: siplab.Dataset, partitions: Collection[int] = DEVELOPMENT_PARTITIONS
) -> siplab.Dataset:
    """Return the subset of `dataset` in `partitions`, which by default are all except the reserved partition."""
    return dataset.subset(np.flatnonzero(compute_partition_mask(dataset, partitions)))
