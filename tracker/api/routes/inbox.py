"""What the caller has to do."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews.queries.lookups import find_agent
from reviews.queries.texts import with_texts
from reviews.queries.work import InboxRow, inbox
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.shapes import issues as shapes


class InboxQuery(inputs.Query):
    limit = inputs.Limit()


class ActiveRun(TypedDict):
    id: UUID
    agentId: UUID
    status: str
    leaseExpiresAt: datetime


class InboxItem(shapes.IssueSummary):
    companyId: UUID
    parentId: UUID | None
    revision: str | None
    updatedAt: datetime
    activeRun: ActiveRun | None
    executionState: shapes.StateShape | None
    flag: shapes.FlagShape | None
    waitingFor: shapes.WaitShape | None
    dependencyReady: bool
    unresolvedBlockerCount: int
    unresolvedBlockerIssueIds: list[UUID]
    wakeReasons: list[str]
    wakeCommentId: UUID | None
    projectId: None
    goalId: None


def item(row: InboxRow) -> InboxItem:
    issue, holder = row.snapshot.issue, row.snapshot.holder
    active = None
    if holder:
        active = ActiveRun(
            id=holder.id, agentId=holder.agent_id, status=holder.status, leaseExpiresAt=holder.lease_expires_at
        )
    return {
        **shapes.summary(issue),
        "companyId": issue.company_id,
        "parentId": issue.parent_id,
        "revision": issue.revision or None,
        "updatedAt": issue.updated_at,
        "activeRun": active,
        "executionState": shapes.state(row.snapshot),
        "flag": shapes.flag(issue),
        "waitingFor": shapes.waiting_for(row.snapshot),
        "dependencyReady": not row.unresolved_blocker_ids,
        "unresolvedBlockerCount": len(row.unresolved_blocker_ids),
        "unresolvedBlockerIssueIds": row.unresolved_blocker_ids,
        "wakeReasons": list(dict.fromkeys(wake.reason for wake in row.wakes)),
        "wakeCommentId": next((wake.comment_id for wake in reversed(row.wakes) if wake.comment_id), None),
        "projectId": None,
        "goalId": None,
    }


def _items(rows: list[InboxRow]) -> Iterator[InboxItem]:
    return map(item, with_texts(rows, lambda row: row.snapshot.issue, "review_instructions"))


class Inbox(Endpoint):
    @operation(query=InboxQuery)
    def get(self, query: dict[str, Any]) -> Iterator[InboxItem]:
        """List the caller's reviews, mentions and work, most pressing first."""
        me = self.actor.principal
        return _items(inbox(self.actor, me, query["limit"]) if me else [])


class AgentInbox(Endpoint):
    @operation(query=InboxQuery)
    def get(self, query: dict[str, Any]) -> Iterator[InboxItem]:
        """The same as /me/inbox, for agents only."""
        return _items(inbox(self.actor, find_agent(self.actor, "me").principal, query["limit"]))


urlpatterns = [
    path("me/inbox", Inbox.as_view()),
    path("agents/me/inbox-lite", AgentInbox.as_view()),
]
