"""A list of long texts is read and sent a little at a time, and says what a short one would."""

import gc
import tracemalloc

import pytest

from reviews.queries import texts
from tests import production
from tests.cast import ok, stage
from tracker.api import wire
from tracker.server import handlers

ROWS = 40
LONG = 100_000


def text(number):
    return f"{number} " + "é line\n" * (LONG // 8) + "end"


def issues(team):
    for number in range(ROWS):
        team.issue(description=text(number))
    return f"{team.url}/issues?sortDir=asc", lambda row: row["description"]


def inbox(team):
    for number in range(ROWS):
        team.review(stage(team.admin), description=text(number), reviewRequest={"instructions": text(number)})
    return "/me/inbox", lambda row: row["executionState"]["reviewRequest"]["instructions"]


def comments(team):
    issue = team.issue()
    for number in range(ROWS):
        ok(team.admin.say(issue, text(number)))
    return f"/issues/{issue}/comments?order=asc", lambda row: row["body"]


def feed(team):
    issue = team.issue()
    after = team.admin.get(f"{team.url}/events")[-1]["cursor"]
    for number in range(ROWS):
        ok(team.admin.edit(issue, description=text(number)))
    return f"{team.url}/events?after={after}", lambda row: row["details"]["changes"]["description"]["to"]


def documents(team):
    issue = team.issue()
    for number in range(ROWS):
        ok(team.admin.write_document(issue, f"key{number:02}", body=text(number)))
    return f"/issues/{issue}/documents", lambda row: row["body"]


def decisions(team):
    issue = team.review(stage(team.admin))
    for number in range(ROWS):
        ok(team.admin.reject(issue, comment=text(number)))
        ok(team.dev.take(issue).submit(issue))
    return f"/issues/{issue}/decisions", lambda row: row["body"]


@pytest.fixture(autouse=True)
def smaller_parts(monkeypatch):
    monkeypatch.setattr(wire, "PART_BYTES", LONG)
    monkeypatch.setattr(texts, "AT_ONCE", LONG)


@pytest.mark.parametrize("fill", [issues, inbox, comments, feed, documents, decisions])
def test_a_list_never_holds_all_of_its_texts(team, fill):
    path, text_of = fill(team)
    assert [text_of(row) for row in team.admin.get(path)] == [text(number) for number in range(ROWS)]
    tracemalloc.start()
    try:
        answer = production.begin("GET", f"/api{path}", headers={"Authorization": f"Bearer {team.admin.token}"})
        size = len(answer.body) + sum(map(len, iter(answer.rest, b"")))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size * 0.6


def test_short_long_and_missing_values_keep_their_places(team):
    results = [None, {"log": text(1)[:30_000]}, {"code": 0}, None, {"log": text(2)[:30_000]}]
    for result in results:
        ok(team.dev.run().finish(result=result))
    assert [run["result"] for run in team.admin.get(f"{team.url}/heartbeat-runs")] == results[::-1]


def test_long_texts_that_were_written_do_not_pile_up(team, monkeypatch):
    monkeypatch.setattr(handlers, "COLLECT_AFTER_BYTES", 3 * LONG)
    team.issue()
    gc.disable()
    tracemalloc.start()
    try:
        for number in range(12):
            team.issue(description=text(number))
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 40 * LONG
