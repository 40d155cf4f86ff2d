"""Constants and helper functions shared by all test packages."""

import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from siplab.data.proteins import Protein
from siplab.errors import MissingDependencyError
from siplab.io.alphabet import AMINO_ACIDS
from siplab.io.formats.fasta import format_fasta

REPOSITORY_ROOT = Path(__file__).parents[1]
REAL_DATA_DIRECTORY = Path(os.environ.get("SIPLAB_TEST_DATA", ""))
SIPLAB_COMMAND = [sys.executable, "-m", "siplab"]
FAST_METHOD_OVERRIDES = ["feature=composition", "classifier=logistic"]
POLL_INTERVAL_SECONDS = 0.05

requires_real_data = pytest.mark.skipif(not os.environ.get("SIPLAB_TEST_DATA"), reason="SIPLAB_TEST_DATA is not set")


def skip_missing_dependency(dependency_name):
    """Skip the current test. In CI, where every dependency must be installed, fail it instead."""
    message = f"{dependency_name} is not available"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def require_programs(*program_names):
    """Skip the current test unless all `program_names` are on PATH."""
    for program_name in program_names:
        if not shutil.which(program_name):
            skip_missing_dependency(program_name)


def require_esm_model():
    """Return the smallest ESM-2 model, or skip the current test if it is not available."""
    from siplab.features.embeddings.model import load_esm

    try:
        return load_esm("facebook/esm2_t6_8M_UR50D")
    except MissingDependencyError:
        skip_missing_dependency("ESM-2")


def make_random_sequence(rng, length):
    return "".join(rng.choice(list(AMINO_ACIDS), length))


def mutate_sequence(rng, sequence, mutation_rate):
    """Return `sequence` with each residue replaced by a random amino acid with probability `mutation_rate`."""
    return "".join(rng.choice(list(AMINO_ACIDS)) if rng.random() < mutation_rate else residue for residue in sequence)


def write_family_database(path, family_count=8):
    """Write synthetic families and unrelated sequences as FASTA. Return `path` and one held-out query per family."""
    rng = np.random.default_rng(0)
    sequences = []
    queries = []
    for family_index in range(family_count):
        ancestor = make_random_sequence(rng, 90 + 15 * family_index)
        sequences += [mutate_sequence(rng, ancestor, mutation_rate) for mutation_rate in np.linspace(0.05, 0.5, 14)]
        queries.append(Protein(f"sp|Q{family_index}|FAMILY/{family_index}", mutate_sequence(rng, ancestor, 0.15)))
    sequences += [make_random_sequence(rng, 200) for _ in range(300)]
    path.write_text(format_fasta((f"member{index}", sequence) for index, sequence in enumerate(sequences)))
    return path, queries


def write_fasta(path, proteins):
    path.write_text(format_fasta((protein.id, protein.sequence) for protein in proteins), encoding="utf-8")
    return path


def read_tsv(path):
    with Path(path).open(encoding="utf-8", newline="") as tsv_file:
        return list(csv.DictReader(tsv_file, delimiter="\t"))


def run_siplab_process(*arguments, expected_exit_code=0, timeout=600, **subprocess_kwargs):
    """Run siplab in a subprocess, assert its exit code, and return stdout + stderr."""
    command = [*SIPLAB_COMMAND, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **subprocess_kwargs)
    output = process.stdout + process.stderr
    assert process.returncode == expected_exit_code, output
    return output


def start_interruptible_process(*arguments, **subprocess_kwargs):
    """Start siplab in a subprocess with the default SIGINT handler. A shell's background jobs inherit SIG_IGN."""
    reset_sigint_handler = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*SIPLAB_COMMAND, *arguments]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=reset_sigint_handler, **subprocess_kwargs
    )


def find_tracked_runs(**tags):
    """Return the runs of the default experiment that have all of `tags`, whose keys omit the `siplab.` prefix."""
    from siplab.tracking.store import open_store

    store = open_store()
    prefixed_tags = {f"siplab.{key}": value for key, value in tags.items()}
    return store.find_runs(store.get_experiment_id("siplab"), prefixed_tags)


def wait_until(condition, timeout=120):
    """Poll `condition` and return its first truthy result. Fail the test after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve_directory(directory):
    """Serve the files in `directory` over HTTP on the loopback interface, and yield the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextmanager
def open_browser_page():
    """Yield a Chromium page, the list of URLs that it requests, and the list of its script errors and dialogs."""
    from playwright.sync_api import sync_playwright

    require_programs("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page()
        requested_urls = []
        page_errors = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.on("pageerror", page_errors.append)
        page.on("dialog", page_errors.append)
        yield page, requested_urls, page_errors
        browser.close()
