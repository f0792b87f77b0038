"""Faults reported against other agent trackers, each as the scenario that showed it."""

from functools import partial

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, Caller, ok, race, refused, stage


class TestLocks:
    def test_stopped_run_leaves_no_lock(self, team):
        issue = team.issue()
        ok(team.admin.post(f"{team.dev.take(issue).url}/cancel"))
        assert ok(team.dev.run().checkout(issue))["lockEpoch"] == 2

    def test_refusal_says_who_holds_it_and_until_when_and_a_person_can_free_it(self, team):
        issue = team.issue()
        holder, waiting = team.dev.take(issue), team.dev.run()
        details = waiting.checkout(issue).json()["details"]
        assert (details["checkoutRunId"], bool(details["leaseExpiresAt"])) == (holder.id, True)
        ok(team.admin.post(f"/issues/{issue}/admin/force-release"))
        ok(waiting.checkout(issue))
        assert "issue.force_released" in team.actions(issue)

    def test_assignment_reserves_nothing_for_a_run_that_has_not_started(self, team):
        busy = team.dev.take(team.issue())
        assert ok(busy.checkout(team.issue()))["checkoutRunId"] == busy.id

    def test_hung_process_loses_its_lock_with_no_operator(self, team):
        issue = team.issue()
        hung = team.dev.take(issue)
        ok(hung.post(f"{hung.url}/heartbeat", process={"state": "started", "pid": 42}))
        hung.lapse()
        sweep()
        assert "issue.lock_reaped" in team.actions(issue)


class TestStalls:
    def test_later_stage_with_only_the_author_is_refused_at_submission(self, team):
        assert refused(team.dev.run().submit(team.issue(stage(team.qa), stage(team.dev)))) == "no_eligible_participant"

    def test_stage_for_a_paused_agent_goes_to_a_person_with_the_reason(self, team):
        ok(team.admin.post(f"/agents/{team.qa.id}/pause"))
        issue = team.review()
        (event,) = team.admin.get(f"{team.url}/activity?action=issue.escalated")
        assert (team.pinned(issue), event["details"]["reason"]) == (team.admin.id, "no_participant_left")

    def test_escalation_lands_in_a_queue_and_keeps_a_deadline(self, team):
        issue = team.review()
        Issue.objects.update(deadline_at=A_MOMENT_AGO)
        sweep()
        assert team.admin.inbox()[issue]["executionState"]["deadlineAt"] > team.state(issue)["openedAt"]

    def test_approver_who_writes_prose_is_told_how_to_decide(self, team):
        issue = team.review(stage(team.admin))
        assert "/approve" in ok(team.admin.say(issue, "Approved, thanks!"))["verdict"]["reason"]

    def test_reviewer_who_never_claimed_can_reject(self, team):
        assert ok(team.qa.run().say(team.review(), "/request-changes no tests"))["verdict"]["applied"]


class TestDuplicateRuns:
    def test_run_that_failed_to_get_the_lock_can_write_nothing_that_needs_it(self, team):
        issue = team.issue()
        team.dev.take(issue)
        twin = team.dev.run()
        assert {refused(act(issue)) for act in (twin.checkout, twin.write_document, twin.submit)} == {"issue_locked"}

    def test_assigning_itself_spawns_no_twin(self, team):
        issue = team.issue(assigneeAgentId=None)
        team.dev.take(issue)
        assert team.dev.inbox()[issue]["wakeReasons"] == []
        assert team.dev.run().claim_next().status_code == 204

    def test_two_claims_at_once_do_not_get_the_same_item(self, racing_team):
        racing_team.issue()
        replies = race(*(partial(racing_team.dev.run().claim_next) for _ in range(2)))
        assert sorted(reply.status_code for reply in replies) == [200, 204]

    def test_replaced_worker_cannot_complete(self, team):
        issue = team.issue()
        sleeper = team.dev.take(issue)
        sleeper.lapse()
        team.dev.take(issue)
        assert refused(sleeper.post(f"{sleeper.url}/heartbeat")) == refused(sleeper.submit(issue)) == "run_not_live"


class TestLoops:
    def test_own_comment_is_the_agents_and_does_not_wake_it(self, team):
        issue = team.issue()
        run = team.dev.take(issue)
        assert ok(run.say(issue, "@Dev done for today"))["authorType"] == "agent"
        assert refused(run.say(issue, "As a person", authorType="user")) == "invalid_request"
        assert team.dev.inbox()[issue]["wakeReasons"] == []

    def test_author_and_reviewer_cannot_bounce_work_for_ever(self, team):
        issue, rounds = team.review(), 0
        while (review := team.qa.run()).claim_next().status_code == 200:
            ok(review.reject(issue))
            rounds += 1
            if (work := team.dev.run()).claim_next().status_code == 200:
                ok(work.submit(issue, revision=str(rounds)))
            assert rounds <= 3
        assert (rounds, team.pinned(issue)) == (3, team.admin.id)


class TestBypass:
    def test_author_cannot_name_itself_reviewer_and_approve(self, team):
        issue = team.issue()
        run = team.dev.take(issue)
        ok(run.submit(issue, executionPolicy={"stages": [stage(team.dev, team.qa)]}))
        assert refused(run.approve(issue)) == "self_review"

    def test_stage_with_no_reviewer_does_not_complete_and_the_run_keeps_its_lock(self, team):
        issue = team.issue(stage(team.dev))
        run = team.dev.take(issue)
        assert refused(run.submit(issue)) == "no_eligible_participant"
        assert ok(run.edit(issue, title="Still mine"))["lockEpoch"] == 1

    def test_approval_names_its_revision_and_a_step_can_follow_it(self, team):
        merger = team.bot()
        issue = team.review(stage(team.qa), stage(merger, type="approval"), revision="abc")
        assert ok(team.qa.run().approve(issue))["revision"] == "abc"
        assert (team.read(issue)["status"], team.pinned(issue)) == ("in_review", merger.id)


class TestIdentity:
    def test_public_run_id_grants_nothing(self, team):
        issue = team.review()
        team.qa.take(issue)
        stolen, approval = team.read(issue)["checkoutRunId"], {"status": "done", "comment": "Fine"}
        assert [
            refused(caller.send("PATCH", f"/issues/{issue}", approval, X_Paperclip_Run_Id=stolen))
            for caller in (team.qa, team.qa.run(), Caller(stolen))
        ] == ["run_token_required", "run_mismatch", "unauthenticated"]

    def test_agent_woken_by_a_mention_may_reply(self, team):
        issue = team.issue()
        ok(team.dev.take(issue).say(issue, "@Qa is this safe?"))
        assert issue in team.qa.inbox()
        ok(team.qa.run().say(issue, "It is"))
