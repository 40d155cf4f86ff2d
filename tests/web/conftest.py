import asyncio
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from fastapi.testclient import TestClient
from sklearn.linear_model import LogisticRegression
from support import find_free_port, wait_until

import siplab
from siplab import Method
from siplab.features import Composition
from siplab.models.storage import save_model
from siplab.models.training import train_model
from siplab.web.app import create_app
from siplab.web.limits import ServerLimits
from siplab.web.mail import Mailer

BASE_URL = "http://localhost"
JOB_TIMEOUT_SECONDS = 20


@pytest.fixture(scope="session")
def model_directory(small_dataset, tmp_path_factory):
    """A saved binary model that was trained against unannotated proteins."""
    plan = siplab.CrossValidation().make_plan(small_dataset)
    trained_model, _ = train_model(plan, Method(Composition(), LogisticRegression()), siplab.Profiles())
    directory = tmp_path_factory.mktemp("web") / "model"
    save_model(trained_model, directory)
    return directory


@pytest.fixture
def model(model_directory):
    return siplab.load_model(model_directory)


@pytest.fixture
def scoring_event(model):
    """An event that blocks `model.predict` until it is set."""
    event = threading.Event()
    original_predict = model.predict

    def predict_after_event(*arguments, **options):
        assert event.wait(60)
        return original_predict(*arguments, **options)

    model.predict = predict_after_event
    yield event
    event.set()


@pytest.fixture
def jobs_directory(tmp_path):
    return tmp_path / "jobs"


@contextmanager
def open_client(model, jobs_directory, mailer, limit_overrides):
    """Run a server in this process, and yield its client."""
    app = create_app(model, jobs_directory, BASE_URL, ServerLimits(**limit_overrides), mailer)
    with TestClient(app, base_url=BASE_URL) as client:
        yield client


@pytest.fixture
def start_server(model, jobs_directory):
    """A factory of context managers that run a server on `jobs_directory` and yield its client."""

    def create_server_context(model=model, mailer=None, **limit_overrides):
        return open_client(model, jobs_directory, mailer, limit_overrides)

    return create_server_context


@pytest.fixture(scope="module")
def shared_client(model_directory, tmp_path_factory):
    """The client of a server for all tests of a module, with limits of 2 proteins, 200 residues and 1 MB."""
    limit_overrides = {"proteins": 2, "length": 200, "megabytes": 1}
    shared_model = siplab.load_model(model_directory)
    with open_client(shared_model, tmp_path_factory.mktemp("jobs"), None, limit_overrides) as client:
        yield client


@pytest.fixture(scope="session")
def wait_for_job():
    """A function that polls the job of a submission response until it has the expected fields, and returns it."""

    def poll_job(client, submission_response, **expected_fields):
        def get_matching_job():
            job = client.get(f"/api/jobs/{submission_response.json()['id']}").json()
            return job if job.items() >= expected_fields.items() else None

        return wait_until(get_matching_job, JOB_TIMEOUT_SECONDS)

    return poll_job


class RecordingSmtpHandler:
    """An aiosmtpd handler that records `messages`.

    It answers each RCPT command with the next of `queued_replies`, if there is one, and blocks while `is_paused`.
    `mailer` is a client for its server.
    """

    def __init__(self, mailer):
        self.mailer = mailer
        self.messages = []
        self.queued_replies = []
        self.is_paused = False

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802 (aiosmtpd's hook name)
        while self.is_paused:
            await asyncio.sleep(0.01)
        if self.queued_replies:
            return self.queued_replies.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's hook name)
        is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.messages.append(SimpleNamespace(envelope=envelope, session=session, is_encrypted=is_encrypted))
        return "250 OK"


@contextmanager
def run_smtp_server(**options):
    """Run an SMTP server on the loopback interface, and yield its `RecordingSmtpHandler`."""
    port = find_free_port()
    handler = RecordingSmtpHandler(Mailer("127.0.0.1", port, "The lab <lab@example.org>"))
    controller = Controller(handler, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60, **options)
    controller.start()
    try:
        yield handler
    finally:
        controller.stop()


@pytest.fixture
def start_smtp_server():
    """A function that starts `run_smtp_server` with the given options until the test ends."""
    with ExitStack() as exit_stack:
        yield lambda **options: exit_stack.enter_context(run_smtp_server(**options))


@pytest.fixture
def smtp_server(start_smtp_server):
    return start_smtp_server()


@pytest.fixture(scope="module")
def shared_smtp_server():
    with run_smtp_server() as handler:
        yield handler
