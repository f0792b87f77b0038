"""Everyone around one pull request: its author, its CI and its reviewer."""

import hmac

import orjson

from benchmarks.faults.caller import Login
from benchmarks.faults.clients.base import Client, opening_of
from benchmarks.faults.forge import AUTHOR, CI, REPOSITORY
from benchmarks.faults.history import Row

STEPS = 60
LOST = 0.15  # of webhooks
DEADLINE_SECONDS = 8


class Lander(Client):
    """Each act takes an issue through a check, a review and a merge by Baton, with second thoughts on the way."""

    def act(self) -> None:
        self.author, self.reviewer = self.home.logins["admin"][0], self.home.logins["member"][0]
        stages = [
            {"type": "check", "checks": ["tests"], "deadlineSeconds": DEADLINE_SECONDS},
            {"type": "review", "participants": [self.home.seat(self.reviewer)]},
            {"type": "merge", "auto": True, "deadlineSeconds": DEADLINE_SECONDS},
        ]
        self.login = self.author
        if not (issue := self.create({"stages": stages})):
            return
        self.pull = self.home.forge.open(issue)
        self.tell_of_pull("opened")
        for _ in range(STEPS):
            issue = self.on(issue, "read", "GET") or issue
            if self.stop.is_set() or issue["status"] == "done":
                return
            self.move_on(issue)
            self.think(0.2)

    def move_on(self, issue: Row) -> None:
        stage = (issue["executionState"] or {}).get("currentStageType") if opening_of(issue) else None
        if stage is None:
            self.login = self.author
            self.report(issue)
            self.on(issue, "submit", "PATCH", {"status": "in_review", "revision": self.pull["head"]["sha"]})
        elif stage == "check":
            self.report(issue)
            self.think(1)  # or repeats would pile up behind the first, and delay every other pull request's
        elif stage == "review":
            self.login = self.reviewer
            verdict = {"outcome": "approved", "comment": next(self.marks), "openingId": opening_of(issue)}
            self.on(issue, "decide", "POST /decisions", verdict)
        else:
            self.login = self.reviewer
            self.one_of({self.read: 40, self.withdraw: 1, self.push: 1, self.turn_red: 1}, issue)

    def report(self, _: Row, state: str = "success") -> None:
        self.tell("status", self.home.forge.report(self.pull, state) | {"sender": CI}, may_be_lost=True)

    def turn_red(self, issue: Row) -> None:
        self.report(issue, "failure")

    def push(self, _: Row) -> None:
        self.home.forge.push(self.pull)
        self.tell_of_pull("synchronize", may_be_lost=True)

    def tell_of_pull(self, action: str, may_be_lost: bool = False) -> None:
        self.tell("pull_request", {"action": action, "pull_request": dict(self.pull), "sender": AUTHOR}, may_be_lost)

    def tell(self, event: str, payload: Row, may_be_lost: bool) -> None:
        if may_be_lost and self.chance(LOST):
            return
        source, body = self.home.forge_source, payload | {"repository": REPOSITORY}
        signature = hmac.digest(source["secret"].encode(), orjson.dumps(body), "sha256").hex()
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
        route, sender = f"POST {source['path']}", Login(self.author.principal, "")
        self.caller.call("forge webhook", sender, route, body, headers=headers, is_replayable=False)
