"""Confirming that a lost run's process is gone."""

from uuid import UUID

from django.db import transaction

from reviews.actors import Actor
from reviews.core import authority, events, liveness
from reviews.issues.transaction import reassess
from reviews.locks import recoveries
from reviews.models import ProcessState, Recovery, Run
from reviews.refusals import Code, Refusal


@transaction.atomic
def confirm_recovery(actor: Actor, recovery: Recovery) -> Recovery:
    """The run had one process, so this resolves its recoveries on other issues too."""
    authority.require_confirmer(actor, recovery)
    _confirm_gone(actor, recovery.run_id)
    recovery.refresh_from_db()
    return recovery


@transaction.atomic
def confirm_run_gone(actor: Actor, run: Run) -> Run:
    """For a run that was lost while it held no issue, and so has no recovery."""
    if actor.run_id != run.id:
        authority.require_admin(actor, run.company_id, "confirm that a process is gone")
    return _confirm_gone(actor, run.id)


def _confirm_gone(actor: Actor, run_id: UUID) -> Run:
    runs, now = liveness.lock_runs([run_id, actor.run_id])
    run = runs[run_id]
    if actor.run_id and actor.run_id != run_id:
        liveness.prove_live(actor, runs[actor.run_id], now)
    if run.is_live(now):
        raise Refusal(Code.STATUS_MISMATCH, "The run is still live. Cancel it first.", status=run.status)
    happened = liveness.mark_lapse(run, now)
    if run.process_state == ProcessState.UNCERTAIN:
        run.process_state = ProcessState.CONFIRMED_GONE
        run.save(update_fields=["process_state"])
        happened.append(events.event(actor, "run.confirmed_gone", run))
    events.publish(happened)
    reassess(recoveries.resolve_for_run(actor, run, "confirmed", now))
    return run
