"""The recoveries of lost runs."""

from typing import Any

from django.urls import path

from reviews.actions.recoveries import confirm_recovery, confirm_run_gone
from reviews.models import Issue, Recovery, Run
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.shapes import runs as shapes


class IssueRecoveries(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> list[shapes.RecoveryShape]:
        """List the issue's recoveries, oldest first."""
        return [shapes.recovery(row) for row in issue.recoveries.order_by("created_at")[inputs.page(query)]]


class RunRecoveries(Endpoint):
    @operation(query=inputs.Page)
    def get(self, run: Run, query: dict[str, Any]) -> list[shapes.RecoveryShape]:
        """List the recoveries that a lost run left."""
        return [shapes.recovery(row) for row in run.recoveries.order_by("created_at")[inputs.page(query)]]


class ConfirmRecovery(Endpoint):
    @operation()
    def post(self, recovery: Recovery) -> shapes.RecoveryShape:
        """Confirm that the lost run has no process left. Takes the owner, an admin or the run's own token."""
        return shapes.recovery(confirm_recovery(self.actor, recovery))


class ConfirmRunGone(Endpoint):
    @operation()
    def post(self, run: Run) -> shapes.RunShape:
        """Confirm that a lost run has no process left, whether or not it held an issue. Takes an admin."""
        return shapes.run(confirm_run_gone(self.actor, run))


urlpatterns = [
    path("issues/<issue>/recoveries", IssueRecoveries.as_view()),
    path("heartbeat-runs/<run>/recoveries", RunRecoveries.as_view()),
    path("heartbeat-runs/<run>/confirm", ConfirmRunGone.as_view()),
    path("recoveries/<recovery>/confirm", ConfirmRecovery.as_view()),
]
