"""Single sign-on against a scripted provider, which can send what no real one would. test_browser.py has a real one."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from reviews.models import Person
from tests.cast import Team, ok
from tests.desk.visitors import Visitor, at
from tests.live import free_port
from tests.people.support import PASSWORD, Stranger, invitation, is_in, with_password
from tracker.admin.account import oidc_settings
from tracker.server.errors import OperatorError


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}", rsa.generate_private_key(65537, 2048)
        self.replies = {
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                **{name: f"{self.url}/{name}" for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")},
            },
            "/jwks_uri": {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)]},
        }

    def answer(self, left, signed=None, **claims):
        """Returns the address that the browser comes back to."""
        asked = dict(parse_qsl(urlsplit(left.response["Refresh"].partition("url=")[2]).query))
        assert asked["code_challenge_method"] == "S256"
        now = int(time.time())
        usual = {"iss": self.url, "aud": "baton", "sub": "1", "nonce": asked["nonce"], "iat": now, "exp": now + 600}
        id_token = (signed or (lambda claims: jwt.encode(claims, self.key, "RS256")))(usual | claims)
        token = {"id_token": id_token} if id_token else {"userinfo": usual}
        self.replies["/token_endpoint"] = {"access_token": "a", "token_type": "Bearer", **token}
        return f"{urlsplit(asked['redirect_uri']).path}?code=c&state={asked['state']}"

    def sign_on(self, visitor, sending=None, **claims):
        return visitor.open(self.answer(visitor.post("/account/sso/", **sending or {}), **claims))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200), self.end_headers()
        self.wfile.write(json.dumps(self.server.replies[self.path]).encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def running():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.05]).start()
        yield provider
        provider.shutdown()


@pytest.fixture
def provider(running, settings, db):
    settings.BATON_OIDC_ISSUER, settings.BATON_OIDC_CLIENT_ID = running.url, "baton"
    settings.BATON_OIDC_CLIENT_SECRET = "secret"
    return running


@pytest.fixture
def member(team, provider):
    member = with_password(team.member())
    member.person.sign_ons.create(issuer=provider.url, subject="1")
    return member


def test_only_the_issuer_and_the_subject_name_a_login(team, member, provider):
    admin, visitor = team.admin.person, Stranger()
    admin.sign_ons.create(issuer="https://earlier.example.com", subject="2")
    claims = {"email": admin.email, "email_verified": True, "preferred_username": admin.username}
    assert "No login here belongs to that account" in provider.sign_on(visitor, sub="2", **claims)
    assert not is_in(visitor)
    page = provider.sign_on(visitor, {"next": at("agent")}, **claims)
    assert page.url == at("agent") and visitor.client.session["_auth_user_id"] == member.id
    assert provider.sign_on(Stranger(), {"next": "https://evil.example.com/"}).url == "/admin/"
    ok(team.admin.send("DELETE", f"{team.url}/members/{member.id}"))
    assert not is_in(visitor) and provider.sign_on(visitor).status == 403


@pytest.mark.parametrize(
    "wrong",
    [
        {"iss": "https://other.example.com"},
        {"aud": "another-client"},
        {"nonce": "replayed"},
        {"exp": 1},
        {"sub": "1\0"},
        {"signed": lambda claims: jwt.encode(claims, None, "none")},
        {"signed": lambda claims: jwt.encode(claims, rsa.generate_private_key(65537, 2048), "RS256")},
        {"signed": lambda claims: None},
    ],
)
def test_a_token_that_is_not_right_logs_nobody_in(member, provider, wrong):
    visitor = Stranger()
    assert "its answer was not valid" in provider.sign_on(visitor, **wrong) and not is_in(visitor)


def test_an_answer_works_once_and_only_in_the_browser_that_asked(member, provider):
    visitor, other = Stranger(), Stranger()
    back = provider.answer(visitor.post("/account/sso/"))
    assert "began elsewhere" in other.open(back) and not is_in(other)
    assert "did not let you in" in visitor.open(f"{back}&error=access_denied")
    assert visitor.open(back).url == "/admin/" and "is over" in visitor.open(back)


@pytest.mark.parametrize(("verified", "email"), [(True, "ada@example.com"), (False, ""), ("false", "")])
def test_an_invitation_makes_a_login_and_takes_none_over(team, admin, provider, verified, email):
    token, taken = invitation(admin, team, email="typed@example.com").partition("=")[2], team.admin.person.username
    claims = {"preferred_username": taken, "email": "ada@example.com", "email_verified": verified}
    assert "You are now in" in provider.sign_on(Stranger(), {"invitation": token}, **claims)
    person = Person.objects.get(sign_ons__subject="1")
    assert (person.username, person.email, person.has_usable_password()) == (f"{taken}-2", email, False)
    other, visitor = Team(), Stranger()
    provider.sign_on(visitor, {"invitation": invitation(Visitor(other.admin), other).partition("=")[2]})
    assert person.memberships.count() == 2
    assert "your only way in" in visitor.post(at("person", person.id, "disconnect"))


def test_connecting_takes_the_password_and_an_account_that_is_free(team, member, provider):
    visitor = Visitor(with_password(team.admin))
    form = visitor.open("/account/sso/connect/")
    assert "not your current password" in form.send(current="a guess")
    assert "belongs to another login" in visitor.open(provider.answer(form.send(current=PASSWORD)))
    assert "You can now log in" in visitor.open(provider.answer(form.send(current=PASSWORD), sub="2"))
    assert provider.sign_on(Stranger(), sub="2").url == "/admin/"
    assert "is disconnected" in visitor.open(at("person", team.admin.id, "disconnect")).send()
    assert provider.sign_on(Stranger(), sub="2").status == 403


def test_a_provider_that_is_down_or_busy_leaves_passwords_working(member, settings):
    from tracker.admin.account import provider

    settings.BATON_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "could not be reached" in Stranger().post("/account/sso/")
    with provider._calling(), provider._calling():
        assert "is busy" in Stranger().post("/account/sso/")
    assert Stranger().log_in(member.person.username).url == "/admin/"


def test_it_is_off_until_it_is_configured(admin):
    assert "single sign-on" not in Stranger().open("/admin/login/")
    assert {admin.post(f"/account/sso/{path}").status for path in ("", "connect/", "callback/")} == {404}
    code = "import django, sys; django.setup(); import tracker.urls; sys.exit('authlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"BATON_SECRET_KEY": "k" * 50}, check=True)


@pytest.mark.parametrize(
    ("values", "said"),
    [(["https://id.example.com", "baton", ""], "CLIENT_SECRET"), (["http://id.example.com", "baton", "s"], "https")],
)
def test_wrong_settings_stop_the_start(monkeypatch, values, said):
    for name, value in zip(oidc_settings.NAMES, values, strict=True):
        monkeypatch.setenv(name, value)
    with pytest.raises(OperatorError, match=said):
        oidc_settings.provider()
