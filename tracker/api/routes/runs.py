"""Opening, reporting on, cancelling and listing runs."""

from collections.abc import Iterator
from typing import Any

import django_filters
from django.db.models import QuerySet
from django.urls import path
from rest_framework import serializers

from reviews import limits
from reviews.actions.runs import Process, cancel_run, discard_run, finish_run, heartbeat, open_run
from reviews.actions.yielding import resume_run, retry_cleanup, yield_run
from reviews.costs.usage import Usage
from reviews.models import Company, Issue, ProcessState, Run, RunStatus, live_run
from reviews.queries.issues import LONG_TEXTS
from reviews.queries.lookups import visible_runs
from reviews.queries.texts import each_in_full
from tracker.api import inputs, wire
from tracker.api.endpoint import Endpoint, Reply, operation
from tracker.api.filtering import AnyOf, Filters
from tracker.api.shapes import issues as issue_shapes
from tracker.api.shapes import runs as shapes


class NewRun(inputs.Body):
    lease_seconds = serializers.IntegerField(min_value=1, max_value=limits.LEASE_SECONDS, required=False)
    workspace = inputs.OptionalText(limits.WORKSPACE_LENGTH)
    cleanup = inputs.Choice(Run.Cleanup.values, required=False)


class ProcessInput(inputs.Input):
    state = inputs.Choice([ProcessState.LAUNCH_INTENDED.value, ProcessState.STARTED.value])
    host = inputs.OptionalText(255)
    pid = serializers.IntegerField(min_value=1, max_value=2**31 - 1, required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> Process:
        return Process(**attrs)


class HeartbeatInput(inputs.Body):
    process = ProcessInput(required=False, allow_null=True)
    workspace = inputs.Text(limits.WORKSPACE_LENGTH, required=False, allow_null=True)
    cancel_request_id = inputs.optional_id()


class UsageInput(inputs.Input):
    model = inputs.OptionalText(limits.MODEL_LENGTH)
    input_tokens = inputs.token_count(min_value=0)
    output_tokens = inputs.token_count(min_value=0)
    cost_usd = inputs.Dollars(min_value=0)

    def validate(self, attrs: dict[str, Any]) -> Usage:
        return Usage(**attrs)


class FinishInput(inputs.Body):
    status = inputs.Choice([RunStatus.SUCCEEDED.value, RunStatus.FAILED.value, RunStatus.CANCELLED.value])
    result = serializers.JSONField(required=False, allow_null=True)
    cancel_request_id = inputs.optional_id()
    outage = serializers.BooleanField(required=False, help_text="It failed through no fault of its issue's.")
    settle = serializers.BooleanField(required=False, help_text="Free its issues now, so that spentAttempt is known.")
    usage = UsageInput(required=False, allow_null=True, help_text="Counted once, even if the run was lost.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("outage") and attrs["status"] != RunStatus.FAILED:
            raise serializers.ValidationError({"outage": "A run that had an outage has failed."})
        if len(wire.encode(attrs.get("result"))) > limits.RESULT_BYTES:
            raise serializers.ValidationError({"result": f"A result is at most {limits.RESULT_BYTES} bytes of JSON."})
        return attrs


class CancelInput(inputs.Body):
    grace_seconds = serializers.IntegerField(min_value=0, max_value=limits.GRACE_SECONDS, required=False)


class RunFilters(Filters):
    agentId = django_filters.UUIDFilter("agent_id")
    status = AnyOf(choices=RunStatus.choices)


def listed(runs: QuerySet[Run], query: dict[str, Any], order: str = "-created_at") -> Iterator[shapes.RunShape]:
    return map(shapes.run, each_in_full(runs.order_by(order)[inputs.page(query)], "result"))


class OpenRun(Endpoint):
    @operation(201, body=NewRun, holds_secret=True, takes_agent_key=True)
    def post(self, body: dict[str, Any]) -> shapes.RunWithToken:
        """Open a run, with an agent's key. Its token is shown once."""
        return shapes.run_with_token(*open_run(self.actor, **body))


class OneRun(Endpoint):
    @operation()
    def get(self, run: Run) -> shapes.RunShape:
        """Read a run."""
        return shapes.run(run)

    @operation(204)
    def delete(self, run: Run) -> None:
        """Forget a run that only waited for work, with its own token."""
        discard_run(self.actor, run.id)


class Heartbeat(Endpoint):
    @operation(body=HeartbeatInput)
    def post(self, run: Run, body: dict[str, Any]) -> shapes.RunShape:
        """Renew the run's lease, and learn of any cancel request."""
        return shapes.run(heartbeat(self.actor, run.id, **body))


class FinishRun(Endpoint):
    @operation(body=FinishInput)
    def post(self, run: Run, body: dict[str, Any]) -> shapes.RunShape:
        """End the run. A lost run's result is kept, and confirms that its process is gone."""
        return shapes.run(finish_run(self.actor, run.id, **body))


class CancelRun(Endpoint):
    @operation(body=CancelInput)
    def post(self, run: Run, body: dict[str, Any]) -> shapes.RunShape:
        """End the run now, or ask it to stop within a grace period. Takes a person."""
        return shapes.run(cancel_run(self.actor, run, **body))


class YieldRun(Endpoint):
    @operation()
    def post(self, run: Run) -> shapes.RunShape:
        """Pause the run: its locks are freed and its workspace is kept."""
        return shapes.run(yield_run(self.actor, run.id))


class ResumeRun(Endpoint):
    @operation(holds_secret=True, takes_agent_key=True)
    def post(self, run: Run) -> shapes.RunWithToken:
        """Resume a paused run, with its agent's key. Its new token is shown once."""
        return shapes.run_with_token(*resume_run(self.actor, run))


class RetryCleanup(Endpoint):
    @operation()
    def post(self, run: Run) -> shapes.RunShape:
        """Ask again for a cleanup that failed or was skipped. Takes a person."""
        return shapes.run(retry_cleanup(self.actor, run))


class RunIssues(Endpoint):
    @operation(query=inputs.Page)
    def get(self, run: Run, query: dict[str, Any]) -> list[issue_shapes.IssueSummary]:
        """List the issues that the run has claimed."""
        issues = Issue.objects.filter(claims__run=run).defer(*LONG_TEXTS).order_by("claims__claimed_at")
        return [issue_shapes.summary(issue) for issue in issues[inputs.page(query)]]


class CompanyRuns(Endpoint):
    filterset_class = RunFilters
    queryset = Run.objects.none()

    @operation(query=inputs.Page)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[shapes.RunShape]:
        """List the company's runs, newest first."""
        return listed(RunFilters.narrow(visible_runs(self.actor).filter(company=company), self.request), query)


class CompanyLiveRuns(Endpoint):
    @operation(query=inputs.Page)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[shapes.RunShape]:
        """List the company's live runs."""
        return listed(visible_runs(self.actor).filter(live_run(), company=company), query)


class IssueRunPage(inputs.Page):
    by_claim = serializers.BooleanField(default=False, help_text="Order by the claim. A run may start long before it.")


class IssueRuns(Endpoint):
    @operation(query=IssueRunPage)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[shapes.RunShape]:
        """List the runs that have claimed the issue, newest first."""
        order = "-claims__claimed_at" if query["by_claim"] else "-created_at"
        return listed(visible_runs(self.actor).filter(claims__issue=issue), query, order)


class IssueLiveRuns(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[shapes.RunShape]:
        """List the live runs that have claimed the issue."""
        return listed(visible_runs(self.actor).filter(live_run(), claims__issue=issue), query)


class ActiveRun(Endpoint):
    @operation()
    def get(self, issue: Issue) -> Reply[shapes.RunShape | None]:
        """Read the live run that holds the issue, or null."""
        holder = visible_runs(self.actor).filter(live_run(), locks__issue=issue).first()
        return Reply(shapes.run(holder) if holder else None, status=200)


urlpatterns = [
    path("agents/me/runs", OpenRun.as_view()),
    path("heartbeat-runs/<run>", OneRun.as_view()),
    path("heartbeat-runs/<run>/heartbeat", Heartbeat.as_view()),
    path("heartbeat-runs/<run>/finish", FinishRun.as_view()),
    path("heartbeat-runs/<run>/cancel", CancelRun.as_view()),
    path("heartbeat-runs/<run>/yield", YieldRun.as_view()),
    path("heartbeat-runs/<run>/resume", ResumeRun.as_view()),
    path("heartbeat-runs/<run>/retry-cleanup", RetryCleanup.as_view()),
    path("heartbeat-runs/<run>/issues", RunIssues.as_view()),
    path("companies/<company>/heartbeat-runs", CompanyRuns.as_view()),
    path("companies/<company>/live-runs", CompanyLiveRuns.as_view()),
    path("issues/<issue>/runs", IssueRuns.as_view()),
    path("issues/<issue>/live-runs", IssueLiveRuns.as_view()),
    path("issues/<issue>/active-run", ActiveRun.as_view()),
]
