"""What must happen even if nobody asks. Any number of workers may sweep at once."""

import logging
from collections.abc import Callable, Iterable
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from psycopg.errors import LockNotAvailable

from reviews import attempts, cleanup, events, liveness, progress, sql
from reviews.actors import SYSTEM
from reviews.models import Agent, CheckoutLock, Event, Issue, Run, RunStatus, Status, live_run
from reviews.queries.feed import number_events
from reviews.queries.people import available, deciding_members, person_in_charge
from reviews.transaction import begin, finish, for_update
from reviews.writes import IssueWrite

logger = logging.getLogger(__name__)

# Of each kind, so that a flood of one kind delays the others by one batch at most.
BATCH = 500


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
    still_decides = deciding_members().filter(company=OuterRef("company"), user=OuterRef("pinned_user"))
    paused = list(Agent.objects.filter(status=Agent.Status.PAUSED).values_list("id", flat=True))
    unheld: QuerySet[Issue] = Issue.objects.filter(hold=None)
    for stalled in (
        Q(deadline_at__lte=Now()),
        Q(retry_at__lte=Now()),
        Q(pinned_agent__in=paused),
        Q(~Exists(still_decides), pinned_user__isnull=False),
    ):
        _each(unheld.filter(stalled).values_list("id", flat=True)[:BATCH], _attend_to)


def _attend_to(issue_id: UUID) -> None:
    """Beginning the write reaps a dead holder."""
    for issue in for_update().filter(id=issue_id):
        write = begin(SYSTEM, issue, issue)
        if not issue.hold_id:
            _end_rest(write)
            _unstall_review(write)
        finish(write)


def _end_rest(write: IssueWrite) -> None:
    issue = write.issue
    if not issue.retry_at or issue.retry_at > write.now:
        return
    issue.retry_at = None
    if not issue.attempts_exhausted or write.holder:
        return
    tries = issue.attempts
    attempts.forget(issue)
    if issue.status == Status.IN_REVIEW:
        progress.escalate(write, "attempts_exhausted")
    else:
        person = person_in_charge(issue)
        issue.status, issue.assignee = Status.BLOCKED, person
        write.record("issue.handed_to_person", attempts=tries, participant=person.as_json())


def _unstall_review(write: IssueWrite) -> None:
    issue = write.issue
    if issue.pinned is None:
        return
    overdue = issue.deadline_at is not None and issue.deadline_at <= write.now
    if overdue and issue.escalated:
        progress.remind(write)
    elif overdue:
        progress.escalate(write, "deadline")
    elif not available(issue.company_id, [issue.pinned]) and person_in_charge(issue) != issue.pinned:
        progress.pin_next(write)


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
