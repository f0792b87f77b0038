"""Taking steps outside the database so that either all are taken, or all that were tried are undone.

One job makes one call: it journals the step, commits, calls, and journals the outcome. Every write to a journal starts
a new turn and queues the one job that may take it, in the same transaction. Before a call, that job is set for when
the call must be over. So if the worker dies, another takes over then; if it was only slow, its outcome is ignored.
Nothing is locked during a call. Steps must be idempotent.
"""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Protocol
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from procrastinate.contrib.django import app

from reviews import db
from reviews.core.shares import Shares, ShareUsedUp
from reviews.models.journals import UNDER_WAY, Journal, JournalState, JournalStep, StepState
from reviews.queues import PUT_OFF

logger = logging.getLogger(__name__)

TASK, QUEUE = "advance_journal", "journals"
TRIES = 3
PAUSE_SECONDS = 0.5
TAKEOVER_MARGIN_SECONDS = 2
STEPS_AT_ONCE = 4  # for one company, so that its silent hook leaves the worker's other threads free

_TO_DO = (StepState.PENDING, StepState.STARTED)
_TO_UNDO = (StepState.STARTED, StepState.DONE, StepState.FAILED, StepState.UNDOING)
_shares = Shares(STEPS_AT_ONCE)


class Failure(Exception):
    """A step, or the wait for the first one, failed. The message is for people."""

    def __init__(self, message: str, *, final: bool = True) -> None:
        super().__init__(message)
        self.final = final


class Operation(Protocol):
    """All but `call` run in a transaction that has locked the journal."""

    kind: str

    def call_seconds(self) -> float:
        """The longest that a call can take."""

    def call(self, journal: Journal, step: JournalStep, undoing: bool) -> bool:
        """Take or undo the step, or raise `Failure`. False if its target is already gone, which counts as success."""

    def is_ready(self, journal: Journal) -> bool:
        """Whether the first step may start. Asked until it says yes or raises `Failure`."""

    def commit(self, journal: Journal) -> None:
        """Every step is done."""

    def unwound(self, journal: Journal) -> None:
        """Every undo has been tried; the journal's state says how that went."""


def open_journal(operation: Operation, company_id: UUID, steps: Sequence[JournalStep]) -> Journal:
    journal = Journal.objects.create(company_id=company_id, kind=operation.kind)
    for position, step in enumerate(steps):
        step.journal, step.position = journal, position
    JournalStep.objects.bulk_create(steps)
    return journal


def start(operation: Operation, journal: Journal) -> None:
    """In the transaction that opened the journal. With no steps, the operation is over when this returns."""
    if journal.steps.exists():
        _next_turn(journal)
    else:
        _commit(operation, journal)


def lock(journal_id: int) -> Journal:
    """A journal is locked before any issue or run."""
    return Journal.objects.select_for_update(no_key=True).get(id=journal_id)


def retry(journal: Journal) -> None:
    """Try the failed undos of a locked journal again."""
    journal.steps.filter(state=StepState.UNDO_FAILED).update(state=StepState.UNDOING, failed_tries=0)
    journal.state = JournalState.UNWINDING
    _next_turn(journal)


def dismiss(journal: Journal) -> None:
    """Give up on the failed undos of a locked journal. They stay on record."""
    journal.state = JournalState.DISMISSED
    journal.save(update_fields=["state"])


def advance(operations: Mapping[str, Operation], journal_id: int, turn: int) -> None:
    """The job."""
    if not (journal := _at_turn(journal_id, turn).first()):
        return
    try:
        with _shares.take(journal.company_id):
            _advance(operations, journal_id, turn)
    except ShareUsedUp as busy:
        _queue_turn(journal, busy.wait.total_seconds())


def _advance(operations: Mapping[str, Operation], journal_id: int, turn: int) -> None:
    with transaction.atomic():
        if not (journal := _take_turn(journal_id, turn)):
            return
        operation = operations[journal.kind]
        step = _next_undo(operation, journal) if journal.state == JournalState.UNWINDING else _next(operation, journal)
        if not step:
            return
        step.save(update_fields=["state"])
        _next_turn(journal, operation.call_seconds() + TAKEOVER_MARGIN_SECONDS)

    failure = None
    try:
        step.absent = not operation.call(journal, step, undoing=step.state == StepState.UNDOING)
    except Exception as error:
        failure = _as_failure(error)

    with transaction.atomic():
        if journal := _take_turn(journal_id, journal.turn):
            _record(journal, step, failure)


def _at_turn(journal_id: int, turn: int) -> QuerySet[Journal]:
    return Journal.objects.filter(id=journal_id, turn=turn, state__in=UNDER_WAY)


def _take_turn(journal_id: int, turn: int) -> Journal | None:
    return _at_turn(journal_id, turn).select_for_update(no_key=True).first()


def _next_turn(journal: Journal, seconds: float = 0) -> None:
    journal.turn += 1
    journal.save(update_fields=["state", "turn", "error"])
    _queue_turn(journal, seconds)


def _queue_turn(journal: Journal, seconds: float) -> None:
    at = db.now() + timedelta(seconds=seconds) if seconds else None
    task = app.configure_task(TASK, queue=QUEUE, schedule_at=at, priority=PUT_OFF if at else 0)
    task.defer(journal_id=journal.id, turn=journal.turn)


def _next(operation: Operation, journal: Journal) -> JournalStep | None:
    step = journal.steps.filter(state__in=_TO_DO).first()
    try:
        with transaction.atomic():
            if not step:
                _commit(operation, journal)
            elif step.position == 0 and step.state == StepState.PENDING and not operation.is_ready(journal):
                _next_turn(journal, PAUSE_SECONDS)
            else:
                step.state = StepState.STARTED
                return step
    except Exception as error:
        _unwind(journal, _as_failure(error))
    return None


def _commit(operation: Operation, journal: Journal) -> None:
    journal.state = JournalState.APPLIED
    journal.save(update_fields=["state"])
    operation.commit(journal)


def _unwind(journal: Journal, cause: Failure) -> None:
    journal.state, journal.error = JournalState.UNWINDING, str(cause)
    _next_turn(journal)


def _next_undo(operation: Operation, journal: Journal) -> JournalStep | None:
    """A step that failed is undone too: it may have had its effect all the same."""
    if step := journal.steps.filter(state__in=_TO_UNDO).exclude(undo_action="").last():
        step.state = StepState.UNDOING
        return step
    failed = journal.steps.filter(state=StepState.UNDO_FAILED).exists()
    journal.state = JournalState.UNDO_FAILED if failed else JournalState.ROLLED_BACK
    journal.save(update_fields=["state"])
    operation.unwound(journal)
    return None


def _record(journal: Journal, step: JournalStep, failure: Failure | None) -> None:
    undoing = step.state == StepState.UNDOING
    again = failure and not failure.final and step.failed_tries + 1 < TRIES
    step.failed_tries = step.failed_tries + 1 if again else 0
    if undoing and not again:
        step.state, step.undo_error = StepState.UNDO_FAILED if failure else StepState.UNDONE, str(failure or "")
    elif not again:
        step.state, step.error = StepState.FAILED if failure else StepState.DONE, str(failure or "")
    step.save()
    if failure and step.state == StepState.FAILED:
        _unwind(journal, failure)
    else:
        _next_turn(journal, PAUSE_SECONDS * step.failed_tries)


def _as_failure(error: Exception) -> Failure:
    """A fault in an operation unwinds it like any failure. One in the database leaves the journal to the next job."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, OperationalError | InterfaceError):
        raise error
    logger.error("An operation failed unexpectedly", exc_info=error)
    return Failure(f"Baton failed unexpectedly ({type(error).__name__}). Its log has the details.")
