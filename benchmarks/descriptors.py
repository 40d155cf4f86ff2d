"""Compare the CPU time of siplab's descriptors with pssmpro and iFeatureOmega, on the same proteins.

    OMP_NUM_THREADS=1 python benchmarks/descriptors.py [--seconds 15]

siplab is timed on 2,000 shuffled proteins: the demo dataset, repeated, for PSSM descriptors, and yeast for sequence
descriptors. The third-party library processes as many of them as fit in about --seconds, and siplab is timed again on
that subset. The exit status is 1 if any descriptor is less than 10 times as fast as the third-party library.
"""

import argparse
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from measure import WORK_DIRECTORY, create_parser, format_table, get_or_compute_json
from sklearn.base import clone
from third_party_descriptors import (
    DEFAULT_ENVIRONMENT_DIRECTORY,
    IFEATURE_NAMES,
    DescriptorRequest,
    ProteinInput,
    run_requests,
)

import siplab
from siplab.features import AutoCovariance
from siplab.features.descriptors import pssm, sequence
from siplab.features.descriptors.base import find_descriptors

SAMPLE_SIZE = 2000
MIN_SPEEDUP = 10
SHORT_LAG = 3  # iFeatureOmega's default, which minimizes its run time.


def add_environment_argument(parser: argparse.ArgumentParser) -> None:
    """Add the flag `--rivals` to `parser`, with the destination `environment_directory`."""
    parser.add_argument(
        "--rivals",
        dest="environment_directory",
        type=Path,
        default=DEFAULT_ENVIRONMENT_DIRECTORY,
        help="the virtual environment of the third-party libraries, which is created if it does not exist",
    )


def create_descriptors() -> dict[str, Any]:
    """Return each descriptor that a third-party library implements, by name, with its default parameters."""
    descriptors = {name: descriptor_class() for name, descriptor_class in find_descriptors(pssm, sequence).items()}
    return {"pssm_ac": AutoCovariance(lag=10), **descriptors}


def to_protein_input(protein: siplab.Protein) -> ProteinInput:
    """Return `protein` in the third-party input format. Percentages are derived, because siplab's PSSMs have none."""
    if protein.pssm is None:
        return (protein.residues,)
    percentages = 100 * pssm.scale_pssm(protein, "probability").T
    return protein.residues, protein.pssm, percentages


def sample_proteins(dataset: siplab.Dataset) -> list[siplab.Protein]:
    """Return `SAMPLE_SIZE` shuffled proteins of `dataset`, repeating the permutation if the dataset is smaller."""
    permutation = np.random.default_rng(0).permutation(len(dataset))
    return [dataset.proteins[index] for index in np.resize(permutation, SAMPLE_SIZE)]


def get_library_name(descriptor: Any) -> str:
    """Return the name of the third-party library that implements `descriptor`."""
    return "pssmpro" if descriptor.needs_profiles else "iFeatureOmega"


def time_transform(descriptor: Any, proteins: list[siplab.Protein]) -> float:
    """Return the CPU seconds of one `descriptor.transform` call on copies of `proteins`, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["SIPLAB_CACHE"] = cache_directory
        protein_copies = [replace(protein) for protein in proteins]
        start_time = time.process_time()
        descriptor.transform(protein_copies)
        return time.process_time() - start_time


def main() -> None:
    parser = create_parser(__doc__)
    add_environment_argument(parser)
    parser.add_argument("--seconds", type=float, default=15, help="the third-party CPU time budget for each row")
    args = parser.parse_args()
    proteins_by_library = {
        "pssmpro": sample_proteins(siplab.load_demo()),
        "iFeatureOmega": sample_proteins(siplab.load_yeast()),
    }
    descriptors = create_descriptors()
    for descriptor_name in IFEATURE_NAMES:
        descriptor = descriptors[descriptor_name]
        if "lag" in descriptor.get_params():
            descriptors[f"{descriptor_name}, lag={SHORT_LAG}"] = clone(descriptor).set_params(lag=SHORT_LAG)

    def time_libraries() -> dict[str, Any]:
        inputs_by_library = {
            library_name: list(map(to_protein_input, proteins))
            for library_name, proteins in proteins_by_library.items()
        }
        requests: list[DescriptorRequest] = [
            (label.split(",")[0], descriptor.get_params(), inputs_by_library[get_library_name(descriptor)])
            for label, descriptor in descriptors.items()
        ]
        return dict(zip(descriptors, run_requests(requests, args.environment_directory, args.seconds), strict=True))

    library_timings = get_or_compute_json(WORK_DIRECTORY / f"descriptors-{args.seconds:g}.json", time_libraries)
    table_rows = []
    speedups = []
    for label, (subset_size, library_seconds) in library_timings.items():
        descriptor = descriptors[label]
        library_name = get_library_name(descriptor)
        proteins = proteins_by_library[library_name]
        sample_seconds = time_transform(descriptor, proteins)
        if subset_size == SAMPLE_SIZE:
            subset_seconds = sample_seconds
        else:
            subset_seconds = time_transform(descriptor, proteins[:subset_size])
        speedup = library_seconds / subset_seconds
        speedups.append(speedup)
        subset_cells = [f"{subset_size:,}", f"{library_seconds:.1f}", f"{subset_seconds:.3f}", f"{speedup:,.0f}"]
        table_rows.append([f"`{label}`", f"{sample_seconds:.2f}", library_name, *subset_cells])
    header = ["Descriptor", f"siplab on {SAMPLE_SIZE:,}", "Library", "Proteins", "Library (s)", "siplab (s)", "Speedup"]
    print(format_table(header, table_rows))
    for library_name, proteins in proteins_by_library.items():
        mean_length = np.mean([len(protein.sequence) for protein in proteins])
        print(f"{library_name}: mean sequence length {mean_length:.0f}")
    if min(speedups) < MIN_SPEEDUP:
        sys.exit(f"Expected a speedup of at least {MIN_SPEEDUP} for every descriptor, got {min(speedups):.1f}.")


if __name__ == "__main__":
    main()
