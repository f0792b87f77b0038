"""Gathering what a prompt says of an issue. docs/prompts.md lists these names for those who write templates."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

from tracker.client.errors import Refused
from tracker.client.http import Client, Json
from tracker.client.verbs import Verbs, duty_at
from tracker.workspaces.errors import WorkspaceError
from tracker.workspaces.repository import Change, Repository

LATEST_COMMENTS = 20


class Briefing:
    """Each part is fetched when it is first used."""

    def __init__(self, client: Client, issue: Json, names: dict[str, str] | None = None) -> None:
        """`names` is kept from one briefing to the next."""
        self.issue, self._client, self._names = issue, client, {} if names is None else names
        self._path, self._state = f"/issues/{issue['id']}", issue["executionState"] or {}

    def name_of(self, row: Json, role: str) -> str:
        id = row[f"{role}AgentId"] or row[f"{role}UserId"]
        return self.name(id) if id else "Baton"

    def name(self, id: str) -> str:
        if id not in self._names:
            self._names.update({id: "a former member"} | Verbs(self._client).names(self.issue["companyId"]))
        return self._names[id]

    def facts(self) -> Json:
        came_back = self._came_back()
        # A check's and a merge's output is of no use once it has been dealt with.
        stale = {each["commentId"] for each in self.decisions if self._duty_of(each) != "review"}
        stale.add(came_back and came_back["id"])
        return {
            "issue": self.issue,
            "parent": self.issue["parentId"] and self._client.get(f"/issues/{self.issue['parentId']}"),
            "documents": self._client.get(f"{self._path}/documents"),
            "answers": [each for each in Verbs(self._client).questions(self.issue["id"]) if each["answer"]],
            "findings": [self._finding(each) for each in Verbs(self._client).findings(self.issue["id"])],
            "comments": [each for each in self._comments if each["id"] not in stale],
            "came_back": came_back,
            "last_failure": self._last_failure(),
        }

    def change_facts(self, repository: Repository, commit: str, change: Change, reader_id: str | None) -> Json:
        earlier = [each["revision"] for each in self.decisions if reader_id and each["actorAgentId"] == reader_id]
        since = None
        if earlier and earlier[-1] and earlier[-1] != self.issue["revision"]:
            with suppress(WorkspaceError):  # it may have been rewritten and collected, and the whole change is there
                diff, is_cut = repository.diff(repository.commit_for(earlier[-1]), commit)
                since = {"revision": earlier[-1], "diff": diff, "is_cut": is_cut}
        return {"change": {"revision": commit, **vars(change)}, "since": since}

    def account(self) -> Json | None:
        """What the server has been told that the revision changes."""
        try:
            return dict(self._client.get(self.change_path(self.issue["revision"])))
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return None

    def change_path(self, revision: str) -> str:
        return f"{self._path}/changes/{quote(revision, safe='')}"

    @cached_property
    def decisions(self) -> list[Json]:
        return list(self._client.get(f"{self._path}/decisions", limit=1000)) if self._state else []

    @property
    def is_sent_back(self) -> bool:
        return self._state.get("status") == "changes_requested"

    @property
    def objection(self) -> Json | None:
        """The decision that sent it back. A forge's check or conflict is none."""
        last = self._state["lastDecisionId"] if self.is_sent_back else None
        return next((each for each in self.decisions if each["id"] == last), None) if last else None

    def _came_back(self) -> Json | None:
        if objection := self.objection:
            return {"id": objection["commentId"], "author": self.name_of(objection, "actor"), "body": objection["body"]}
        own = [each for each in self._comments if each["authorType"] == "system"]
        return own[-1] if own and self.is_sent_back else None

    @cached_property
    def _comments(self) -> list[Json]:
        rows = self._client.get(f"{self._path}/comments", order="desc", limit=LATEST_COMMENTS)
        return [self._signed(each) for each in reversed(rows)]

    def _finding(self, row: Json) -> Json:
        return self._signed(row) | {"replies": [self._signed(each) for each in row["replies"]]}

    def _signed(self, row: Json) -> Json:
        return row | {"author": self.name_of(row, "author")}

    def _duty_of(self, decision: Mapping[str, object]) -> str:
        stages = [*(self.issue["executionPolicy"] or {}).get("stages", ()), *self._state["addedStages"]]
        return next((duty_at(each["type"]) for each in stages if each["id"] == decision["stageId"]), "review")

    def _last_failure(self) -> str | None:
        if self.issue["attempts"] <= bool(self.issue["checkoutRunId"]):
            return None
        failed = [run for run in self._client.get(f"{self._path}/runs", limit=50) if run["spentAttempt"]]
        result = max(failed, key=lambda run: run["finishedAt"] or "")["result"] if failed else None
        reason = result.get("reason") if isinstance(result, dict) else None
        return reason if isinstance(reason, str) else None
