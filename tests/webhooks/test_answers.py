"""Replies and commit statuses, against a loopback stand-in for the forge's API."""

import pytest
from django.db import connection

from reviews.forges.effects import reply_text
from reviews.forges.remarks import _REFUSALS
from reviews.grammar.verdicts import read_verdict
from tests.cast import ok, stage
from tests.webhooks.receiver import Receiver
from tests.webhooks.senders import A, B, C, Gitea, GitHub, GitLab
from tests.webhooks.wiring import Source, run_jobs
from tracker.jobs import forges as jobs
from tracker.webhooks.client import NotAccepted
from tracker.webhooks.providers import forge_named


@pytest.fixture
def api():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def connect(team, api):
    return lambda issue, sender=None: Source(team, sender, team.qa, issue, forgeUrl=api.url, forgeToken="token")


def statuses(api):
    run_jobs()
    return [(call.path[-40:], call.json["state"]) for call in api.calls if "/statuses/" in call.path]


def replies(api):
    return [call.json["body"] for call in api.calls if "/statuses/" not in call.path]


@pytest.mark.parametrize(
    ("forge", "root", "comments", "header", "failure"),
    [
        (GitHub, "/api/v3/repos/acme/app", "issues/12/comments", ("Authorization", "Bearer token"), "failure"),
        (Gitea, "/api/v1/repos/acme/app", "issues/12/comments", ("Authorization", "Bearer token"), "failure"),
        (GitLab, "/api/v4/projects/5", "merge_requests/12/notes", ("PRIVATE-TOKEN", "token"), "failed"),
    ],
)
def test_the_status_follows_the_review(team, api, connect, forge, root, comments, header, failure):
    issue = team.review()
    source = connect(issue, forge())
    source.deliver(source.sender.opened(A))
    source.say("/baton request-changes a test is missing")
    source.deliver(source.sender.push(A, B))
    ok(team.dev.run().submit(issue))
    source.say("LGTM")
    source.say("/baton approve")
    assert statuses(api) == [(A, "pending"), (A, failure), (B, "pending"), (B, "pending"), (B, "success")]
    assert {call.path for call in api.calls} == {f"{root}/statuses/{A}", f"{root}/statuses/{B}", f"{root}/{comments}"}
    assert {call.headers[header[0]] for call in api.calls} == {header[1]}
    assert api.calls[0].json["context"] == "baton/review"


def test_github_dot_com_has_its_api_on_another_host():
    assert forge_named("github").api_root("https://github.com") == "https://api.github.com"


@pytest.mark.parametrize("with_revision", [True, False])
def test_a_commit_pushed_after_the_review_is_not_a_success(team, api, connect, with_revision):
    source = connect(team.review())
    if with_revision:
        source.deliver(source.sender.opened(A))
    source.deliver(source.sender.review(True, A))
    source.deliver(source.sender.push(A, B))
    assert statuses(api)[-2:] == [(A, "success"), (B, "pending")]


def test_a_review_of_an_older_revision_is_not_a_success(team, api, connect):
    issue = team.issue(stage(team.qa))
    source = connect(issue)
    source.deliver(source.sender.opened(B))
    ok(team.dev.run().submit(issue, revision=A))
    assert source.say("/approve") == "decided"
    assert statuses(api)[-1] == (B, "pending")


def test_a_review_that_never_saw_the_pull_request_is_not_a_success(team, api, connect):
    issue = team.review()
    ok(team.qa.run().approve(issue))
    source = connect(issue)
    source.deliver(source.sender.retitled())
    assert statuses(api) == [(A, "pending")]


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_closing_without_a_review_is_a_failure_and_unlinking_withdraws_it(team, api, connect, status):
    issue = team.issue()
    source = connect(issue)
    source.deliver(source.sender.opened(A))
    ok(team.admin.edit(issue, status=status))
    assert statuses(api)[-1] == (A, "failure")
    ok(team.admin.send("DELETE", f"/issues/{issue}/links/{source.link['id']}"))
    assert statuses(api)[-1] == (A, "pending")


def test_one_review_covers_all_of_an_issues_pull_requests(team, api, connect):
    issue, other = team.review(), GitHub()
    other.url += "3"
    source = connect(issue)
    ok(team.admin.post(f"/issues/{issue}/links", url=other.url))
    source.deliver(source.sender.opened(A)), source.deliver(other.opened(C))
    assert source.deliver(source.sender.review(True, A)) == "decided"
    assert set(statuses(api)[-2:]) == {(A, "success"), (C, "success")}


def test_only_a_verdict_that_did_not_count_gets_a_reply_and_only_one(team, api, connect):
    source = connect(team.review())
    stranger = source.sender.comment("/approve", sender=99)
    source.deliver(stranger), source.deliver(stranger), source.replay()
    source.say("Hello", sender=99), source.say("/approve", bot=True), source.say("Hello"), source.say("/approve")
    assert len(replies(api)) == 1 and "the id 99" in replies(api)[0]


def test_replies_are_never_verdicts_and_are_not_taken_in_again(team, api, connect):
    source = connect(team.review())
    source.say("LGTM")
    [hint] = replies(api)
    assert source.say(hint) == "ignored"
    for text in (hint, *(reply_text(f"That verdict did not count: {why}.") for _, why in _REFUSALS.values())):
        assert read_verdict(text) is None


def test_a_failed_call_is_shown_and_retried_unless_it_is_final(team, api, connect):
    issue = team.review()
    source = connect(issue)

    def link():
        return team.admin.get(f"/issues/{issue}/links")[0]

    api.statuses += [503, 404]
    with pytest.raises(NotAccepted):
        source.deliver(source.sender.opened(A))
    assert jobs.show_status.retry_strategy and "503" in link()["statusError"]
    ok(team.admin.send("PATCH", source.url, {"forgeToken": "better"}))
    run_jobs()
    assert (link()["commitStatus"], link()["statusError"]) == ("pending", None)

    api.statuses.append(401)
    source.say("LGTM")
    assert "401" in source.last.reply_error


def test_a_status_that_waits_to_retry_does_not_hold_up_a_newer_one(team, connect):
    source = connect(team.review())
    source.deliver(source.sender.opened(A))
    ok(team.admin.send("PATCH", source.url, {"forgeToken": "wrong"}))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE procrastinate_jobs SET attempts = 7, scheduled_at = now() + interval '1 hour'")
        cursor.execute("INSERT INTO procrastinate_workers DEFAULT VALUES RETURNING id")
        (worker,) = cursor.fetchone()

        def next_task():
            cursor.execute("SELECT task_name FROM procrastinate_fetch_job_v2('{deliveries}', %s)", [worker])
            return cursor.fetchone()[0]

        assert next_task() is None
        ok(team.admin.send("PATCH", source.url, {"forgeToken": "right"}))
        assert next_task() == "forges.show_status"
