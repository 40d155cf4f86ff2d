import errno
import os
import signal
import subprocess
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from support import SIPLAB_COMMAND, mutate_sequence, start_interruptible_process, wait_until, write_fasta

from siplab.cli.main import main
from siplab.data.proteins import Protein
from siplab.errors import InputError, MissingDependencyError
from siplab.homology.profiles import fast
from siplab.homology.profiles.transformer import Profiles, has_homologs
from siplab.io.formats.pssm import read_pssm
from siplab.runtime import cache

PROTEIN_WITHOUT_HOMOLOGS = Protein("orphan", "MUOBZJX")


@pytest.fixture(scope="module")
def fast_proteins(database_path, family_queries):
    """The family queries and a protein without homologs, with PSSMs from the fast engine."""
    return Profiles(database_path).transform([*family_queries, PROTEIN_WITHOUT_HOMOLOGS])


@pytest.fixture(scope="module")
def exact_proteins(database_path, family_queries):
    """The same proteins as `fast_proteins`, with PSSMs from the exact engine."""
    return Profiles(database_path, "psiblast").transform([*family_queries, PROTEIN_WITHOUT_HOMOLOGS])


def test_has_homologs_is_false_only_without_hits(fast_proteins, exact_proteins):
    for proteins in (fast_proteins, exact_proteins):
        assert [has_homologs(protein) for protein in proteins] == [True] * 8 + [False]


def test_fast_pssms_correlate_with_exact_pssms(fast_proteins, exact_proteins):
    for fast_protein, exact_protein in zip(fast_proteins, exact_proteins, strict=True):
        assert np.corrcoef(fast_protein.pssm.ravel(), exact_protein.pssm.ravel())[0, 1] > 0.97


@pytest.fixture(scope="module")
def duplicate_run(database_path, family_queries, tmp_path_factory):
    """The proteins and engine batch sizes of two `transform` calls on two copies of query 3, with an empty cache."""
    duplicates = [family_queries[3], Protein("duplicate", family_queries[3].sequence)]
    engine_spy = Mock(wraps=fast.compute_pssms)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SIPLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setattr(fast, "compute_pssms", engine_spy)
        proteins = [protein for _ in range(2) for protein in Profiles(database_path).transform(duplicates)]
    return SimpleNamespace(proteins=proteins, batch_sizes=[len(call.args[0]) for call in engine_spy.call_args_list])


def test_pssm_is_independent_of_batch(duplicate_run, fast_proteins):
    assert len(duplicate_run.proteins) == 4
    for protein in duplicate_run.proteins:
        np.testing.assert_array_equal(protein.pssm, fast_proteins[3].pssm)


def test_duplicate_sequence_is_computed_once(duplicate_run):
    assert duplicate_run.batch_sizes == [1]


@pytest.fixture(scope="module")
def sharded_run(database_path, fast_proteins, tmp_path_factory):
    """The output of `siplab profiles` in two shards, with the cumulative file count after each."""
    directory = tmp_path_factory.mktemp("shards")
    proteins = [*fast_proteins, Protein("../$(touch${IFS}x);|", fast_proteins[0].sequence, fast_proteins[0].pssm)]
    fasta_path = write_fasta(directory / "in.fa", proteins)
    output_directory = directory / "out dir"
    arguments = ["profiles", str(fasta_path), "--database", str(database_path), "--out", str(output_directory)]
    file_counts = []
    for shard in ("1/2", "2/2"):
        assert main([*arguments, "--shard", shard]) == 0
        file_counts.append(len(list(output_directory.iterdir())))
    return SimpleNamespace(proteins=proteins, output_directory=output_directory, file_counts=file_counts)


def test_shards_partition_proteins(sharded_run):
    first_shard_count, total_count = sharded_run.file_counts
    assert 0 < first_shard_count < total_count
    assert total_count == len(sharded_run.proteins)


def test_written_pssms_round_trip(sharded_run):
    queries = [Protein(protein.id, protein.sequence) for protein in sharded_run.proteins]
    loaded_proteins = Profiles(directory=sharded_run.output_directory).transform(queries)
    for loaded_protein, expected_protein in zip(loaded_proteins, sharded_run.proteins, strict=True):
        np.testing.assert_array_equal(loaded_protein.pssm, expected_protein.pssm)


def test_transform_raises_when_pssm_file_is_missing(sharded_run):
    with pytest.raises(InputError, match=r"has no missing\.pssm"):
        Profiles(directory=sharded_run.output_directory).transform([Protein("missing", "MKV")])


@pytest.fixture(scope="module", params=[signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def resumed_run(request, database_path, family_queries, tmp_path_factory):
    """A `siplab profiles` process that a signal interrupts, followed by two concurrent reruns."""
    rng = np.random.default_rng(1)
    proteins = [
        Protein(f"p{index}", mutate_sequence(rng, family_queries[index % 8].sequence, 0.1)) for index in range(30)
    ]
    directory = tmp_path_factory.mktemp("resumed")
    output_directory = directory / "out"
    cache_directory = directory / "cache"
    environment = os.environ | {"SIPLAB_CACHE": str(cache_directory)}
    fasta_path = write_fasta(directory / "in.fa", proteins)
    arguments = ["profiles", fasta_path, "--database", database_path, "--out", output_directory, "--engine", "psiblast"]

    with start_interruptible_process(*arguments, env=environment) as interrupted_process:
        wait_until(lambda: list(output_directory.glob("*.pssm")))
        interrupted_process.send_signal(request.param)
        stderr = interrupted_process.stderr.read()
    entry_paths = [path for path in (cache_directory / "profiles").rglob("*") if path.is_file()]
    entry_mtimes = {path: path.stat().st_mtime_ns for path in entry_paths}

    rerun_processes = [subprocess.Popen([*SIPLAB_COMMAND, *arguments], env=environment) for _ in range(2)]
    return SimpleNamespace(
        proteins=proteins,
        output_directory=output_directory,
        cache_directory=cache_directory,
        interrupted_stderr=stderr,
        interrupted_exit_code=interrupted_process.returncode,
        entry_mtimes=entry_mtimes,
        rerun_exit_codes=[process.wait() for process in rerun_processes],
    )


@pytest.mark.slow
def test_interrupted_process_fails_without_traceback(resumed_run):
    assert resumed_run.interrupted_exit_code != 0
    assert "Traceback" not in resumed_run.interrupted_stderr


@pytest.mark.slow
def test_rerun_reuses_cached_entries(resumed_run):
    assert 0 < len(resumed_run.entry_mtimes) < len(resumed_run.proteins)
    for path, expected_mtime in resumed_run.entry_mtimes.items():
        assert path.stat().st_mtime_ns == expected_mtime


@pytest.mark.slow
def test_concurrent_reruns_write_every_pssm(resumed_run):
    assert resumed_run.rerun_exit_codes == [0, 0]
    file_names = {path.name for path in resumed_run.output_directory.iterdir()}
    assert file_names == {f"{protein.id}.pssm" for protein in resumed_run.proteins}
    for protein in resumed_run.proteins:
        pssm = read_pssm(resumed_run.output_directory / f"{protein.id}.pssm", protein.sequence)
        assert len(pssm) == len(protein.sequence)


@pytest.mark.slow
def test_rerun_removes_temporary_files(resumed_run):
    assert not list((resumed_run.cache_directory / "tmp").iterdir())


def test_disk_full_error_preserves_completed_files(
    run_cli, working_directory, empty_cache_directory, database_path, family_queries, monkeypatch
):
    write_fasta(working_directory / "in.fa", family_queries)
    original_put = cache.DiskCache.put

    def put_until_disk_is_full(*arguments):
        if len(list(working_directory.glob("out/*.pssm"))) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original_put(*arguments)

    monkeypatch.setattr(cache.DiskCache, "put", put_until_disk_is_full)
    output = run_cli(
        "profiles", "in.fa", "--database", database_path, "--out", "out", "--engine", "psiblast", expected_exit_code=1
    )
    assert "disk is full" in output
    assert len(list((working_directory / "out").iterdir())) == 3


def test_error_lists_every_missing_dependency(empty_cache_directory, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingDependencyError) as exception_info:
        Profiles().transform(["MKVW"])
    for expected_hint in ("apt-get install ncbi-blast+ diamond-aligner", "siplab database fetch", "profiles.directory"):
        assert expected_hint in str(exception_info.value)


@pytest.mark.parametrize(
    ("parameter_name", "invalid_value"), [("iterations", 1), ("iterations", 2.5), ("evalue", 0), ("effort", -1)]
)
def test_transform_raises_when_search_parameter_is_invalid(parameter_name, invalid_value):
    with pytest.raises(InputError, match=f"profiles.{parameter_name} must be .*, got {invalid_value}"):
        Profiles(**{parameter_name: invalid_value}).transform(["MKVW"])
