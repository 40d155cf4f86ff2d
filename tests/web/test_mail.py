import ipaddress
import smtplib
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from siplab.errors import InputError
from siplab.runtime.progress import logger
from siplab.web.mail import Mailer

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")

NON_ASCII_USER = "lübeck"
NON_ASCII_PASSWORD = "pässwörd-Zq7"


def send_email(mailer):
    mailer.send_job_url("me@example.org", "http://localhost/jobs/1", has_succeeded=True, retention_days=7)


def build_self_signed_pem():
    """Return a certificate for 127.0.0.1, followed by its private key."""
    private_key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string("CN=relay")
    current_time = datetime.now(UTC)
    margin = timedelta(days=1)
    builder = x509.CertificateBuilder(
        subject, subject, private_key.public_key(), 1, current_time - margin, current_time + margin
    )
    alternative_name = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(alternative_name, critical=False).sign(private_key, hashes.SHA256())
    key_pem = private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(serialization.Encoding.PEM) + key_pem


@pytest.fixture
def server_tls_context(tmp_path, monkeypatch):
    """The TLS context of a server, with a certificate that clients trust through SSL_CERT_FILE."""
    pem_path = tmp_path / "server.pem"
    pem_path.write_bytes(build_self_signed_pem())
    monkeypatch.setenv("SSL_CERT_FILE", str(pem_path))
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(pem_path)
    return tls_context


@pytest.fixture
def start_authenticating_server(start_smtp_server):
    """A function that starts an SMTP server that accepts only `user` and `password`, which its `mailer` has."""

    def start_with_credentials(user, password, **options):
        def check_credentials(server, session, envelope, mechanism, credentials):
            is_valid = credentials.login == user.encode() and credentials.password == password.encode()
            return AuthResult(success=is_valid, handled=False)

        smtp_server = start_smtp_server(authenticator=check_credentials, **options)
        smtp_server.mailer = replace(smtp_server.mailer, user=user, password=password)
        return smtp_server

    return start_with_credentials


@pytest.fixture(params=["tls_context", "ssl_context"], ids=["STARTTLS", "implicit TLS"])
def tls_server(request, start_authenticating_server, server_tls_context, monkeypatch):
    tls_options = {request.param: server_tls_context}
    smtp_server = start_authenticating_server("lab", "secret", auth_require_tls=False, **tls_options)
    if request.param == "ssl_context":
        monkeypatch.setattr(smtplib, "SMTP_SSL_PORT", smtp_server.mailer.port)  # Binding port 465 requires root.
    return smtp_server


def test_helo_hostname_defaults_to_sender_domain(smtp_server):
    send_email(smtp_server.mailer)
    assert [message.session.host_name for message in smtp_server.messages] == ["example.org"]


def test_authenticated_session_is_encrypted(tls_server):
    send_email(tls_server.mailer)
    [message] = tls_server.messages
    assert message.is_encrypted
    assert message.session.authenticated


def test_send_raises_when_password_is_wrong(tls_server):
    with pytest.raises(smtplib.SMTPAuthenticationError):
        send_email(replace(tls_server.mailer, password="wrong"))
    assert tls_server.messages == []


def test_send_raises_when_certificate_is_untrusted(tls_server, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ssl.SSLCertVerificationError):
        send_email(tls_server.mailer)
    assert tls_server.messages == []


def test_authentication_raises_when_starttls_is_unsupported(start_authenticating_server):
    smtp_server = start_authenticating_server("lab", "secret", auth_require_tls=False)
    with pytest.raises(smtplib.SMTPNotSupportedError, match="STARTTLS"):
        send_email(smtp_server.mailer)


@pytest.mark.parametrize("excluded_mechanism", ["LOGIN", "PLAIN"], ids=["AUTH PLAIN", "AUTH LOGIN"])
def test_non_ascii_credentials_are_sent_as_utf8(start_authenticating_server, server_tls_context, excluded_mechanism):
    smtp_server = start_authenticating_server(
        NON_ASCII_USER, NON_ASCII_PASSWORD, tls_context=server_tls_context, auth_exclude_mechanism=[excluded_mechanism]
    )
    send_email(smtp_server.mailer)
    assert [message.session.authenticated for message in smtp_server.messages] == [True]


@pytest.mark.parametrize(
    ("excluded_mechanisms", "expected_cause"), [([], "535"), (["LOGIN", "PLAIN"], "requires AUTH PLAIN or LOGIN")]
)
def test_permanent_authentication_failure_is_logged_without_password(
    start_server,
    wait_for_job,
    start_authenticating_server,
    server_tls_context,
    monkeypatch,
    caplog,
    excluded_mechanisms,
    expected_cause,
):
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    smtp_server = start_authenticating_server(
        NON_ASCII_USER, NON_ASCII_PASSWORD, tls_context=server_tls_context, auth_exclude_mechanism=excluded_mechanisms
    )
    with start_server(mailer=replace(smtp_server.mailer, password=f"wrong-{NON_ASCII_PASSWORD}")) as client:
        response = client.post("/api/jobs", json={"fasta": "MKVLAW" * 9, "email": "me@example.org"})
        wait_for_job(client, response, mail="failed")
    assert expected_cause in caplog.text
    assert "Zq7" not in caplog.text


@pytest.mark.parametrize("variable_name", ["SIPLAB_SMTP_FROM", "SIPLAB_SMTP_PORT"])
def test_from_environment_raises_when_variable_is_invalid(monkeypatch, variable_name):
    monkeypatch.setenv("SIPLAB_SMTP_HOST", "127.0.0.1")
    monkeypatch.setenv("SIPLAB_SMTP_FROM", "lab@example.org")
    monkeypatch.setenv(variable_name, "invalid")
    with pytest.raises(InputError, match=f"{variable_name} must be .*, got 'invalid'"):
        Mailer.from_environment()
