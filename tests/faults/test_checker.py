"""The checker passes what the design allows, and names each way of breaking a promise."""

import ast
from pathlib import Path

import pytest

from benchmarks.faults import checker
from benchmarks.faults.checker.locks import FENCED
from benchmarks.faults.history import BROKEN, TIMED_OUT, Attempt, Fault
from tests.faults.histories import NO_STAGE, Story

MARK = "mark-1-1"
LOST = "Nothing acknowledged is lost"


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def review():
    return Story().submit()


def fenced_by(run):
    return {"code": FENCED, "details": {"status": "in_review", "checkoutRunId": run}}


def test_it_imports_nothing_from_baton():
    trees = [ast.parse(path.read_text()) for path in Path(checker.__file__).parent.glob("*.py")]
    imports = [
        ast.unparse(node) for tree in trees for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert imports and not [line for line in imports if line.split()[1].startswith(("reviews", "tracker"))]


def test_a_whole_life_with_a_fenced_sibling_is_clean(review):
    review.checkout(review.run("qa-1"))
    review.told(review.run("qa-2"), "decide", 409, fenced_by("qa-1"), mark="mark-2-2")
    review.comment("qa-2", "Plain comments are never fenced.")
    review.approve("qa-1", body=MARK)
    review.told("qa-1", "decide", 201, mark=MARK, opening="opening")
    assert review.violations() == {}


class TestOneHolder:
    def test_a_grant_over_a_live_holder(self, story):
        story.checkout(story.run("dev-1"))
        story.checkout(story.run("dev-2"))
        assert story.broke("One holder", "granted while dev-1 held it")

    def test_a_grant_over_a_dead_holder_is_clean(self, story):
        story.checkout(story.run("dev-1", lease=3))
        story.checkout(story.run("dev-2"))
        story.cancel()
        assert story.violations() == {}

    def test_an_epoch_given_twice(self, story):
        story.checkout(story.run("dev-1", lease=3))
        story.epoch -= 1
        story.checkout(story.run("dev-2"))
        assert story.broke("One holder", "the epoch went from 1 to 1")
        assert story.broke("One holder", "two runs were told")

    def test_an_edit_by_a_sibling(self, story):
        story.checkout(story.run("dev-1"))
        story.commit(story.run("dev-2"), "issue.updated", issue=story.changed(title="Mine"))
        assert story.broke("One holder", "changed by another")

    def test_a_live_holder_reaped(self, story):
        story.checkout(story.run("dev-1"))
        story.commit(None, "issue.lock_reaped", lock=story.lock(None))
        assert story.broke("One holder", "a live holder was reaped")


class TestOnlyLiveRunsWrite:
    def test_a_write_after_a_lapse_that_nobody_has_marked(self, story):
        story.comment(story.run("dev-1", lease=1), "Late.")
        assert story.broke("Only live runs write", "after its end")

    def test_a_write_after_a_cancel(self, story):
        story.run("dev-1")
        story.comment(story.run("dev-1", status="cancelled", finished_at=story.now), "Late.")
        assert story.broke("Only live runs write", "after its end")

    def test_a_lease_renewed_after_it_lapsed(self, story):
        story.run("dev-1", lease=1)
        story.run("dev-1", lease_expires_at=story.now + 5)
        assert story.broke("Only live runs write", "revived")

    def test_a_success_after_being_told_of_the_end(self, story):
        story.told(story.run("dev-1"), "edit", 409, {"code": "run_not_live"})
        story.now += 1
        story.told("dev-1", "edit")
        assert story.broke("Only live runs write", "had been told")


class TestFence:
    @pytest.mark.parametrize("sibling", ["qa-2", "qa"], ids=["run", "webhook"])
    def test_a_sibling_decides(self, review, sibling):
        review.checkout(review.run("qa-1"))
        review.run("qa-2")
        review.approve(sibling)
        assert review.broke("The fence", "changed by its sibling")

    def test_a_sibling_releases(self, review):
        review.checkout(review.run("qa-1"))
        review.commit(review.run("qa-2"), "issue.released", lock=review.lock(None))
        assert review.broke("The fence", "changed by its sibling")

    @pytest.mark.parametrize(("decider", "seat"), [("boss", "qa"), ("ann", "qa"), ("ops", "ops")])
    def test_others_decide_past_the_lock(self, review, decider, seat):
        review.checkout(review.run("qa-1"))
        review.approve(decider, seat)
        assert review.violations() == {}


class TestNoOverFencing:
    @pytest.mark.parametrize("decider", ["boss", "ann", "ops", "qa-1"])
    def test_someone_stopped_who_is_no_sibling(self, review, decider):
        review.checkout(review.run("qa-1"))
        review.told(decider, "decide", 409, fenced_by("qa-1"))
        assert review.broke("No over-fencing", "no sibling held")

    def test_a_sibling_stopped_by_a_dead_run(self, review):
        review.checkout(review.run("qa-1", lease=2.5))
        review.told(review.run("qa-2"), "decide", 409, fenced_by("qa-1"))
        assert review.broke("No over-fencing", "had ended")

    def test_a_sibling_stopped_by_no_lock(self, review):
        review.told(review.run("qa-2"), "decide", 409, fenced_by(review.run("qa-1")))
        assert review.broke("No over-fencing", "not held at the time")

    @pytest.mark.parametrize("sender", ["ann", "qa"])
    def test_a_webhook_fenced_before_any_run_held_the_lock(self, review, sender):
        review.told(sender, "webhook", 202, {"id": "delivery"})
        review.history.deliveries["delivery"] = {"result": "fenced", "processed": review.now}
        review.checkout(review.run("qa-1"))
        assert review.broke("No over-fencing", "a webhook was fenced")


class TestOneDecisionPerSeat:
    def test_a_seat_filled_twice(self):
        review = Story(approvals_needed=2).submit()
        review.approve("boss", passes=False)
        review.approve("ann")
        assert review.broke("One decision per seat", "the seat qa has two")

    def test_only_a_person_may_object_after_approving(self):
        people, agents = Story(approvals_needed=2).submit(), Story(approvals_needed=2).submit()
        for review, voter in ((people, "ann"), (agents, "qa")):
            approval = review.approve(voter, passes=False)
            taken_back = approval if review is people else None
            review.approve(voter, passes=False, outcome="changes_requested", instead_of=taken_back)
        people.cancel()
        assert people.violations() == {}
        assert agents.broke("One decision per seat", "the seat qa has two")

    def test_a_seat_is_free_again_after_a_withdrawal(self):
        review = Story(approvals_needed=2).submit()
        review.withdraw("qa", review.approve("qa", passes=False))
        review.approve("qa", passes=False)
        review.approve("ops", "ops")
        assert review.violations() == {}

    def test_a_decision_in_a_closed_opening(self, review):
        review.approve("qa", opening_id="earlier")
        assert review.broke("One decision per seat", "not pending")

    def test_a_verdict_that_named_another_opening(self, review):
        review.approve("qa", body=MARK)
        review.told("qa", "decide", mark=MARK, opening="earlier")
        assert review.broke("One decision per seat", "than it named")

    @pytest.mark.parametrize(
        ("pending_stage", "named", "is_allowed"),
        [("later", "pending", True), ("later", "closed", False), ("stage", "pending", False)],
    )
    def test_an_objection_from_an_earlier_stage_may_name_the_pending_opening(self, pending_stage, named, is_allowed):
        review = Story(approvals_needed=2).submit()
        review.history.stages["later"] = review.history.stages["stage"]
        approval = review.approve("ann", passes=False)
        review.commit(None, "issue.stage_opened", issue=review.changed(stage_id=pending_stage, opening_id="pending"))
        review.approve("ann", passes=False, body=MARK, outcome="changes_requested", instead_of=approval)
        review.told("ann", "decide", mark=MARK, opening=named)
        review.cancel()
        assert ("One decision per seat" not in review.violations()) == is_allowed


class TestNoBypass:
    def test_done_without_a_decision(self, review):
        review.commit("dev-1", "issue.completed", issue=review.changed(status="done", **NO_STAGE))
        assert review.broke("No bypass", "1 of its stages not passed")

    def test_done_short_of_the_quorum(self):
        review = Story(approvals_needed=2).submit()
        review.approve("qa")
        assert review.broke("No bypass", "not passed")

    def test_done_on_an_approval_that_was_withdrawn(self):
        review = Story(approvals_needed=2).submit()
        review.withdraw("qa", review.approve("qa", passes=False))
        review.approve("ops", "ops")
        assert review.broke("No bypass", "not passed")

    def test_done_on_an_approval_of_another_revision(self, review):
        review.approve("qa", passes=False)
        review.commit("dev-1", "issue.completed", issue=review.changed(status="done", revision="new", **NO_STAGE))
        assert review.broke("No bypass", "not passed")

    def test_an_author_votes(self, review):
        review.history.stages["stage"]["participants"].append("dev")
        review.approve("dev-1", "dev")
        assert review.broke("No bypass", "voted on their own work")

    def test_an_override_takes_an_admin(self, review):
        review.approve("ann", None, grounds="override")
        assert review.broke("No bypass", "not an admin")

    def test_a_stand_in_where_there_may_be_none(self):
        review = Story(stand_ins=False).submit()
        review.approve("boss")
        assert review.broke("No bypass", "not open to one")

    @pytest.mark.parametrize(("inviter", "expected"), [("qa", []), ("ann", []), ("ops", ["No bypass"])])
    def test_only_the_pinned_or_a_person_names_a_stand_in(self, review, inviter, expected):
        review.comment(inviter, "[@Bystander](agent://bystander)")
        review.approve("bystander")
        assert list(review.violations()) == expected


class TestWhatLands:
    CHECK = "What was reviewed lands"

    @pytest.fixture
    def cleared(self, review):
        """The commit `a` is green and approved, and its merge stage is open."""
        review.history.stages["merge"] = {"issue_id": "issue", "type": "merge", "participants": []}
        review.commit("dev-1", "issue.updated", issue=review.changed(revision="a"))
        review.on_forge("check", state="success")
        review.approval = review.approve("qa", passes=False)
        self.open_merge(review)
        return review

    def open_merge(self, review):
        review.commit(None, "issue.stage_opened", issue=review.changed(stage_id="merge", opening_id=str(review.now)))

    def finish(self, review):
        review.commit(None, "issue.completed", issue=review.changed(status="done", **NO_STAGE))

    def test_a_merge_is_clean_even_if_a_red_result_raced_it(self, cleared):
        cleared.on_forge("status", state="success")
        cleared.on_forge("check", state="failure")
        cleared.on_forge("merge")
        self.finish(cleared)
        assert cleared.violations() == {}

    def test_a_merge_of_another_commit(self, cleared):
        cleared.on_forge("merge", "b")
        assert cleared.broke(self.CHECK, "no approval of it stood")

    def test_a_merge_after_a_withdrawal(self, cleared):
        cleared.withdraw("qa", cleared.approval)
        cleared.on_forge("merge")
        assert cleared.broke(self.CHECK, "no approval of it stood")

    def test_a_merge_of_what_was_red(self, cleared):
        cleared.on_forge("check", state="failure")
        self.open_merge(cleared)
        cleared.on_forge("merge")
        assert cleared.broke(self.CHECK, "not green")

    def test_green_on_another_commit(self, cleared):
        cleared.on_forge("status", "b", state="success")
        assert cleared.broke(self.CHECK, "shown green")

    def test_done_without_a_merge(self, cleared):
        self.finish(cleared)
        assert cleared.broke(self.CHECK, "not merged")


class TestNoSilentStall:
    def test_what_is_left_in_the_end(self, review):
        review.checkout(review.run("qa-1"))
        assert review.violations() == {
            "No silent stall": ["issue is still locked by qa-1", "the review of issue never went to a person"]
        }

    def test_a_dead_lock_noticed_late(self, story):
        story.checkout(story.run("dev-1", lease=3))
        story.now += 60
        assert story.broke("No silent stall", "a dead lock")

    def test_time_under_a_fault_does_not_count(self, story):
        story.checkout(story.run("dev-1", lease=3))
        story.history.faults.append(Fault("everything", story.now, story.now + 58))
        story.now += 60
        story.cancel()
        assert story.violations() == {}

    def test_a_deadline_noticed_late(self, review):
        review.commit(None, "issue.stage_pinned", issue=review.changed(deadline_at=review.now))
        review.now += 60
        assert review.broke("No silent stall", "a missed deadline")


class TestNothingLost:
    @pytest.mark.parametrize(
        ("copies", "status", "words"),
        [(0, 201, "acknowledged, but not stored"), (1, 409, "refused, but stored"), (2, 201, "stored 2 times")],
    )
    def test_a_comment(self, story, copies, status, words):
        for _ in range(copies):
            story.comment("ann", MARK)
        story.told("ann", "comment", status, mark=MARK)
        assert story.broke(LOST, words)

    def test_a_checkout(self, story):
        story.checkout(story.run("dev-1"))
        story.history.commits.pop()
        story.epoch = 0
        assert story.broke(LOST, "never granted")
        assert story.broke(LOST, "never as the reply showed it")

    def test_a_heartbeat(self, story):
        story.told(story.run("dev-1"), "heartbeat", reply={"id": "dev-1", "leaseExpiresAt": "2030-01-01T00:00:00Z"})
        assert story.broke(LOST, "never had the lease")

    def test_a_change_without_its_event(self, story):
        story.commit("ann", issue=story.changed(title="Quiet"))
        assert story.broke(LOST, "did not commit together")

    def test_an_event_without_its_job(self, review):
        review.approve("qa")
        review.history.announced.clear()
        assert review.broke(LOST, "never reached its subscriber")

    def test_an_event_after_the_last_read_is_not_owed_to_the_subscriber(self, review):
        review.approve("qa")
        review.history.late, review.history.announced = review.history.announced, set()
        assert review.history.late
        assert review.violations() == {}

    def test_a_webhook_accepted_and_dropped(self, story):
        story.told("ann", "webhook", 202, {"id": "delivery"})
        assert story.broke(LOST, "never acted on")

    def test_a_retry_that_got_another_reply(self, story):
        story.told("ann", "edit", attempts=[Attempt(1, 2, 200, digest=1), Attempt(3, 4, 409, digest=2)])
        assert story.broke(LOST, "two replies")


class TestSealed:
    def test_a_stranger_learns_that_an_issue_exists(self, story):
        story.told("rival", "foreign", 403)
        assert story.broke("Companies are sealed", "did not answer 404")

    def test_a_stranger_writes(self, story):
        story.comment("rival", "Hello.")
        assert story.broke("Companies are sealed", "had a part")


class TestService:
    @pytest.mark.parametrize("followed", ["ac", "ab", "abbc", "acb"])
    def test_a_feed_with_a_gap_or_a_repeat(self, story, followed):
        story.history.feeds["acme"], story.history.followed["acme"] = list("abc"), list(followed)
        assert story.broke("The feed skips nothing", "its follower was given")

    @pytest.mark.parametrize(
        ("followed", "late", "is_broken"), [("ab", "c", False), ("a", "c", True), ("ab", "", True), ("ac", "bc", True)]
    )
    def test_only_the_end_of_a_feed_may_come_after_the_last_read(self, story, followed, late, is_broken):
        story.history.feeds["acme"], story.history.followed["acme"] = list("abc"), list(followed)
        story.history.late = set(late)
        assert ("The feed skips nothing" in story.violations()) == is_broken

    def test_a_deadlock(self, story):
        story.history.database_log = "2030-01-01 00:00:00.000 UTC [7] ERROR:  deadlock detected\n"
        assert story.broke("No deadlock", "deadlock detected")

    @pytest.mark.parametrize(
        ("status", "fault", "expected"),
        [
            (503, Fault("postgresql", 9, 15, database_back=12), []),
            (503, Fault("postgresql", 1, 15, database_back=5), ["No server error"]),
            (503, Fault("web worker", 9, 15), ["No server error"]),
            (500, Fault("postgresql", 9, 15, database_back=12), ["No server error"]),
            (BROKEN, Fault("server", 9, 15), []),
            (TIMED_OUT, Fault("server", 9, 15), ["Servers recover"]),
            (BROKEN, Fault("server", 9, 15, recovered=False), ["Servers recover"]),
        ],
    )
    def test_a_failed_attempt_before_a_success(self, story, status, fault, expected):
        story.history.faults.append(fault)
        story.told("ann", "read", attempts=[Attempt(10, 11, status), Attempt(20, 21, 200)])
        assert list(story.violations()) == expected

    def test_a_500_during_an_outage_is_shown_with_its_traceback(self, story):
        story.history.faults.append(Fault("postgresql", 9, 15, database_back=12))
        story.history.exceptions += [{"time": 9.5, "exception": "Unrelated"}, {"time": 10.5, "exception": "Its cause"}]
        story.told("ann", "read", attempts=[Attempt(10, 11, 500), Attempt(20, 21, 200)])
        (violation,) = story.violations()["No server error"]
        assert violation.splitlines()[1:] == ["Its cause"]


@pytest.mark.parametrize(("by", "expected"), [(None, []), ("dev", ["Only live runs write"])])
def test_only_baton_may_add_to_a_lost_runs_report(story, by, expected):
    run = story.run("dev-1", lease=0.5)
    story.commit(run, "issue.recovery_resolved", "issue.stuck")
    story.history.commits[-1]["event"][1] |= {"actor_agent_id": by, "run_id": by and run}
    assert list(story.violations()) == expected
