"""Reading issues."""

from collections.abc import Sequence
from urllib.parse import quote

from tracker.client import sentences
from tracker.client.errors import ClientError
from tracker.client.http import Json, issue_path
from tracker.client.verbs.session import Session

CHILDREN_SHOWN, RUNS_SHOWN = 50, 5
_OF_A_CHILD = ("id", "identifier", "title", "status", "priority", "assigneeAgentId", "assigneeUserId")
_OF_A_RUN = ("id", "agentId", "status", "startedAt", "finishedAt")


class Reading(Session):
    def inbox(self) -> list[Json]:
        """Each row says `why` it is there."""
        return [row | {"why": sentences.why_in_inbox(row, self.me["id"])} for row in self.client.get("/me/inbox")]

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
        parent: str | None = None,
    ) -> list[Json]:
        filters = {"status": ",".join(statuses) or None, "q": search, **self._assignee_fields(assignee)}
        filters |= {"label": ",".join(labels) or None, "waitingFor": ",".join(waiting_for) or None}
        filters["parentId"] = parent and self.issue(parent)["id"]
        return list(self.client.get(f"{self._company_path}/issues", limit=limit, offset=offset, **filters))

    def show_issue(self, issue: str, comments: int = 20) -> Json:
        """The issue with its `decisions`, `questions`, open `findings`, `checks` and `links`.

        Also its first `children`, with `moreChildren` if there are others, and its latest `comments` and `runs`.
        """
        found, path = self.issue(issue), issue_path(issue)
        children = self.client.get(
            f"/companies/{found['companyId']}/issues", parentId=found["id"], sortDir="asc", limit=CHILDREN_SHOWN + 1
        )
        runs = self.client.get(f"{path}/runs", limit=RUNS_SHOWN, byClaim=True)[::-1]
        return {
            **found,
            "decisions": self.client.get(f"{path}/decisions"),
            "comments": self.client.get(f"{path}/comments", order="desc", limit=comments)[::-1],
            "questions": self.questions(issue),
            "findings": self.findings(issue),
            "checks": self.client.get(f"{path}/checks"),
            "links": self.client.get(f"{path}/links"),
            "children": [{name: child[name] for name in _OF_A_CHILD} for child in children[:CHILDREN_SHOWN]],
            "moreChildren": len(children) > CHILDREN_SHOWN,
            "runs": [{name: run[name] for name in _OF_A_RUN} | {"reason": sentences.ending(run)} for run in runs],
        }

    def findings(self, issue: str, *, resolved_too: bool = False) -> list[Json]:
        status = None if resolved_too else "open"
        return list(self.client.get(f"{issue_path(issue)}/findings", status=status, limit=1000))

    def questions(self, issue: str) -> list[Json]:
        return list(self.client.get(f"{issue_path(issue)}/questions", limit=1000))

    def change(self, issue: str, revision: str | None = None) -> Json:
        if not (revision := revision or self.issue(issue)["revision"]):
            raise ClientError(f"{issue} has no revision, and so no change.")
        return dict(self.client.get(f"{issue_path(issue)}/changes/{quote(revision, safe='', errors='replace')}"))
