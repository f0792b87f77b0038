"""Random histories of an issue with check and merge stages, on a forge that loses webhooks and races Baton's calls.

Promises 7 and 10 are checked against what happened on the forge. tests/stages/test_state_machine.py has the others.
Set BATON_FUZZ_EXAMPLES for a longer run.
"""

import os
import sys
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F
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

from reviews.models.landing import Merge
from tests.cast import Team, outcome, stage
from tests.landing.forge import AUTO, CHECK, MERGE, Forge, where
from tests.webhooks.senders import FORGES, PUSHER
from tests.webhooks.wiring import run_jobs

pytestmark = pytest.mark.slow

sometimes = st.sampled_from([False, False, True])
# What happens as Baton's next call to merge arrives: a push, an error for an answer, or nothing.
races = st.sampled_from(["push", "answer", None])


def while_open(function):
    return precondition(lambda self: self.pull.maker.state == "open")(function)


class Landings(RuleBasedStateMachine):
    def __init__(self, kind, seen):
        """`seen` gathers what all histories together have reached."""
        super().__init__()
        self.kind, self.seen, self.sandbox, self.forge = kind, seen, transaction.atomic(), None
        self.sandbox.__enter__()

    def teardown(self):
        try:
            if self.forge and sys.exception() is None:
                self.it_lands_once_left_in_peace()
        finally:
            if self.forge:
                self.forge.__exit__()
            transaction.set_rollback(True)
            self.sandbox.__exit__(None, None, None)

    def it_lands_once_left_in_peace(self):
        self.race = None
        for _ in range(6):
            if self.pull.maker.state != "open":
                break
            self.time_passes()
            self.report("success", lost=False)
            self.move_on(None)
            if where(self.team, self.issue) == "merge" and self.last is MERGE:
                self.a_person_ends_it(merged=True)
            self.only_what_was_cleared_lands()
        assert where(self.team, self.issue) == "done" or self.issue in self.team.admin.inbox(), "promise 7"

    @initialize(last=st.sampled_from([AUTO, AUTO, MERGE]), race=races)
    def start(self, last, race):
        self.team, self.last = Team(), last
        self.forge = Forge(self.team, self.kind).__enter__()
        self.pull = self.forge.submitted(CHECK, stage(self.forge.first), last)
        self.issue, self.pushes = self.pull.issue, 0
        # The truth: each commit's last result, and the (commit, target) that the standing approval was given for.
        self.results, self.approved, self.was_cleared = {}, None, None
        self.forge.before_merge, self.race = self.call_arrives, None
        for _ in range(2 if race else 1):  # to the merge, or to the review
            self.move_on(race)

    @property
    def is_cleared(self):
        pull = self.pull
        return self.approved == (pull.head, pull.maker.target) and self.results.get(pull.head) == "success"

    def call_arrives(self):
        race, self.race = self.race, None
        if race == "push":
            self.new_commit(lost=True)
        elif race == "answer":
            self.forge.merge_replies.append((502, {}))
        self.was_cleared = self.is_cleared
        self.seen.add(f"call: {race}")

    def new_commit(self, lost):
        self.pushes += 1
        self.pull.push(f"{self.pushes:040x}", lost=lost)

    @while_open
    @rule(race=races)
    def move_on(self, race):
        """Whoever it waits for does their part."""
        self.race, place = race, where(self.team, self.issue)
        if place == "in_progress":
            self.report("success", lost=False)
            self.team.dev.run().submit(self.issue)
        elif place == "check":
            self.report("success", lost=False)
        elif place == "review":
            state, given_for = self.team.state(self.issue), self.team.admin.get(f"/issues/{self.issue}/links")[0]
            if outcome(self.forge.first.approve(self.issue, openingId=state["openingId"])) == "ok":
                self.approved = (given_for["head"], given_for["target"])
        run_jobs()

    @while_open
    @rule(state=st.sampled_from(["success", "failure", "pending"]), lost=sometimes)
    def report(self, state, lost):
        self.results[self.pull.head] = state
        self.forge.check(state, commit=self.pull.head, lost=lost)

    @while_open
    @rule()
    def author_reports_green(self):
        self.forge.check("success", commit=self.pull.head, sender=PUSHER)

    @while_open
    @rule(what=st.sampled_from(["push", "push", "retarget"]), lost=sometimes)
    def change(self, what, lost):
        if what == "push":
            self.new_commit(lost)
        else:
            self.pull.retarget(f"{self.pull.maker.target}+", lost=lost)

    @precondition(lambda self: self.approved and self.pull.maker.state == "open")
    @rule()
    def withdraw(self):
        for vote in self.team.state(self.issue)["standingDecisionIds"]:
            if outcome(self.forge.first.withdraw(self.issue, vote)) == "ok":
                self.approved = None
        run_jobs()

    @while_open
    @precondition(lambda self: self.approved)
    @rule(merged=st.sampled_from([True, True, False]))
    def a_person_ends_it(self, merged):
        self.forge.reconcile()  # a red result that Baton learns of only after the merge is past mending
        if self.pull.maker.state == "open":
            self.was_cleared = self.is_cleared
            self.pull.close(merged)

    @rule()
    def time_passes(self):
        Merge.objects.update(called_at=F("called_at") - timedelta(minutes=1))
        self.forge.reconcile()
        place, is_open = where(self.team, self.issue), self.pull.maker.state == "open"
        if is_open and self.forge.status(self.pull.head) == "success":
            assert self.is_cleared, "promise 10"
        waiting = {"in_progress": self.team.dev, "review": self.forge.first}.get(place) if is_open else self.team.admin
        if place != "done":
            has_deadline = waiting is None and self.team.state(self.issue)["deadlineAt"]
            assert has_deadline or self.issue in waiting.inbox(), "promise 7"
        assert place != "check" or not is_open or self.results.get(self.pull.head) in (None, "pending"), "promise 7"

    @invariant()
    def only_what_was_cleared_lands(self):
        found = self.team.read(self.issue)
        self.seen |= {found["status"], found["flag"] and found["flag"]["cause"]}
        assert len(self.forge.merges) <= 1
        if self.forge.merges:
            assert self.was_cleared, "promise 10"
            self.seen.add("merged by Baton")
        if found["status"] == "done":
            assert self.pull.maker.state == "merged" and self.was_cleared, "promise 10"


@pytest.mark.django_db
@pytest.mark.parametrize("kind", FORGES)
def test_only_what_was_reviewed_lands_in_random_histories(kind):
    options = {"derandomize": True, "database": None, "deadline": None, "phases": [Phase.generate]}
    size, seen = {"max_examples": int(os.environ.get("BATON_FUZZ_EXAMPLES", "4")), "stateful_step_count": 9}, set()
    chosen = settings(suppress_health_check=list(HealthCheck), **size, **options)
    run_state_machine_as_test(lambda: Landings(kind, seen), settings=chosen)
    assert seen >= {"done", "merged by Baton", "call: push"}
