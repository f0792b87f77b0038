"""Agents, through their runs."""

from dataclasses import replace

from benchmarks.faults.caller import Login
from benchmarks.faults.clients.base import Client, opening_of
from benchmarks.faults.history import Row

SHORT_LEASE, LONG_LEASE = 2, 10


class Agent(Client):
    """Each act is one run. Several clients share an agent, so their runs are siblings."""

    takes = ("in_review",)
    short_leases = 0.3

    def act(self) -> None:
        self.key, self.lease = self.login, SHORT_LEASE if self.chance(self.short_leases) else LONG_LEASE
        run = self.call("open run", "POST /api/agents/me/runs", {"leaseSeconds": self.lease}, is_replayable=False)
        if run:
            self.home.runs = [*self.home.runs[-15:], run["id"]]
            self.login = Login(self.key.principal, run["token"], run["id"])
            self.work()
            self.login = self.key
        else:
            self.think(0.5)

    def work(self) -> None:
        for _ in range(self.random.randint(1, 4)):
            issue = self.turn()
            if self.stop.is_set() or self.last_code == "run_not_live":
                break
        if self.chance(0.8):
            self.call("finish run", f"POST /api/heartbeat-runs/{self.login.run}/finish", {"status": "succeeded"})
            if self.chance(0.1):
                self.one_of({self.comment: 1, self.checkout: 1, self.decide: 1}, issue)

    def turn(self) -> Row:
        raise NotImplementedError

    def perhaps_freeze(self) -> None:
        """Fall silent past the lease, then carry on as if nothing had happened."""
        if self.lease == SHORT_LEASE and self.chance(0.4):
            self.stop.wait(SHORT_LEASE + self.random.uniform(0, 1))
            self.freezes += 1

    def checkout(self, issue: Row) -> Row | None:
        return self.on(issue, "checkout", "POST /checkout", {"expectedStatuses": self.takes})

    def take(self, issue: Row) -> Row | None:
        if self.chance(0.8):
            return self.checkout(issue)
        return self.call("checkout", "POST /api/agents/me/claim-next")

    def heartbeat(self, _: Row) -> None:
        self.call("heartbeat", f"POST /api/heartbeat-runs/{self.login.run}/heartbeat")

    def yield_and_resume(self, issue: Row) -> None:
        path = f"/api/heartbeat-runs/{self.login.run}"
        if self.call("yield", f"POST {path}/yield"):
            self.comment(issue)
            status, run = self.caller.call("resume run", self.key, f"POST {path}/resume", is_replayable=False)
            if status == 200:
                self.login = replace(self.login, token=run["token"])

    def release(self, issue: Row) -> None:
        self.on(issue, "release", "POST /release")

    def write_document(self, issue: Row) -> None:
        self.on(issue, "document", f"PUT /documents/{(mark := next(self.marks))}", {"body": mark})


class Author(Agent):
    takes = ("todo", "in_progress", "in_review")

    def turn(self) -> Row:
        me = self.login.principal
        issue = self.pick(lambda it: it["status"] in ("todo", "in_progress") and it["assigneeAgentId"] in (None, me))
        if issue["status"] == "in_review":
            self.one_of({self.decide: 2, self.revise: 1, self.checkout: 1, self.read: 6}, issue)
        elif taken := self.take(issue):
            self.perhaps_freeze()
            self.one_of({self.edit: 2, self.write_document: 1, self.split: 1, self.drop_policy: 0.5}, taken)
            self.one_of({self.submit: 9, self.release: 1, self.yield_and_resume: 0.5}, taken)
        else:
            self.one_of({self.edit: 1, self.submit: 1, self.comment: 1, self.read: 2}, issue)
        return issue

    def edit(self, issue: Row) -> None:
        self.on(issue, "edit", "PATCH", {"title": next(self.marks)})

    def revise(self, issue: Row) -> None:
        self.on(issue, "edit", "PATCH", {"revision": next(self.marks)})

    def split(self, issue: Row) -> None:
        self.create(None, status="backlog", parentId=issue["id"])

    def drop_policy(self, issue: Row) -> None:
        self.on(issue, "bypass", "PATCH", {"executionPolicy": None, "status": "done", "comment": next(self.marks)})

    def submit(self, issue: Row) -> None:
        mark = next(self.marks)
        revision = {"revision": mark} if self.chance(0.5) else {}
        self.on(issue, "submit", "PATCH", {"status": "done", "comment": mark, **revision})


class Reviewer(Agent):
    """Claims its reviews, and often goes on when its sibling got there first. It also votes without the pin."""

    def turn(self) -> Row:
        if self.chance(0.15):
            self.decide(issue := self.pick(opening_of))
            return issue
        issue = self.pick(lambda it: opening_of(it) and it["assigneeAgentId"] == self.login.principal)
        if not opening_of(issue):
            self.read(issue)
        elif taken := self.checkout(issue):
            self.think(0.3)
            self.perhaps_freeze()
            self.one_of({self.write_document: 1, self.mention: 1, self.heartbeat: 1, self.comment: 1}, taken)
            self.one_of({self.decide: 9, self.release: 1, self.yield_and_resume: 0.5}, taken)
        else:
            self.one_of({self.decide: 4, self.release: 1, self.write_document: 1, self.read: 1}, issue)
        return issue


class StandIn(Agent):
    """The reviewers' manager, or the expert whom they mention."""

    def turn(self) -> Row:
        self.think(0.5)
        self.decide(issue := self.pick(opening_of))
        return issue


class Absentee(Agent):
    """Leaves locks and reviews on issues that nobody else visits, so that only the job workers can notice."""

    def work(self) -> None:
        reviewer = self.home.seat(self.home.logins["expert"][0])
        stage = {"type": "review", "participants": [reviewer], "deadlineSeconds": 1}
        self.create({"stages": [stage]}, status=self.random.choice(["in_progress", "in_review"]))
        self.rest()

    def rest(self) -> None:
        self.think(2)
