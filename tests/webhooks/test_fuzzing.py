"""Whatever arrives, an adapter returns an event that can be stored, or says what is wrong with the delivery."""

import copy
import json
from contextlib import suppress
from dataclasses import astuple

import pytest
from django.utils.datastructures import CaseInsensitiveMapping
from hypothesis import given, settings
from hypothesis import strategies as st

from reviews.core.outbound import new_signing_secret
from reviews.forges.events import Unreadable
from reviews.forges.urls import parse_thread_url
from tests.webhooks.issue_forge import ForgeIssue
from tests.webhooks.senders import FORGES, A, B, Standard
from tracker.webhooks.providers import provider_named

SECRET = new_signing_secret()
MESSAGES = {Standard: [Standard().comment("/approve", revision=A)]} | {
    forge: [
        forge().comment("/approve"),
        forge().review(),
        forge().review(False),
        forge().push(A, B),
        ForgeIssue(forge).opened(),
    ]
    for forge in FORGES
}
AWKWARD = [
    *(None, True, -1, 10**400, 1e308, float("nan"), [], [[], []], {}, "", "\x00", "\ud800", "a" * 3000, "../.."),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "https://[/a/b/pull/1"),
]
values = st.recursive(
    st.sampled_from(AWKWARD) | st.text(max_size=20) | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "type", "x"]), inner),
    max_leaves=4,
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
each_sender = pytest.mark.parametrize("sender", MESSAGES)


def places(node):
    """Every (container, key) in a payload."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def assert_storable(value):
    if isinstance(value, tuple):
        for part in value:
            assert_storable(part)
    elif isinstance(value, str):
        assert b"\x00" not in value.encode()


def assert_handled(sender, event, body):
    try:
        assert_storable(astuple(provider_named(sender.provider).read(event, body)))
    except Unreadable as error:
        assert_storable(str(error))


@each_sender
def test_every_field_with_every_awkward_value(sender):
    for message in MESSAGES[sender]:
        payload = copy.deepcopy(message.payload)
        for container, key in list(places(payload)):
            original = container[key]
            for container[key] in AWKWARD:
                assert_handled(sender, message.event, json.dumps(payload).encode())
            container[key] = original


@each_sender
@seeded
@given(data=st.data())
def test_payloads_with_fields_changed_or_missing(sender, data):
    message = copy.deepcopy(data.draw(st.sampled_from(MESSAGES[sender])))
    for _ in range(data.draw(st.integers(1, 3))):
        container, key = data.draw(st.sampled_from(list(places(message.payload))))
        if data.draw(st.booleans()):
            del container[key]
        else:
            container[key] = copy.deepcopy(data.draw(values))
    assert_handled(sender, message.event, message.body)


@each_sender
@seeded
@given(prefix=st.sampled_from([b"", b"payload="]), at=st.integers(0, 400), noise=st.binary(max_size=8))
def test_damaged_bytes(sender, prefix, at, noise):
    message = MESSAGES[sender][0]
    assert_handled(sender, message.event, prefix + message.body[:at] + noise + message.body[at + 2 :])


@each_sender
@seeded
@given(data=st.data())
def test_made_up_headers_are_never_authentic(sender, data):
    headers = sender().headers("ping", b"{}", new_signing_secret())
    latin_1 = st.text(st.characters(max_codepoint=255)) | st.sampled_from(["nan", "inf", "1e99", "v1,", "v1,,"])
    headers[data.draw(st.sampled_from(sorted(headers)))] = data.draw(latin_1)
    assert not provider_named(sender.provider).is_authentic(CaseInsensitiveMapping(headers), b"{}", SECRET)


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(["/", "/-", "/a", "/B", "/pull/1", "/issues/2", "%2F", "%", "é", ":", "#", "@", "."])))
def test_a_normalised_url_keeps_its_key(pieces):
    parsed = None
    with suppress(ValueError):
        parsed = parse_thread_url("https://host" + "".join(pieces) + "/a/pull/3")
    assert parsed is None or parse_thread_url(parsed.url) == parsed
