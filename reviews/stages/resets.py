"""The columns that closing a stage, cancelling and reopening put back, for one issue and for a cascade's many alike."""

from datetime import datetime
from typing import Any

from reviews.models import Issue, ReviewStatus, Status

Columns = dict[str, Any]


def apply(issue: Issue, columns: Columns) -> None:
    for column, value in columns.items():
        setattr(issue, column, value)


def stage_closed() -> Columns:
    return {
        "opening_id": None,
        "opened_at": None,
        "deadline_at": None,
        "pinned_agent_id": None,
        "pinned_user_id": None,
        "co_reviewer_ids": [],
        "escalated": False,
    }


def no_approvals() -> Columns:
    return {"passed_stage_ids": [], "standing_vote_ids": []}


def unflagged() -> Columns:
    return {"flagged_user_id": None, "flag_reason": "", "flagged_at": None}


def cancelled(now: datetime, *, in_review: bool) -> Columns:
    review = stage_closed() | {"review_status": ReviewStatus.IDLE} if in_review else {}
    waits: Columns = {"open_question_ids": [], "failed_agent_id": None}
    closing = {"status": Status.CANCELLED, "completed_at": None, "cancelled_at": now, "closed_by_import": False}
    return review | waits | unflagged() | closing


def reopened(*, keeps_submission: bool = False) -> Columns:
    """No approval, objection or escalation outlives a reopening. A review that is restored keeps its stages."""
    submission: Columns = {} if keeps_submission else {"frozen_stage_ids": []}
    return {
        **submission,
        **no_approvals(),
        **unflagged(),
        "status": Status.TODO,
        "completed_at": None,
        "cancelled_at": None,
        "closed_by_import": False,
        "review_status": "",
        "stage_id": None,
        "escalated_stage_ids": [],
        "last_decision_id": None,
        "last_decision_outcome": "",
        "rounds": 0,
        "objecting_stage_index": 0,
    }
