"""Random histories of one issue, with promises 1 to 7 and 10 checked after every step against a record kept here."""

from collections import namedtuple

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reviews.actions.sweep import sweep
from reviews.models import CheckoutLock, Issue
from tests.cast import A_MOMENT_AGO, FENCE, Team, outcome, stage
from tests.waits.promise import check_promise_7

BOTS = ("dev", "qa", "peer", "lead")
bots = st.sampled_from(BOTS)
# Most steps should be by whoever the issue is waiting for, or few histories would get anywhere.
callers = st.tuples(st.sampled_from(("assignee", "assignee", "assignee", "pinned", *BOTS)), st.integers(0, 1))
people = st.sampled_from(("admin", "member"))
POLICIES = st.sampled_from(
    [
        [(["qa"], 1)],
        [(["qa", "peer"], 2)],
        [(["qa", "dev"], 1)],
        [(["qa", "peer", "dev"], 1), (["qa", "member"], 1)],
        [(["peer"], 1), (["qa", "peer", "member"], 2)],
    ]
)


Approval = namedtuple("Approval", "id stage who seat settles")


class Histories(RuleBasedStateMachine):
    # What all histories together have reached.
    seen = set()

    def __init__(self):
        super().__init__()
        self.sandbox = transaction.atomic()
        self.sandbox.__enter__()

    def teardown(self):
        transaction.set_rollback(True)
        self.sandbox.__exit__(None, None, None)

    @initialize(policy=POLICIES, head_start=st.sampled_from([2, 2, 2, 1, 0]), first_decider=callers | people)
    def start(self, policy, head_start, first_decider):
        team = self.team = Team()
        lead = team.bot()
        self.cast = {"dev": team.dev, "qa": team.bot(manager=lead), "peer": team.bot(), "lead": lead}
        self.cast |= {"admin": team.admin, "member": team.member()}
        self.names = {member.id: name for name, member in self.cast.items()}
        self.runs = {name: [self.cast[name].run(), self.cast[name].run()] for name in BOTS}
        self.dead, self.paused, self.holder, self.authors = set(), set(), None, set()
        self.issue = team.issue(*(stage(*map(self.cast.get, names), approvalsNeeded=n) for names, n in policy))
        self.now, self.checked = team.read(self.issue), None
        # The approvals given since the issue was last revised or reopened, and not taken back.
        self.approvals, self.submitted_revision = [], None
        self.has_revised = self.has_arranged = False  # the member
        if head_start >= 1:
            self.submit(("dev", 0))
        if head_start >= 2:
            self.checkout(("assignee", 1))
            self.decide(first_decider, approves=True, override=False)

    def run_of(self, caller):
        name, index = caller
        if name in ("assignee", "pinned"):
            name = self.names.get(self.now["assigneeAgentId"] if name == "assignee" else self.pinned(), "dev")
        return self.runs[name if name in BOTS else "dev"][index]

    def pinned(self):
        participant = (self.now["executionState"] or {}).get("currentParticipant")
        return participant and (participant["agentId"] or participant["userId"])

    def act(self, caller, send):
        before, reply = self.now, send()
        result, self.now = outcome(reply), self.team.read(self.issue)
        self.seen |= {result, self.now["status"]}
        if getattr(caller, "bot", None) and caller.id in self.dead:
            assert result == "run_not_live", "promise 2"
        if result != "ok":
            reaping = {"updatedAt": None, "waitingFor": None}
            assert self.now | reaping == before | reaping, "a refusal changes nothing"
        if self.now["status"] == "in_progress" and self.now["checkoutRunId"]:
            self.authors.add(self.holder_bot())
        if self.now["revision"] != before["revision"]:
            self.approvals, self.has_revised = [], caller is self.cast["member"]
        if self.now["status"] == "in_review":
            self.submitted_revision = self.now["revision"]
        self.check_escalation(before)
        return result

    def check_escalation(self, before):
        def left_to_member(issue):
            state = issue["executionState"]
            return state and state["escalated"] and state["currentParticipant"]["userId"] == self.cast["member"].id

        if self.has_arranged and not left_to_member(before):
            assert not left_to_member(self.now), "nobody chooses their judge"

    @rule(caller=callers)
    def checkout(self, caller):
        run, holder = self.run_of(caller), self.now["checkoutRunId"]
        may_displace = (
            self.now["status"] == "in_review" and run.bot.id == self.pinned() and self.holder_bot() != run.bot.id
        )
        if self.act(run, lambda: run.checkout(self.issue)) == "ok":
            assert holder in (None, run.id) or may_displace, "promise 1"
            assert self.now["checkoutRunId"] == run.id

    def holder_bot(self):
        holder = self.now["checkoutRunId"]
        return next((run.bot.id for runs in self.runs.values() for run in runs if run.id == holder), None)

    @precondition(lambda self: self.now["status"] in ("todo", "in_progress"))
    @rule(caller=callers)
    def submit(self, caller):
        run, holder = self.run_of(caller), self.now["checkoutRunId"]
        if self.act(run, lambda: run.edit(self.issue, status="in_review")) == "ok":
            assert holder in (None, run.id), "promise 1"
            self.authors.add(run.bot.id)

    @precondition(lambda self: self.now["status"] == "in_review")
    @rule(
        caller=callers | people,
        approves=st.sampled_from([True, True, False]),
        override=st.sampled_from([False] * 4 + [True]),
    )
    def decide(self, caller, approves, override):
        decider = self.cast[caller] if isinstance(caller, str) else self.run_of(caller)
        who = getattr(decider, "bot", decider).id
        state, holder = self.now["executionState"], self.now["checkoutRunId"]
        beside_own_sibling = self.holder_bot() == who and holder != decider.id
        fenced = beside_own_sibling and who == self.now["assigneeAgentId"]
        verdict = decider.approve if approves else decider.reject
        result = self.act(decider, lambda: verdict(self.issue, openingId=state["openingId"], override=override))
        assert not (fenced and result == "ok"), "promise 3"
        assert beside_own_sibling or result not in (FENCE, "issue_locked"), "promise 4"
        if result == "ok":
            assert who == self.cast["admin"].id if override else who not in self.authors, "promise 6"
            settles = override or (state["escalated"] and who == state["currentParticipant"]["userId"])
            if approves:
                self.count(who, settles)
            else:
                by_person = isinstance(caller, str)
                if by_person and any(each.who == who for each in self.approvals):
                    self.seen.add("objected after approving")
                self.approvals = [each for each in self.approvals if not (by_person and each.who == who)]
                self.approvals = [each for each in self.approvals if each.stage != self.last_decision()["stageId"]]

    @precondition(lambda self: self.now["status"] == "in_review")
    @rule()
    def approve_own_work(self):
        self.decide(("dev", 0), approves=True, override=False)

    def last_decision(self):
        return self.team.admin.get(f"/issues/{self.issue}/decisions")[-1]

    def count(self, who, settles):
        decision = self.last_decision()
        seat, same_stage = decision["seatId"], [each for each in self.approvals if each.stage == decision["stageId"]]
        assert not seat or all(seat != each.seat and who != each.who for each in same_stage if each.seat), "promise 5"
        if who == self.cast["member"].id and self.has_revised:
            assert decision["grounds"] == "participant", "nobody stands in on their own revision"
            settles = False
        self.approvals.append(Approval(decision["id"], decision["stageId"], who, seat, settles))

    @precondition(lambda self: self.now["status"] == "in_review")
    @rule(person=people)
    def approve_then_object(self, person):
        self.decide(person, approves=True, override=False)
        if self.now["status"] == "in_review" and any(each.who == self.cast[person].id for each in self.approvals):
            self.decide(person, approves=False, override=False)
            assert self.now["status"] == "in_progress"

    @precondition(lambda self: self.approvals and self.now["status"] != "done")
    @rule(which=st.integers(0, 3), by_admin=st.booleans())
    def withdraw(self, which, by_admin):
        approval = self.approvals[which % len(self.approvals)]
        name = "admin" if by_admin else self.names[approval.who]
        caller = self.runs[name][0] if name in BOTS else self.cast[name]
        if self.act(caller, lambda: caller.withdraw(self.issue, approval.id)) == "ok":
            self.approvals.remove(approval)
            self.seen.add("withdrawn")
            assert approval.stage not in self.now["executionState"]["completedStageIds"]

    @precondition(lambda self: self.now["status"] == "in_review")
    @rule(by=people, to=st.sampled_from((*BOTS, "member")))
    def delegate(self, by, to):
        caller, pinned = self.cast[by], self.pinned()
        if self.act(caller, lambda: caller.delegate(self.issue, self.cast[to])) == "ok":
            assert by == "admin" or caller.id == pinned
            assert self.pinned() == self.cast[to].id not in self.authors, "promise 6"
            assert self.holder_bot() in (None, self.pinned())
            self.seen.add("delegated")

    @precondition(lambda self: self.now["status"] == "in_review")
    @rule(revises=st.booleans(), then_decides=st.booleans())
    def arrange(self, revises, then_decides):
        """The member tries to become the judge, perhaps of a revision of their own."""
        member, before = self.cast["member"], self.now
        edits = {"responsibleUserId": member.id, "executionPolicy": before["executionPolicy"] | {"maxReviewRounds": 1}}
        revision = {"revision": f"{before['revision'] or ''}m"} if revises else {}
        assert self.act(member, lambda: member.edit(self.issue, **edits, **revision)) == "ok"
        self.has_arranged = True
        if then_decides:
            self.decide("member", approves=True, override=False)

    @rule(to=st.sampled_from((*BOTS, "member")))
    def reassign(self, to):
        field = "assigneeUserId" if to == "member" else "assigneeAgentId"
        self.act(self.team.admin, lambda: self.team.admin.edit(self.issue, **{field: self.cast[to].id}))

    @rule(name=bots)
    def pause_or_resume(self, name):
        bot, verb = self.cast[name], "resume" if name in self.paused else "pause"
        self.paused ^= {name}
        self.act(self.team.admin, lambda: self.team.admin.post(f"/agents/{bot.id}/{verb}"))
        if verb == "pause":
            self.dead |= {run.id for run in self.runs[name]}
        else:
            self.runs[name] = [bot.run(), bot.run()]

    @precondition(lambda self: self.now["checkoutRunId"])
    @rule()
    def lapse(self):
        (run,) = (run for runs in self.runs.values() for run in runs if run.id == self.now["checkoutRunId"])
        run.lapse()
        self.dead.add(run.id)
        self.now = self.team.read(self.issue)

    @precondition(lambda self: self.now["status"] in ("in_progress", "in_review"))
    @rule()
    def revise(self):
        run, revision = self.runs["dev"][0], f"{self.now['revision'] or ''}+"
        if self.act(run, lambda: run.edit(self.issue, revision=revision)) == "ok":
            self.authors.add(run.bot.id)

    @precondition(lambda self: self.now["status"] == "done")
    @rule()
    def reopen(self):
        assert self.act(self.team.admin, lambda: self.team.admin.edit(self.issue, status="todo")) == "ok"
        self.approvals = []

    @rule(overdue=st.sampled_from([False, False, True]))
    def time_passes(self, overdue):
        if overdue:
            Issue.objects.filter(id=self.issue, deadline_at__isnull=False).update(deadline_at=A_MOMENT_AGO)
        sweep()
        before, self.now = self.now, self.team.read(self.issue)
        self.check_escalation(before)
        assert str(CheckoutLock.objects.get(issue=self.issue).run_id) not in self.dead, "promise 7"
        if self.now["status"] == "in_review":
            pinned = self.names[self.pinned()]
            assert pinned not in self.paused, "promise 7"
            assert pinned == "admin" or self.pinned() not in self.authors, "promise 7"
            assert pinned not in BOTS or not overdue, "promise 7"
            self.seen.add(f"pinned to {pinned}")

    @invariant()
    def nothing_waits_unseen(self):
        if self.now != self.checked:
            check_promise_7(self.team, [self.cast[name] for name in ("admin", "member")], claiming=[])
        self.checked = self.now

    @invariant()
    def holder_is_live(self):
        assert self.now["checkoutRunId"] not in self.dead, "promises 1 and 7"

    @invariant()
    def only_approvals_that_are_meant_stand(self):
        standing = (self.now["executionState"] or {}).get("standingDecisionIds", [])
        # Work that was sent back keeps its approvals on file until it is known which revision comes in next.
        if self.now["status"] in ("in_review", "done") or self.now["revision"] == self.submitted_revision:
            assert set(standing) <= {each.id for each in self.approvals}, "promise 10"

    @invariant()
    def done_means_every_stage_passed_on_this_revision(self):
        for terms in self.now["executionPolicy"]["stages"] if self.now["status"] == "done" else ():
            given = [each for each in self.approvals if each.stage == terms["id"]]
            voters = {each.who for each in given if each.seat}
            assert any(each.settles for each in given) or len(voters) >= terms["approvalsNeeded"], "promise 6"


@pytest.mark.django_db
def test_promises_hold_in_random_histories():
    options = {
        "derandomize": True,
        "database": None,
        "deadline": None,
        "phases": [Phase.generate],
        "suppress_health_check": list(HealthCheck),
    }
    run_state_machine_as_test(Histories, settings=settings(max_examples=50, stateful_step_count=30, **options))
    assert Histories.seen >= {"done", FENCE, "run_not_live", "self_review", "not_a_decider", "pinned to admin"}
    assert Histories.seen >= {"withdrawn", "objected after approving", "delegated"}
