"""Taking in what has been read from a forge, and choosing which pull requests to read next."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate, zip_longest
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from reviews import db
from reviews.core import outbox
from reviews.forges import accounts, line_comments, lookups, missed
from reviews.forges.events import LineComment
from reviews.models import OPEN, StageType, Status
from reviews.models.forges import ForgeThread
from reviews.policy.accounts import Account
from reviews.queries.links import awaits_own_merge, has_landing_stage, landing_stages, pull_requests

# Each minute: of issues at a check or a merge, of other open ones, and of done ones.
RECONCILED_AT_ONCE = 15
CHANGE_TRIES = 5
CALLS_IN_A_ROUND = 64  # which leaves a fifth of GitHub's 5,000 an hour


@transaction.atomic
def refresh(thread_id: UUID, lookup: lookups.Lookup) -> str:
    """Take in what the forge says of a pull request. Returns why it is still in doubt, if it is."""
    thread = ForgeThread.objects.select_for_update(no_key=True).filter(id=thread_id).first()
    if thread is None:
        return ""
    known, doubt = (thread.head, thread.base, thread.state, thread.pipelines), lookups.take_lookup(thread, lookup)
    if lookup.remarks and not doubt:
        missed.take_verdicts(thread, lookup)
    if (thread.head, thread.base, thread.state, thread.pipelines) != known:
        outbox.queue_status(thread.id)
    return doubt


def due_for_reconciling(source_id: UUID) -> list[ForgeThread]:
    """Those that have waited longest. One with a delivery held for it is being read anyway."""
    own = pull_requests().filter(source_id=source_id, held_deliveries=None).select_related("source", "issue")
    in_turn = own.order_by(F("reconciled_at").asc(nulls_first=True), "-seen_at")
    is_open, lands = Q(applied_state=ForgeThread.State.OPEN), Q(issue__stage__in=landing_stages())
    may_reopen = Q(state=ForgeThread.State.CLOSED, issue__stage__type=StageType.MERGE)
    landing = Q(issue__status=Status.IN_REVIEW) & lands
    queues = [
        in_turn.filter(landing, is_open | may_reopen),
        in_turn.filter(is_open, issue__status__in=OPEN).exclude(landing),
        in_turn.filter(is_open, issue__status=Status.DONE),
    ]
    # In turn, so that the calls of a round are shared between the three, and those that one leaves go to the others.
    due = [each for row in zip_longest(*(queue[:RECONCILED_AT_ONCE] for queue in queues)) for each in row if each]
    costs = accumulate(5 if each.issue and has_landing_stage(each.issue) else 2 for each in due)
    return [each for each, cost in zip(due, costs, strict=True) if cost <= CALLS_IN_A_ROUND]


@transaction.atomic
def reconcile(thread: ForgeThread, lookup: lookups.Lookup) -> None:
    refresh(thread.id, lookup)
    ForgeThread.objects.filter(id=thread.id).update(reconciled_at=Now())
    if thread.status_error and lookup.found:  # its job may have given up while the forge was down
        outbox.queue_status(thread.id)
    if thread.change_error and lookup.found and accounts.is_awaited(thread):
        ForgeThread.objects.filter(id=thread.id).update(change_error="")
        outbox.queue_change_reading(thread.id, tries=CHANGE_TRIES)
    if thread.issue_id and awaits_own_merge(thread.issue_id):
        outbox.queue_following(thread.issue_id, db.now())


@transaction.atomic
def take_account(thread_id: UUID, account: Account) -> None:
    for thread in ForgeThread.objects.select_for_update(no_key=True).filter(id=thread_id):
        accounts.take_account(thread, account)


def note_unread_change(thread: ForgeThread, error: str, tries: int | None) -> None:
    """`tries` is None if another would not help. Reconciling goes on trying while a rule waits for the change."""
    if tries is not None and tries < CHANGE_TRIES:
        outbox.queue_change_reading(thread.id, db.now() + timedelta(seconds=2**tries), tries + 1)
        return
    with transaction.atomic():
        for locked in ForgeThread.objects.select_for_update(no_key=True).filter(id=thread.id, head=thread.head):
            accounts.take_error(locked, error)


@transaction.atomic
def take_line_comments(thread_id: UUID, comments: Sequence[LineComment]) -> None:
    for thread in ForgeThread.objects.select_for_update(no_key=True).filter(id=thread_id):
        line_comments.take_all(thread, comments)
