"""Acting on deliveries, and answering on pull requests. Jobs that call out are coroutines, so they hold no thread."""

from datetime import timedelta
from uuid import UUID

from asgiref.sync import sync_to_async
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviews.actions import deliveries, landing, links, reconciling
from reviews.core import outbox
from reviews.forges import postings
from reviews.forges.events import ForgeEvent
from reviews.forges.threads import can_be_read, is_pull_request
from reviews.models.forges import ForgeThread, IncomingDelivery
from reviews.queues import DELIVERIES, INCOMING
from tracker.jobs import PATIENT, pull_requests
from tracker.webhooks import answers, forge_issues, lookups
from tracker.webhooks.client import NotAccepted, NotNow
from tracker.webhooks.providers import forge_named, provider_named


@app.task(name="forges.process", queue=INCOMING)
def process(source_id: str) -> None:
    while deliveries.process_next(UUID(source_id), _read):
        pass


def _read(delivery: IncomingDelivery) -> ForgeEvent:
    return provider_named(delivery.source.provider).read(delivery.event, bytes(delivery.body))


# Never given up: no other job takes the deliveries that wait for it.
@app.task(name="forges.look_up", queue=DELIVERIES, retry=RetryStrategy(wait=10))
async def look_up(thread_id: str) -> None:
    # Listed first, so that each is judged by an answer that is newer than it.
    held = await sync_to_async(deliveries.held_ids)(UUID(thread_id))
    thread = await ForgeThread.objects.filter(id=thread_id).select_related("source").afirst()
    if held and thread and not is_pull_request(thread):
        since = await sync_to_async(deliveries.first_issue_change)(held, _read)
        lookup = await forge_issues.look_up_labels(thread, since)
        await sync_to_async(deliveries.process_held)(thread.id, held, _read, lookup)
    elif held and thread:
        lookup = await lookups.look_up(thread, in_full=True)
        # Before the verdict, so that an author who is sent back finds them there.
        has_comments = await sync_to_async(deliveries.has_line_comments)(held, _read)
        if has_comments and not (lookup.found and await pull_requests.try_line_comments(thread)):
            await sync_to_async(outbox.queue_comment_reading)(thread.id, lookup.asked_at + timedelta(seconds=2))
        await sync_to_async(deliveries.process_held)(thread.id, held, _read, lookup)


@app.task(name="forges.reconcile", queue=DELIVERIES)
async def reconcile(source_id: str) -> None:
    """One pull request after another, and no further once the forge asks for a wait: the next round goes on."""
    for thread in await sync_to_async(reconciling.due_for_reconciling)(UUID(source_id)):
        has_approvals = bool(thread.issue and thread.issue.standing_vote_ids)
        lookup = await lookups.look_up(thread, with_reviews=has_approvals, in_full=True)
        if lookup.retry_at:
            return
        await sync_to_async(reconciling.reconcile)(thread, lookup)
    await pull_requests.search(UUID(source_id))


@app.task(name="forges.catch_up", queue=INCOMING, retry=PATIENT)
def catch_up(thread_id: str) -> None:
    links.catch_up(UUID(thread_id))


@app.task(name="forges.show_status", queue=DELIVERIES, retry=PATIENT)
async def show_status(thread_id: str) -> None:
    await sync_to_async(links.queue_statuses)(UUID(thread_id))


@app.task(name="forges.show_commit_status", queue=DELIVERIES, retry=PATIENT)
async def show_commit_status(company_id: str, commit: str) -> None:
    """Shows the status as it is now, whatever it was when this was queued."""
    company = UUID(company_id)
    doubts = await _read_first(company, commit)
    errors = list(doubts)
    for posting in await sync_to_async(postings.postings_for)(company, commit):
        if posting.is_shown or not posting.source:
            continue
        if doubts and posting.status.state == "success":
            await sync_to_async(posting.note_error)(str(doubts[0]))
            continue
        await sync_to_async(posting.note_sending)()
        try:
            await answers.post_shared_status(posting.source, posting.threads, posting.status, posting.issue_id)
        except NotAccepted as error:
            await sync_to_async(posting.note_error)(str(error))
            errors.append(error)
        else:
            await sync_to_async(posting.note_shown)()
            if posting.status.state == "success" and posting.issue_id:
                await sync_to_async(landing.note_green)(posting.issue_id)
    if waits := [error.until for error in errors if isinstance(error, NotNow)]:
        await sync_to_async(outbox.queue_commit_status)(company, commit, min(waits))
    elif passing := [error for error in errors if not error.is_final]:
        raise passing[0]


async def _read_first(company_id: UUID, commit: str) -> list[NotAccepted]:
    """To find the pipeline that takes the status, and so that nothing turns green on old news. Returns the doubts."""
    doubts: list[NotAccepted] = []
    async for thread in postings.threads_at(company_id, commit).filter(state=ForgeThread.State.OPEN):
        if not (thread.source and can_be_read(thread)):
            continue
        turns_green = await sync_to_async(postings.turns_green)(thread)
        if turns_green or forge_named(thread.source.provider).has_pipelines:
            lookup = await lookups.look_up(thread, with_reviews=turns_green, in_full=turns_green)
            if doubt := await sync_to_async(reconciling.refresh)(thread.id, lookup):
                doubts.append(NotNow(doubt, lookup.retry_at) if lookup.retry_at else NotAccepted(doubt, is_final=False))
    return doubts


@app.task(name="forges.reply", queue=DELIVERIES, retry=PATIENT)
async def reply(thread_id: str, delivery_id: str, text: str) -> None:
    thread = await ForgeThread.objects.filter(id=thread_id).select_related("source").afirst()
    if not (thread and thread.source and thread.source.can_answer):
        return
    row = IncomingDelivery.objects.filter(id=delivery_id)
    try:
        await answers.post_reply(thread.source, thread, text)
    except NotAccepted as error:
        await row.aupdate(reply_error=str(error))
        if isinstance(error, NotNow):
            await sync_to_async(outbox.queue_reply)(thread.id, UUID(delivery_id), text, error.until)
        elif not error.is_final:
            raise
    else:
        await row.aupdate(reply_error="")
