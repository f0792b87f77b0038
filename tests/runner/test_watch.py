import json
import os
import signal
import subprocess
from contextlib import closing
from itertools import islice

import pytest

from tests.live import eventually
from tests.runner.team import Team
from tracker.client import feed
from tracker.client.errors import Refused, Unreachable
from tracker.client.feed import Feed
from tracker.client.http import Client


@pytest.fixture
def watch(baton, monkeypatch):
    """What `baton watch` prints if Ctrl-C comes once it has caught up."""
    get = Feed.get

    def get_or_interrupt(self, path, **query):
        if not (found := get(self, path, **query)):
            raise KeyboardInterrupt
        return found

    monkeypatch.setattr(feed, "WAIT_SECONDS", 0)
    monkeypatch.setattr(Feed, "get", get_or_interrupt)
    return lambda *words: baton("watch", *words, exit_code=130, aside=False).splitlines()


def test_events_are_told_with_names(team, baton, watch):
    issue, other = team.issue(team.agent("Qa"), title="A \x1b[2J task"), team.issue()
    baton("issue", "submit", issue, agent=team.dev)
    baton("issue", "assign", other, "me")
    told = [" ".join(line.split()[3:]) for line in watch("--after", "0")]
    assert rf"admin {issue} created: A \x1b[2J task" in told and f"Dev {issue} stage pinned: review, Qa" in told
    assert told[-1] == f"admin {other} updated: assignee admin"
    assert [line.split()[4] for line in watch(other)] == [other] * len(team.get(f"/issues/{other}/activity"))
    assert len(watch("-n", "3")) == 3 and watch("-n", "0") == []

    events = team.get(f"{team.path}/events")
    assert list(map(json.loads, watch("--json", "--after", str(events[1]["cursor"])))) == events[2:]
    about_it = [event for event in events if event["entityId"] == team.read(issue)["id"]]
    assert list(map(json.loads, watch(issue, "--json", "--after", "0"))) == about_it


def test_lost_replies_lose_and_repeat_nothing_but_a_refusal_ends_it(team, monkeypatch):
    ask, calls, told = Client._try, iter(range(1000)), []

    def lose_some(self, request):
        reply = ask(self, request)
        if next(calls) % 5 in (1, 2):
            raise Unreachable("away")
        return reply

    monkeypatch.setattr(feed, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(Client, "_try", lose_some)
    events = Feed(Client(team.server.url, team.dev["key"]), team.company["id"], tell=told.append).follow(0)
    seen = []
    for _ in range(4):
        team.issue()
        stored = team.get(f"{team.path}/events")
        seen += islice(events, len(stored) - len(seen))
    assert seen == stored and "is away" in told[0] and told[1] == "The server is back."
    with pytest.raises(Refused):
        next(Feed(Client(team.server.url, "baton_key_wrong"), team.company["id"]).follow(0))


def test_it_ends_quietly_when_its_reader_does(team):
    reading, writing = os.pipe()
    with os.fdopen(reading) as reader, os.fdopen(writing, "w") as writer:
        process = team.start("watch", "-n", "1", stdout=writer)
        writer.close()
        assert reader.readline()
    assert (process.wait(30), team.log) == (0, "")


@pytest.mark.slow
def test_it_outlasts_a_killed_server_and_ends_quietly_on_ctrl_c(start_server, tmp_path):
    server = start_server()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    with closing(Team(server, tmp_path)) as team:
        process = team.start("watch", "--json", "--after", "0", stdout=subprocess.PIPE)
        lines = [process.stdout.readline()]
        team.issue()
        server.kill()
        eventually(lambda: "is away" in team.log)
        server.start()
        team.issue()
        stored = team.get(f"{team.path}/events")
        lines += islice(process.stdout, len(stored) - 1)
        process.send_signal(signal.SIGINT)
        assert list(map(json.loads, lines)) == stored
        assert (process.wait(30), process.stdout.read(), team.log.splitlines()[-1]) == (130, "", "The server is back.")
