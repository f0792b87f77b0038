"""Following an issue through its check and merge stages. tracker/jobs/landing.py makes the calls in between."""

from uuid import UUID

from django.db import transaction

from reviews.actions import reconciling
from reviews.actors import SYSTEM
from reviews.core import outbox
from reviews.forges import checks, merging, threads
from reviews.forges.lookups import Lookup
from reviews.forges.urls import split_key
from reviews.issues.transaction import writing
from reviews.models import Issue, Status
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.models.landing import Merge
from reviews.queries.links import awaits_own_merge, pull_requests

settle_checks = transaction.atomic(checks.settle_all)


@transaction.atomic
def settle(issue_id: UUID) -> list[ForgeThread]:
    """Act on what is stored. Returns the pull requests to read, if the stage that is then pending waits for them."""
    pulls = pull_requests().filter(issue_id=issue_id, applied_state=ForgeThread.State.OPEN)
    for thread in pulls.filter(source=None).select_for_update(no_key=True, of=["self"]).order_by("id"):
        _find_source(thread)
    seen = Issue.objects.get(id=issue_id)
    checks.settle(seen)
    with writing(SYSTEM, seen, despite_tree_hold=True) as write:
        if write.issue.status != Status.IN_REVIEW or write.stage.seats or write.issue.hold_id:
            return []
        found = list(pulls.select_related("source", "issue"))
        for thread in found:
            if not threads.can_be_read(thread) and merging.is_merging(write, by_baton=True):
                merging.hand_to_person(write, thread, "No source has a token for its forge.")
    return list(filter(threads.can_be_read, found))


def _find_source(thread: ForgeThread) -> None:
    """For one that was linked by hand, and whose webhooks have all been lost."""
    name = split_key(thread.key).name
    for source in WebhookSource.objects.filter(company_id=thread.company_id).order_by("created_at"):
        root = source.forge_url.partition("://")[2].lower().removeprefix("www.") + "/"
        if source.can_answer and name.startswith(root):
            thread.source, thread.repository = source, thread.repository or name.removeprefix(root)
            thread.save(update_fields=["source", "repository"])
            outbox.queue_status(thread.id)
            return


@transaction.atomic
def prepare_merge(thread_id: UUID, lookup: Lookup) -> Merge | None:
    """Take in what the forge has said, and journal the call to merge if that is due."""
    doubt = reconciling.refresh(thread_id, lookup)
    thread = ForgeThread.objects.filter(id=thread_id).first()
    if not (thread and thread.issue):
        return None
    with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
        opened_at = write.issue.opened_at
        if not merging.is_merging(write, by_baton=True):
            return None
        if lookup.is_unavailable:
            merging.hand_to_person(write, thread, f"It cannot be read. {lookup.error}")
        elif doubt or not lookup.found or (opened_at and lookup.asked_at < opened_at):
            merging.try_later(write, lookup.retry_at)
        else:
            return merging.journal_call(write, thread, lookup.found)
    return None


@transaction.atomic
def conclude_merge(call: Merge, answer: merging.Answer, lookup: Lookup) -> None:
    """`lookup` is from after the call."""
    assert call.thread_id
    doubt = reconciling.refresh(call.thread_id, lookup)
    for thread in ForgeThread.objects.filter(id=call.thread_id, issue__opening=call.opening_id):
        assert thread.issue
        with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
            if write.issue.opening_id != call.opening_id or not merging.is_merging(write):
                return
            if doubt:
                merging.try_later(write, lookup.retry_at)
            else:
                merging.take_answer(write, thread, call, answer)


def note_green(issue_id: UUID) -> None:
    """The forge shows Baton's status as green, which an automatic merge waits for."""
    if awaits_own_merge(issue_id):
        outbox.queue_following(issue_id)
