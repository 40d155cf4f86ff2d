import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import httpx
import pytest
from support import REPOSITORY_ROOT, SIPLAB_COMMAND, find_free_port, is_listening, wait_until

import siplab
from siplab.io.formats.fasta import format_fasta

FORMAT_1_MODEL_DIRECTORY = REPOSITORY_ROOT / "tests" / "releases" / "format_1" / "format_1" / "model"


@pytest.fixture(scope="module")
def subprocess_client(model_directory, shared_smtp_server, tmp_path_factory):
    """The client of a `siplab serve` process that sends at most one email per recipient to `shared_smtp_server`."""
    port = find_free_port()
    environment = os.environ | {
        "SIPLAB_SMTP_HOST": "127.0.0.1",
        "SIPLAB_SMTP_PORT": str(shared_smtp_server.mailer.port),
        "SIPLAB_SMTP_FROM": "lab@example.org",
        "SIPLAB_SMTP_HELO": "web.example.org",
    }
    command = [*SIPLAB_COMMAND, "serve", "--model", model_directory, "--port", str(port)]
    command += ["--jobs", tmp_path_factory.mktemp("jobs"), "--recipient-mails", "1"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
    with subprocess.Popen(command, env=environment) as process, client:
        try:
            wait_until(lambda: is_listening(port))
            yield client
        finally:
            process.terminate()


def submit_job(client, email):
    return client.post("/api/jobs", json={"fasta": "MKVLAW" * 30, "email": email})


@pytest.mark.slow
def test_concurrent_requests_match_library_predictions(subprocess_client, model_directory, demo_dataset):
    def request_predictions(batch):
        fasta = format_fasta((protein.id, protein.sequence) for protein in batch)
        return subprocess_client.post("/api/predict", json={"fasta": fasta}).json()["results"]

    proteins = demo_dataset.proteins[:100]
    with ThreadPoolExecutor(20) as executor:
        result_batches = list(executor.map(request_predictions, batched(proteins, 5, strict=True)))
    actual_rows = [(row["id"], row["probability"]) for rows in result_batches for row in rows]
    predictions = siplab.predict(proteins, model_directory)
    assert actual_rows == [(prediction.id, prediction.probability) for prediction in predictions]


@pytest.mark.slow
def test_serve_reads_smtp_config_from_environment(subprocess_client, shared_smtp_server):
    submit_job(subprocess_client, "helo@example.org")
    messages = wait_until(lambda: shared_smtp_server.messages)
    assert messages[0].session.host_name == "web.example.org"


@pytest.mark.slow
def test_serve_applies_recipient_limit_option(subprocess_client):
    status_codes = [submit_job(subprocess_client, "limit@example.org").status_code for _ in range(2)]
    assert status_codes == [202, 429]


def test_page_of_format_1_model_omits_monomers(start_server):
    with start_server(siplab.load_model(FORMAT_1_MODEL_DIRECTORY)) as client:
        assert "monomer" not in client.get("/").text
