"""What must happen even if nobody asks. Any number of workers may sweep at once."""

import logging
from collections.abc import Callable, Iterable
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q
from django.db.models.functions import Now
from psycopg.errors import LockNotAvailable

from reviews.actors import SYSTEM
from reviews.core import events, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db import sql
from reviews.issues.transaction import begin, finish, for_update
from reviews.locks import attempts
from reviews.models import CheckoutLock, Event, Issue, Run, RunStatus, live_run
from reviews.models.waits import Recheck
from reviews.queries.feed import number_events
from reviews.queries.people import available, person_in_charge
from reviews.queries.stalls import BATCH, stalled_ids
from reviews.stages import flags, pins
from reviews.waits import assessment, handovers
from reviews.workspaces import cleanup

logger = logging.getLogger(__name__)


def sweep() -> None:
    end_overdue_runs()
    free_dead_locks()
    attend_to_stalled_issues()
    dispatch_cleanups()
    _each(Event.objects.filter(position=None).values_list("company_id", flat=True).distinct(), number_events)


def end_overdue_runs() -> None:
    overdue = Run.objects.filter(~live_run() | Q(cancel_deadline__lte=Now()), status=RunStatus.RUNNING)
    _each(overdue.values_list("id", flat=True)[:BATCH], _end_if_overdue)


def _end_if_overdue(run_id: UUID) -> None:
    run, now = liveness.lock_run(run_id)
    happened = liveness.mark_lapse(run, now)
    if run.is_live(now) and run.cancel_deadline and run.cancel_deadline <= now:
        happened.append(liveness.end_run(SYSTEM, run, RunStatus.CANCELLED, now))
    events.publish(happened)


def free_dead_locks() -> None:
    dead = CheckoutLock.objects.filter(run__isnull=False).exclude(live_run("run__"))
    _each(dead.values_list("issue_id", flat=True)[:BATCH], _attend_to)


def attend_to_stalled_issues() -> None:
    _each(stalled_ids(attempts.outage_patience()), _attend_to)
    _each(set(Recheck.objects.order_by("id").values_list("issue_id", flat=True)[:BATCH]), _attend_to)


def _attend_to(issue_id: UUID) -> None:
    for issue in for_update().filter(id=issue_id):
        Recheck.objects.filter(issue=issue).delete()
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
    patience = "500ms"
    for id in ids:
        try:
            with transaction.atomic():
                sql.execute("SELECT set_config('lock_timeout', %s, true)", [patience])
                handle(id)
        except (OperationalError, InterfaceError) as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            # An ordinary write is worth waiting for. This is something longer, which may hold many rows.
            patience = "1ms"
        except Exception:
            logger.exception("The sweep could not handle %s", id)
