"""Pointing an agent to an issue, and dismissing that."""

from typing import Any

from django.urls import path
from typing_extensions import TypedDict

from reviews.actions.wakes import dismiss_wakes, wake_agent
from reviews.models import Agent, Issue
from reviews.queries.issues import find_issue
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class WakePayload(inputs.Input):
    issue_id = inputs.Text(64, required=False)


class WakeInput(inputs.Body):
    ignored = ("source", "triggerDetail", "reason", "forceFreshSession")

    payload = WakePayload(required=False, allow_null=True)


class WakeAnswer(TypedDict):
    status: str
    reason: str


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
    path("issues/<issue>/wakes", Wakes.as_view()),
    path("agents/<agent>/wakeup", WakeAgent.as_view()),
]
