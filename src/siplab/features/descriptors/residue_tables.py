"""Amino-acid classes and property tables. Columns are in the order of `AMINO_ACIDS`, and each file cites its source."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from siplab.io.alphabet import AMINO_ACIDS

# The frequencies of Robinson and Robinson (1991), which are the denominators of PSI-BLAST's odds ratios.
BACKGROUND_FREQUENCIES = np.array([
    0.07805, 0.05129, 0.04487, 0.05364, 0.01925, 0.04264, 0.06295, 0.07377, 0.02199, 0.05142,
    0.09019, 0.05744, 0.02243, 0.03856, 0.05203, 0.07120, 0.05841, 0.01330, 0.03216, 0.06441,
])  # fmt: skip

# The conjoint-triad classes of Shen et al. (2007), by side-chain dipole and volume.
TRIAD_CLASSES = ("AGV", "ILFP", "YMTS", "HNQW", "RK", "DE", "C")

# The classes of composition, transition and distribution (Dubchak et al. 1995), as iFeatureOmega 1.0.2 extends them.
CTD_CLASSES = {
    "hydrophobicity_PRAM900101": ("RKEDQN", "GASTPHY", "CLVIMFW"),
    "hydrophobicity_ARGP820101": ("QSTNGDE", "RAHCKMV", "LYPFIW"),
    "hydrophobicity_ZIMJ680101": ("QNGSWTDERA", "HMCKV", "LPFYI"),
    "hydrophobicity_PONP930101": ("KPDESNQT", "GRHA", "YMFWLCVI"),
    "hydrophobicity_CASG920101": ("KDEQPSRNTG", "AHYMLV", "FIWC"),
    "hydrophobicity_ENGD860101": ("RDKENQHYP", "SGTAW", "CVLIMF"),
    "hydrophobicity_FASG890101": ("KERSQD", "NTPG", "AYHWVMFLIC"),
    "volume": ("GASTPDC", "NVEQIL", "MHKFRYW"),
    "polarity": ("LIFWCMVY", "PATGS", "HQRKNED"),
    "polarisability": ("GASDT", "CPNVEQIL", "KMHFRYW"),
    "charge": ("KR", "ANCQGHILMFPSTWYV", "DE"),
    "secondary_structure": ("EALMQKRH", "VIYCWFT", "GNPSD"),
    "accessibility": ("ALFCGIVW", "RKQEND", "MSPTHY"),
}


def build_membership_matrix(classes: Iterable[str]) -> np.ndarray:
    """Return a boolean matrix with one row for each of `classes`, and one column for each amino acid and for X."""
    return np.array([[residue in class_members for residue in AMINO_ACIDS + "X"] for class_members in classes])


@cache
def load_residue_table(table_name: str) -> tuple[list[str], np.ndarray]:
    """Return the row names and the values of the file `tables/{table_name}.tsv`."""
    path = Path(__file__).with_name("tables") / f"{table_name}.tsv"
    lines = path.read_text(encoding="utf-8").splitlines()
    fields = np.array([line.split() for line in lines if not line.startswith("#")])
    return fields[:, 0].tolist(), fields[:, 1:].astype(float)


@cache
def load_standardized_properties(table_name: str) -> tuple[list[str], np.ndarray]:
    """Return the row names and the standardized rows of a table, with an additional column of zeros for X."""
    property_names, raw_values = load_residue_table(table_name)
    z_scores = (raw_values - raw_values.mean(axis=1, keepdims=True)) / raw_values.std(axis=1, keepdims=True)
    return property_names, np.pad(z_scores, [(0, 0), (0, 1)])
