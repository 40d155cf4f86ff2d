"""The accuracy of the engines on real protein families.

families.fasta.gz contains PSI-BLAST's hits for four demo proteins, from UniProtKB/Swiss-Prot of January 2014
(the UniProt Consortium, CC BY 4.0).
"""

import hashlib
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import require_programs

from siplab.data.proteins import Protein
from siplab.homology import diamond
from siplab.homology.profiles import psiblast
from siplab.homology.profiles.transformer import Profiles

DATABASE_PATH = Path(__file__).with_name("families.fasta.gz")
EVALUE = 1e-6  # On this database, it approximates the default threshold on all of Swiss-Prot.


@pytest.fixture(scope="module")
def queries(demo_dataset):
    """The four demo proteins, without their PSSMs."""
    require_programs("psiblast", "makeblastdb", "diamond")
    id_to_sequence = {protein.id: protein.sequence for protein in demo_dataset.proteins}
    return [Protein(accession, id_to_sequence[accession]) for accession in ("P10163", "P54851", "Q9BYQ3", "P30039")]


def compute_pssms(proteins, **params):
    return [protein.pssm for protein in Profiles(DATABASE_PATH, evalue=EVALUE, **params).transform(proteins)]


def compute_correlation(first_pssm, second_pssm):
    return np.corrcoef(first_pssm.ravel(), second_pssm.ravel())[0, 1]


def run_reference_psiblast(protein, iterations, index_directory, output_path):
    """Return the ASCII PSSM that psiblast writes when it runs all `iterations`."""
    options = f"-db db -num_iterations {iterations} -evalue {EVALUE} -inclusion_ethresh {EVALUE} -outfmt 6"
    command = ["psiblast", *options.split(), "-out_ascii_pssm", output_path]
    query_fasta = f">query\n{protein.sequence}\n".encode()
    subprocess.run(command, input=query_fasta, cwd=index_directory, capture_output=True, check=True)
    return output_path.read_bytes()


def test_fast_engine_correlates_with_exact_engine(queries):
    fast_pssms = compute_pssms(queries)
    exact_pssms = compute_pssms(queries, engine="psiblast")
    correlations = list(map(compute_correlation, fast_pssms, exact_pssms, strict=True))
    assert np.mean(correlations) >= 0.975
    assert min(correlations) >= 0.9


def test_effort_1_reproduces_release_0_1_0(queries):
    scores = np.concatenate(compute_pssms(queries, effort=1))
    assert hashlib.sha256(scores).hexdigest()[:16] == "5855d9cb4cbfadb3"


@pytest.mark.parametrize("iterations", [2, 3, 5])
def test_exact_engine_output_is_byte_identical_to_psiblast(queries, tmp_path, iterations):
    nonconverging_protein = queries[3]
    converging_protein = queries[1]
    proteins = [nonconverging_protein, converging_protein]
    profiles = Profiles(DATABASE_PATH, "psiblast", iterations=iterations, evalue=EVALUE)
    profiles.write_pssm_files(proteins, tmp_path)
    database = profiles.prepare_search().database
    index_directory = database.get_or_build_index("makeblastdb", psiblast.ALGORITHM_VERSION, psiblast.build_index)
    for protein in proteins:
        expected_pssm = run_reference_psiblast(protein, iterations, index_directory, tmp_path / "reference")
        assert (tmp_path / f"{protein.id}.pssm").read_bytes() == expected_pssm


def test_pssm_search_recovers_homologs_missing_from_candidate_set(queries, empty_cache_directory, monkeypatch):
    original_search = diamond.search_index

    def search_with_truncated_hits(*arguments):
        return (hits[: len(hits) // 2] for hits in original_search(*arguments))

    monkeypatch.setattr(diamond, "search_index", search_with_truncated_hits)
    proteins = [queries[2]]
    [exact_pssm] = compute_pssms(proteins, engine="psiblast")
    [recovered_pssm] = compute_pssms(proteins)
    [prefiltered_pssm] = compute_pssms(proteins, effort=100)  # Any `effort` disables the PSSM search.
    assert compute_correlation(exact_pssm, recovered_pssm) > 0.99
    assert compute_correlation(exact_pssm, prefiltered_pssm) < 0.95
