"""The everyday verbs, shared by the commands and the MCP server. They take names where the API takes ids."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal
from urllib.parse import quote
from uuid import UUID

from tracker.client.environment import everyday_client, variable
from tracker.client.errors import ClientError
from tracker.client.http import Client, Json, issue_path
from tracker.client.text import one_line

Status = Literal["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"]
Priority = Literal["critical", "high", "medium", "low"]
Duty = Literal["work", "review", "check", "merge"]


def duty_at(stage_type: str) -> Duty:
    return "check" if stage_type == "check" else "merge" if stage_type == "merge" else "review"


def duty_for(issue: Json) -> Duty:
    """What the issue needs now."""
    return duty_at(issue["executionState"]["currentStageType"]) if issue["status"] == "in_review" else "work"


def submitting_status(issue: Json) -> str:
    return "in_review" if (issue["executionPolicy"] or {}).get("stages") else "done"


class Verbs:
    def __init__(self, client: Client, company: str | None = None) -> None:
        self.client = client
        self._company = company or variable("BATON_COMPANY_ID")

    @classmethod
    def from_environment(cls, company: str | None = None) -> "Verbs":
        return cls(everyday_client(), company)

    def inbox(self) -> list[Json]:
        return list(self.client.get("/me/inbox"))

    def add_agent(
        self, name: str, role: str | None = None, reports_to: str | None = None, on_lost_run: str | None = None
    ) -> Json:
        """The new agent, with its first key as `token`."""
        if name == "me":
            raise ClientError("'me' always means the caller. Choose another name.")
        if any(kind == "agent" and _is_one_of(name, *aliases) for kind, aliases in self.everyone):
            raise ClientError(f"There is already an agent called {name!r}. Choose another name.")
        manager = reports_to and self.principal(f"agent:{reports_to}")["agentId"]
        agent = self.client.post(
            f"{self._company_path}/agents", name=name, role=role, reportsTo=manager, onLostRun=on_lost_run
        )
        return {**agent, "token": self.client.post(f"/agents/{agent['id']}/keys", name="first key")["token"]}

    def create_issue(
        self,
        title: str,
        *,
        description: str | None = None,
        status: str = "todo",
        priority: str | None = None,
        assignee: str | None = None,
        parent: str | None = None,
        blocked_by: Sequence[str] = (),
        reviewers: Sequence[str] = (),
        approvers: Sequence[str] = (),
        labels: Sequence[str] = (),
    ) -> Json:
        stages = [
            {"type": kind, "participants": [self.principal(name) for name in names]}
            for kind, names in (("review", reviewers), ("approval", approvers))
            if names
        ]
        if assignee and any(stage["participants"] == [self.principal(assignee)] for stage in stages):
            raise ClientError(f"{assignee} cannot review their own work. Name someone else to review it.")
        fields = {
            "title": title,
            "description": description,
            "status": status,
            "priority": priority,
            "parentId": parent and self.issue(parent)["id"],
            "blockedByIssueIds": [self.issue(blocker)["id"] for blocker in blocked_by] or None,
            "labels": list(labels) or None,
            "executionPolicy": {"stages": stages} if stages else None,
            **self._assignee_fields(assignee),
        }
        with self._writer() as writer:
            return dict(writer.post(f"{self._company_path}/issues", **fields))

    def list_issues(
        self,
        *,
        statuses: Sequence[str] = (),
        assignee: str | None = None,
        search: str | None = None,
        limit: int = 50,
        offset: int = 0,
        labels: Sequence[str] = (),
        waiting_for: Sequence[str] = (),
    ) -> list[Json]:
        filters = {"status": ",".join(statuses) or None, "q": search, **self._assignee_fields(assignee)}
        filters |= {"label": ",".join(labels) or None, "waitingFor": ",".join(waiting_for) or None}
        return list(self.client.get(f"{self._company_path}/issues", limit=limit, offset=offset, **filters))

    def issue(self, issue: str) -> Json:
        return dict(self.client.get(issue_path(issue)))

    def show_issue(self, issue: str, comments: int = 20) -> Json:
        """The issue with its `decisions`, latest `comments`, `questions`, open `findings` and `checks`."""
        return {
            **self.issue(issue),
            "decisions": self.client.get(f"{issue_path(issue)}/decisions"),
            "comments": self.client.get(f"{issue_path(issue)}/comments", order="desc", limit=comments)[::-1],
            "questions": self.questions(issue),
            "findings": self.findings(issue),
            "checks": self.client.get(f"{issue_path(issue)}/checks"),
        }

    def findings(self, issue: str, *, resolved_too: bool = False) -> list[Json]:
        status = None if resolved_too else "open"
        return list(self.client.get(f"{issue_path(issue)}/findings", status=status, limit=1000))

    def add_finding(self, issue: str, finding: Json) -> Json:
        with self._writer() as writer:
            return dict(writer.request("POST", f"{issue_path(issue)}/findings", finding))

    def reply(self, finding: str, text: str) -> Json:
        try:
            id = UUID(finding.strip())
        except ValueError:
            raise ClientError(f"{finding!r} is not the id of a finding. `baton issue findings` lists them.") from None
        with self._writer() as writer:
            return dict(writer.post(f"/findings/{id}/reply", body=text))

    def questions(self, issue: str) -> list[Json]:
        return list(self.client.get(f"{issue_path(issue)}/questions", limit=1000))

    def ask(self, issue: str, text: str, options: Sequence[str] = ()) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/questions", body=text, options=list(options) or None))

    def answer(self, issue: str, text: str, question: str | None = None) -> Json:
        """`question` is an id, and is needed only if several are open."""
        wanted = [
            each for each in self.questions(issue) if (each["id"] == question if question else each["status"] == "open")
        ]
        if not wanted:
            raise ClientError(f"{issue} has no question {question}." if question else f"{issue} has no open question.")
        if len(wanted) > 1:
            listed = "".join(f"\n  {each['id']}  {one_line(each['body'])[:80]}" for each in wanted)
            raise ClientError(f"{issue} has several open questions. Name one by its id:{listed}")
        with self._writer() as writer:
            return dict(writer.post(f"/questions/{wanted[0]['id']}/answer", body=text))

    def retry(self, issue: str) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/retry"))

    def status(self, limit: int = 50) -> Json:
        return dict(self.client.get(f"{self._company_path}/status", limit=limit))

    def costs(self, by: str, since: str | None, limit: int) -> Json:
        return dict(self.client.get(f"{self._company_path}/costs", by=by, since=since, limit=limit))

    def change(self, issue: str, revision: str | None = None) -> Json:
        if not (revision := revision or self.issue(issue)["revision"]):
            raise ClientError(f"{issue} has no revision, and so no change.")
        return dict(self.client.get(f"{issue_path(issue)}/changes/{quote(revision, safe='', errors='replace')}"))

    def open_pull_request(self, issue: str, source: str | None = None, **order: str | None) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/pull-requests", webhookSource=source, **order))

    def comment(self, issue: str, text: str) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/comments", body=text))

    def submit(self, issue: str, comment: str | None = None, revision: str | None = None) -> Json:
        # To the API, `done` on an issue in review is an approval, which a repeated submit must never become.
        if (found := self.issue(issue))["status"] == "in_review":
            raise ClientError(f"{found['identifier']} is already in review. To pass its stage, approve it.")
        if found["status"] in ("done", "cancelled"):  # from a person, the API would reopen it
            raise ClientError(f"{found['identifier']} is {found['status']}. A person must reopen it first.")
        with self._writer() as writer:
            return dict(
                writer.patch(issue_path(issue), status=submitting_status(found), comment=comment, revision=revision)
            )

    def decide(
        self,
        issue: str,
        outcome: str,
        comment: str,
        opening: str | None = None,
        revision: str | None = None,
        findings: Sequence[Json] = (),
        resolves: Sequence[str] = (),
    ) -> Json:
        opening = opening or self._opening(issue)
        with self._writer() as writer:
            fields = {"outcome": outcome, "comment": comment, "openingId": opening, "revision": revision}
            remarks = {"findings": list(findings) or None, "resolves": list(resolves) or None}
            return dict(writer.post(f"{issue_path(issue)}/decisions", **fields, **remarks))

    def names(self, company_id: str) -> dict[str, str]:
        """Agents' and people's names by their ids."""
        path = f"/companies/{company_id}"
        agents = {agent["id"]: agent["name"] for agent in self.client.get(f"{path}/agents")}
        return agents | {member["userId"]: member["username"] for member in self.client.get(f"{path}/members")}

    def _opening(self, issue: str) -> str | None:
        """The opening that the caller means, so that a retry cannot land on a later one. None: the server picks."""
        if self._me["runId"]:
            return None  # bound to the opening that the run claimed; the one pending now may be another
        state = self.issue(issue)["executionState"] or {}
        if state.get("completedStageIds"):
            for decision in self.client.get(f"{issue_path(issue)}/decisions"):
                mine = self._me["id"] in (decision["actorAgentId"], decision["actorUserId"])
                if mine and decision["stageId"] in state["completedStageIds"]:
                    return None  # running one command twice must not pass two stages
        return state.get("openingId")

    @contextmanager
    def _writer(self) -> Iterator[Client]:
        """An agent key only reads, so it gets a run for the length of one write."""
        if self._me["type"] == "user" or self._me["runId"]:
            yield self.client
            return
        run = self.client.post("/agents/me/runs", leaseSeconds=60)
        writer = replace(self.client, token=run["token"])
        status = "failed"
        try:
            yield writer
            status = "succeeded"
        finally:
            with suppress(ClientError):  # it lapses by itself
                writer.post(f"/heartbeat-runs/{run['id']}/finish", status=status)

    @cached_property
    def _me(self) -> Json:
        return dict(self.client.get("/me"))

    @property
    def _company_path(self) -> str:
        return f"/companies/{self.company_id}"

    @cached_property
    def company_id(self) -> str:
        companies = self._me["companies"]
        wanted = self._company
        found = [company for company in companies if not wanted or is_company(wanted, company)]
        if len(found) != 1:
            known = ", ".join(f"{company['issuePrefix']} ({company['name']})" for company in companies) or "none"
            raise ClientError(f"Name one company with --company or BATON_COMPANY_ID. Yours are: {known}.")
        return str(found[0]["id"])

    def _assignee_fields(self, name: str | None) -> Json:
        principal = self.principal(name) if name else {}
        return {"assigneeAgentId": principal.get("agentId"), "assigneeUserId": principal.get("userId")}

    def principal(self, name: str) -> Json:
        """Takes `me`, an id or a name. `agent:` or `user:` in front settles a name that both have."""
        if name == "me":
            return _as_principal(self._me["type"], self._me["id"])
        found = [
            _as_principal(kind, aliases[0])
            for kind, aliases in self.everyone
            if _is_one_of(name.removeprefix(f"{kind}:"), *aliases)
        ]
        if not found:
            raise ClientError(f"Nobody in this company is called {name!r}.")
        if len(found) > 1:
            choices = ", ".join(f"{one['type']}:{one[one['type'] + 'Id']}" for one in found)
            raise ClientError(f"{name!r} fits more than one. Write one of {choices}.")
        return found[0]

    @cached_property
    def everyone(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each one's kind, then their id, name and any other alias."""
        agents, members = (self.client.get(f"{self._company_path}/{kind}") for kind in ("agents", "members"))
        return [
            *(("agent", (agent["id"], agent["name"], agent["urlKey"])) for agent in agents),
            *(("user", (member["userId"], member["username"])) for member in members),
        ]


def is_company(word: str, company: Json) -> bool:
    return _is_one_of(word, company["id"], company["name"], company["issuePrefix"])


def _is_one_of(word: str, *aliases: str) -> bool:
    return word.casefold() in map(str.casefold, aliases)


def _as_principal(kind: str, id: str) -> Json:
    return {"type": kind, f"{kind}Id": id}
