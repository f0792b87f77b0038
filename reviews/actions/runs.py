"""A run's life: opening, heartbeats, finishing and being cancelled."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction

from reviews import db, tokens
from reviews.actions.sweep import attend_to
from reviews.actors import Actor
from reviews.core import authority, events, liveness
from reviews.costs import budgets
from reviews.costs.usage import Usage, record_usage
from reviews.issues.transaction import for_update, reassess
from reviews.locks import recoveries
from reviews.models import Agent, ApiKey, Event, ProcessState, Run, RunStatus
from reviews.refusals import Code, Refusal
from reviews.workspaces import occupancy

DEFAULT_LEASE_SECONDS = 300
UNENDED = (RunStatus.RUNNING, RunStatus.PAUSED)
CANCEL_REQUEST = ["cancel_request_id", "cancel_requested_at", "cancel_acknowledged_at", "cancel_deadline"]


@dataclass(frozen=True)
class Process:
    state: str
    host: str = ""
    pid: int | None = None


@transaction.atomic
def open_run(
    actor: Actor, *, lease_seconds: int = DEFAULT_LEASE_SECONDS, workspace: str = "", cleanup: str = Run.Cleanup.KEEP
) -> tuple[Run, str]:
    """Returns the run and its token, which is not stored."""
    agent, key = lock_agent_key(actor)
    occupancy.enter(agent.company_id, workspace)
    token, now = tokens.new_run_token(agent.company_id), db.now()
    run = Run.objects.create(
        company_id=agent.company_id,
        agent=agent,
        key=key,
        token_hash=tokens.hash_token(token),
        lease_seconds=lease_seconds,
        lease_expires_at=now + timedelta(seconds=lease_seconds),
        workspace=workspace,
        cleanup=cleanup,
        created_at=now,
    )
    run.now = now
    events.record(actor, "run.started", run, agentId=run.agent_id)
    return run, token


def lock_agent_key(actor: Actor) -> tuple[Agent, ApiKey]:
    """The acting agent and its key, held so that neither a pause nor a revocation can miss a run that starts now."""
    if not (actor.agent_id and actor.key_id):
        raise Refusal(Code.FORBIDDEN, "Runs are opened with an agent's key.")
    agent = Agent.objects.select_for_update(no_key=True).get(id=actor.agent_id)
    key = ApiKey.objects.get(id=actor.key_id)
    if key.revoked_at:
        raise Refusal(Code.UNAUTHENTICATED, "This key has been revoked. Ask an admin for a new one.")
    if agent.status == Agent.Status.PAUSED:
        raise Refusal(Code.FORBIDDEN, "This agent is paused. Ask an admin to resume it.")
    return agent, key


@transaction.atomic
def heartbeat(
    actor: Actor,
    run_id: UUID,
    *,
    process: Process | None = None,
    workspace: str | None = None,
    cancel_request_id: UUID | None = None,
) -> Run:
    authority.require_own_run(actor, run_id)
    if workspace and not Run.objects.filter(id=run_id, workspace=workspace).exists():
        occupancy.enter(actor.company_ids[0], workspace)
    run, now = liveness.lock_own_run(actor, run_id)
    reported = []
    if process and (process.state, process.host, process.pid) != (run.process_state, run.process_host, run.process_pid):
        run.process_state, run.process_host, run.process_pid = process.state, process.host, process.pid
        reported += ["process_state", "process_host", "process_pid"]
        events.record(actor, "run.process_reported", run, state=process.state, host=process.host, pid=process.pid)
    if workspace is not None:
        run.workspace = workspace
        reported.append("workspace")
    liveness.renew_lease(run, now, *reported)
    _acknowledge(run, cancel_request_id, now)
    return run


@transaction.atomic
def finish_run(
    actor: Actor,
    run_id: UUID,
    *,
    status: str,
    result: Any = None,
    cancel_request_id: UUID | None = None,
    outage: bool = False,
    settle: bool = False,
    usage: Usage | None = None,
) -> Run:
    """End the run. If it was lost, keep the result and take it as word that the process is gone, but revive nothing.

    With `settle`, its issues move on now and not at the next sweep, unless their rows are busy.
    """
    authority.require_own_run(actor, run_id)
    agent = budgets.lock_agent(actor.agent_id) if usage and actor.agent_id else None
    run, now = liveness.lock_own_run(actor, run_id)
    if usage and agent:  # it was spent, however the run has ended
        record_usage(run, usage, now)
        budgets.reckon(agent, now)
    happened = liveness.mark_lapse(run, now)
    exited = ProcessState.CANCELLED_CLEANLY if status == RunStatus.CANCELLED else ProcessState.COMPLETED
    recovered: list[UUID] = []
    if run.status == RunStatus.RUNNING:
        run.outage = outage
        happened.append(liveness.end_run(actor, run, status, now, exited))
    elif run.status == RunStatus.PAUSED:
        # A process yields and then exits. The run stays paused, whichever of the two reports arrives first.
        run.process_state = exited
    elif run.process_state in (ProcessState.UNCERTAIN, ProcessState.CONFIRMED_GONE):
        run.process_state = exited
        happened.append(events.event(actor, "run.late_result", run, reportedStatus=status))
        recovered = recoveries.resolve_for_run(actor, run, "late_result", now)
    else:
        return run
    run.result = result
    run.save(update_fields=["result", "process_state", "outage"])
    _acknowledge(run, cancel_request_id, now)
    events.publish(happened, [events.work_topic(run.company_id, run.agent_id)])
    reassess(recovered)
    if settle:
        for issue in for_update(skip_locked=True).filter(lock__run=run):
            attend_to(issue)
        run.refresh_from_db(fields=["spent_attempt"])
    return run


@transaction.atomic
def discard_run(actor: Actor, run_id: UUID) -> None:
    """Forget a run that only waited for work."""
    authority.require_own_run(actor, run_id)
    run, _ = liveness.lock_own_run(actor, run_id)
    has_reported = run.process_host or run.workspace or run.result is not None or run.usage
    if has_reported or run.claims.exists() or run.log_chunks.exists():
        raise Refusal(Code.STATUS_MISMATCH, "This run has done something, so it stays on record. Finish it.")
    events.record(actor, "run.discarded", run, agentId=run.agent_id)
    run.delete()


def _acknowledge(run: Run, cancel_request_id: UUID | None, now: datetime) -> None:
    """By id, so that acknowledging an old request never clears a newer one."""
    if cancel_request_id and cancel_request_id == run.cancel_request_id and not run.cancel_acknowledged_at:
        run.cancel_acknowledged_at = now
        run.save(update_fields=["cancel_acknowledged_at"])


@transaction.atomic
def cancel_run(actor: Actor, run: Run, *, grace_seconds: int = 0) -> Run:
    """End the run now, or ask its process to stop and end it when the grace is over."""
    authority.require_person(actor, run.company_id, "cancel a run")
    return stop_runs(actor, [run.id], grace_seconds, reason="requested")[0]


def stop_runs(actor: Actor, run_ids: Iterable[UUID], grace_seconds: int = 0, **why: object) -> list[Run]:
    """Cancel runs of one company in the caller's transaction, which has settled authority.

    `why` goes into their events: a `reason`, and the id of whatever gave it.
    """
    runs, now = liveness.lock_runs(run_ids)
    happened: list[Event] = []
    for run in runs.values():
        happened += liveness.mark_lapse(run, now, save=False)
        if run.status == RunStatus.RUNNING and grace_seconds:
            stop = _request_cancel(actor, run, now, grace_seconds)
        elif run.status in UNENDED:
            stop = liveness.end_run(actor, run, RunStatus.CANCELLED, now, save=False)
        else:
            continue
        stop.details |= why
        happened.append(stop)
    Run.objects.bulk_update(runs.values(), [*liveness.ENDING, *CANCEL_REQUEST])
    events.publish(happened, [events.work_topic(run.company_id, run.agent_id) for run in runs.values()])
    return list(runs.values())


def _request_cancel(actor: Actor, run: Run, now: datetime, grace_seconds: int) -> Event:
    deadline = now + timedelta(seconds=grace_seconds)
    run.cancel_request_id, run.cancel_requested_at, run.cancel_acknowledged_at = uuid.uuid4(), now, None
    run.cancel_deadline = min(deadline, run.cancel_deadline or deadline)
    return events.event(
        actor, "run.cancel_requested", run, cancelRequestId=run.cancel_request_id, deadline=run.cancel_deadline
    )
