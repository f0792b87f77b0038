"""The event log and its cursor."""

import threading
from functools import partial

import pytest
from django.db import transaction

from reviews.core import events
from reviews.models import Comment, Event
from reviews.queries import feed
from tests.cast import ok, race


def follow(team, seen, limit=500):
    """Read one page after the last of `seen`, and add it."""
    page = team.qa.get(f"{team.url}/events?after={seen[-1]['cursor'] if seen else 0}&limit={limit}")
    seen += page
    return page


def test_feed_pages_in_order_and_activity_is_its_reverse(team, monkeypatch):
    monkeypatch.setattr(feed, "BATCH", 2)
    issue, seen = team.review(), []
    while follow(team, seen, limit=3):
        pass
    assert [event["cursor"] for event in seen] == list(range(1, Event.objects.count() + 1))
    assert [event["id"] for event in seen[::-1]] == [event["id"] for event in team.qa.get(f"{team.url}/activity")]
    about_it = team.qa.get(f"{team.url}/activity?entityType=issue&entityId={issue}")
    assert about_it == team.qa.get(f"/issues/{issue}/activity")
    assert (about_it[-1]["action"], about_it[-1]["actorType"]) == ("issue.created", "user")
    assert {event["actorId"] for event in team.qa.get(f"{team.url}/activity?agentId={team.dev.id}")} == {team.dev.id}


def test_event_that_commits_late_is_not_skipped(racing_team):
    team, seen = racing_team, []
    slow, quick = team.issue(), team.issue()
    with transaction.atomic():
        ok(team.admin.say(slow, "Written first, committed last"))
        race(partial(team.admin.say, quick, "Written last, committed first"))
        race(partial(follow, team, seen))
    assert seen[-1]["entityId"] == quick
    assert [event["entityId"] for event in follow(team, seen)] == [slow]


def test_followers_see_every_event_once_while_writers_race(racing_team):
    team, writers_left = racing_team, threading.Semaphore(0)
    issues = [team.issue() for _ in range(4)]

    def write(issue):
        try:
            for _ in range(10):
                ok(team.admin.say(issue, "More"))
        finally:
            writers_left.release()

    def read(seen):
        while Comment.objects.count() < 40 and writers_left._value < 4:
            follow(team, seen, limit=7)
        while follow(team, seen):
            pass

    followers = [[], []]
    race(*(partial(write, issue) for issue in issues), *(partial(read, seen) for seen in followers))
    assert followers[0] == followers[1]
    assert sorted(event["id"] for event in followers[0]) == sorted(
        map(str, Event.objects.values_list("public_id", flat=True))
    )


@pytest.mark.parametrize(("owner", "step"), [(events, "publish"), (events.published, "send")], ids=["event", "jobs"])
def test_change_is_undone_if_what_follows_it_cannot_be_written(team, monkeypatch, owner, step):
    issue, run = team.review(), team.qa.run()

    def fail(*_, **__):
        raise RuntimeError("disk full")

    with monkeypatch.context() as patched:
        patched.setattr(owner, step, fail)
        with pytest.raises(RuntimeError):
            run.say(issue, "/approve")
    assert (team.read(issue)["status"], team.decisions(issue), Comment.objects.count()) == ("in_review", [], 0)
