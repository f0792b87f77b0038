"""People, webhooks and followers of the feed."""

import time
from datetime import UTC, datetime

import orjson
from standardwebhooks import Webhook

from benchmarks.faults.caller import Login
from benchmarks.faults.clients.base import Client, opening_of
from benchmarks.faults.history import Row

CLOSED = ("done", "cancelled")


class Member(Client):
    def act(self) -> None:
        self.think(0.5)
        issue = self.pick(lambda it: opening_of(it) and it["assigneeUserId"])
        self.one_of({self.decide: 6, self.mention: 1, self.reassign: 1, self.force_release: 0.5, self.read: 2}, issue)

    def reassign(self, issue: Row) -> None:
        """Under review this moves the pin, or makes it drift from the assignee."""
        agent = self.random.choice(self.home.logins["reviewer"] + self.home.logins["author"]).principal
        if opening := opening_of(issue):
            self.on(issue, "edit", "PATCH", {"assigneeAgentId": agent, "openingId": opening})

    def force_release(self, issue: Row) -> None:
        self.on(issue, "force release", "POST /admin/force-release")


class Admin(Client):
    """Keeps the board stocked, and now and then steps in."""

    BOARD_SECONDS = 30

    def stock(self, size: int) -> None:
        self.start_epic()
        self.home.board = [self.new_issue() for _ in range(size)]

    def start_epic(self) -> None:
        self.epic = self.create(None, status="backlog")

    def new_issue(self) -> Row:
        responsible = self.home.logins["member"][0].principal
        issue = self.create(self.home.policy(self.random), responsibleUserId=responsible, parentId=self.epic["id"])
        assert issue, "an admin could not create an issue"
        return issue | {"expires": time.monotonic() + self.BOARD_SECONDS}

    def act(self) -> None:
        self.think(0.1)
        for place, issue in enumerate(self.home.board):
            if issue["status"] in CLOSED and self.chance(0.2):
                self.on(issue, "edit", "PATCH", {"reopen": True, "comment": next(self.marks)})
            elif issue["status"] in CLOSED:
                self.home.board[place] = self.new_issue()
            elif issue["expires"] < time.monotonic():
                self.on(issue, "edit", "PATCH", {"status": "cancelled", "comment": next(self.marks)})
                self.home.board[place] = self.new_issue()
        often = {self.read: 10, self.confirm_recoveries: 6, self.override: 2, self.cancel_run: 2}
        self.one_of(often | {self.pause_reviewer: 0.3, self.cascade: 0.5}, self.pick(opening_of))

    def cascade(self, _: Row) -> None:
        """Pause or cancel most of the board, and take that back."""
        for mode in self.random.choice([("pause", "resume"), ("cancel", "restore")]):
            self.on(self.epic, "cascade", "POST /tree-holds", {"mode": mode})
        self.start_epic()

    def confirm_recoveries(self, issue: Row) -> None:
        for recovery in self.on(issue, "read", "GET /recoveries") or []:
            if recovery["status"] == "open":
                self.call("confirm", f"POST /api/recoveries/{recovery['id']}/confirm")

    def override(self, issue: Row) -> None:
        body = {"outcome": "approved", "comment": next(self.marks), "override": True}
        self.on(issue, "decide", "POST /decisions", body)

    def cancel_run(self, issue: Row) -> None:
        if run := issue["checkoutRunId"]:
            self.call("cancel run", f"POST /api/heartbeat-runs/{run}/cancel")

    def pause_reviewer(self, _: Row) -> None:
        agent = self.random.choice(self.home.logins["reviewer"]).principal
        self.call("pause", f"POST /api/agents/{agent}/pause")
        self.think(0.5)
        self.call("resume", f"POST /api/agents/{agent}/resume")

    def pause_everyone(self) -> None:
        for id, principal in self.home.principals.items():
            if principal["type"] == "agent":
                self.call("pause", f"POST /api/agents/{id}/pause")


class Chat(Client):
    """Delivers comments and verdicts through the company's `standard` webhook source."""

    def act(self) -> None:
        self.think(1)  # a source's deliveries are handled one by one, and a verdict that waits goes stale
        issue = self.pick(opening_of)
        sender = self.random.choice([*self.home.logins["reviewer"], self.home.logins["member"][1]]).principal
        self.deliver("webhook", issue, issue["assigneeAgentId"] or sender if self.chance(0.5) else sender)

    def deliver(self, kind: str, issue: Row, sender: str) -> None:
        mark, now = next(self.marks), datetime.now(UTC)
        text = self.random.choice(["/approve", "/approve", "/request-changes", "Seen."])
        data = {"id": mark, "issue": issue["identifier"], "sender": sender, "body": f"{text}\n\n{mark}"}
        body = {"type": "comment.created", "timestamp": now.isoformat(), "data": data}
        headers = {
            "webhook-id": mark,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.home.source["secret"]).sign(mark, now, orjson.dumps(body).decode()),
        }
        route = f"POST {self.home.source['path']}"
        self.caller.call(kind, Login(sender, ""), route, body, issue=issue["id"], headers=headers, is_replayable=False)


class Stranger(Chat):
    """An admin of one company, who asks for the other's things."""

    def act(self) -> None:
        self.think(0.3)
        issue, company = self.random.choice(self.abroad.board), self.abroad.id
        if self.chance(0.2):
            return self.deliver("foreign webhook", issue, self.login.principal)
        mark, there = next(self.marks), f"/api/issues/{issue[self.random.choice(['id', 'identifier'])]}"
        requests = [
            (f"GET {there}", None),
            (f"GET /api/companies/{company}/events", None),
            (f"PATCH {there}", {"title": mark}),
            (f"POST {there}/comments", {"body": mark}),
            (f"POST {there}/decisions", {"outcome": "approved", "comment": mark, "override": True}),
            (f"POST /api/companies/{company}/issues", {"title": mark}),
            (f"POST /api/companies/{self.home.id}/issues", {"title": mark, "parentId": issue["id"]}),
            *((f"POST /api/heartbeat-runs/{run}/cancel", None) for run in self.abroad.runs[-1:]),
        ]
        self.call("foreign", *self.random.choice(requests))
        return None


class Follower(Client):
    cursor = 0

    def act(self) -> None:
        self.follow(wait_seconds=1)
        self.think(0.1)

    def follow(self, wait_seconds: int = 0) -> bool:
        query = f"after={self.cursor}&limit=200&waitSeconds={wait_seconds}"
        events = self.call("follow", f"GET /api/companies/{self.home.id}/events?{query}")
        for event in events or []:
            self.home.followed.append(event["id"])
            self.cursor = event["cursor"]
        return bool(events)
