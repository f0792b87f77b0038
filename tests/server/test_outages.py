"""The database is lost before each round trip of a request in turn. The answer is the usual one, or 503."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from uuid import uuid4

import psycopg
import pytest
from django.db import connection
from django.test import Client

from tests.cast import stage
from tests.desk.visitors import Visitor, at
from tests.webhooks.wiring import Source

pytestmark = pytest.mark.slow


def with_goodbye(session):
    """As when PostgreSQL shuts down."""
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as other:
        other.execute("SELECT pg_terminate_backend(%s)", [session.info.backend_pid])
    with socket.socket(fileno=os.dup(session.fileno())) as wire:
        wire.settimeout(30)
        wire.recv(1, socket.MSG_PEEK)


def without_a_word(session):
    """As when a pooler is killed."""
    with socket.socket(fileno=os.dup(session.fileno())) as wire:
        wire.shutdown(socket.SHUT_RDWR)


def keyed(caller, method, path, **body):
    return partial(caller.send, method, path, body, Idempotency_Key=str(uuid4()))


def checkout(team):
    return keyed(team.dev.run(), "POST", f"/issues/{team.issue()}/checkout"), 200


def checkout_refused_after_a_reap(team):
    issue = team.issue()
    team.dev.take(issue).lapse()
    return keyed(team.qa.run(), "POST", f"/issues/{issue}/checkout"), 409


def claim_next_by_a_lapsed_run(team):
    team.issue()
    run = team.dev.run()
    run.lapse()
    return keyed(run, "POST", "/agents/me/claim-next"), 409


def decision(team):
    issue = team.review()
    return keyed(team.qa.run(), "POST", f"/issues/{issue}/decisions", outcome="approved", comment="Right"), 201


def webhook(team):
    source = Source(team)
    return partial(source.post, source.sender.comment("Approved")), 202


def refused_at_the_desk(team):
    issue, client = team.review(stage(team.qa)), Visitor(team.admin).client
    return partial(client.post, at("issue", issue, "change"), {"do": "approve"}), 400


def login(team):
    member = team.member()
    member.person.set_password("correct horse")
    member.person.save()
    form = {"username": member.person.username, "password": "correct horse"}
    return lambda: Client(raise_request_exception=False).post("/admin/login/", form), 302


@pytest.mark.parametrize("lose", [with_goodbye, without_a_word])
@pytest.mark.parametrize(
    "prepare",
    [
        checkout,
        checkout_refused_after_a_reap,
        claim_next_by_a_lapsed_run,
        decision,
        webhook,
        refused_at_the_desk,
        login,
    ],
)
def test_losing_the_database_at_any_moment_is_a_503_and_a_retry_succeeds(racing_team, monkeypatch, prepare, lose):
    wait, trips_left = psycopg.Connection.wait, -1

    def failing_wait(session, *arguments, **options):
        nonlocal trips_left
        trips_left -= 1
        if trips_left == 0:
            lose(session)
        return wait(session, *arguments, **options)

    def twice(request):
        """On a new thread, so that setting up its connection can fail too."""
        nonlocal trips_left
        try:
            first = request().status_code
            was_cut, trips_left = trips_left <= 0, -1
            return was_cut, first, request().status_code
        finally:
            connection.close()

    monkeypatch.setattr(psycopg.Connection, "wait", failing_wait)
    answers = set()
    for trip in count(1):
        request, usual = prepare(racing_team)
        trips_left = trip
        with ThreadPoolExecutor(1) as thread:
            was_cut, first, second = thread.submit(twice, request).result(60)
        assert (first, second) in ((usual, usual), (503, usual)), f"before round trip {trip}"
        answers.add(first)
        if not was_cut:
            break
    assert answers == {usual, 503}
