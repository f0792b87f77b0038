"""Mail through a real SMTP server that insists on STARTTLS and a login."""

import ipaddress
import runpy
import smtplib
import ssl
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.cache import cache

import tracker.settings
from tests.desk.visitors import at
from tests.live import free_port
from tests.people.support import Stranger, choose, invitation, local, send_mail, with_password

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


def write_certificate(path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=mail"),
        datetime.now(UTC),
    )
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    certificate, pem = draft.add_extension(address, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))


@pytest.fixture
def received(settings, monkeypatch, tmp_path):
    messages, certificate, context = [], tmp_path / "mail.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    write_certificate(certificate)
    context.load_cert_chain(certificate)

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            messages.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"baton", b"secret"), handled=False)

    demands = {"tls_context": context, "require_starttls": True, "auth_required": True, "authenticator": check}
    server = Controller(Mailbox(), "127.0.0.1", free_port(), ready_timeout=30, server_hostname="localhost", **demands)
    given = {"HOST": "127.0.0.1", "PORT": server.port, "SECURITY": "starttls", "USER": "baton", "PASSWORD": "secret"}
    for name, value in given.items():
        monkeypatch.setenv(f"BATON_EMAIL_{name}", str(value))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    for name, value in runpy.run_path(tracker.settings.__file__).items():
        if name.startswith("EMAIL_"):
            setattr(settings, name, value)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    cache.clear()
    server.start()
    yield messages
    server.stop()


def test_an_invitation_and_a_reset_link_arrive_and_work(team, admin, received):
    invitation(admin, team, email="ada@example.com")
    Stranger().post("/account/forgot/", name=with_password(team.member()).person.username)
    send_mail()
    join, reset = (Stranger().open(local(message.get_content().split()[-1])) for message in received)
    assert "You are now in" in choose(join, username="ada") and "The password is changed" in choose(reset)


def test_nothing_is_sent_with_a_wrong_login_or_to_an_unknown_certificate(team, admin, received, settings, monkeypatch):
    invitation(admin, team, email="ada@example.com")
    settings.EMAIL_HOST_PASSWORD = "wrong"
    with pytest.raises(smtplib.SMTPAuthenticationError):
        send_mail()
    settings.EMAIL_HOST_PASSWORD = "secret"
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ssl.SSLCertVerificationError):
        send_mail()
    assert not received and "Mail failed" in admin.open(at("company", team.company.id))
