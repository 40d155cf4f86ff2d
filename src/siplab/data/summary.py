"""The formatted statistics of `Dataset.summary`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from siplab.data.proteins import Protein
from siplab.io.alphabet import AMINO_ACIDS

_MAX_EXAMPLE_IDS = 4
_MAX_LISTED_VALUES = 30
_STANDARD_RESIDUE_DELETION_TABLE = str.maketrans("", "", AMINO_ACIDS)


def summarize_proteins(proteins: Sequence[Protein], labels: np.ndarray) -> dict[str, str]:
    """Return the class counts, lengths, duplicates and nonstandard residues of `proteins`, formatted for display."""
    protein_count = len(proteins)
    positive_count = int(labels.sum())
    lengths = np.array([len(protein.sequence) for protein in proteins])
    return {
        "proteins": f"{protein_count:,}",
        "positives": f"{positive_count:,}",
        "negatives": f"{protein_count - positive_count:,}",
        "prevalence": f"{positive_count / protein_count:.2%}",
        "lengths": f"{lengths.min():,} to {lengths.max():,}, median {np.median(lengths):,.0f}",
        **_summarize_duplicates(proteins, labels),
        "odd residues": _format_nonstandard_residues(proteins),
    }


def format_value_counts(column: np.ndarray) -> str:
    """Return the frequency of each value in `column`. The values 0 and `""` are displayed as `unknown`."""
    value_counts = sorted(Counter(column.tolist()).items())
    entries = [f"{category or 'unknown'}: {frequency:,}" for category, frequency in value_counts[:_MAX_LISTED_VALUES]]
    if len(value_counts) > _MAX_LISTED_VALUES:
        entries.append("...")
    return ", ".join(entries)


def _summarize_duplicates(proteins: Sequence[Protein], labels: np.ndarray) -> dict[str, str]:
    indices_by_digest: defaultdict[str, list[int]] = defaultdict(list)
    for index, protein in enumerate(proteins):
        indices_by_digest[protein.digest].append(index)
    duplicate_groups = [indices for indices in indices_by_digest.values() if len(indices) > 1]
    conflicting_groups = [indices for indices in duplicate_groups if len(set(labels[indices])) > 1]

    duplicate_count = len(proteins) - len(indices_by_digest)
    duplicate_example = _format_example_ids(proteins, duplicate_groups)
    conflict_example = _format_example_ids(proteins, conflicting_groups)
    return {
        "duplicates": f"{duplicate_count:,} records repeat another's sequence{duplicate_example}",
        "label conflicts": f"{len(conflicting_groups):,} sequences have both labels{conflict_example}",
    }


def _format_example_ids(proteins: Sequence[Protein], index_groups: list[list[int]]) -> str:
    """Return a clause with the ids of the first of `index_groups`, or an empty string if there are no groups."""
    if not index_groups:
        return ""
    example_ids = [proteins[index].id for index in index_groups[0][:_MAX_EXAMPLE_IDS]]
    return f", such as {' = '.join(example_ids)}"


def _format_nonstandard_residues(proteins: Sequence[Protein]) -> str:
    residue_counts: Counter[str] = Counter()
    affected_protein_count = 0
    for protein in proteins:
        if nonstandard_residues := protein.sequence.translate(_STANDARD_RESIDUE_DELETION_TABLE):
            residue_counts.update(nonstandard_residues)
            affected_protein_count += 1
    if not residue_counts:
        return "none"
    formatted_counts = ", ".join(f"{residue} x {frequency}" for residue, frequency in sorted(residue_counts.items()))
    return f"{formatted_counts} in {affected_protein_count:,} proteins"
