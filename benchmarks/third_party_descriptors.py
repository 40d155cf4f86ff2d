"""Run pssmpro and iFeatureOmega in a separate virtual environment. This file is also the script that runs there."""

import json
import pickle
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import WORK_DIRECTORY, create_parser, run_command, write_fasta

DEFAULT_ENVIRONMENT_DIRECTORY = WORK_DIRECTORY / "descriptor-rivals"
LIBRARY_REQUIREMENTS = ("pssmpro==0.0.2", "iFeatureOmegaCLI==1.0.2")
# iFeatureOmega pins a matplotlib that has no wheel for this Python, and imports packages that it does not declare.
DEPENDENCIES = ("numpy==2.4.6", "pandas", "scipy", "scikit-learn", "networkx", "matplotlib", "biopython", "rdkit")

AAINDEX_IDS = "CIDH920105;BHAR880101;CHAM820101;CHAM820102;CHOC760101;BIGC670101;CHAM810101;DAYM780201"
IFEATURE_NAMES = {
    "dipeptides": ["DPC type 1"],
    "cksaap": ["CKSAAP type 1"],
    "ctd": ["CTDC", "CTDT", "CTDD"],
    "conjoint_triads": ["CTriad"],
    "paac": ["PAAC"],
    "apaac": ["APAAC"],
    "qso": ["QSOrder"],
    "moreau_broto": ["NMBroto"],
    "moran": ["Moran"],
    "geary": ["Geary"],
}
PILOT_BUDGET_DIVISOR = 50
PILOT_GROWTH_FACTOR = 4

type ProteinInput = tuple[Any, ...]
"""A sequence, optionally followed by its PSSM scores and percentages."""
type DescriptorRequest = tuple[str, dict[str, Any], list[ProteinInput]]
"""siplab's name of a descriptor, its parameters, and the proteins."""


def run_requests(
    requests: list[DescriptorRequest], environment_directory: Path, budget_seconds: float | None = None
) -> list[Any]:
    """Return the result of `handle_request` for each of `requests`, computed in `environment_directory`."""
    python_path = environment_directory / "bin" / "python"
    if not python_path.exists():
        run_command(sys.executable, "-m", "venv", environment_directory)
        run_command(python_path, "-m", "pip", "install", *DEPENDENCIES)
        run_command(python_path, "-m", "pip", "install", "--no-deps", *LIBRARY_REQUIREMENTS)
    with tempfile.TemporaryDirectory() as temporary_directory:
        request_path = Path(temporary_directory, "requests.pickle")
        request_path.write_bytes(pickle.dumps((requests, budget_seconds)))
        run_command(python_path, __file__, request_path, env={"PYTHONPATH": ""})
        return json.loads(request_path.with_suffix(".json").read_text())


def run_pssmpro(descriptor_name: str, proteins: list[ProteinInput]) -> tuple[list[Any], float]:
    """Return pssmpro's feature vectors for `proteins`, and the CPU seconds.

    Its default parameters equal siplab's. It receives numbers, which is faster than the strings from its own parser.
    """
    from pssmpro import features

    matrices = [np.column_stack([np.array(list(sequence), object), *blocks]) for sequence, *blocks in proteins]
    compute_descriptor = getattr(features, descriptor_name)
    start_time = time.process_time()
    vectors = [compute_descriptor(matrix) for matrix in matrices]
    return vectors, time.process_time() - start_time


def run_ifeature(descriptor_name: str, params: dict[str, Any], proteins: list[ProteinInput]) -> tuple[Any, float]:
    """Return iFeatureOmega's feature matrix for `proteins` in one batch, and the CPU seconds excluding file input."""
    from iFeatureOmegaCLI import iProtein

    ifeature_names = IFEATURE_NAMES[descriptor_name]
    ifeature_params = {
        "nlag": params.get("lag"),
        "lambdaValue": params.get("lag"),
        "weight": params.get("weight"),
        "kspace": params.get("gap"),
        "aaindex": AAINDEX_IDS,
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        records = [(f"p{index}", protein[0]) for index, protein in enumerate(proteins)]
        fasta_path = write_fasta(Path(temporary_directory, "proteins.fasta"), records)
        extractor = iProtein(str(fasta_path))
        params_path = Path(temporary_directory, "parameters.json")
        params_path.write_text(json.dumps(dict.fromkeys(ifeature_names, ifeature_params)))
        extractor.import_parameters(str(params_path))
    feature_blocks = []
    start_time = time.process_time()
    for ifeature_name in ifeature_names:
        extractor.get_descriptor(ifeature_name)
        if extractor.error_msg:
            sys.exit(f"iFeatureOmega failed to compute {ifeature_name}: {extractor.error_msg}")
        feature_blocks.append(extractor.encodings.to_numpy())
    return np.hstack(feature_blocks), time.process_time() - start_time


def handle_request(request: DescriptorRequest, budget_seconds: float | None) -> Any:
    """Return the feature matrix for `request` as nested lists, if `budget_seconds` is None.

    Otherwise return the number of leading proteins that take about `budget_seconds`, and their measured CPU seconds.
    """
    descriptor_name, params, proteins = request

    def compute_features(protein_count: int) -> tuple[Any, float]:
        if descriptor_name in IFEATURE_NAMES:
            return run_ifeature(descriptor_name, params, proteins[:protein_count])
        return run_pssmpro(descriptor_name, proteins[:protein_count])

    if budget_seconds is None:
        vectors, _ = compute_features(len(proteins))
        return np.reshape(vectors, (len(proteins), -1)).tolist()
    pilot_size = 1
    _, pilot_seconds = compute_features(pilot_size)
    while pilot_seconds < budget_seconds / PILOT_BUDGET_DIVISOR and pilot_size < len(proteins):
        pilot_size *= PILOT_GROWTH_FACTOR
        _, pilot_seconds = compute_features(pilot_size)
    cumulative_lengths = np.cumsum([len(protein[0]) for protein in proteins])
    residue_budget = cumulative_lengths[:pilot_size][-1] * budget_seconds / pilot_seconds
    sample_size = max(int(np.searchsorted(cumulative_lengths, residue_budget, "right")), 1)
    _, cpu_seconds = compute_features(sample_size)
    return sample_size, cpu_seconds


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("request_path", type=Path, help="the pickled requests; results go to the same name with .json")
    request_path = parser.parse_args().request_path
    requests, budget_seconds = pickle.loads(request_path.read_bytes())
    responses = [handle_request(request, budget_seconds) for request in requests]
    request_path.with_suffix(".json").write_text(json.dumps(responses))


if __name__ == "__main__":
    main()
