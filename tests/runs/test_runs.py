"""Opening, renewing and ending runs."""

import pytest

from reviews.actions.sweep import sweep
from reviews.models import ApiKey, CheckoutLock, Run
from tests.cast import A_MOMENT_AGO, Caller, ok, refused


def test_key_reads_and_opens_runs_and_a_token_does_the_rest(team):
    issue, run = team.issue(), team.dev.run()
    assert team.dev.get("/agents/me")["id"] == run.get("/agents/me")["id"] == team.dev.id
    assert refused(team.dev.say(issue, "Hello")) == refused(team.dev.checkout(issue)) == "run_token_required"
    assert refused(run.post("/agents/me/runs")) == refused(team.admin.post("/agents/me/runs")) == "forbidden"
    assert (
        refused(Caller("baton_run_guess").send("GET", "/me"))
        == refused(Caller("").send("GET", "/me"))
        == "unauthenticated"
    )


def test_secrets_are_stored_hashed_and_shown_once(team):
    run = team.dev.run()
    stored = repr([*Run.objects.values(), *ApiKey.objects.values()])
    assert run.token not in stored and team.dev.token not in stored
    assert "token" not in run.get(run.url)


def test_run_cannot_pose_as_its_sibling_or_report_for_it(team):
    issue = team.issue()
    holder, sibling = team.dev.take(issue), team.dev.run()
    posing = sibling.send("PATCH", f"/issues/{issue}", {"title": "Mine"}, X_Paperclip_Run_Id=holder.id)
    assert refused(posing) == "run_mismatch"
    for caller in sibling, team.admin:
        assert refused(caller.post(f"{holder.url}/heartbeat")) == "forbidden"
        assert refused(caller.post(f"{holder.url}/finish", status="failed")) == "forbidden"
    assert refused(sibling.post(f"{holder.url}/cancel")) == refused(holder.post(f"{holder.url}/cancel")) == "forbidden"


def test_heartbeats_and_writes_renew_the_lease_but_reads_do_not(team):
    issue, run = team.issue(), team.dev.run()
    for renew in lambda: run.post(f"{run.url}/heartbeat"), lambda: run.say(issue, "Hi"), lambda: run.checkout(issue):
        before = run.row.lease_expires_at
        run.get(f"/issues/{issue}")
        assert run.row.lease_expires_at == before
        ok(renew())
        assert run.row.lease_expires_at > before


@pytest.mark.parametrize("end", ["lapse", "finish", "cancel", "pause", "revoke"])
def test_run_that_is_not_live_changes_nothing(team, end):
    issue, review, fresh = team.issue(assigneeAgentId=team.qa.id), team.review(), team.issue(assigneeAgentId=None)
    run = team.qa.take(issue)
    {
        "lapse": run.lapse,
        "finish": lambda: ok(run.finish()),
        "cancel": lambda: ok(team.member().post(f"{run.url}/cancel")),
        "pause": lambda: ok(team.admin.post(f"/agents/{team.qa.id}/pause")),
        "revoke": lambda: ok(team.admin.send("DELETE", f"/agents/{team.qa.id}/keys/{team.qa.key.id}")),
    }[end]()
    for reply in (
        run.edit(issue, title="Late"),
        run.say(issue, "Late"),
        run.write_document(issue),
        run.release(issue),
        run.approve(review),
        run.checkout(fresh),
        run.claim_next(),
        run.post(f"{team.url}/issues", title="Late"),
        run.post(f"{run.url}/heartbeat"),
    ):
        assert refused(reply) == "run_not_live"
    assert run.get(run.url)["status"] == {"lapse": "timed_out", "finish": "succeeded"}.get(end, "cancelled")
    assert team.read(issue)["checkoutRunId"] is None


def test_ending_a_run_writes_only_its_row_and_the_sweep_clears_its_locks(team):
    issue = team.issue()
    run = team.dev.take(issue)
    ok(run.finish(result={"tests": 3}))
    assert CheckoutLock.objects.get().run_id is not None
    sweep()
    assert (CheckoutLock.objects.get().run_id, team.qa.get(f"/issues/{issue}/recoveries")) == (None, [])
    again = ok(run.finish("failed", result="changed my mind"))
    assert (again["status"], again["result"], again["process"]["state"]) == ("succeeded", {"tests": 3}, "completed")


def test_revoked_key_cancels_only_its_own_runs_and_reads_nothing(team):
    other_key = Caller(ok(team.admin.post(f"/agents/{team.dev.id}/keys", name="second"))["token"])
    spared, lost = ok(other_key.post("/agents/me/runs")), team.dev.run()
    ok(team.admin.send("DELETE", f"/agents/{team.dev.id}/keys/{team.dev.key.id}"))
    assert [run["id"] for run in other_key.get(f"{team.url}/live-runs")] == [spared["id"]]
    assert refused(team.dev.send("GET", "/me")) == refused(lost.send("GET", f"{team.url}/issues")) == "unauthenticated"


def test_paused_agent_opens_no_run_until_resumed(team):
    assert refused(team.member().post(f"/agents/{team.dev.id}/pause")) == "forbidden"
    ok(team.admin.post(f"/agents/{team.dev.id}/pause"))
    assert refused(team.dev.post("/agents/me/runs")) == "forbidden"
    ok(team.admin.post(f"/agents/{team.dev.id}/resume"))
    assert team.dev.post("/agents/me/runs").status_code == 201


def test_cancel_request_reaches_the_heartbeat_and_is_acknowledged_by_id(team):
    run = team.dev.run()
    old, new = (ok(team.admin.post(f"{run.url}/cancel", graceSeconds=grace))["cancelRequest"] for grace in (60, 600))
    assert old["id"] != new["id"] and new["deadline"] == old["deadline"]
    beat = ok(run.post(f"{run.url}/heartbeat", cancelRequestId=old["id"]))
    assert (beat["status"], beat["cancelRequest"]) == ("running", new)
    stopped = ok(run.finish("cancelled", cancelRequestId=new["id"]))
    assert (stopped["cancelRequest"], stopped["process"]["state"]) == (None, "cancelled_cleanly")


def test_run_that_outstays_its_grace_is_cancelled_and_uncertain(team):
    run = team.dev.run()
    ok(run.post(f"{run.url}/heartbeat", process={"state": "started", "host": "box", "pid": 7}))
    ok(team.admin.post(f"{run.url}/cancel", graceSeconds=60))
    sweep()
    assert run.row.status == "running"
    Run.objects.update(cancel_deadline=A_MOMENT_AGO)
    sweep()
    ended = run.get(run.url)
    assert (ended["status"], ended["process"]) == ("cancelled", {"state": "uncertain", "host": "box", "pid": 7})


def test_runs_are_listed_by_company_and_by_issue(team):
    issue = team.issue()
    first = team.dev.take(issue)
    ok(first.finish())
    second, idle = team.dev.take(issue), team.qa.run()

    def listed(path):
        return [run["runId"] for run in idle.get(path)]

    assert (
        listed(f"/issues/{issue}/runs")
        == listed(f"{team.url}/heartbeat-runs?agentId={team.dev.id}")
        == [second.id, first.id]
    )
    assert listed(f"/issues/{issue}/live-runs") == [idle.get(f"/issues/{issue}/active-run")["id"]] == [second.id]
    assert [row["id"] for row in idle.get(f"{first.url}/issues")] == [issue]
    assert [event["action"] for event in idle.get(f"{first.url}/events")] == ["run.started", "run.succeeded"]


def test_an_issues_runs_are_listed_by_their_start_or_by_their_claim(team):
    issue, waiting, later = team.issue(), team.dev.run(), team.dev.run()
    ok(later.checkout(issue))
    ok(later.release(issue))
    ok(waiting.checkout(issue))
    ok(later.checkout(team.issue()))
    by_start, by_claim = (team.admin.get(f"/issues/{issue}/runs{query}") for query in ("", "?byClaim=true"))
    assert [run["id"] for run in by_claim] == [run["id"] for run in by_start[::-1]] == [waiting.id, later.id]
