"""Rebuild the demo dataset from a Swiss-Prot FASTA file and a table of GO terms. Requires BLAST+ and DIAMOND.

    python scripts/build_demo.py uniprot_sprot.fasta.gz go.tsv

Each line of the GO table has an accession, a tab and comma-separated GO terms. Human proteins are identified by the
suffix `_HUMAN` in their entry names. If the FASTA headers contain only accessions, pass a file with full headers as
`--human`. The exact PSSMs take about two hours of CPU time.
"""

import argparse
import gzip
import io
import json
import logging
from pathlib import Path

import numpy as np

from siplab import demo
from siplab.data.proteins import Protein
from siplab.homology.index import HomologIndex
from siplab.homology.profiles.transformer import Profiles
from siplab.io.alphabet import AMINO_ACIDS
from siplab.io.formats.fasta import parse_raw_records
from siplab.io.identifiers import extract_accession
from siplab.io.tables import write_rows
from siplab.io.text import open_text

SELF_INTERACTION_GO_TERMS = {"GO:0042802", "GO:0042803", "GO:0043621", "GO:0051260", "GO:0051289", "GO:0070207"}
MIN_SEQUENCE_LENGTH = 50
MAX_SEQUENCE_LENGTH = 400
PROTEINS_PER_POSITIVE = 4


def read_sequences(fasta_path: Path) -> dict[str, str]:
    """Return the sequences in `fasta_path` by identifier, which is the first token of the header."""
    with open_text(fasta_path) as lines:
        return {record.header.split()[0]: record.sequence for record in parse_raw_records(lines, str(fasta_path))}


def read_labels(go_path: Path, accessions: set[str]) -> dict[str, bool]:
    """Return whether each of `accessions` that occurs in `go_path` has a self-interaction GO term."""
    labels = {}
    with open_text(go_path) as lines:
        for line in lines:
            accession, go_terms = line.rstrip("\n").split("\t")
            if accession in accessions:
                labels[accession] = not SELF_INTERACTION_GO_TERMS.isdisjoint(go_terms.split(","))
    return labels


def is_eligible(sequence: str) -> bool:
    """Return whether `sequence` is within the length limits and contains only standard amino acids."""
    return MIN_SEQUENCE_LENGTH <= len(sequence) <= MAX_SEQUENCE_LENGTH and set(sequence) <= set(AMINO_ACIDS)


def sample_proteins(sequences: dict[str, str], labels: dict[str, bool], sample_size: int) -> list[Protein]:
    """Return a stratified sample of `sample_size` distinct eligible `sequences`, sorted by accession."""
    # Positives sort last, so a positive replaces any negative with an identical sequence.
    sorted_accessions = sorted(sequences, key=lambda accession: (labels[accession], accession))
    accession_by_sequence = {
        sequences[accession]: accession for accession in sorted_accessions if is_eligible(sequences[accession])
    }
    positive_count = sample_size // PROTEINS_PER_POSITIVE
    rng = np.random.default_rng(0)
    sampled_accessions = []
    for label, class_size in ((True, positive_count), (False, sample_size - positive_count)):
        candidates = sorted(accession for accession in accession_by_sequence.values() if labels[accession] == label)
        sampled_accessions += rng.choice(candidates, class_size, replace=False).tolist()
    return [Protein(accession, sequences[accession]) for accession in sorted(sampled_accessions)]


def write_protein_table(proteins: list[Protein], labels: dict[str, bool], output_directory: Path) -> None:
    """Write `proteins` and their `labels` to proteins.tsv.gz in `output_directory`."""
    table_rows = [(protein.id, protein.sequence, int(labels[protein.id])) for protein in proteins]
    table_buffer = io.StringIO()
    write_rows(table_buffer, [("id", "sequence", "label"), *table_rows])
    (output_directory / "proteins.tsv.gz").write_bytes(gzip.compress(table_buffer.getvalue().encode(), mtime=0))


def compute_stacked_pssms(profiles: Profiles, proteins: list[Protein]) -> np.ndarray:
    """Return the PSSMs that `profiles` computes for `proteins`, concatenated along the residue axis."""
    return np.concatenate([protein.profile for protein in profiles.transform(proteins)])


def write_search_results(proteins: list[Protein], database_path: Path, output_directory: Path) -> None:
    """Write the PSSMs of `proteins` against `database_path`, and their homolog pairs, to `output_directory`."""
    exact_profiles = Profiles(database_path, engine="psiblast")
    exact_pssms = compute_stacked_pssms(exact_profiles, proteins)
    low_effort_pssms = compute_stacked_pssms(Profiles(database_path, effort=1), proteins)
    np.savez_compressed(
        output_directory / "searches.npz",
        profiles=exact_pssms,
        thinning=low_effort_pssms - exact_pssms,
        pairs=HomologIndex(proteins).compute_all_pairs(),
    )
    (output_directory / "profiles.json").write_text(json.dumps(exact_profiles.describe_source(), indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("swissprot", type=Path, help="the FASTA file of sequences, which is also the search database")
    parser.add_argument("go", type=Path, help="the table of GO terms")
    parser.add_argument("--human", type=Path, help="a FASTA file whose headers identify the human accessions")
    parser.add_argument("--size", type=int, default=1200, help="the number of proteins")
    parser.add_argument("--out", type=Path, default=demo.DEMO_DIRECTORY, help="the output directory")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    identifiers = read_sequences(args.human or args.swissprot)
    human_accessions = {extract_accession(identifier) for identifier in identifiers if identifier.endswith("_HUMAN")}
    labels = read_labels(args.go, human_accessions)
    sequences = {
        extract_accession(identifier): sequence
        for identifier, sequence in read_sequences(args.swissprot).items()
        if extract_accession(identifier) in labels
    }
    proteins = sample_proteins(sequences, labels, args.size)
    args.out.mkdir(parents=True, exist_ok=True)
    write_protein_table(proteins, labels, args.out)
    write_search_results(proteins, args.swissprot, args.out)


if __name__ == "__main__":
    main()
