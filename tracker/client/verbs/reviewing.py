"""Handing work in, and reviewing it."""

from collections.abc import Sequence
from uuid import UUID

from tracker.client.errors import ClientError
from tracker.client.http import Json, issue_path
from tracker.client.verbs.session import Session


def submitting_status(issue: Json) -> str:
    return "in_review" if (issue["executionPolicy"] or {}).get("stages") else "done"


class Reviewing(Session):
    def submit(self, issue: str, comment: str | None = None, revision: str | None = None) -> Json:
        # To the API, `done` on an issue in review is an approval, which a repeated submit must never become.
        if (found := self.issue(issue))["status"] == "in_review":
            raise ClientError(f"{found['identifier']} is already in review. To pass its stage, approve it.")
        if found["status"] in ("done", "cancelled"):  # from a person, the API would reopen it
            raise ClientError(f"{found['identifier']} is {found['status']}. A person must reopen it first.")
        with self._writer() as writer, self._offering_override(issue):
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
        override: bool = False,
    ) -> Json:
        opening = opening or self._opening(issue)
        command = "approve" if outcome == "approved" else "request-changes"
        with self._writer() as writer, self._offering_override(issue, command):
            fields = {"outcome": outcome, "comment": comment, "openingId": opening, "revision": revision}
            remarks = {"findings": list(findings) or None, "resolves": list(resolves) or None}
            return dict(writer.post(f"{issue_path(issue)}/decisions", **fields, **remarks, override=override or None))

    def delegate(self, issue: str, to: str, comment: str | None = None) -> Json:
        """Hand the pending review on."""
        found = self.issue(issue)
        who, opening = self._within(found["companyId"]).principal(to), (found["executionState"] or {}).get("openingId")
        fields = {"agentId": who.get("agentId"), "userId": who.get("userId"), "openingId": opening}
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/delegate", **fields, comment=comment))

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

    def open_pull_request(self, issue: str, source: str | None = None, **order: str | None) -> Json:
        with self._writer() as writer:
            return dict(writer.post(f"{issue_path(issue)}/pull-requests", webhookSource=source, **order))

    def _opening(self, issue: str) -> str | None:
        """The opening that the caller means, so that a retry cannot land on a later one. None: the server picks."""
        if self.me["runId"]:
            return None  # bound to the opening that the run claimed; the one pending now may be another
        state = self.issue(issue)["executionState"] or {}
        if state.get("completedStageIds"):
            for decision in self.client.get(f"{issue_path(issue)}/decisions"):
                mine = self.me["id"] in (decision["actorAgentId"], decision["actorUserId"])
                if mine and decision["stageId"] in state["completedStageIds"]:
                    return None  # running one command twice must not pass two stages
        return state.get("openingId")
