"""Signatures and payloads, with no database."""

import hmac
from datetime import UTC, datetime, timedelta
from urllib.parse import quote_plus

import pytest
from django.utils.datastructures import CaseInsensitiveMapping

from reviews.core.outbound import new_signing_secret
from reviews.forges.events import Ignored, Remark, Retitle, Unreadable
from tests.webhooks.senders import FORGES, A, B, Gitea, GitHub, GitLab, Standard, standard_headers
from tracker.webhooks.providers import provider_named

SECRET = new_signing_secret()
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def is_authentic(sender, headers, body, secret=SECRET):
    return provider_named(sender.provider).is_authentic(CaseInsensitiveMapping(headers), body, secret)


def read(sender, message):
    return provider_named(sender.provider).read(message.event, message.body)


def as_form(body):
    return b"payload=" + quote_plus(body).encode()


@pytest.mark.parametrize("sender", [*FORGES, Standard])
def test_only_the_right_secret_is_authentic(sender):
    headers = sender().headers("ping", b"{}", SECRET)
    assert is_authentic(sender, headers, b"{}")
    assert not is_authentic(sender, headers, b"{}", new_signing_secret())
    assert not is_authentic(sender, {}, b"{}")
    assert not is_authentic(sender, dict.fromkeys(headers, "é,\xff"), b"{}")
    assert is_authentic(sender, headers, b"{} ") == (sender is GitLab)  # whose token does not cover the body


def test_githubs_published_signature_verifies():
    headers = {"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    assert is_authentic(GitHub, headers, b"Hello, World!", "It's a Secret to Everybody")


@pytest.mark.parametrize("sender", [GitLab, Standard])
def test_a_standard_signature_expires(sender):
    assert is_authentic(sender, standard_headers(b"{}", SECRET), b"{}")
    assert not is_authentic(sender, standard_headers(b"{}", SECRET, datetime.now(UTC) - timedelta(minutes=6)), b"{}")


def test_gitea_signs_the_value_of_a_form_and_forgejo_has_its_own_header():
    headers = {"X-Forgejo-Signature": hmac.digest(SECRET.encode(), b'{"a": "+"}', "sha256").hex()}
    assert is_authentic(Gitea, headers, as_form(b'{"a": "+"}'))
    assert not is_authentic(Gitea, headers, as_form(b'{"a": " "}'))


@pytest.mark.parametrize("sender", [*FORGES, Standard])
def test_a_comment_is_read_exactly_from_json_or_a_form(sender):
    message = sender().comment("a+b & c%20\r\n👍", NOON)
    remark = read(sender, message)
    assert (remark.body, remark.sender.id, remark.at) == ("a+b & c%20\r\n👍", "7", NOON)
    assert provider_named(sender.provider).read(message.event, as_form(message.body)) == remark


@pytest.mark.parametrize("forge", FORGES)
def test_reviews_pushes_edits_and_bots(forge):
    approval, rejection = read(forge, forge().review(True, B, at=NOON)), read(forge, forge().review(False, B, at=NOON))
    assert (approval.outcome, approval.commit, approval.at) == ("approved", B, NOON)
    assert rejection.outcome == "changes_requested" and rejection.id != approval.id
    push = read(forge, forge().push(A, B, NOON))
    assert (push.about.head, push.about.address.url, push.at, push.about.from_own_branch) == (B, forge.url, NOON, True)
    assert not read(forge, forge(fork=True).opened()).about.from_own_branch
    assert isinstance(read(forge, forge().retitled()), Retitle)
    assert isinstance(read(forge, forge().comment("/approve", edited=True)), Ignored)
    assert read(forge, forge().comment("/approve", bot=True)).sender.is_bot


def test_a_github_app_acting_for_a_person_is_a_bot():
    message = GitHub().comment("/approve")
    message.payload["comment"]["performed_via_github_app"] = {"id": 1}
    assert read(GitHub, message).sender.is_bot


@pytest.mark.parametrize("spelling", ["2030-01-01 12:00:00 UTC", "2030-01-01 14:00:00 +0200", "2030-01-01T12:00:00.0Z"])
def test_gitlabs_spellings_of_time(spelling):
    message = GitLab().comment("Hi")
    message.payload["object_attributes"]["created_at"] = spelling
    assert read(GitLab, message).at == NOON


def test_an_old_gitlab_marks_an_edit_only_by_its_time():
    message = GitLab().comment("/baton approve", NOON)
    del message.payload["object_attributes"]["action"]
    assert isinstance(read(GitLab, message), Remark)
    message.payload["object_attributes"]["updated_at"] = "2030-01-01 12:05:00 UTC"
    assert isinstance(read(GitLab, message), Ignored)


def test_a_gitlab_rejection_is_the_senders_own_change_of_state():
    message = GitLab().review(approve=False)
    previous, current = message.payload["changes"]["reviewers"].values()
    message.payload["changes"]["reviewers"] = [previous, current]
    assert read(GitLab, message).outcome == "changes_requested"
    message.payload["changes"]["reviewers"] = [current, current]
    assert isinstance(read(GitLab, message), Retitle)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff{}", "not JSON"),
        (b"[]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"type": "comment.created", "timestamp": "2030-01-01T12:00:00Z"}', "data: Field required"),
        (b'{"type": "comment.created", "timestamp": "2030-01-01T12:00:00"}', "timestamp: .*timezone"),
        (Standard().comment("a\x00b").body, "data.body: .*NUL"),
        (Standard().comment("a\ud800b").body, "data.body: .*unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_delivery_names_its_fault(body, cause):
    with pytest.raises(Unreadable, match=cause):
        provider_named("standard").read("", body)
