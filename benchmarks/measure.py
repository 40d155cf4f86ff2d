"""Shared utilities of the benchmarks: timing commands, caching measurements and formatting tables.

This module also runs in environments without siplab, so it imports only the standard library.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from siplab import Protein

WORK_DIRECTORY = Path(__file__).parent / "work"
RESULTS_DIRECTORY = Path(__file__).parents[1] / "docs" / "results"
SIPLAB_COMMAND = (sys.executable, "-m", "siplab")
MAX_ERROR_OUTPUT_LENGTH = 3000


class CommandResult(NamedTuple):
    """The resource usage of a command, and its standard output and standard error."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def format_usage(self) -> str:
        """Return the wall time and the peak memory as a table cell."""
        return f"{self.wall_seconds:.1f} s, {self.peak_mb:.0f} MB"


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return an argument parser whose help preserves the line breaks of `description`."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def run_command(*command: object, cwd: Path | None = None, env: Mapping[str, object] | None = None) -> CommandResult:
    """Run `command` in `cwd` with the additional variables `env`, and exit if it fails.

    The CPU time includes child processes, and the peak memory is that of the largest process. GNU time starts the
    command, because a direct child process would inherit the peak memory of this process.
    """
    argv = [str(argument) for argument in command]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.NamedTemporaryFile("r") as usage_file:
        start_time = time.perf_counter()
        process = subprocess.run(
            ["time", "--quiet", "--output", usage_file.name, "--format", "%U %S %M", *argv],
            cwd=cwd,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        wall_seconds = time.perf_counter() - start_time
        user_seconds, system_seconds, peak_kb = map(float, usage_file.read().split())
    if process.returncode != 0:
        output_tail = process.stdout[-MAX_ERROR_OUTPUT_LENGTH:]
        sys.exit(f"{' '.join(argv)} exited with status {process.returncode}:\n{output_tail}")
    return CommandResult(wall_seconds, user_seconds + system_seconds, peak_kb / 1024, process.stdout)


def get_or_compute_json[T](path: Path, compute: Callable[[], T]) -> T:
    """Return the JSON content of `path`, after writing the result of `compute` to it if it does not exist.

    This makes a long benchmark resumable. Delete the file to repeat the measurement.
    """
    if not path.exists():
        measurement = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measurement))
    return json.loads(path.read_text())


def format_table_row(cells: Iterable[object]) -> str:
    """Return `cells` as one line of a Markdown table."""
    return f"| {' | '.join(map(str, cells))} |\n"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return `header` and `rows` as a Markdown table."""
    separator = ["---"] * len(header)
    return "".join(map(format_table_row, [header, separator, *rows]))


def format_columns(row_header: str, columns: Mapping[str, Mapping[str, str]]) -> str:
    """Return a Markdown table of `columns`, which maps each column name to its cells by row name."""
    row_names = next(iter(columns.values()))
    rows = [[row_name, *(cells[row_name] for cells in columns.values())] for row_name in row_names]
    return format_table([row_header, *columns], rows)


def format_metrics(metric_values: Iterable[float]) -> str:
    """Return `metric_values` with three decimals, separated by slashes."""
    return " / ".join(f"{metric_value:.3f}" for metric_value in metric_values)


def write_fasta(path: Path, records: Iterable[tuple[str, str]]) -> Path:
    """Write `records`, which are pairs of an identifier and a sequence, to `path`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f">{identifier}\n{sequence}\n" for identifier, sequence in records))
    return path


def select_distinct_proteins(proteins: Iterable[Protein]) -> list[Protein]:
    """Return one of `proteins` for each distinct sequence, sorted by digest, so that any slice is a random sample."""
    protein_by_digest = {protein.digest: protein for protein in proteins}
    return [protein_by_digest[digest] for digest in sorted(protein_by_digest)]
