"""What any client can do."""

from collections.abc import Callable
from itertools import count
from threading import Event
from typing import Any

from benchmarks.faults.caller import Caller, Login
from benchmarks.faults.companies import Company
from benchmarks.faults.history import Row


def opening_of(issue: Row) -> str | None:
    return (issue["executionState"] or {}).get("openingId")


class Client:
    def __init__(self, number: int, caller: Caller, login: Login, home: Company, abroad: Company, stop: Event) -> None:
        self.caller, self.random, self.login, self.home, self.abroad = caller, caller.random, login, home, abroad
        self.number, self.stop, self.freezes, self.last_code = number, stop, 0, None
        self.marks = (f"mark-{number}-{serial}" for serial in count())

    def live(self) -> None:
        while not self.stop.is_set():
            self.act()

    def act(self) -> None:
        raise NotImplementedError

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def think(self, seconds: float) -> None:
        self.stop.wait(self.random.uniform(0, 2 * seconds))

    def one_of(self, weights: dict[Callable[[Row], object], float], issue: Row) -> None:
        self.random.choices(list(weights), list(weights.values()))[0](issue)

    def pick(self, wanted: Callable[[Row], object]) -> Row:
        """Mostly an issue that looks right for the job, but now and then any."""
        fitting = [issue for issue in self.home.board if wanted(issue)]
        if not fitting:
            self.think(0.2)
        return self.random.choice(fitting if fitting and self.chance(0.9) else self.home.board)

    def on(self, issue: Row, kind: str, route: str, body: Row | None = None) -> Row | None:
        """Call a route under the issue, and return the reply if it is a success."""
        method, _, rest = route.partition(" ")
        return self.call(kind, f"{method} /api/issues/{issue['id']}{rest}", body, issue=issue["id"])

    def call(self, kind: str, route: str, body: Row | None = None, **options: Any) -> Any:
        status, reply = self.caller.call(kind, self.login, route, body, **options)
        self.last_code = reply.get("code") if status >= 400 else None
        if not 200 <= status < 300:
            return None
        if "lockEpoch" in reply:
            for seen in self.home.board:
                if seen["id"] == reply["id"] and seen["updatedAt"] <= reply["updatedAt"]:
                    seen.update(reply)
        return reply

    def read(self, issue: Row) -> None:
        self.on(issue, "read", "GET")

    def comment(self, issue: Row) -> None:
        self.on(issue, "comment", "POST /comments", {"body": next(self.marks)})

    def mention(self, issue: Row) -> None:
        link = f"[@Expert](agent://{self.home.logins['expert'][0].principal})"
        self.on(issue, "comment", "POST /comments", {"body": f"{link} please decide. {next(self.marks)}"})

    def decide(self, issue: Row) -> None:
        """Through any of the three routes that decide, naming the opening or not."""
        approves, mark = self.chance(0.8), next(self.marks)
        route, body = self.random.choice(
            [
                ("POST /decisions", {"outcome": "approved" if approves else "changes_requested", "comment": mark}),
                ("POST /comments", {"body": f"{'/approve' if approves else '/request-changes'}\n\n{mark}"}),
                ("PATCH", {"status": "done" if approves else "in_progress", "comment": mark}),
            ]
        )
        # Outside review a PATCH that names no opening is a submission, which would soon make authors of everyone.
        if self.chance(0.98 if route == "PATCH" else 0.5):
            body["openingId"] = opening_of(issue)
        if route != "PATCH" or opening_of(issue):
            self.on(issue, "decide", route, body)
        if self.chance(0.1):
            self.withdraw(issue)
        if self.chance(0.5):
            self.read(issue)

    def withdraw(self, issue: Row) -> None:
        self.on(issue, "withdraw", "POST /comments", {"body": f"/approve cancel\n\n{next(self.marks)}"})

    def create(self, policy: Row | None, **fields: Any) -> Row | None:
        body = {"title": next(self.marks), "status": "todo", "executionPolicy": policy, **fields}
        return self.call("create", f"POST /api/companies/{self.home.id}/issues", body)
