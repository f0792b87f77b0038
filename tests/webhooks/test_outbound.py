"""The address rule. Only loopback is ever called; other kinds of address go through the pure check alone."""

import asyncio
import socket
import ssl
import time
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from standardwebhooks import Webhook

from reviews.core import outbound
from reviews.core.outbound import OutboundError, check_url, is_public, new_signing_secret, post_signed
from tests.webhooks.receiver import Receiver

SECRET = new_signing_secret()


@pytest.fixture
def lookups(monkeypatch):
    """Makes every name under .test resolve to loopback, and lists the lookups."""
    asked, real = [], socket.getaddrinfo

    def resolve(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        if name.endswith(".test"):
            asked.append(name)
            host = "127.0.0.1"
        return real(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return asked


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fc00::1", "fec0::1", "ff0e::1", "::ffff:127.0.0.1", "::ffff:100.64.0.1"),
        *("::127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001::1"),
    ],
)
def test_internal_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:5db8:d822", "64:ff9b::5db8:d822"])
def test_internet_addresses_are_public(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ftp://hooks.test/", "http://"),
        ("hooks.test/path", "http://"),
        ("http://exa mple.test/", "host"),
        ("http://user:word@hooks.test/", "password"),
        ("http://hooks.test:99999/", "port"),
        ("http://[::1/", "malformed"),
        ("http://hooks.test/\n", "malformed"),
        ("http://hooks.test/" + "a" * 2000, "longer"),
        *(
            (f"http://{host}/", "BATON_ALLOWED_OUTBOUND_HOSTS")
            for host in ("localhost", "a.LOCALHOST.", "127.0.0.2", "127.1", "2130706433", "[::1]", "[::ffff:7f00:1]")
        ),
    ],
)
def test_an_unusable_url_is_refused_when_saved(url, cause):
    with pytest.raises(ValueError, match=cause):
        check_url(url)


def test_a_call_is_signed_and_goes_to_the_one_address_looked_up(lookups):
    with Receiver(202) as receiver:
        assert post_signed(f"http://hooks.test:{receiver.port}/in?a=1", SECRET, "msg_1", {"text": "é"}) == 202
    [call] = receiver.calls
    assert Webhook(SECRET).verify(call.body, dict(call.headers)) == {"text": "é"}
    assert (call.path, call.headers["Host"]) == ("/in?a=1", f"hooks.test:{receiver.port}")
    assert lookups == ["hooks.test"]


def test_a_name_that_resolves_to_loopback_is_not_called(lookups):
    with Receiver() as receiver, pytest.raises(OutboundError, match=r"other\.test is a loopback"):
        post_signed(f"http://other.test:{receiver.port}/", SECRET, "msg_1", {})
    assert receiver.calls == []


def test_redirects_and_proxies_are_not_followed(monkeypatch):
    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", elsewhere.url)
        handler.end_headers()

    with Receiver() as elsewhere, Receiver(respond=redirect) as receiver:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        assert post_signed(receiver.url, SECRET, "msg_1", {}) == 307
    assert elsewhere.calls == []


def test_a_reply_that_trickles_runs_out_of_time():
    def trickle(handler):
        for byte in b"HTTP/1.1 200 OK\r\nX-Slow: " + b"a" * 100 + b"\r\n\r\n":
            handler.wfile.write(bytes([byte]))
            time.sleep(0.02)

    with Receiver(respond=trickle) as receiver, pytest.raises(OutboundError, match=r"within 0\.3 s"):
        post_signed(receiver.url, SECRET, "msg_1", {}, timeout=0.3)


def test_a_long_reply_is_cut_off():
    def long_reply(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + b"a" * 2**20)

    with Receiver(respond=long_reply) as receiver:
        assert len(asyncio.run(outbound.send(receiver.url, b"{}", {})).body) == outbound.MAX_REPLY_BYTES


def test_a_dropped_connection_is_an_outbound_error():
    with Receiver(respond=lambda handler: None) as receiver, pytest.raises(OutboundError, match="The call failed"):
        post_signed(receiver.url, SECRET, "msg_1", {})


def test_the_certificate_is_checked_against_the_name_not_the_address(lookups, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=hooks.test")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("hooks.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setattr(outbound, "_tls_context", outbound._tls_context.__wrapped__)

    with Receiver(tls=tls) as receiver:
        assert post_signed(f"https://hooks.test:{receiver.port}/", SECRET, "msg_1", {}) == 200
        with pytest.raises(OutboundError, match="certificate"):
            post_signed(f"https://127.0.0.1:{receiver.port}/", SECRET, "msg_1", {})
