"""What must happen even if nobody asks. Any number of workers may sweep at once."""

import logging
from collections.abc import Callable, Iterable
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import Q, QuerySet, Window
from django.db.models.functions import Now, RowNumber
from psycopg.errors import QueryCanceled

from reviews import db
from reviews.actors import SYSTEM
from reviews.core import events, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db import sql
from reviews.db.sql import Slot, compiled
from reviews.issues.transaction import begin, finish, for_update
from reviews.locks import attempts
from reviews.models import CheckoutLock, Event, Issue, Run, RunStatus, live_run
from reviews.models.sweeps import LastSweep
from reviews.models.waits import Recheck
from reviews.queries.feed import number_events
from reviews.queries.people import available, person_in_charge
from reviews.queries.stalls import BATCH, stalled_ids
from reviews.stages import flags, pins
from reviews.waits import assessment, handovers
from reviews.workspaces import cleanup

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 0.2


def sweep() -> None:
    end_overdue_runs()
    free_dead_locks()
    attend_to_stalled_issues()
    dispatch_cleanups()
    _each(Event.objects.filter(position=None).values_list("company_id", flat=True).distinct(), number_events)
    LastSweep.objects.bulk_create(
        [LastSweep(finished_at=Now())], update_conflicts=True, update_fields=["finished_at"], unique_fields=["id"]
    )


def end_overdue_runs() -> None:
    _each(_overdue_runs().values_list("company_id", flat=True).distinct(), _end_overdue_runs_of)


def _overdue_runs() -> QuerySet[Run]:
    return Run.objects.filter(~live_run() | Q(cancel_deadline__lte=Now()), status=RunStatus.RUNNING)


def _end_overdue_runs_of(company_id: UUID) -> None:
    """Together, since a machine that dies takes all of its runs with it. It waits for no row."""
    free = _overdue_runs().filter(company=company_id).select_for_update(no_key=True, skip_locked=True)
    runs, now = list(free[:BATCH]), db.now()
    happened: list[Event] = []
    for run in runs:
        ended = liveness.mark_lapse(run, now, save=False)
        if run.is_live(now) and run.cancel_deadline and run.cancel_deadline <= now:
            ended.append(liveness.end_run(SYSTEM, run, RunStatus.CANCELLED, now, save=False))
        if ended:
            sql.update(run, liveness.ENDING)
        happened += ended
    events.publish(happened)


def free_dead_locks() -> None:
    dead = CheckoutLock.objects.filter(run__isnull=False).exclude(live_run("run__"))
    in_turns = Window(RowNumber(), partition_by="run__company")  # so that one company's many delay no other's few
    _each(dead.order_by(in_turns).values_list("issue_id", flat=True)[:BATCH], _attend_to)


def attend_to_stalled_issues() -> None:
    _each(stalled_ids(attempts.outage_patience()), _attend_to)
    _each(set(Recheck.objects.order_by("id").values_list("issue_id", flat=True)[:BATCH]), _attend_to)


@compiled
def _locked(id: Slot) -> QuerySet[Issue]:
    return for_update().filter(id=id)


def _attend_to(issue_id: UUID) -> None:
    for issue in _locked(issue_id):
        sql.execute("DELETE FROM reviews_recheck WHERE issue_id = %s", [issue_id])
        attend_to(issue)


def attend_to(issue: Issue) -> None:
    """Do what has fallen due on a locked issue. Beginning the write reaps a dead holder."""
    write = begin(SYSTEM, issue, issue)
    write.reassess = True
    if not issue.hold_id:
        if write.reaped:
            assessment.assess(write)  # a last attempt that delegated has not failed
        handovers.end_back_off(write)
        _unstall_review(write)
        if issue.flagged_user_id:
            flags.flag(write, issue.flag_reason)  # for whoever is in charge now
    finish(write)


def _unstall_review(write: IssueWrite) -> None:
    issue = write.issue
    if issue.opening_id is None:
        return
    overdue = issue.deadline_at is not None and issue.deadline_at <= write.now and not issue.open_question_ids
    if overdue and issue.escalated:
        pins.remind(write)
    elif overdue:
        pins.escalate(write, "deadline")
    elif issue.pinned and not available(issue.company_id, [issue.pinned]) and person_in_charge(issue) != issue.pinned:
        pins.pin_next(write)


def dispatch_cleanups() -> None:
    due = cleanup.due(BATCH)
    _each(due, lambda run_id: cleanup.dispatch(run_id, due[run_id]))


def _each(ids: Iterable[UUID], handle: Callable[[UUID], None]) -> None:
    """One transaction for each, so that neither a locked row nor a bad one holds up those behind it."""
    patience = PATIENCE_SECONDS
    for id in ids:
        try:
            with db.waiting_for_locks(patience):
                handle(id)
        except db.StillLocked:
            patience = 0  # an ordinary write is worth waiting for, but this is something that may hold many rows
        except (OperationalError, InterfaceError) as error:
            if not isinstance(error.__cause__, QueryCanceled):
                raise
            logger.warning("The sweep took too long over %s", id)
        except Exception:
            logger.exception("The sweep could not handle %s", id)
