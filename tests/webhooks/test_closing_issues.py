"""A forge issue is closed, with a link, when the issue that it became is done."""

import pytest
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews.core import outbox
from reviews.models import Comment
from reviews.models.forges import WebhookSource
from tests.cast import ok, stage
from tests.desk.visitors import Visitor
from tests.webhooks.receiver import reply
from tests.webhooks.senders import FORGES, A, GitHub
from tests.webhooks.wiring import run_jobs
from tracker.public_urls import issue_url
from tracker.webhooks.client import NotAccepted


def run_again(forge, issue):
    outbox.queue_closing(forge.link(issue)["id"])
    run_jobs()


@pytest.mark.parametrize("kind", FORGES)
def test_it_is_closed_with_a_link_once_its_review_has_passed(team, issue_forge, kind):
    forge = issue_forge(kind)
    issue = forge.taken()
    ok(team.admin.edit(issue, executionPolicy={"stages": [stage(team.admin)]}, revision=A))
    forge.finish(issue)
    assert forge.api.calls == []  # not even a commit status
    ok(team.admin.approve(issue))
    run_jobs()
    (comment,) = forge.issue.comments
    assert issue_url(team.row(issue).identifier) in comment["body"] and not forge.issue.is_open
    assert (forge.link(issue)["state"], forge.link(issue)["closeError"]) == ("closed", None)

    forge.issue.is_open = True  # somebody disagrees
    run_again(forge, issue)
    assert len(forge.api.calls) == 2


def test_batons_own_comment_changes_nothing(issue_forge):
    forge = issue_forge()
    forge.finish(forge.taken())
    forge.source.sender.url = forge.issue.url
    assert forge.source.say(forge.issue.comments[0]["body"]) == "ignored" and not Comment.objects.exists()


def test_a_retry_repeats_nothing_that_the_forge_took_without_saying_so(issue_forge):
    forge = issue_forge()
    issue = forge.taken()
    forge.faults = 2 * [lambda handler: (forge.apply(handler), reply(handler, 502))]
    for attempt in (forge.finish, lambda issue: run_again(forge, issue)):
        with pytest.raises(NotAccepted):
            attempt(issue)
        assert "502" in forge.link(issue)["closeError"]
    run_again(forge, issue)
    assert (len(forge.api.calls), len(forge.issue.comments), forge.link(issue)["closeError"]) == (2, 1, None)


def test_work_that_is_cancelled_reopened_or_unlinked_closes_nothing(team, issue_forge):
    forge = issue_forge()
    issue = forge.taken()
    ok(team.admin.edit(issue, status="cancelled"))
    run_again(forge, issue)
    for status in ("todo", "done", "todo"):
        ok(team.admin.edit(issue, status=status))
    run_jobs()
    ok(team.admin.edit(issue, status="done"))
    ok(team.admin.send("DELETE", f"/issues/{issue}/links/{forge.link(issue)['id']}"))
    other = team.issue()
    ok(team.admin.post(f"/issues/{other}/links", url=forge.issue.url))
    forge.finish(other)
    assert forge.api.calls == []


def test_one_that_a_merge_has_closed_only_gets_the_link(issue_forge):
    forge = issue_forge()
    issue = forge.taken()
    forge.source.deliver(forge.issue.closed())
    forge.finish(issue)
    assert len(forge.api.calls) == len(forge.issue.comments) == 1


def test_a_failure_is_shown_until_the_source_is_mended(team, issue_forge):
    forge, admin = issue_forge(token=None), Visitor(team.admin)
    issue = forge.taken()
    forge.finish(issue)
    assert "no forge token" in forge.link(issue)["closeError"]
    assert "Acme/App/issues/7 Its source has no forge token" in admin.open("/admin/")
    assert "Forge issue Acme/App/issues/7 Baton could not close it" in admin.open(f"/admin/reviews/issue/{issue}/")

    forge.faults = [None, lambda handler: reply(handler, 200, forge.issue.as_read())]
    forge.configure(forgeUrl=forge.api.url, forgeToken="weak")
    assert "left it open" in forge.link(issue)["closeError"] and forge.link(issue)["state"] == "open"
    forge.configure(forgeToken="strong")
    assert not forge.issue.is_open and "No webhook has failed" in admin.open("/admin/")


def test_closing_it_by_hand_ends_the_failure(issue_forge):
    forge = issue_forge(token=None)
    forge.finish(issue := forge.taken())
    forge.source.deliver(forge.issue.closed())
    assert (forge.link(issue)["state"], forge.link(issue)["closeError"]) == ("closed", None)


@pytest.mark.parametrize("other", [{"id": 1}, {"html_url": "https://other.example.com/Acme/App/issues/7"}])
def test_another_issue_at_its_address_is_left_alone(issue_forge, other):
    forge = issue_forge(GitHub)
    issue = forge.taken()
    forge.read_replies = [(200, forge.issue.as_read() | other)]
    forge.finish(issue)
    assert forge.api.calls == [] and "Another issue" in forge.link(issue)["closeError"]


def test_it_waits_while_the_forge_has_asked_for_that(issue_forge):
    forge = issue_forge()
    issue = forge.taken()
    forge.read_replies = [(200, forge.issue.as_read(), {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "600"})]
    forge.finish(issue)
    assert forge.api.calls == [] and ProcrastinateJob.objects.get(task_name="forges.close_issue").scheduled_at
    WebhookSource.objects.update(paused_until=None)
    run_jobs(even_later=True)
    assert not forge.issue.is_open
