"""Features from the labels of a protein's homologs in the training set."""

from typing import Any, ClassVar, Self, override

import numpy as np
import numpy.typing as npt
from sklearn.utils.validation import check_is_fitted

from siplab.data.proteins import Protein, to_proteins
from siplab.errors import MissingDependencyError
from siplab.features.base import Feature, ProteinsLike
from siplab.fitting.groups import get_groups
from siplab.fitting.step import SharedResources
from siplab.homology import programs
from siplab.homology.index import HomologIndex
from siplab.homology.pairs import compute_bits_per_residue
from siplab.homology.vote import compute_vote
from siplab.validation import require_number

_MAX_POWER = 20
_MIN_PRIOR_WEIGHT = 1e-9  # Prevents a division by zero for a protein without hits if `prior_bits` is 0.
_BIT_SCORE_SCALE = 30  # Bit scores are divided by this before `log1p`.


class HomologVote(Feature):
    """The bit-score-weighted class fractions among a protein's training homologs, and the bit scores of those hits.

    With two classes there are five columns: the fraction of positives, the logarithm of each class's total bit score,
    and the logarithm of each class's maximum bit score. `fit_transform` excludes the hits of a training protein to
    itself and to its own group.

    Parameters
    ----------
    evalue : float, default=1.0
        Maximum E-value of a hit.
    prior_bits : float, default=100.0
        Weight of the training class prevalence in the fractions, as the bit score of one equivalent hit.
    power : float, default=1.0
        Exponent of the bit scores in the fractions, at most 20. Above 1, the closest homologs dominate.
    per_residue : bool, default=False
        Whether the fractions use bit scores divided by the length of the longer protein, which reduces the weight of
        a hit that covers only one domain.
    totals : bool, default=True
        Whether to output the columns with the total bit scores.
    index : HomologIndex, optional
        An index that contains the training proteins. By default, `fit` builds one.

    Attributes
    ----------
    voters_ : Voters
        The training proteins and their index.
    labels_ : ndarray of shape (n_samples,)
        The class index of each training protein.
    """

    VERSION = 1
    __metadata_request__fit: ClassVar = {"groups": True}
    saved_attributes = ("voters", "labels")
    needs_homologs = True

    def __init__(
        self,
        evalue: float = 1.0,
        prior_bits: float = 100.0,
        power: float = 1.0,
        per_residue: bool = False,
        totals: bool = True,
        index: HomologIndex | None = None,
    ) -> None:
        self.evalue = evalue
        self.prior_bits = prior_bits
        self.power = power
        self.per_residue = per_residue
        self.totals = totals
        self.index = index

    @override
    def check(self) -> None:
        require_number(self, "evalue", minimum=0)
        require_number(self, "prior_bits", minimum=0)
        require_number(self, "power", minimum=0, maximum=_MAX_POWER)

    def check_prediction(self) -> None:
        """Raise `MissingDependencyError` if DIAMOND is not installed."""
        super().check_prediction()
        if programs.find_missing_programs("diamond"):
            raise MissingDependencyError(
                f"This model's homolog search requires DIAMOND, which is not installed. {programs.INSTALL_HINT}"
            )

    @override
    def attach_shared_resources(self, resources: SharedResources) -> None:
        if self.index is None:
            self.index = resources.homolog_index

    @override
    def get_requirements(self) -> list[str]:
        return ["DIAMOND, to search the training sequences that the model stores"]

    @override
    def get_training_proteins(self) -> Voters | None:
        return getattr(self, "voters_", None)

    def fit(self, X: ProteinsLike, y: npt.ArrayLike, groups: npt.ArrayLike | None = None) -> Self:
        """Store the training proteins and their classes.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The training proteins or their sequences.
        y : array-like of shape (n_samples,)
            The labels.
        groups : array-like of shape (n_samples,), optional
            Ignored. Only `fit_transform` uses the groups.

        Returns
        -------
        Self
            The fitted feature.
        """
        self.check()
        proteins = [_drop_pssm(protein) for protein in to_proteins(X)]
        can_reuse_index = self.index and self.index.contains_all(proteins)
        self.voters_ = Voters(proteins, self.index if can_reuse_index else None)
        _, self.labels_ = np.unique(np.asarray(y), return_inverse=True)
        return self

    def transform(self, X: ProteinsLike) -> np.ndarray:
        """Search the training proteins for homologs, and compute the vote.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The query proteins or their sequences.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            One float32 row for each protein.
        """
        check_is_fitted(self)
        queries = to_proteins(X)
        hits = self.voters_.index.pairs(queries, self.voters_.proteins)
        return self._compute_vote_matrix(hits, queries)

    def fit_transform(self, X: ProteinsLike, y: npt.ArrayLike, groups: npt.ArrayLike | None = None) -> np.ndarray:
        """Fit on the training proteins, and compute the vote of each without the hits in its own group.

        Parameters
        ----------
        X : list, dict, Series or DataFrame
            The training proteins or their sequences.
        y : array-like of shape (n_samples,)
            The labels.
        groups : array-like of shape (n_samples,), optional
            The group of each protein. By default, identical sequences form a group.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            One float32 row for each protein.
        """
        self.fit(X, y)
        proteins = self.voters_.proteins
        self.voters_.index.compute_all_pairs()
        hits = self.voters_.index.pairs(proteins, proteins)

        group_names = get_groups(X, groups)
        if group_names is None:
            group_names = np.array([protein.digest for protein in proteins])
        _, group_indices = np.unique(group_names, return_inverse=True)
        query_groups = group_indices[hits["query"]]
        target_groups = group_indices[hits["target"]]
        return self._compute_vote_matrix(hits[query_groups != target_groups], proteins)

    @override
    def column_names(self) -> list[str]:
        check_is_fitted(self)
        class_count = self.labels_.max(initial=1) + 1
        statistics = ("share", "total", "best") if self.totals else ("share", "best")
        names = [f"{statistic}_{class_index}" for statistic in statistics for class_index in range(class_count)]
        return names[1:]  # The fraction of class 0 is redundant, since the fractions sum to 1.

    def _compute_vote_matrix(self, hits: np.ndarray, queries: list[Protein]) -> np.ndarray:
        """Return the feature matrix of `queries`, given their `hits` to the training proteins."""
        prevalence = np.bincount(self.labels_, minlength=2) / len(self.labels_)
        hits = hits[hits["evalue"] <= self.evalue]
        bit_scores = hits["bits"].astype(float)
        hit_classes = self.labels_[hits["target"]]
        shape = (len(queries), len(prevalence))

        total_scores = np.zeros(shape)
        np.add.at(total_scores, (hits["query"], hit_classes), bit_scores)
        max_scores = np.zeros(shape)
        np.maximum.at(max_scores, (hits["query"], hit_classes), bit_scores)
        class_scores = np.hstack([total_scores, max_scores]) if self.totals else max_scores
        log_scores = np.log1p(class_scores / _BIT_SCORE_SCALE)

        hit_scores = compute_bits_per_residue(hits, queries, self.voters_.proteins) if self.per_residue else bit_scores
        prior = np.broadcast_to(prevalence, shape)
        prior_weight = self.prior_bits**self.power + _MIN_PRIOR_WEIGHT
        class_fractions = compute_vote(hits, hit_scores**self.power, self.labels_, prior, prior_weight)
        return np.column_stack([class_fractions[:, 1:], log_scores]).astype(np.float32)


def _drop_pssm(protein: Protein) -> Protein:
    """Return `protein` without its PSSM, which a fitted `HomologVote` would otherwise keep in memory."""
    if protein.pssm is None:
        return protein
    return Protein(protein.id, protein.sequence)


class Voters:
    """The training proteins of a `HomologVote`, and a homolog index that contains them.

    Parameters
    ----------
    proteins : list of Protein
        The training proteins.
    index : HomologIndex, optional
        An index that contains `proteins`. By default, a new one is built.
    """

    def __init__(self, proteins: list[Protein], index: HomologIndex | None = None) -> None:
        self.proteins = proteins
        self.index = index or HomologIndex(proteins)

    def to_dict(self) -> dict[str, Any]:
        """Return the arguments of `from_dict`, which a saved model stores."""
        joined_sequences = "\n".join(protein.residues for protein in self.proteins)
        return {
            "ids": [protein.id for protein in self.proteins],
            "sequences": np.frombuffer(joined_sequences.encode(), np.uint8),
            "masked": self.index.masked,
        }

    @classmethod
    def from_dict(cls, ids: list[str], sequences: np.ndarray, masked: bool) -> Self:
        """Restore an instance from its `ids`, the bytes of its newline-separated `sequences`, and the `masked` flag."""
        decoded_sequences = sequences.tobytes().decode().split("\n")
        proteins = [Protein(protein_id, sequence) for protein_id, sequence in zip(ids, decoded_sequences, strict=True)]
        return cls(proteins, HomologIndex(proteins, masked=masked))
