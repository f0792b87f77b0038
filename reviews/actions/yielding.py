"""Pausing a run so that it can go on later, and asking again for a cleanup that failed."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction

from reviews import tokens
from reviews.actions.runs import lock_agent_key
from reviews.actors import SYSTEM, Actor
from reviews.core import authority, events, liveness
from reviews.issues.transaction import begin, finish, for_update
from reviews.models import Run, RunStatus
from reviews.refusals import Code, Refusal
from reviews.workspaces import occupancy

CAN_YIELD = (RunStatus.RUNNING, RunStatus.SUCCEEDED, RunStatus.FAILED)


@transaction.atomic
def yield_run(actor: Actor, run_id: UUID) -> Run:
    """From this commit the run's locks count as free, and any cleanup attempt in hand is superseded."""
    authority.require_own_run(actor, run_id)
    occupancy.lock(actor.company_ids[0])
    run, now = liveness.lock_own_run(actor, run_id)
    liveness.mark_lapse(run, now)
    if run.status == RunStatus.PAUSED:
        return run
    if run.status not in CAN_YIELD:
        message = f"This run is {run.status}, so it cannot yield. Open a new run."
        raise Refusal(Code.RUN_NOT_LIVE, message, runId=run.id, status=run.status)
    _require_workspace_intact(run)
    if run.cancel_request_id:
        message = "This run has been asked to stop, so it cannot yield. Finish it as cancelled."
        raise Refusal(Code.STATUS_MISMATCH, message, status=run.status, cancelRequestId=run.cancel_request_id)
    run.status, run.finished_at = RunStatus.PAUSED, None
    run.cleanup_attempt, run.cleanup_state = run.cleanup_attempt + 1, Run.CleanupState.WAITING
    run.save(update_fields=["status", "finished_at", "cleanup_attempt", "cleanup_state"])
    paused = events.event(actor, "run.paused", run, agentId=run.agent_id)
    events.publish([paused], [events.work_topic(run.company_id, run.agent_id)])
    return run


def _require_workspace_intact(run: Run) -> None:
    """The delete may have been this run's own, or that of another run that shared the workspace."""
    if not run.workspace or not run.finished_at:
        return
    sharing = Run.objects.filter(company_id=run.company_id, workspace=run.workspace)
    if deleter := sharing.filter(delete_cleanup_dispatched_at__gte=run.finished_at).first():
        raise Refusal(
            Code.CLEANUP_DISPATCHED,
            "The delete of this run's workspace has been sent, so it is too late to yield. Open a new run.",
            runId=run.id,
            deleteCleanupDispatchedAt=deleter.delete_cleanup_dispatched_at,
        )


@transaction.atomic
def resume_run(actor: Actor, seen: Run) -> tuple[Run, str]:
    """Returns the run, which holds no lock, and its new token. The old token stops working."""
    if actor.agent_id != seen.agent_id or not actor.key_id:
        raise Refusal(Code.FORBIDDEN, "A run is resumed with a key of its own agent.")
    _, key = lock_agent_key(actor)
    occupancy.lock(seen.company_id)
    seen.refresh_from_db()
    _require_paused(seen)
    # A lock that nobody has reaped yet would come back to life with the run.
    for issue in list(for_update().filter(lock__run=seen).order_by("id")):
        finish(begin(SYSTEM, issue, issue))
    run, now = liveness.lock_run(seen.id)
    _require_paused(run)
    occupancy.require_unreserved(run.company_id, run.workspace)
    token = tokens.new_run_token(run.company_id)
    run.status, run.key, run.token_hash = RunStatus.RUNNING, key, tokens.hash_token(token)
    run.lease_expires_at = now + timedelta(seconds=run.lease_seconds)
    run.process_state, run.process_host, run.process_pid, run.result = "", "", None, None
    run.outage, run.spent_attempt, run.lost_issue_ids = False, False, []
    run.resumptions += 1
    run.save()
    events.record(actor, "run.resumed", run, agentId=run.agent_id)
    return run, token


def _require_paused(run: Run) -> None:
    if run.status != RunStatus.PAUSED:
        raise Refusal(Code.STATUS_MISMATCH, f"The run is {run.status}. Only a paused run resumes.", status=run.status)


@transaction.atomic
def retry_cleanup(actor: Actor, seen: Run) -> Run:
    """Start a new attempt. The mark of the failed one stays, because its delete may have arrived."""
    authority.require_person(actor, seen.company_id, "retry a cleanup")
    run, _ = liveness.lock_run(seen.id)
    if run.cleanup_state not in (Run.CleanupState.FAILED, Run.CleanupState.SKIPPED):
        message = "Only a cleanup that failed or was skipped can be retried."
        raise Refusal(Code.STATUS_MISMATCH, message, cleanupState=run.cleanup_state)
    run.cleanup_attempt, run.cleanup_state = run.cleanup_attempt + 1, Run.CleanupState.WAITING
    run.save(update_fields=["cleanup_attempt", "cleanup_state"])
    events.record(actor, "run.cleanup_retried", run, attempt=run.cleanup_attempt)
    return run
