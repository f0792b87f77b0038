"""Random histories of one issue, with promises 1 to 7 checked after every step against a record kept here."""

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
from reviews.models import CheckoutLock, Decision, Issue
from tests.cast import A_MOMENT_AGO, FENCE, Team, outcome, stage

BOTS = ("dev", "qa", "peer", "lead")
bots = st.sampled_from(BOTS)
# Most steps should be by whoever the issue is waiting for, or few histories would get anywhere.
callers = st.tuples(st.sampled_from(("assignee", "assignee", "assignee", "pinned", *BOTS)), st.integers(0, 1))
people = st.sampled_from(("admin", "member"))
POLICIES = st.sampled_from(
    [
        [(["qa"], 1)],
        [(["qa", "peer"], 2)],
        [(["qa", "peer", "dev"], 1), (["qa", "member"], 1)],
        [(["peer"], 1), (["qa", "peer", "member"], 2)],
    ]
)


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

    @initialize(policy=POLICIES, head_start=st.sampled_from([2, 2, 1, 0]))
    def start(self, policy, head_start):
        team = self.team = Team()
        lead = team.bot()
        self.cast = {"dev": team.dev, "qa": team.bot(manager=lead), "peer": team.bot(), "lead": lead}
        self.cast |= {"admin": team.admin, "member": team.member()}
        self.names = {member.id: name for name, member in self.cast.items()}
        self.runs = {name: [self.cast[name].run(), self.cast[name].run()] for name in BOTS}
        self.dead, self.paused, self.holder, self.authors = set(), set(), None, set()
        self.issue = team.issue(*(stage(*map(self.cast.get, names), approvalsNeeded=n) for names, n in policy))
        self.now = team.read(self.issue)
        # The approvals given since the issue was last revised or reopened.
        self.approvals = []
        if head_start >= 1:
            self.submit(("dev", 0))
        if head_start >= 2:
            self.checkout(("assignee", 1))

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
            assert {**self.now, "updatedAt": None} == {**before, "updatedAt": None}, "a refusal changes nothing"
        if self.now["status"] == "in_progress":
            self.authors.add(self.now["assigneeAgentId"] or self.now["assigneeUserId"])
        if self.now["revision"] != before["revision"]:
            self.approvals = []
        return result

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
                self.approvals.append((state["currentStageId"], state["openingId"], who, settles))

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
        if (
            self.act(run, lambda: run.edit(self.issue, revision=revision)) == "ok"
            and self.now["status"] == "in_progress"
        ):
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
        self.now = self.team.read(self.issue)
        assert str(CheckoutLock.objects.get(issue=self.issue).run_id) not in self.dead, "promise 7"
        if self.now["status"] == "in_review":
            pinned = self.names[self.pinned()]
            assert pinned not in self.paused, "promise 7"
            assert pinned == "admin" or self.pinned() not in self.authors, "promise 7"
            assert pinned not in BOTS or not overdue, "promise 7"
            self.seen.add(f"pinned to {pinned}")

    @invariant()
    def holder_is_live(self):
        assert self.now["checkoutRunId"] not in self.dead, "promises 1 and 7"

    @invariant()
    def no_seat_or_voter_counts_twice(self):
        votes = list(Decision.objects.filter(issue=self.issue, seat__isnull=False))
        assert len({(vote.opening_id, vote.seat) for vote in votes}) == len(votes), "promise 5"
        assert len({(vote.opening_id, vote.actor) for vote in votes}) == len(votes), "promise 5"

    @invariant()
    def done_means_every_stage_passed_on_this_revision(self):
        for terms in self.now["executionPolicy"]["stages"] if self.now["status"] == "done" else ():
            given = [approval for approval in self.approvals if approval[0] == terms["id"]]
            assert given, "promise 6"
            in_last_opening = {who for _, opening, who, _ in given if opening == given[-1][1]}
            assert given[-1][3] or len(in_last_opening) >= terms["approvalsNeeded"], "promise 6"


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
