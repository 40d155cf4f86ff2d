"""The exact engine: PSI-BLAST against the entire database, as in the two reproduced papers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from siplab.data.proteins import Protein
from siplab.errors import ExternalProgramError
from siplab.homology import programs
from siplab.homology.database import INDEX_INPUT_NAME, SearchDatabase
from siplab.io.formats.fasta import format_fasta
from siplab.runtime import cache
from siplab.runtime.parallelism import map_in_threads

REQUIRED_PROGRAMS = ("psiblast", "makeblastdb")
ALGORITHM_VERSION = 1
"""Part of the cache key. Increment it with any change to this module that alters a PSSM."""
BATCH_SIZE = 3000
DATABASE_NAME = "db"
"""The name of the BLAST database in an index directory."""
CHECKPOINT_NAME = "checkpoint"
"""The argument of ``-out_pssm`` with which `run_psiblast` returns a checkpoint."""

_PSSM_FOOTER = b"PSI Gapped"


@dataclass(frozen=True)
class PsiblastConfig:
    """The parameters of a PSI-BLAST search.

    Attributes
    ----------
    database : SearchDatabase
        The database to search.
    iterations : int
        The number of iterations.
    evalue : float
        The E-value threshold, both for reporting a hit and for including it in the PSSM.
    effort : float or None
        If set, the fast engine subsamples large families. A lower value retains fewer sequences.
    """

    database: SearchDatabase
    iterations: int = 3
    evalue: float = 0.001
    effort: float | None = None


@dataclass(frozen=True)
class PsiblastResult:
    """The output of one psiblast process.

    Attributes
    ----------
    pssms : list of bytes
        The ASCII PSSM after each iteration that had hits.
    hits_by_iteration : list of dict
        For each iteration, the best E-value of each hit, by subject ID.
    converged : bool
        Whether psiblast reported convergence.
    checkpoint : bytes
        The PSSM with which the last iteration searched, in the format of ``-in_pssm``. It is empty unless
        ``-out_pssm`` was passed.
    """

    pssms: list[bytes]
    hits_by_iteration: list[dict[bytes, float]]
    converged: bool
    checkpoint: bytes

    def get_final_pssm(self, trust_convergence: bool = True) -> bytes | None:
        """Return the PSSM that a search with one more iteration would write, or None if there were no hits.

        A converged search writes its previous PSSM. If `trust_convergence` is false, `converged` is ignored.
        """
        if not self.pssms:
            return None
        if self.converged and trust_convergence and len(self.pssms) > 1:
            return self.pssms[-2]
        return self.pssms[-1]


def compute_pssms(proteins: Sequence[Protein], config: PsiblastConfig) -> Iterator[bytes | None]:
    """Yield the ASCII PSSM of each of `proteins` in input order, or None for a protein without hits."""
    index_directory = config.database.get_or_build_index("makeblastdb", ALGORITHM_VERSION, build_index)

    def compute_pssm(protein: Protein) -> bytes | None:
        with cache.create_temporary_directory() as output_directory:
            search_result = run_psiblast(protein, config, output_directory, "-db", DATABASE_NAME, cwd=index_directory)
        return search_result.get_final_pssm()

    return map_in_threads(compute_pssm, proteins)


def build_index(directory: Path, fasta_name: str = INDEX_INPUT_NAME) -> None:
    """Build the BLAST database `DATABASE_NAME` in `directory` from its file `fasta_name`."""
    programs.run_program("makeblastdb", "-in", fasta_name, "-dbtype", "prot", "-out", DATABASE_NAME, cwd=directory)


def run_psiblast(
    protein: Protein, config: PsiblastConfig, output_directory: Path, *options: object, cwd: Path | None = None
) -> PsiblastResult:
    """Run psiblast with `protein` as the query. `options` must specify the database or the subjects.

    The PSSM that n iterations write is built from the hits of iteration n - 1, so the last iteration is skipped.
    The working directory `cwd` defaults to `output_directory`.
    """
    query_path = output_directory / "query"
    query_path.write_text(format_fasta([("query", protein.residues)]))
    arguments = ["-query", query_path, *options, "-num_iterations", config.iterations - 1]
    arguments += ["-evalue", config.evalue, "-inclusion_ethresh", config.evalue, "-outfmt", "7 sseqid evalue"]
    arguments += ["-save_pssm_after_last_round", "-save_each_pssm", "-out_ascii_pssm", output_directory / "matrix"]
    report = programs.run_program("psiblast", *arguments, cwd=cwd or output_directory)

    # Reversing the hits retains the best E-value of a subject with several alignments.
    hits_by_iteration = [dict(reversed(parse_hits(section))) for section in report.split(b"# Iteration:")[1:]]
    pssm_paths = sorted(output_directory.glob("matrix*"), key=lambda path: (len(path.name), path.name))
    checkpoint_path = output_directory / f"{CHECKPOINT_NAME}.{len(hits_by_iteration) - 1}"
    return PsiblastResult(
        pssms=[read_complete_matrix(path) for path in pssm_paths],
        hits_by_iteration=hits_by_iteration,
        converged=b"CONVERGED" in report,
        checkpoint=checkpoint_path.read_bytes() if checkpoint_path.exists() else b"",
    )


def parse_hits(report: bytes) -> list[tuple[bytes, float]]:
    """Return the subject IDs and E-values in the two-column tabular `report`, in the order of its rows."""
    rows = (line.split(b"\t") for line in report.splitlines() if not line.startswith(b"#"))
    return [(row[0], float(row[1])) for row in rows if len(row) == 2]


def read_complete_matrix(path: Path) -> bytes:
    """Return the ASCII PSSM at `path`, and raise if it is truncated. psiblast exits with 0 even if a write fails."""
    content = path.read_bytes()
    if _PSSM_FOOTER not in content:
        raise ExternalProgramError(f"psiblast wrote a truncated PSSM to {path}. Free disk space and retry.")
    return content
