"""A lost webhook delays an issue, and never strands it. Baton also opens pull requests, and can be a GitHub App."""

from contextlib import suppress
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from reviews.actions import reconciling
from reviews.forges import missed
from tests.cast import ok, refused, stage
from tests.landing.forge import AUTO, BATON, CHECK, MERGE, flag_of, where
from tests.migrating import migrate_again
from tests.webhooks.receiver import reply
from tests.webhooks.senders import A, B, Gitea, GitHub, stamp
from tests.webhooks.wiring import ago, run_jobs
from tracker.webhooks.client import NotAccepted


@pytest.mark.parametrize(("state", "expected"), [("success", "review"), ("failure", "in_progress")])
def test_a_lost_result(team, forge, state, expected):
    issue = forge.submitted(CHECK, stage(team.qa)).issue
    forge.check("pending"), forge.check(state, lost=True)
    assert where(team, issue) == "check"
    forge.reconcile()
    assert where(team, issue) == expected


def test_nothing_turns_green_while_the_checks_cannot_be_read(team, github):
    github.check("success")
    issue = github.submitted(CHECK, stage(team.qa), AUTO).issue
    github.broken = "/check-runs"
    ok(team.qa.run().approve(issue))
    while True:
        with suppress(NotAccepted):  # such a job is tried again later
            run_jobs(even_later=True)
            break
    assert (github.status(), github.merges) == ("pending", [])


def test_a_lost_verdict_counts_once_it_is_overdue_and_only_as_it_was_written(team, forge, monkeypatch):
    pull = forge.submitted(stage(forge.first), MERGE)
    forge.say_unheard("/approve", at=ago(60)), forge.say_unheard("/approve", sender=404)
    forge.say_unheard("/approve", updated_at=stamp(ago(-1)))
    monkeypatch.setattr(missed, "TIME_TO_ARRIVE", timedelta(0))
    forge.reconcile()
    monkeypatch.undo()
    forge.say_unheard("/approve"), forge.reconcile()
    assert where(team, pull.issue) == "review"
    monkeypatch.setattr(missed, "TIME_TO_ARRIVE", timedelta(0))
    forge.reconcile(), forge.reconcile()
    assert (where(team, pull.issue), team.decisions(pull.issue)) == ("merge", ["approved"])


@pytest.mark.parametrize("kind", [GitHub, Gitea])
def test_a_lost_request_for_changes_arrives_with_its_line_comments(team, forge_of, kind, monkeypatch):
    forge = forge_of(kind)
    pull = forge.submitted(stage(forge.first), MERGE)
    forge.review_lines(pull, ("prices.py", 1, "Round half up"), lost=True)
    monkeypatch.setattr(missed, "TIME_TO_ARRIVE", timedelta(0))
    forge.reconcile()
    assert where(team, pull.issue) == "in_progress"
    assert [each["blocking"] for each in team.admin.get(f"/issues/{pull.issue}/findings")] == [True]


def test_a_lost_merge(team, forge):
    pull = forge.submitted(stage(forge.first), MERGE)
    pull.review()
    pull.maker.state = "merged"
    forge.reconcile()
    assert where(team, pull.issue) == "done"


def test_a_lost_opening(team, forge):
    forge.check("success")
    issue = team.review(CHECK, AUTO, revision=A)
    stranger = forge.unheard_of(issue, head=B)
    stranger.maker.fork = True
    pull = forge.unheard_of(issue)
    forge.reconcile(), run_jobs(even_later=True)
    assert [link["url"] for link in team.admin.get(f"/issues/{issue}/links")] == [pull.maker.url]
    assert (where(team, issue), forge.merges) == ("done", [A])


def test_a_pull_request_of_which_only_the_link_is_known(team, github):
    issue = team.review(CHECK, AUTO, revision=A)
    github.unheard_of(issue), github.check("success", lost=True)
    ok(team.admin.post(f"/issues/{issue}/links", url=f"{github.api.url}/acme/app/pull/12"))
    run_jobs(), run_jobs(even_later=True)
    assert (where(team, issue), github.merges) == ("done", [A])


def test_a_round_keeps_to_its_calls_and_reaches_those_that_are_landing(team, github, monkeypatch):
    monkeypatch.setattr(reconciling, "CALLS_IN_A_ROUND", 9)
    for _ in range(4):
        github.submitted(head=B)
    landing = github.submitted(CHECK).issue
    due = [str(thread.issue_id) for thread in reconciling.due_for_reconciling(github.source.id)]
    assert (len(due), landing in due) == (3, True)


def order(caller, issue, **fields):
    return caller.post(f"/issues/{issue}/pull-requests", **{"repository": "acme/app", "branch": "topic"} | fields)


def test_baton_opens_a_pull_request_once(team, forge):
    issue, run = team.issue(CHECK, AUTO), team.dev.run()
    assert ok(order(run, issue))["id"] == ok(order(run, issue))["id"]
    run_jobs()
    ok(order(run, issue))  # as after a crash: the forge has it already
    run_jobs()
    (link,) = team.admin.get(f"/issues/{issue}/links")
    assert (link["head"], link["target"], team.read(issue)["revision"]) == (A, "trunk", A)
    assert [(each["state"], each["url"]) for each in run.get(f"/issues/{issue}/pull-requests")] == [
        ("opened", link["url"])
    ] * 2

    pull = forge.pulls[12]
    pull.send(pull.maker.opened(sender=BATON))
    ok(run.submit(issue))
    forge.check("success", sender=BATON)  # the account that opened it is no author
    assert where(team, issue) == "done"


def test_a_pull_request_that_cannot_be_opened_goes_to_a_person(team, github):
    issue, github.replies = team.issue(), [(502, {}), (422, {"message": "No commits between trunk and topic"})]
    ok(order(team.dev.run(), issue)), run_jobs(), run_jobs(even_later=True)
    (failed,) = team.admin.get(f"/issues/{issue}/pull-requests")
    assert (failed["state"], "No commits" in failed["error"], flag_of(team, issue)) == ("failed", True, "not_opened")


def test_a_request_for_a_pull_request_is_checked(team, forge_of):
    issue = team.issue()
    assert "forge token" in order(team.admin, issue).json()["error"]
    forge_of(), forge_of()
    assert "Name one" in order(team.admin, issue).json()["error"]
    assert refused(order(team.qa.run(), issue)) == "forbidden"
    for field, value in ("repository", "acme/../admin"), ("repository", "a/b?x"), ("branch", "fork:x"), ("base", "a b"):
        assert order(team.admin, issue, **{field: value}).json()["details"] == {"field": field}


def test_a_github_app_uses_its_installations_token_and_renews_it(team, forge_of, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    github, made, revoked = forge_of(GitHub, token=""), [], []
    handler_class = github.api.server.RequestHandlerClass

    def as_github(usual):
        def answer(handler):
            token = handler.headers["Authorization"].removeprefix("Bearer ")
            if "installation" not in handler.path:
                return usual(handler) if token in made and token not in revoked else reply(handler, 401)
            claims = jwt.decode(token, key.public_key(), ["RS256"], issuer="77")
            assert claims["exp"] - claims["iat"] <= 600
            if handler.path.endswith("/repos/acme/app/installation"):
                return reply(handler, 200, {"id": 3})
            assert handler.path.endswith("/app/installations/3/access_tokens")
            made.append(f"token-{len(made)}")
            return reply(handler, 201, {"token": made[-1]})

        return answer

    for method in "do_GET", "do_POST":
        monkeypatch.setattr(handler_class, method, as_github(getattr(handler_class, method)))

    def save(**fields):
        return team.admin.send("PATCH", github.source.url, fields)

    assert "whole text" in save(appId="77", appKey=pem[:100]).json()["error"]
    assert "in place of" in save(appId="77", appKey=pem, forgeToken="t").json()["error"]
    saved = ok(save(appId="77", appKey=pem.replace("\n", "\r\n")))
    assert saved["appId"] == "77" and "PRIVATE" not in str(saved)
    assert refused(save(forgeUrl="https://elsewhere.example.com")) == "invalid_request"
    pull = github.submitted(stage(github.first), AUTO)
    assert made == ["token-0"]
    revoked.append("token-0")
    pull.review()
    assert (where(team, pull.issue), made) == ("done", ["token-0", "token-1"])


@pytest.mark.slow
def test_an_upgrade_keeps_reviews_and_takes_no_old_merge_for_a_new_one(team, github):
    merged, pending = github.approved(), github.submitted(head=B)
    merged.close(merged=True)
    migrate_again("0011")
    assert (pending.review().result, github.status(B), team.read(pending.issue)["labels"]) == ("decided", "success", [])
    ok(team.admin.edit(merged.issue, status="todo", executionPolicy={"stages": [AUTO]}))
    ok(team.dev.run().submit(merged.issue))
    assert (where(team, merged.issue), team.state(merged.issue)["escalated"]) == ("merge", True)
