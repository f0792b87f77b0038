"""Two runs of one reviewer contend for a review. Every step is a real request, checked against what it should get."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import click
import httpx

RACERS = 8
APPROVAL = {"outcome": "approved", "comment": "Read it, ran it, looks right."}


@dataclass(frozen=True)
class Player:
    name: str
    token: str
    agent_id: str | None = None


class Story:
    def __init__(self, http: httpx.Client, *, admin_token: str, company_id: str) -> None:
        self._http = http
        self._company = f"/companies/{company_id}"
        self._person = Player("A person", admin_token)

    def play(self) -> None:
        manager = self._hire("Manager")
        reviewer = self._hire("Reviewer", reportsTo=manager.agent_id)
        author = self._open_run(self._hire("Author"), "Author")
        peer = self._open_run(self._hire("Peer"), "Peer")
        first, second = (self._open_run(reviewer, f"Reviewer, run {number}") for number in (1, 2))

        heading("Two runs of one reviewer are alive. The first holds a pending review.")
        issue = self._held_review("Retry failed payments", author, first, show=True)
        self._step(second, "tries to claim it too", f"{issue}/checkout", _claim(second), 409)
        self._step(second, "tries to approve", f"{issue}/decisions", APPROVAL, 409)
        self._step(second, "tries to approve by comment", f"{issue}/comments", {"body": "/approve"}, 409)

        heading("The fence stops only that sibling. While run 1 holds a review, others can still decide it.")
        self._step(self._person, "approves", f"{issue}/decisions", APPROVAL, 201)
        issue = self._held_review("Cache exchange rates", author, first)
        self._step(self._open_run(manager, "Manager"), "approves another", f"{issue}/decisions", APPROVAL, 201)
        issue = self._held_review("Index the ledger", author, first)
        mention = {"body": f"[@Peer](agent://{peer.agent_id}) could you take this one?"}
        self._step(first, "delegates a third to Peer", f"{issue}/comments", mention, 201)
        self._step(peer, "approves it", f"{issue}/decisions", APPROVAL, 201)

        heading(f"{RACERS} approvals race for one seat.")
        self._race(self._held_review("Round invoices to the cent", author, first), first)

    def _hire(self, name: str, **fields: object) -> Player:
        agent = self._call(self._person, f"{self._company}/agents", {"name": name, **fields}, 201)
        key = self._call(self._person, f"/agents/{agent['id']}/keys", {"name": "demo"}, 201)
        return Player(name, key["token"], agent["id"])

    def _open_run(self, agent: Player, name: str) -> Player:
        return Player(name, self._call(agent, "/agents/me/runs", {}, 201)["token"], agent.agent_id)

    def _held_review(self, title: str, author: Player, reviewer: Player, *, show: bool = False) -> str:
        """The path of a new issue that the author has submitted and the reviewer's run holds."""
        stage = {"type": "review", "participants": [{"type": "agent", "agentId": reviewer.agent_id}]}
        fields = {"title": title, "assigneeAgentId": author.agent_id, "executionPolicy": {"stages": [stage]}}
        created = self._step(self._person, "files an issue", f"{self._company}/issues", fields, 201, show=show)
        issue = f"/issues/{created['identifier']}"
        self._step(author, "checks it out", f"{issue}/checkout", _claim(author), 200, show=show)
        self._step(author, "submits it", issue, {"status": "done", "comment": "Ready."}, 200, method="PATCH", show=show)
        self._step(reviewer, "claims the review", f"{issue}/checkout", _claim(reviewer), 200, show=show)
        return issue

    def _race(self, issue: str, run: Player) -> None:
        with ThreadPoolExecutor(RACERS) as pool:
            replies = pool.map(lambda _: self._send(run, "POST", f"{issue}/decisions", APPROVAL), range(RACERS))
            statuses = Counter(reply.status_code for reply in replies)
        for status, count in sorted(statuses.items()):
            _line(status, run.name, f"approves: {count} of {RACERS} requests", "")
        decisions = self._call(self._person, f"{issue}/decisions", None, 200, method="GET")
        _line(200, self._person.name, "lists the decisions", f"{len(decisions)} recorded")
        if len(decisions) != 1 or statuses[201] != 1 or max(statuses) >= 500:
            raise click.ClickException("Exactly one of the racing approvals should have counted.")

    def _step(
        self, who: Player, act: str, path: str, body: object, expected: int, *, method: str = "POST", show: bool = True
    ) -> Any:
        answer = self._call(who, path, body, expected, method=method)
        if show:
            grounds = f"grounds: {answer['grounds']}" if "grounds" in answer else ""
            _line(expected, who.name, act, answer.get("code") or answer.get("status") or grounds)
        return answer

    def _call(self, who: Player, path: str, body: object, expected: int, *, method: str = "POST") -> Any:
        reply = self._send(who, method, path, body)
        if reply.status_code != expected:
            raise click.ClickException(f"{method} {path} gave {reply.status_code}, not {expected}: {reply.text[:300]}")
        return reply.json()

    def _send(self, who: Player, method: str, path: str, body: object) -> httpx.Response:
        return self._http.request(method, path, json=body, headers={"Authorization": f"Bearer {who.token}"})


def _claim(run: Player) -> dict[str, object]:
    return {"agentId": run.agent_id, "expectedStatuses": ["todo", "in_review"]}


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _line(status: int, who: str, act: str, outcome: str) -> None:
    code = click.style(str(status), fg="green" if status < 400 else "red", bold=True)
    click.echo(f"  {code}  {who:<16} {act:<28} {outcome}".rstrip())
