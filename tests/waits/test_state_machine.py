"""Random histories of a few issues that wait for each other and for a changing team. None may stall unseen."""

import os
import random

from django.db import transaction

from reviews.actions.sweep import sweep
from reviews.models import Blocker, Issue, WaitReason
from tests.cascades.support import ask, work
from tests.cast import A_MOMENT_AGO, Running, Team, ok, outcome, stage
from tests.costs.spending import allow, days_pass
from tests.waits.promise import check_promise_7


class History:
    """Any step may be refused."""

    def __init__(self, seed):
        self.random, self.team = random.Random(seed), Team()
        self.admin, self.member = self.team.admin, self.team.member()
        self.bots = [self.team.dev, self.team.qa]
        self.issues, self.held, self.questions, self.holds = [], [], [], []
        self.file()
        self.file(blockedByIssueIds=self.issues[:1])
        self.file(parentId=self.one(self.issues))
        self.file()

    def one(self, choices):
        return self.random.choice(choices)

    def assignee(self):
        return self.one(
            [
                *({"assigneeAgentId": bot.id} for bot in (*self.bots, self.team.dev)),
                {"assigneeAgentId": None},
                {"assigneeAgentId": None, "assigneeUserId": self.member.id},
            ]
        )

    def file(self, by=None, **fields):
        policy = self.one([{}, {}, {"executionPolicy": {"stages": [stage(self.one([*self.bots, self.admin]))]}}])
        fields = {
            "title": "Work",
            "status": self.one(["todo"] * 3 + ["backlog"]),
            **self.assignee(),
            **policy,
            **fields,
        }
        if (
            outcome(made := (by or self.one([self.admin, self.member])).post(f"{self.team.url}/issues", **fields))
            == "ok"
        ):
            self.issues.append(made.json()["id"])

    def claim(self):
        if outcome(opened := (bot := self.one(self.bots)).post("/agents/me/runs")) == "ok":
            run = Running(bot, opened.json())
            if issue := ok(run.claim_next(maxAttempts=self.one([1, 2]), backoffSeconds=self.one([0, 60]))):
                self.held.append((run, issue["id"]))

    def work_on(self):
        if not self.held:
            self.claim()
        if self.held:
            run, issue = self.held.pop(self.random.randrange(len(self.held)))
            self.one(
                [
                    lambda: run.submit(issue, comment="Ready"),
                    lambda: run.edit(issue, status="blocked", comment="No"),
                    lambda: run.edit(issue, assigneeAgentId=None),
                    lambda: run.edit(issue, status="blocked", blockedByIssueIds=[self.one(self.issues)]),
                    lambda: run.release(issue),
                    lambda: self.questions.append(run.ask(issue).json().get("id")),
                    lambda: self.file(run, parentId=issue),
                    lambda: self.file(run, parentId=issue, blockedByIssueIds=[self.one(self.issues)]),
                    lambda: run.finish("failed", outage=True),
                    lambda: None,
                ]
            )()
            self.one([run.lapse, run.finish, lambda: run.finish(settle=True)])()

    def edit(self):
        other = self.one(self.issues)
        statuses = [{"status": each} for each in ("todo", "backlog", "blocked", "done", "cancelled")]
        links = [{"blockedByIssueIds": [other]}] * 3 + [
            {"blockedByIssueIds": []},
            {"parentId": other},
            {"parentId": None},
        ]
        outcome(self.admin.edit(self.one(self.issues), comment="So", **self.one([*statuses, *links, self.assignee()])))

    def close_a_blocker(self):
        if blockers := list(Blocker.objects.order_by("id").values_list("blocked_by", flat=True)):
            outcome(self.admin.edit(self.one(blockers), comment="So", status=self.one(["done", "cancelled"])))

    def help(self):
        if self.questions and self.random.random() < 0.5:
            outcome(self.admin.answer(self.questions.pop()))
        else:
            outcome(self.admin.retry(self.one(self.issues)))

    def change_team(self):
        if self.random.random() < 0.6:
            ok(self.admin.post(f"/agents/{self.one(self.bots).id}/{self.one(['pause', 'resume'])}"))
        else:
            ok(
                self.admin.send(
                    "PATCH", f"{self.team.url}/members/{self.member.id}", {"role": self.one(["viewer", "member"])}
                )
            )

    def cascade(self):
        root, mode = self.holds.pop() if self.holds else (self.one(self.issues), self.one(["pause", "cancel"]))
        if outcome(ask(self.team, root, mode)) == "ok":
            work()
            if undoing := {"pause": "resume", "cancel": "restore"}.get(mode):
                self.holds.append((root, undoing))

    def time_passes(self):
        Issue.objects.filter(retry_at__isnull=False).update(retry_at=A_MOMENT_AGO)
        Issue.objects.filter(deadline_at__isnull=False).update(deadline_at=A_MOMENT_AGO)
        sweep()

    def step(self):
        steps = [
            self.claim,
            *[self.work_on] * 5,
            *[self.edit] * 3,
            self.close_a_blocker,
            self.help,
            *[self.change_team] * 2,
            self.cascade,
            self.time_passes,
        ]
        self.one(steps)()


class HistoryWithBudgets(History):
    def spend(self):
        if outcome(opened := (bot := self.one(self.bots)).post("/agents/me/runs")) == "ok":
            ok(Running(bot, opened.json()).finish(usage={"costUsd": 1}))
        allow(self.team, bot, dailyBudgetUsd=self.one([1, 1, 3, None]))

    def step(self):
        self.one([self.spend] * 3 + [days_pass] + [super().step] * 8)()


def reasons_reached(kind, histories):
    reached = set()
    for seed in range(int(os.environ.get("BATON_HISTORIES", histories))):
        with transaction.atomic():
            history = kind(seed)
            for _ in range(20):
                history.step()
                reached |= check_promise_7(history.team, [history.admin, history.member], history.bots)
            transaction.set_rollback(True)
    return reached


def test_nothing_waits_unseen_in_random_histories(db):
    reached = reasons_reached(History, 6)
    assert len(reached) >= 15, set(WaitReason.values) - reached


def test_nor_while_budgets_run_out(db):
    assert "over_budget" in reasons_reached(HistoryWithBudgets, 2)
