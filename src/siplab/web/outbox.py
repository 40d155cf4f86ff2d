"""Email delivery for finished jobs. It runs on a separate thread, so a slow SMTP server blocks no job."""

import sched
import smtplib
import threading
import time
from collections.abc import Callable

from siplab.runtime.progress import logger
from siplab.web.job_store import JobRecord, JobStore

RETRY_DELAYS_SECONDS: tuple[float, ...] = (10, 60, 300, 900, 3600, 4 * 3600)
"""The delay before each retry of a failed email delivery."""

_MIN_PERMANENT_ERROR_CODE = 500


class Outbox:
    """A queue of emails with retries. After the last attempt, the address is deleted from the job file.

    Parameters
    ----------
    job_store : JobStore
        The storage of each job's address and delivery status.
    send_email : callable
        Sends the email of the given job, and raises an exception on failure.
    """

    def __init__(self, job_store: JobStore, send_email: Callable[[JobRecord], None]) -> None:
        self._job_store = job_store
        self._send_email = send_email
        self._scheduler = sched.scheduler(time.monotonic)
        self._wakeup_event = threading.Event()
        self._is_stopped = False

    def start_worker(self) -> None:
        """Start the delivery thread."""
        threading.Thread(target=self._run_scheduler, daemon=True).start()

    def stop_worker(self) -> None:
        """Signal the delivery thread to exit. Pending emails are sent after a restart."""
        self._is_stopped = True
        self._wakeup_event.set()

    def schedule_email(self, job_id: str, failure_count: int = 0) -> None:
        """Schedule the email of `job_id`, with the delay that follows `failure_count` failed attempts."""
        delay_seconds = RETRY_DELAYS_SECONDS[failure_count - 1] if failure_count else 0
        self._scheduler.enter(delay_seconds, priority=0, action=self._deliver_email, argument=(job_id, failure_count))
        self._wakeup_event.set()

    def _run_scheduler(self) -> None:
        while not self._is_stopped:
            self._wakeup_event.clear()
            try:
                seconds_until_next_email = self._scheduler.run(blocking=False)
            except OSError as error:
                logger.error("Failed to read the job file for a pending email: %s", error)
            else:
                self._wakeup_event.wait(seconds_until_next_email)

    def _deliver_email(self, job_id: str, failure_count: int) -> None:
        """Make one delivery attempt for `job_id`, save its status, and schedule a retry if necessary."""
        if self._is_stopped:
            return
        job = self._job_store.read_job(job_id)
        if not job:
            return
        try:
            self._send_email(job)
            delivery_status = "sent"
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"  # The repr of a UnicodeError contains the entire input.
            logger.error("Failed to send an email: %s", cause.replace(job["email"], "the recipient"))
            delivery_status = _classify_failure(error, is_last_attempt=failure_count == len(RETRY_DELAYS_SECONDS))
        should_retry = delivery_status == "retrying"
        if delivery_status != job.get("mail"):
            retained_email = job["email"] if should_retry else None
            self._job_store.update_job(job | {"mail": delivery_status, "email": retained_email})
        if should_retry:
            self.schedule_email(job_id, failure_count + 1)


def _classify_failure(error: Exception, is_last_attempt: bool) -> str:
    """Return the delivery status after `error`. A 5xx reply and a configuration error are permanent."""
    if isinstance(error, smtplib.SMTPNotSupportedError | UnicodeError):
        return "failed"
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        reply_codes = [reply_code for reply_code, _ in error.recipients.values()]
        if all(reply_code >= _MIN_PERMANENT_ERROR_CODE for reply_code in reply_codes):
            return "refused"
    if is_last_attempt or getattr(error, "smtp_code", 0) >= _MIN_PERMANENT_ERROR_CODE:
        return "failed"
    return "retrying"
