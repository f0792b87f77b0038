"""What the caller has to do, and what it needs to know to start."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews.actions.wakes import dismiss_wakes, wake_agent
from reviews.models import Agent, Issue
from reviews.queries.issues import Snapshot, find_issue, find_snapshot
from reviews.queries.lookups import find_agent
from reviews.queries.work import InboxRow, inbox
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.routes.issues import ancestors
from tracker.api.shapes import comments as comment_shapes
from tracker.api.shapes import issues as shapes


class InboxQuery(inputs.Query):
    limit = inputs.Limit()


class ContextQuery(inputs.Query):
    wake_comment_id = inputs.Id(required=False)


class WakePayload(inputs.Input):
    issue_id = inputs.Text(64, required=False)


class WakeInput(inputs.Body):
    ignored = ("source", "triggerDetail", "reason", "forceFreshSession")

    payload = WakePayload(required=False, allow_null=True)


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
    dependencyReady: bool
    unresolvedBlockerCount: int
    unresolvedBlockerIssueIds: list[UUID]
    wakeReasons: list[str]
    wakeCommentId: UUID | None
    projectId: None
    goalId: None


class CommentCursor(TypedDict):
    totalComments: int
    latestCommentId: UUID | None
    latestCommentAt: datetime | None


class Context(TypedDict):
    issue: shapes.IssueShape
    executionState: shapes.StateShape | None
    ancestors: list[shapes.IssueSummary]
    wakeComment: comment_shapes.CommentShape | None
    commentCursor: CommentCursor
    project: None
    goal: None
    currentExecutionWorkspace: None


class WakeAnswer(TypedDict):
    status: str
    reason: str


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
        "dependencyReady": not row.unresolved_blocker_ids,
        "unresolvedBlockerCount": len(row.unresolved_blocker_ids),
        "unresolvedBlockerIssueIds": row.unresolved_blocker_ids,
        "wakeReasons": list(dict.fromkeys(wake.reason for wake in row.wakes)),
        "wakeCommentId": next((wake.comment_id for wake in reversed(row.wakes) if wake.comment_id), None),
        "projectId": None,
        "goalId": None,
    }


class Inbox(Endpoint):
    @operation(query=InboxQuery)
    def get(self, query: dict[str, Any]) -> list[InboxItem]:
        """List the caller's reviews, mentions and work, most pressing first."""
        me = self.actor.principal
        return [item(row) for row in inbox(self.actor, me, query["limit"])] if me else []


class AgentInbox(Endpoint):
    @operation(query=InboxQuery)
    def get(self, query: dict[str, Any]) -> list[InboxItem]:
        """The same as /me/inbox, for agents only."""
        return [item(row) for row in inbox(self.actor, find_agent(self.actor, "me").principal, query["limit"])]


class HeartbeatContext(Endpoint):
    def find(self, name: str, reference: str) -> object:
        return find_snapshot(self.actor, reference)

    @operation(query=ContextQuery)
    def get(self, issue: Snapshot, query: dict[str, Any]) -> Context:
        """Read what a run needs before it starts on the issue."""
        row, shown = issue.issue, shapes.issue(issue)
        latest = row.comments.order_by("-created_at").values_list("id", "created_at").first() or (None, None)
        woken_by = row.comments.filter(id=query["wake_comment_id"]).first() if query else None
        return {
            "issue": shown,
            "executionState": shown["executionState"],
            "ancestors": ancestors(row),
            "wakeComment": comment_shapes.comment(woken_by, row.company_id) if woken_by else None,
            "commentCursor": {
                "totalComments": row.comments.count(),
                "latestCommentId": latest[0],
                "latestCommentAt": latest[1],
            },
            "project": None,
            "goal": None,
            "currentExecutionWorkspace": None,
        }


class Wakes(Endpoint):
    @operation()
    def delete(self, issue: Issue) -> None:
        """Dismiss the calling agent's wakes for this issue."""
        dismiss_wakes(self.actor, issue)


class WakeAgent(Endpoint):
    @operation(202, body=WakeInput)
    def post(self, agent: Agent, body: dict[str, Any]) -> WakeAnswer:
        """Put an issue in the agent's inbox. Baton starts no run, so the status is always `skipped`."""
        if reference := (body.get("payload") or {}).get("issue_id"):
            wake_agent(self.actor, agent, find_issue(self.actor, reference))
            return {"status": "skipped", "reason": "Baton launches no runs. The issue is in the agent's inbox."}
        return {"status": "skipped", "reason": "Baton launches no runs. Send payload.issueId to point out an issue."}


urlpatterns = [
    path("me/inbox", Inbox.as_view()),
    path("agents/me/inbox-lite", AgentInbox.as_view()),
    path("issues/<issue>/heartbeat-context", HeartbeatContext.as_view()),
    path("issues/<issue>/wakes", Wakes.as_view()),
    path("agents/<agent>/wakeup", WakeAgent.as_view()),
]
