"""What a run needs to know before it starts on an issue."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews.queries.issues import Snapshot, find_snapshot
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.shapes import comments as comment_shapes
from tracker.api.shapes import issues as shapes
from tracker.api.shapes.questions import QuestionShape, question

LATEST_QUESTIONS = 20


class ContextQuery(inputs.Query):
    wake_comment_id = inputs.Id(required=False)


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
    questions: list[QuestionShape]
    project: None
    goal: None
    currentExecutionWorkspace: None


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
            "ancestors": shapes.ancestors(row),
            "wakeComment": comment_shapes.comment(woken_by, row.company_id) if woken_by else None,
            "commentCursor": {
                "totalComments": row.comments.count(),
                "latestCommentId": latest[0],
                "latestCommentAt": latest[1],
            },
            "questions": [question(each) for each in reversed(row.questions.reverse()[:LATEST_QUESTIONS])],
            "project": None,
            "goal": None,
            "currentExecutionWorkspace": None,
        }


urlpatterns = [
    path("issues/<issue>/heartbeat-context", HeartbeatContext.as_view()),
]
