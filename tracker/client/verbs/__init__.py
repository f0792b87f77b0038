"""The everyday verbs, shared by the commands and the MCP server. They take names where the API takes ids."""

from typing import Literal

from tracker.client.environment import identity
from tracker.client.http import Json
from tracker.client.verbs.editing import Editing
from tracker.client.verbs.reviewing import Reviewing, submitting_status
from tracker.client.verbs.session import is_company
from tracker.client.verbs.team import Staffing
from tracker.client.verbs.waiting import Waiting

__all__ = ["Duty", "Priority", "Status", "Verbs", "duty_at", "duty_for", "is_company", "submitting_status"]

Status = Literal["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"]
Priority = Literal["critical", "high", "medium", "low"]
Duty = Literal["work", "review", "check", "merge"]


def duty_at(stage_type: str) -> Duty:
    return "check" if stage_type == "check" else "merge" if stage_type == "merge" else "review"


def duty_for(issue: Json) -> Duty:
    """What the issue needs now."""
    return duty_at(issue["executionState"]["currentStageType"]) if issue["status"] == "in_review" else "work"


class Verbs(Editing, Reviewing, Waiting, Staffing):
    @classmethod
    def from_environment(cls, company: str | None = None) -> "Verbs":
        found = identity()
        return cls(found.client, company or found.company)
