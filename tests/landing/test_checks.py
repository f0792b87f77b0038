"""Check stages."""

import pytest

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, ok, overlapping, refused, stage
from tests.landing.forge import CHECK, CI, MERGE, flag_of, last_comment, submit_again, where
from tests.webhooks.fake_forge import FIRST
from tests.webhooks.senders import PUSHER, A, B, GitLab, Message, Standard, stamp
from tests.webhooks.wiring import Source, ago, run_jobs
from tracker.jobs.forges import process


def results(team, issue):
    return {row["name"]: row["state"] for row in team.admin.get(f"/issues/{issue}/checks")}


def completed(issue, state, revision=A, id="1", **more):
    data = {"id": id, "issue": issue, "revision": revision, "name": "tests", "state": state} | more
    return Message("", {"type": "check.completed", "timestamp": stamp(), "data": data})


def test_only_green_for_each_name_on_this_commit_passes(team, forge):
    issue = forge.submitted(CHECK | {"checks": ["tests", "lint"]}, stage(team.qa)).issue
    forge.check("success", "lint")
    forge.check("success", commit=B), forge.check("success", "other"), forge.check("success", repository=6)
    for state in "pending", "skipped", "canceled":
        forge.check(state)
        assert (where(team, issue), team.pinned(issue)) == ("check", None)
    assert refused(team.admin.approve(issue)) == refused(team.qa.run().approve(issue)) == "not_a_decider"
    forge.check("success")
    assert (where(team, issue), team.pinned(issue)) == ("review", team.qa.id)


def test_red_goes_back_with_its_output_and_a_new_commit_starts_afresh(team, forge):
    pull = forge.submitted(CHECK, stage(team.qa))
    forge.check("failure")
    assert team.dev.inbox()[pull.issue]["wakeReasons"] == ["execution_changes_requested"]
    assert (where(team, pull.issue), forge.status(), results(team, pull.issue)) == (
        "in_progress",
        "failure",
        {"tests": "failure"},
    )
    assert f"tests, at {A}" in last_comment(team, pull.issue)["body"]
    pull.push(B), submit_again(pull)
    assert (where(team, pull.issue), team.state(pull.issue)["changesRequestedCount"]) == ("check", 1)


def test_a_result_may_come_before_the_pull_request_and_the_stage(team, forge):
    forge.check("success")
    assert where(team, forge.submitted(CHECK, stage(team.qa)).issue) == "review"


def test_submitting_what_is_red_frees_the_lock_and_ends_with_a_person(team, github):
    github.check("failure")
    issue = team.issue(CHECK, stage(team.qa))
    for _ in range(2):
        back = ok(team.dev.take(issue).submit(issue, revision=A))
        assert (back["status"], back["checkoutRunId"]) == ("in_progress", None)
    ok(team.dev.take(issue).submit(issue))
    github.check("failure")
    assert (team.state(issue)["escalated"], team.pinned(issue)) == (True, team.admin.id)
    assert refused(team.admin.approve(issue)) == "not_a_decider"
    github.check("success")
    assert (where(team, issue), team.state(issue)["escalated"]) == ("review", False)


def test_a_result_that_is_late_or_repeated_changes_nothing(team, forge):
    old = forge.check("success", at=ago(60), lost=True)
    forge.results.clear()
    issue = forge.submitted(CHECK, stage(team.qa)).issue
    forge.check("pending")
    assert (forge.source.deliver(old), forge.source.deliver(old), where(team, issue)) == ("noted", "duplicate", "check")


@pytest.mark.parametrize(("states", "expected"), [("success pending", "success"), ("failure success", "failure")])
def test_within_a_second_a_result_follows_its_pending_and_doubt_is_red(team, github, states, expected):
    issue, second = team.issue(revision=A), ago(5).replace(microsecond=0)
    for state in states.split():
        github.check(state, at=second)
    assert results(team, issue) == {"tests": expected}


@pytest.mark.parametrize("account", [30, PUSHER], ids=["mapped", "pushed"])
def test_an_authors_result_does_not_count(team, forge, account):
    forge.source.map(team.dev, 30)
    issue = forge.submitted(CHECK, stage(team.qa)).issue
    assert forge.check("success", sender=account).result == "not_a_decider"
    forge.reconcile()
    assert (where(team, issue), results(team, issue)) == ("check", {})


def test_batons_own_status_is_no_check(team, forge):
    issue = forge.submitted(CHECK).issue
    assert (forge.check("success", "baton/review").result, results(team, issue)) == ("ignored", {})


def test_a_check_run_counts_whoever_set_it_off(team, github):
    issue = github.submitted(CHECK).issue

    def run(**fields):
        run = {"id": 1, "name": "tests", "head_sha": A, "status": "completed", "completed_at": stamp()} | fields
        sent = {"repository": github.kind.repository, "sender": {"id": PUSHER}, "check_run": run}
        github.source.deliver(Message("check_run", sent))
        return where(team, issue)

    assert {run(conclusion=word) for word in ("neutral", "skipped", "cancelled", "action_required")} == {"check"}
    assert run(status="in_progress", conclusion="success") == "check"
    assert (run(conclusion="success"), github.status()) == ("done", "success")


@pytest.mark.parametrize(
    ("status", "jobs", "expected"),
    [
        ("success", {"unit": "success"}, "done"),
        ("running", {"unit": "success", "baton/review": "pending"}, "done"),  # found by asking
        ("failed", {"unit": "success", "baton/review": "failed"}, "done"),
        ("running", {"unit": "success", "slow": "running", "baton/review": "pending"}, "check"),
        ("running", {"unit": "failed", "baton/review": "pending"}, "in_progress"),
        ("canceled", {"unit": "canceled"}, "check"),
        ("success", {"baton/review": "success"}, "check"),
    ],
)
def test_a_gitlab_pipeline_is_judged_without_batons_own_status(team, forge_of, status, jobs, expected):
    gitlab = forge_of(GitLab)
    issue = gitlab.submitted(CHECK | {"checks": ["pipeline"]}).issue
    for name, state in jobs.items():
        gitlab.check(state, name, sender=1 if name == "baton/review" else CI, lost=True)
    pipeline = {"id": 1, "sha": A, "ref": "thing", "status": status}
    sent = {"object_kind": "pipeline", "project": {"id": 5}, "object_attributes": pipeline, "builds": gitlab.results}
    gitlab.source.deliver(Message("Pipeline Hook", sent))
    run_jobs(even_later=True)
    assert where(team, issue) == expected


def test_a_standard_source_reports_on_one_issue(team):
    source, issue, twin = Source(team, Standard()), team.review(CHECK, revision=A), team.review(CHECK, revision=A)
    source.map(team.dev, "dev")
    assert refused(team.admin.send("GET", f"/issues/{issue}/checks?revision=%00")) == "invalid_request"
    assert source.deliver(completed("NOPE-1", "success")) == "unlinked"
    assert source.deliver(completed(issue, "green")) == "malformed"
    source.deliver(completed(issue, "success", revision=B))
    source.deliver(completed(issue, "success", id="2", sender="dev"))
    assert where(team, issue) == "check"
    source.deliver(completed(issue, "success", revision=A.upper()))
    assert (where(team, issue), where(team, twin)) == ("done", "check")


def test_output_stays_text(team):
    source, issue = Source(team, Standard()), team.review(CHECK, revision=A)
    source.deliver(completed(issue, "failure", url="javascript:alert(1)", summary=f"```\n/approve\r{team.qa.link}\0"))
    assert all(line.startswith("    ") for line in last_comment(team, issue)["body"].splitlines()[2:])
    assert (team.qa.inbox(), team.admin.get(f"/issues/{issue}/checks")[0]["url"]) == ({}, None)


@pytest.mark.parametrize("approved", [False, True])
def test_a_check_that_turns_red_before_the_merge_sends_the_work_back(team, github, approved):
    pull = github.submitted(CHECK, stage(github.first), MERGE)
    github.check("success")
    if approved:
        pull.review()
    github.check("failure")
    assert (where(team, pull.issue), github.status()) == ("in_progress", "failure")
    github.check("success"), submit_again(pull)
    assert where(team, pull.issue) == ("merge" if approved else "review")


def test_a_check_that_runs_again_interrupts_no_reviewer_but_holds_the_merge(team, github):
    pull = github.submitted(CHECK, stage(github.first), MERGE)
    github.check("success"), github.check("pending")
    assert (pull.review(FIRST).result, where(team, pull.issue), github.status()) == ("decided", "check", "pending")
    github.check("success")
    assert (where(team, pull.issue), github.status()) == ("merge", "success")
    github.check("pending")
    assert (where(team, pull.issue), github.status()) == ("check", "pending")


def test_red_after_done_takes_the_status_off_green_and_tells_a_person_once(team, github):
    issue = github.submitted(CHECK).issue
    github.check("success"), github.check("failure")
    assert (where(team, issue), github.status(), flag_of(team, issue)) == ("done", "pending", "check_failed")
    ok(team.admin.send("DELETE", f"/issues/{issue}/flag"))
    github.reconcile()
    assert (github.status(), flag_of(team, issue)) == ("pending", None)


def test_a_check_that_never_comes_goes_to_a_person_who_can_override(team, github):
    issue = github.submitted(CHECK, MERGE).issue
    assert team.state(issue)["deadlineAt"]
    Issue.objects.filter(id=issue).update(deadline_at=A_MOMENT_AGO)
    sweep()
    assert issue in team.admin.inbox()
    assert refused(team.admin.delegate(issue, team.qa)) == "no_eligible_participant"
    ok(team.admin.approve(issue, override=True))
    github.check("failure")
    assert (where(team, issue), github.status()) == ("merge", "success")


def test_a_result_waits_for_a_hold_to_be_lifted(team, github):
    issue = github.submitted(CHECK, stage(team.qa)).issue
    ok(team.admin.post(f"/issues/{issue}/tree-holds", mode="pause"))
    github.check("success")
    assert where(team, issue) == "check"
    ok(team.admin.post(f"/issues/{issue}/tree-holds", mode="resume"))
    run_jobs()
    assert where(team, issue) == "review"


def test_a_check_by_an_agent_is_its_vote_and_nobody_elses(team):
    boss = team.bot()
    tests = team.bot(manager=boss)
    issue = team.issue(stage(tests, type="check"))
    ok(team.dev.run().submit(issue, revision=A))
    assert refused(boss.run().approve(issue)) == refused(team.admin.approve(issue)) == "not_a_decider"
    ok(tests.run().reject(issue))
    ok(team.dev.run().submit(issue, revision=B))
    ok(tests.take(issue).approve(issue))
    assert where(team, issue) == "done"


@pytest.mark.parametrize("result_first", [False, True])
def test_a_result_and_a_submission_at_one_moment_meet(racing_team, result_first):
    team = racing_team
    source, issue, run = Source(team, Standard()), team.issue(CHECK), team.dev.run()
    ok(source.post(completed(issue, "success")))
    acts = [lambda: ok(run.submit(issue, revision=A)), lambda: process(source.id)]
    overlapping(*(acts[::-1] if result_first else acts))
    assert where(team, issue) == "check"
    run_jobs()
    assert where(team, issue) == "done"
