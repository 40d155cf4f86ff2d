"""`siplab serve` serves the finished job that the release stored, and runs the queued one."""

import csv
import json
import shutil
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import pytest
from support import SIPLAB_COMMAND, find_free_port, is_listening, wait_until

pytestmark = pytest.mark.slow

FIXTURE_DIRECTORY = Path(__file__).parent
EXPECTED_JOBS = json.loads((FIXTURE_DIRECTORY / "expected_jobs.json").read_bytes())


@pytest.fixture(scope="module")
def server_port(model_archive, tmp_path_factory):
    jobs_directory = tmp_path_factory.mktemp("jobs")
    for path in (FIXTURE_DIRECTORY / "jobs").iterdir():
        shutil.copyfile(path, jobs_directory / path.name)  # Jobs expire by modification time, so it is not copied.
    port = find_free_port()
    model_directory = model_archive / "models" / "subunits_svm"
    arguments = ["serve", "--port", str(port), "--jobs", jobs_directory, "--model", model_directory, "--no-reference"]
    with subprocess.Popen([*SIPLAB_COMMAND, *arguments]) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            server.terminate()


def fetch_text(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    assert response.status == 200, text
    return text


def wait_for_job(port, job_id):
    """Return the job's state once it is neither queued nor running."""
    path = f"/api/jobs/{job_id}"
    wait_until(lambda: json.loads(fetch_text(port, path))["status"] not in {"queued", "running"})
    return json.loads(fetch_text(port, path))


@pytest.mark.parametrize("name", EXPECTED_JOBS)
def test_job_reproduces_released_response(name, server_port, assert_same_predictions):
    expected = EXPECTED_JOBS[name]["response"]
    actual = wait_for_job(server_port, expected["id"])
    assert actual.keys() >= expected.keys()
    for field in ("id", "status", "total", "done", "ahead"):
        assert actual[field] == expected[field]
    assert actual["reading"].keys() >= expected["reading"].keys()
    for field in ("against_monomers", "cut_off"):
        assert actual["reading"][field] == pytest.approx(expected["reading"][field])
    assert_same_predictions(actual["results"], expected["results"])


def test_finished_job_keeps_stored_text(server_port):
    expected = EXPECTED_JOBS["finished"]["response"]
    actual = wait_for_job(server_port, expected["id"])
    assert actual["reading"].items() >= expected["reading"].items()


def test_finished_job_reproduces_released_download(server_port):
    expected = EXPECTED_JOBS["finished"]
    text = fetch_text(server_port, f"/api/jobs/{expected['response']['id']}/results.tsv")
    actual_rows = csv.reader(text.splitlines(), delimiter="\t")
    expected_rows = csv.reader(expected["results_tsv"].splitlines(), delimiter="\t")
    for actual_row, expected_row in zip(actual_rows, expected_rows, strict=True):
        assert actual_row[: len(expected_row)] == expected_row
