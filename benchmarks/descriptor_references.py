"""Save the output of pssmpro and iFeatureOmega for two short proteins, for tests/features/test_descriptors.py.

python benchmarks/descriptor_references.py
"""

from pathlib import Path
from typing import Any

import numpy as np
from descriptors import add_environment_argument, create_descriptors, to_protein_input
from measure import create_parser
from third_party_descriptors import DescriptorRequest, ProteinInput, run_requests

import siplab
from siplab.features.descriptors.pssm import scale_pssm

OUTPUT_PATH = Path(__file__).parents[1] / "tests" / "features" / "descriptor_references.npz"
FRAGMENT_START = 100
FRAGMENT_LENGTHS = (60, 87)  # pssmpro's blocks have equal sizes only if the length is a multiple of 20.
# A PSSM built from BLOSUM62 alone has at most 21 distinct rows, so one with more comes from an alignment.
DISTINCT_ROW_THRESHOLD = 50


def has_aligned_pssm(protein: siplab.Protein) -> bool:
    """Return whether the PSSM rows of the shortest fragment of `protein` come from an alignment."""
    fragment_pssm = protein.profile[FRAGMENT_START : FRAGMENT_START + min(FRAGMENT_LENGTHS)]
    return len(np.unique(fragment_pssm, axis=0)) > DISTINCT_ROW_THRESHOLD


def load_fragments() -> list[siplab.Protein]:
    """Return one fragment of a demo protein for each of `FRAGMENT_LENGTHS`."""
    aligned_proteins = filter(has_aligned_pssm, siplab.load_demo().proteins)
    fragments = []
    for length, protein in zip(FRAGMENT_LENGTHS, aligned_proteins, strict=False):
        residue_slice = slice(FRAGMENT_START, FRAGMENT_START + length)
        fragments.append(siplab.Protein(protein.id, protein.residues[residue_slice], protein.profile[residue_slice]))
    return fragments


def main() -> None:
    parser = create_parser(__doc__)
    add_environment_argument(parser)
    args = parser.parse_args()
    fragments = load_fragments()
    protein_inputs = [to_protein_input(fragment) for fragment in fragments]
    requests: dict[str, DescriptorRequest] = {
        name: (name, descriptor.get_params(), protein_inputs) for name, descriptor in create_descriptors().items()
    }
    reversed_inputs: list[ProteinInput] = [
        (fragment.residues[::-1], scale_pssm(fragment, "sigmoid").T[::-1]) for fragment in fragments
    ]
    requests["tpc_pssm of the reversed sigmoid"] = ("tpc_pssm", {}, reversed_inputs)
    matrices = run_requests(list(requests.values()), args.environment_directory)
    reference_arrays: dict[str, Any] = {
        name: np.asarray(matrix, np.float32) for name, matrix in zip(requests, matrices, strict=True)
    }
    sequences = [fragment.residues for fragment in fragments]
    pssms = np.vstack([fragment.profile for fragment in fragments])
    np.savez_compressed(OUTPUT_PATH, sequences=sequences, pssms=pssms, **reference_arrays)


if __name__ == "__main__":
    main()
