"""The email with a job's URL. It contains no text that the job's submitter provided."""

import base64
import os
import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from typing import Self

from siplab.errors import InputError

EMAIL_PATTERN = r"^[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"
MAX_EMAIL_LENGTH = 254
LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}

_DEFAULT_PORT = "587"
_TIMEOUT_SECONDS = 30
_AUTH_SUCCESS_CODE = 235
_AUTH_CHALLENGE_CODE = 334


@dataclass(frozen=True)
class Mailer:
    """An SMTP client. It requires TLS with a valid certificate, unless `host` is a loopback host and `user` is None.

    Attributes
    ----------
    host : str
        The SMTP server.
    port : int
        Its port. Port 465 uses implicit TLS, and any other port uses STARTTLS.
    sender : str
        The From header.
    user : str or None
        The user name, or None to skip authentication.
    password : str
        The password of `user`.
    helo_hostname : str or None
        The host name in the EHLO command. The default is the domain of `sender`.
    """

    host: str
    port: int
    sender: str
    user: str | None = None
    password: str = field(default="", repr=False)
    helo_hostname: str | None = None

    @classmethod
    def from_environment(cls) -> Self | None:
        """Create a mailer from the ``SIPLAB_SMTP_*`` variables, or return None if `SIPLAB_SMTP_HOST` is not set."""
        host = os.environ.get("SIPLAB_SMTP_HOST")
        if not host:
            return None
        sender = os.environ.get("SIPLAB_SMTP_FROM", "")
        if "@" not in sender:
            raise InputError(f"SIPLAB_SMTP_FROM must be an email address when SIPLAB_SMTP_HOST is set, got {sender!r}.")
        port = os.environ.get("SIPLAB_SMTP_PORT") or _DEFAULT_PORT
        if not port.isdigit():
            raise InputError(f"SIPLAB_SMTP_PORT must be an integer, such as {_DEFAULT_PORT}, got {port!r}.")
        return cls(
            host,
            int(port),
            sender,
            user=os.environ.get("SIPLAB_SMTP_USER") or None,
            password=os.environ.get("SIPLAB_SMTP_PASSWORD", ""),
            helo_hostname=os.environ.get("SIPLAB_SMTP_HELO") or None,
        )

    def send_job_url(self, recipient: str, job_url: str, has_succeeded: bool, retention_days: int) -> None:
        """Send `job_url` to `recipient`. `has_succeeded` selects the subject, and the body states `retention_days`."""
        message = EmailMessage()
        message["From"] = self.sender
        message["To"] = recipient
        message["Date"] = formatdate()
        message["Message-ID"] = make_msgid(domain=self._sender_domain)
        message["Subject"] = "Your siplab predictions are ready" if has_succeeded else "Your siplab job failed"
        body = f"{job_url}\n\nAnyone with this link can open it. It works for {retention_days} days.\n"
        message.set_content(body, cte="7bit")
        self._send_message(message)

    @property
    def _sender_domain(self) -> str:
        _, address = parseaddr(self.sender)
        return address.rpartition("@")[2]

    @property
    def _local_hostname(self) -> str | None:
        """The host name for EHLO. With None, smtplib uses this machine's fully qualified name or its IP address."""
        if self.helo_hostname:
            return self.helo_hostname
        return self._sender_domain if "." in self._sender_domain else None

    def _send_message(self, message: EmailMessage) -> None:
        """Connect to the server, negotiate TLS and authenticate as necessary, and send `message`."""
        tls_context = ssl.create_default_context()
        uses_implicit_tls = self.port == smtplib.SMTP_SSL_PORT
        server: smtplib.SMTP
        if uses_implicit_tls:
            server = smtplib.SMTP_SSL(
                self.host, self.port, self._local_hostname, timeout=_TIMEOUT_SECONDS, context=tls_context
            )
        else:
            server = smtplib.SMTP(self.host, self.port, self._local_hostname, timeout=_TIMEOUT_SECONDS)
        with closing(server):
            if not uses_implicit_tls and (self.user or self.host not in LOOPBACK_HOSTS):
                server.starttls(context=tls_context)
            if self.user:
                _authenticate_user(server, self.user, self.password)
            server.send_message(message)
            with suppress(OSError):  # The server has accepted the message, so a failed QUIT must not cause a retry.
                server.quit()


def _authenticate_user(server: smtplib.SMTP, user: str, password: str) -> None:
    """Authenticate to `server`. `SMTP.login` encodes only ASCII, so other credentials are sent as UTF-8 (RFC 4616)."""
    if user.isascii() and password.isascii():
        server.login(user, password)
        return
    server.ehlo_or_helo_if_needed()
    mechanisms = server.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in mechanisms:
        mechanism = "PLAIN"
        responses = [f"\0{user}\0{password}"]
    elif "LOGIN" in mechanisms:
        mechanism = "LOGIN"
        responses = [user, password]
    else:
        raise smtplib.SMTPNotSupportedError(
            "A non-ASCII SIPLAB_SMTP_USER or SIPLAB_SMTP_PASSWORD requires AUTH PLAIN or LOGIN, "
            f"but the server offers {mechanisms}. Use ASCII credentials."
        )
    reply_code, reply = server.docmd("AUTH", mechanism)
    for response in responses:
        if reply_code == _AUTH_CHALLENGE_CODE:
            # surrogateescape restores the bytes of an environment variable that is not valid UTF-8.
            response_bytes = response.encode(errors="surrogateescape")
            reply_code, reply = server.docmd(base64.b64encode(response_bytes).decode())
    if reply_code != _AUTH_SUCCESS_CODE:
        raise smtplib.SMTPAuthenticationError(reply_code, reply)
