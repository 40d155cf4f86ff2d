import threading

import pytest
from fastapi.testclient import TestClient
from support import require_esm_model

import siplab
from siplab.features import Esm2Residues, FixedFeature
from siplab.features.base import use_temporary_row_cache
from siplab.io.formats.fasta import format_fasta

SMALL_SUBMISSION = {"fasta": ">a\n" + "MKVLAW" * 9}
LARGE_SUBMISSION = {"fasta": ">a\n" + "MKVLAW" * 2000}
THREE_PROTEIN_SUBMISSION = {"fasta": format_fasta(enumerate("MKVLAW" * repeat_count for repeat_count in (5, 6, 7)))}


def submit_jobs(client, submission, job_count):
    return [client.post("/api/jobs", json=submission) for _ in range(job_count)]


@pytest.mark.usefixtures("scoring_event")
def test_queued_job_reports_its_position(start_server):
    with start_server() as client:
        responses = submit_jobs(client, SMALL_SUBMISSION, 2)
    assert [response.json()["ahead"] for response in responses] == [0, 1]


@pytest.mark.usefixtures("scoring_event")
def test_full_queue_returns_503(start_server):
    with start_server(queue=2) as client:
        responses = submit_jobs(client, SMALL_SUBMISSION, 3)
    assert [response.status_code for response in responses] == [202, 202, 503]


@pytest.mark.usefixtures("scoring_event")
def test_large_job_limit_returns_429(start_server):
    with start_server() as client:
        responses = submit_jobs(client, LARGE_SUBMISSION, 4)
    assert [response.status_code for response in responses] == [202, 202, 202, 429]
    assert int(responses[-1].headers["Retry-After"]) > 0


@pytest.mark.usefixtures("scoring_event")
def test_unfinished_job_limit_applies_per_client(start_server):
    with start_server() as client:
        responses = submit_jobs(client, LARGE_SUBMISSION, 3) + submit_jobs(client, SMALL_SUBMISSION, 18)
        other_client = TestClient(client.app, base_url="http://localhost", client=("192.0.2.1", 1))
        other_response = other_client.post("/api/jobs", json=SMALL_SUBMISSION)
    assert [response.status_code for response in responses] == [202] * 20 + [429]
    assert other_response.status_code == 202


@pytest.fixture
def embedding_semaphore(model):
    """A semaphore that `model.predict` acquires once per protein, in a feature whose rows are cacheable."""
    semaphore = threading.Semaphore(0)
    original_predict = model.predict

    class BlockingFeature(FixedFeature):
        def vector(self, protein):
            assert semaphore.acquire(timeout=20)
            return [1.0]

    def predict_with_blocking_feature(records, *arguments, **options):
        record_list = list(records)
        BlockingFeature().transform([record.sequence for record in record_list])
        return original_predict(record_list, *arguments, **options)

    model.predict = predict_with_blocking_feature
    return semaphore


def test_progress_advances_within_batch(start_server, embedding_semaphore, wait_for_job):
    with start_server() as client:
        response = client.post("/api/jobs", json=THREE_PROTEIN_SUBMISSION)
        for completed_count in (1, 2):
            embedding_semaphore.release()
            wait_for_job(client, response, status="running", done=completed_count)
        embedding_semaphore.release()
        assert wait_for_job(client, response, status="done")["done"] == 3


def test_job_does_not_cache_feature_rows(start_server, embedding_semaphore, empty_cache_directory):
    embedding_semaphore.release(3)
    with start_server() as client:
        assert client.post("/api/predict", json=THREE_PROTEIN_SUBMISSION).json()["status"] == "done"
    file_names = {path.name for path in empty_cache_directory.rglob("*") if path.is_file()}
    assert file_names <= {"lock", "claimed"}


@pytest.mark.slow
def test_uncached_embeddings_match_cached_embeddings(start_server, empty_cache_directory):
    require_esm_model()
    sequences = ["MKVLAW" * repeat_count for repeat_count in range(5, 9)]
    pretrained_model = siplab.load_model()
    with start_server(pretrained_model) as client:
        job = client.post("/api/predict", json={"fasta": format_fasta(enumerate(sequences))}).json()
    with use_temporary_row_cache(lambda key: None):
        Esm2Residues().transform(sequences)
    assert not (empty_cache_directory / "features").exists()
    assert not list(empty_cache_directory.glob("tmp/*/*/*"))

    expected_probabilities = [prediction.probability for prediction in pretrained_model.predict(sequences)]
    assert (empty_cache_directory / "features").exists()
    assert [row["probability"] for row in job["results"]] == expected_probabilities
