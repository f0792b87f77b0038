"""Taking and closing forge issues while something else happens to them."""

import pytest

from reviews.models import Issue
from reviews.models.forges import IncomingDelivery
from tests.cast import ok, on_own_connection, overlapping, race
from tests.webhooks.receiver import reply
from tests.webhooks.test_labelled_issues import imported
from tracker.jobs.forges import process


@pytest.fixture
def team(racing_team):
    return racing_team


def test_sources_that_race_make_one_issue(issue_forge):
    forge = issue_forge()
    sources, message = [forge.source, forge.another_source(), forge.another_source()], forge.issue.labelled()
    for source in sources:
        ok(source.post(message))
    race(*(lambda id=source.id: process(id) for source in sources))
    assert sorted(IncomingDelivery.objects.values_list("result", flat=True)) == ["created", "duplicate", "duplicate"]
    assert Issue.objects.count() == 1


def test_a_label_that_races_an_import_finds_its_issue(team, issue_forge):
    forge = issue_forge()
    ok(forge.source.post(forge.issue.labelled()))
    known, _ = overlapping(lambda: imported(team, forge.issue.url), lambda: process(forge.source.id))
    assert IncomingDelivery.objects.values_list("result", "issue").get() == ("linked", known.id)
    assert Issue.objects.count() == 1


def test_work_that_is_reopened_during_the_calls_is_closed_only_when_it_is_done_again(team, issue_forge):
    forge = issue_forge()
    issue = forge.taken()

    def reopen(handler):
        on_own_connection(lambda: ok(team.admin.edit(issue, status="todo")))
        reply(handler, 201)

    forge.faults = [reopen]
    forge.finish(issue)
    assert forge.issue.is_open
    forge.finish(issue)
    assert not forge.issue.is_open
