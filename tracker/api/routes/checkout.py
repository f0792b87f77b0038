"""Taking and giving up an issue's lock."""

from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.checkout import checkout, claim_next, force_release, release
from reviews.core import events
from reviews.locks.attempts import RetryLimit
from reviews.models import Issue, Status
from reviews.queries.lookups import find_run
from reviews.queries.work import KINDS_OF_WORK, pool_is_empty
from tracker.api import inputs
from tracker.api.endpoint import LONGEST_SILENCE_SECONDS, Endpoint, Reply, operation
from tracker.api.shapes import issues as shapes
from tracker.server.messages import Wait

BUSY_RETRY_SECONDS = 2  # nothing tells a waiter that a row is free again


class CheckoutInput(inputs.Body):
    agent_id = inputs.optional_id()
    expected_statuses = inputs.BoundedList(
        child=inputs.Choice(Status.values), min_length=1, max_length=20, required=False
    )


class ClaimNextInput(inputs.Body):
    wait_seconds = inputs.wait_seconds()
    max_attempts = serializers.IntegerField(
        min_value=1,
        max_value=limits.ATTEMPTS,
        required=False,
        help_text="Claims that may fail before a person gets it.",
    )
    backoff_seconds = serializers.IntegerField(min_value=0, max_value=limits.BACKOFF_SECONDS, default=10)
    only = inputs.BoundedList(
        child=inputs.Choice(sorted(KINDS_OF_WORK)),
        min_length=1,
        max_length=20,
        required=False,
        help_text="Claim nothing else.",
    )


class ForceReleaseInput(inputs.Body):
    lock_epoch = serializers.IntegerField(
        min_value=0, required=False, source="expected_epoch", help_text="Refuse if the lock has been taken again since."
    )


class PreviousLock(TypedDict):
    checkoutRunId: UUID | None
    executionRunId: UUID | None


class ForceReleased(TypedDict):
    issue: shapes.IssueShape
    previous: PreviousLock


class Checkout(Endpoint):
    @operation(body=CheckoutInput)
    def post(self, issue: Issue, body: dict[str, Any]) -> shapes.IssueShape:
        """Take the issue's lock. Work becomes `in_progress`; a review changes in nothing else."""
        return shapes.issue(checkout(self.actor, issue, **body))


class Release(Endpoint):
    @operation()
    def post(self, issue: Issue) -> shapes.IssueShape:
        """Give up the lock. Work goes back to `todo`, unassigned."""
        return shapes.issue(release(self.actor, issue))


class ForceRelease(Endpoint):
    @operation(body=ForceReleaseInput)
    def post(self, issue: Issue, body: dict[str, Any]) -> ForceReleased:
        """Free the lock, whoever holds it. Takes a person."""
        done = force_release(self.actor, issue, **body)
        run_id = done.previous_holder.id if done.previous_holder else None
        return {"issue": shapes.issue(done.snapshot), "previous": {"checkoutRunId": run_id, "executionRunId": run_id}}


class ClaimNext(Endpoint):
    @operation(200, 204, body=ClaimNextInput)
    def post(self, body: dict[str, Any]) -> Reply[shapes.IssueShape]:
        """Lock the agent's next piece of work, waiting for one if asked to.

        Reviews come first, then its work in progress that no live run holds, then `todo` by priority.
        """
        limit = RetryLimit(body["max_attempts"], body["backoff_seconds"]) if "max_attempts" in body else None
        only = sorted(set(body.get("only", ())))
        busy = set[UUID]()
        if claimed := claim_next(self.actor, limit, only, busy=busy):
            return Reply(shapes.issue(claimed))
        return Reply(None, wait=self._wait(body["wait_seconds"], only, bool(busy)) if body["wait_seconds"] else None)

    def _wait(self, seconds: float, only: list[str], met_busy_rows: bool) -> Wait:
        run = find_run(self.actor, str(self.actor.run_id))
        return Wait(
            seconds,
            topics=[events.work_topic(run.company_id, run.agent_id), events.work_topic(run.company_id, None)],
            # Each replay renews the lease.
            retry=min(run.lease_seconds / 3, BUSY_RETRY_SECONDS if met_busy_rows else LONGEST_SILENCE_SECONDS),
            queue=" ".join([str(run.agent_id), *only]),
            drained=pool_is_empty(run.company_id),
        )


urlpatterns = [
    path("issues/<issue>/checkout", Checkout.as_view()),
    path("issues/<issue>/release", Release.as_view()),
    path("issues/<issue>/admin/force-release", ForceRelease.as_view()),
    path("agents/me/claim-next", ClaimNext.as_view()),
]
