"""Locking a run, proving that it is live, and ending it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from reviews import db
from reviews.actors import SYSTEM, Actor
from reviews.core import events
from reviews.db import sql
from reviews.db.sql import Slot, among, compiled
from reviews.models import Event, ProcessState, Run, RunStatus
from reviews.refusals import Code, Refusal, not_found

# The columns that ending a run changes.
ENDING = ["status", "finished_at", "process_state"]


@compiled
def _locked(ids: Slot) -> QuerySet[Run]:
    return Run.objects.filter(among("id", ids)).order_by("id").select_for_update(no_key=True)


def lock_runs(ids: Iterable[UUID | None]) -> tuple[dict[UUID, Run], datetime]:
    """Lock runs in id order, after any issues, and only then read the time."""
    wanted = list({id for id in ids if id})
    locked = _locked.with_times(wanted) if wanted else []
    now = max(moment for _, moment in locked) if locked else db.now()
    for run, _ in locked:
        run.now = now
    return {run.id: run for run, _ in locked}, now


def lock_run(run_id: UUID) -> tuple[Run, datetime]:
    runs, now = lock_runs([run_id])
    if not runs:
        raise not_found("run")
    return runs[run_id], now


def lock_own_run(actor: Actor, run_id: UUID) -> tuple[Run, datetime]:
    """For a run's report on itself, which it may make when it is no longer live."""
    run, now = lock_run(run_id)
    _require_current_token(actor, run)
    return run, now


def _require_current_token(actor: Actor, run: Run) -> None:
    """A resume may have replaced the token while the request waited for the run's row."""
    if actor.token_hash and actor.token_hash != bytes(run.token_hash):
        raise Refusal(Code.RUN_NOT_LIVE, "This run has been resumed under a new token. Stop its work.", runId=run.id)


def renew_lease(run: Run, now: datetime, *also_changed: str, batch: sql.Batch | None = None) -> None:
    """Refuse a run that is not live, else extend its lease. The caller holds its row lock."""
    if not run.is_live(now):
        status = run.status_at(now)
        raise Refusal(
            Code.RUN_NOT_LIVE,
            f"This run is {status} and can change nothing more. Stop its work, and open a new run.",
            runId=run.id,
            status=status,
        )
    run.lease_expires_at = now + timedelta(seconds=run.lease_seconds)
    (batch or sql).update(run, ["lease_expires_at", *also_changed])


def prove_live(actor: Actor, run: Run, now: datetime, batch: sql.Batch | None = None) -> None:
    """Before any write by a run."""
    _require_current_token(actor, run)
    renew_lease(run, now, batch=batch)


def end_run(
    actor: Actor, run: Run, status: str, now: datetime, process_state: str | None = None, *, save: bool = True
) -> Event:
    """End a locked run, and return the event to publish. From this commit its locks count as free.

    With no word from the process, it is not assumed to have exited.
    """
    if process_state:
        run.process_state = process_state
    elif run.status == RunStatus.RUNNING:
        run.process_state = ProcessState.UNCERTAIN
    run.status, run.finished_at = status, now
    if save:
        sql.update(run, ENDING)
    return events.event(actor, f"run.{status}", run, agentId=run.agent_id, processState=run.process_state)


def mark_lapse(run: Run, now: datetime, *, save: bool = True) -> list[Event]:
    """Write down what the clock has already decided, if this locked run's lease has lapsed."""
    if run.status_at(now) != run.status:
        return [end_run(SYSTEM, run, RunStatus.TIMED_OUT, now, save=save)]
    return []
