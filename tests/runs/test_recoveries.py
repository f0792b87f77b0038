"""Nothing is assumed to have exited."""

import pytest

from reviews.actions.sweep import sweep
from tests.cast import ok, refused, stage


def recoveries(team, issue):
    return team.admin.get(f"/issues/{issue}/recoveries")


@pytest.fixture
def lead(team):
    return team.bot()


@pytest.fixture
def careful(team, lead):
    return team.bot(manager=lead, on_lost_run="confirm")


@pytest.fixture
def lost(team, careful):
    """An issue, and the lapsed run of `careful` that held it."""
    issue = team.issue(assigneeAgentId=careful.id)
    run = careful.take(issue)
    run.lapse()
    return issue, run


def test_lapse_is_noticed_with_nobody_asking(team):
    issues, run, idle = [team.issue(), team.issue()], team.dev.run(), team.qa.run()
    for issue in issues:
        ok(run.checkout(issue))
    run.lapse()
    idle.lapse()
    sweep()
    assert {(each.row.status, each.row.process_state) for each in (run, idle)} == {("timed_out", "uncertain")}
    for issue in issues:
        (recovery,) = recoveries(team, issue)
        assert (recovery["runId"], recovery["status"], recovery["ownerUserId"]) == (run.id, "open", team.admin.id)


def test_with_retry_the_next_checkout_or_the_stage_closing_resolves_it(team):
    work, review = team.issue(), team.review()
    team.dev.take(work).lapse()
    ok(team.admin.post(f"{team.qa.take(review).url}/cancel"))
    team.dev.take(work)
    ok(team.member().approve(review))
    assert [recoveries(team, issue)[0]["resolution"] for issue in (work, review)] == ["checked_out", "closed"]


def test_with_confirm_every_way_to_the_lock_is_refused(team, careful, lost):
    issue, heir = lost[0], careful.run()
    for reply in heir.checkout(issue), heir.edit(issue, title="Mine"), heir.submit(issue), heir.write_document(issue):
        assert refused(reply) == "needs_recovery"
        assert len(recoveries(team, issue)) == 1
    assert heir.claim_next().status_code == 204
    ok(team.admin.post(f"/issues/{issue}/admin/force-release"))
    ok(team.admin.edit(issue, status="todo", assigneeAgentId=team.dev.id))
    assert refused(team.dev.run().checkout(issue)) == "needs_recovery"


def test_reassigning_before_anyone_noticed_still_opens_the_recovery(team, lost):
    ok(team.admin.edit(lost[0], assigneeAgentId=team.dev.id))
    assert refused(team.dev.run().checkout(lost[0])) == "needs_recovery"


def test_refusal_under_an_idempotency_key_keeps_its_reap(team, careful, lost):
    assert refused(careful.run().checkout(lost[0], idempotencyKey="k")) == "needs_recovery"
    assert len(recoveries(team, lost[0])) == 1


@pytest.mark.parametrize("who", ["owner", "admin", "lost_run"])
def test_owner_admin_or_the_lost_run_confirms(team, lead, careful, lost, who):
    issue, run = lost
    sweep()
    assert lead.inbox()[issue]["wakeReasons"] == ["recovery_opened"]
    path = f"/recoveries/{run.get(f'{run.url}/recoveries')[0]['id']}/confirm"
    dead_owner = lead.run()
    dead_owner.lapse()
    assert refused(dead_owner.post(path)) == "run_not_live"
    assert refused(careful.run().post(path)) == refused(team.member().post(path)) == "forbidden"
    assert ok({"owner": lead.run(), "admin": team.admin, "lost_run": run}[who].post(path))["status"] == "resolved"
    assert run.row.process_state == "confirmed_gone"
    careful.take(issue)


@pytest.mark.parametrize("noticed", [True, False])
def test_late_result_is_kept_and_confirms_but_revives_nothing(team, careful, lost, noticed):
    issue, run = lost
    if noticed:
        sweep()
    late = ok(run.finish(result={"pushed": "abc"}))
    assert (late["status"], late["result"], late["process"]["state"]) == ("timed_out", {"pushed": "abc"}, "completed")
    assert refused(run.submit(issue)) == "run_not_live"
    careful.take(issue)


def test_paused_manager_does_not_own_a_recovery(team, lead, lost):
    ok(team.admin.post(f"/agents/{lead.id}/pause"))
    sweep()
    assert recoveries(team, lost[0])[0]["ownerUserId"] == team.admin.id


def test_owner_stands_in_during_that_opening_only(team, lead, careful):
    issue = team.review(stage(careful, team.qa), stage(team.qa))
    careful.take(issue).lapse()
    ok(team.admin.edit(issue, assigneeAgentId=team.qa.id))
    assert ok(lead.run().approve(issue))["grounds"] == "recovery_owner"
    assert recoveries(team, issue)[0]["status"] == "open"
    assert refused(lead.run().approve(issue, openingId=team.state(issue)["openingId"])) == "not_a_decider"


def test_admin_confirms_a_lost_run_that_held_nothing_but_not_a_live_one(team):
    run = team.dev.run()
    assert refused(team.admin.post(f"{run.url}/confirm")) == "status_mismatch"
    run.lapse()
    assert refused(team.member().post(f"{run.url}/confirm")) == "forbidden"
    assert ok(team.admin.post(f"{run.url}/confirm"))["process"]["state"] == "confirmed_gone"
