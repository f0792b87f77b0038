"""Deleting the workspaces of ended runs, behind the delete fence.

The run's own row says that a cleanup is due, so no way of ending a run can forget to ask for one.
"""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now

from reviews.actors import SYSTEM
from reviews.core import events, liveness
from reviews.models import Claim, Run, RunStatus
from reviews.models.journals import Journal, JournalStep
from reviews.models.runs import AWAITS_CLEANUP
from reviews.workspaces import hook, journaling, occupancy


def _needs_workspace() -> Q:
    """A run that may be at work, may be resumed, or may still yield."""
    grace = timedelta(seconds=settings.BATON_CLEANUP_GRACE_SECONDS)
    return occupancy.MAY_BE_AT_WORK | Q(status=RunStatus.PAUSED) | Q(finished_at__gt=Now() - grace)


def due(limit: int) -> dict[UUID, int]:
    """Runs whose workspaces look free to delete, each with its current attempt. `dispatch` makes sure."""
    same = Run.objects.filter(company=OuterRef("company"), workspace=OuterRef("workspace")).exclude(workspace="")
    free = Run.objects.filter(AWAITS_CLEANUP, ~Exists(same.filter(_needs_workspace()))).order_by("-finished_at")
    return dict(free.values_list("id", "cleanup_attempt")[:limit])


@transaction.atomic
def dispatch(run_id: UUID, attempt: int) -> None:
    """The fence. The mark commits with the job that sends the delete, so it is there before the delete is sent."""
    seen = Run.objects.select_related("company").get(id=run_id)
    users = occupancy.lock_users(seen.company_id, [seen.workspace])
    run, now = liveness.lock_run(run_id)
    if (run.cleanup_attempt, run.cleanup_state) != (attempt, Run.CleanupState.WAITING):
        return
    if users.filter(_needs_workspace()).exists() or occupancy.reservations(run.company_id, [run.workspace]).exists():
        return
    if not seen.company.workspace_hook_url:
        _settle(run_id, Run.CleanupState.SKIPPED, reason="The company has no workspace hook.")
        return
    run.cleanup_state, run.delete_cleanup_dispatched_at = Run.CleanupState.DISPATCHED, now
    run.save(update_fields=["cleanup_state", "delete_cleanup_dispatched_at"])
    issue_id = Claim.objects.filter(run=run).order_by("-claimed_at").values_list("issue_id", flat=True).first()
    step = JournalStep(action=hook.DELETE, target=run.workspace, arguments={"issueId": issue_id, "runId": run.id})
    journaling.start(CLEANUP, journaling.open_journal(CLEANUP, run.company_id, [step]))
    events.record(SYSTEM, "run.cleanup_dispatched", run, workspace=run.workspace, attempt=attempt)


def _settle(run_id: UUID, state: str, **details: str) -> None:
    run, _ = liveness.lock_run(run_id)
    run.cleanup_state = state
    run.save(update_fields=["cleanup_state"])
    events.record(SYSTEM, f"run.cleanup_{state}", run, workspace=run.workspace, **details)


class Cleanup(hook.HookOperation):
    """One step, which cannot be undone."""

    kind = "cleanup"

    def is_ready(self, journal: Journal) -> bool:
        return True

    def commit(self, journal: Journal) -> None:
        self._end(journal, Run.CleanupState.DELETED)

    def unwound(self, journal: Journal) -> None:
        self._end(journal, Run.CleanupState.FAILED, error=journal.error)

    def _end(self, journal: Journal, state: str, **details: str) -> None:
        """The run and its events keep the outcome, so the journal can go."""
        _settle(UUID(journal.steps.get().arguments["runId"]), state, **details)
        journal.delete()


CLEANUP = Cleanup()
