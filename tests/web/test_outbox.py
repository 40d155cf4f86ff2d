from dataclasses import replace
from email import message_from_bytes

import pytest
from support import find_free_port

from siplab.web import outbox

RECIPIENT = "me@example.org"
INJECTION_FASTA = "><img/onerror=alert(1)> \u2028Bcc: x@example.org\n" + "MKVLAW" * 9


def submit_job(client, email=RECIPIENT):
    return client.post("/api/jobs", json={"fasta": INJECTION_FASTA, "email": email})


@pytest.fixture
def emailed_job(start_server, smtp_server, wait_for_job):
    """The state of a job whose email `smtp_server` has received."""
    with start_server(mailer=smtp_server.mailer) as client:
        return wait_for_job(client, submit_job(client), mail="sent")


def test_recipient_receives_job_url(emailed_job, smtp_server):
    [message] = smtp_server.messages
    assert message.envelope.rcpt_tos == [RECIPIENT]
    assert emailed_job["url"] in message_from_bytes(message.envelope.content).get_payload()


@pytest.mark.usefixtures("emailed_job")
def test_email_contains_no_user_input(smtp_server):
    [message] = smtp_server.messages
    assert b"onerror" not in message.envelope.content
    assert b"Bcc" not in message.envelope.content


@pytest.mark.parametrize("email", ["me@example.org\r\nBcc: you@example.org", "a@example.org, b@example.org"])
def test_multiple_recipients_return_422(start_server, shared_smtp_server, email):
    with start_server(mailer=shared_smtp_server.mailer) as client:
        assert submit_job(client, email).status_code == 422


def test_slow_smtp_server_blocks_no_job(start_server, smtp_server, wait_for_job):
    smtp_server.is_paused = True
    with start_server(mailer=smtp_server.mailer) as client:
        first_response = submit_job(client)
        second_response = submit_job(client, email=None)
        wait_for_job(client, second_response, status="done")
        wait_for_job(client, first_response, status="done", mail="waiting")
        smtp_server.is_paused = False
        wait_for_job(client, first_response, mail="sent")


@pytest.mark.parametrize(
    ("replies", "expected_status", "expected_message_count"),
    [
        ([], "sent", 1),
        (["451 Later"] * 2, "sent", 1),
        (["451 Later"] * 3, "failed", 0),
        (["550 Unknown"], "refused", 0),
    ],
)
def test_address_is_deleted_after_final_attempt(
    start_server,
    smtp_server,
    wait_for_job,
    jobs_directory,
    monkeypatch,
    replies,
    expected_status,
    expected_message_count,
):
    monkeypatch.setattr(outbox, "RETRY_DELAYS_SECONDS", (0.01, 0.01))
    smtp_server.queued_replies += replies
    with start_server(mailer=smtp_server.mailer) as client:
        wait_for_job(client, submit_job(client), mail=expected_status)
    assert len(smtp_server.messages) == expected_message_count
    assert smtp_server.queued_replies == []
    [job_path] = jobs_directory.glob("*.json")
    assert RECIPIENT not in job_path.read_text()


def test_pending_email_is_sent_after_restart(start_server, smtp_server, wait_for_job):
    unreachable_mailer = replace(smtp_server.mailer, port=find_free_port())
    with start_server(mailer=unreachable_mailer) as client:
        response = submit_job(client)
        wait_for_job(client, response, mail="retrying")
    with start_server(mailer=smtp_server.mailer) as client:
        wait_for_job(client, response, mail="sent")
    assert len(smtp_server.messages) == 1
