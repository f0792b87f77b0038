"""Closing a forge issue once the issue that it became is done."""

from asgiref.sync import sync_to_async
from procrastinate.contrib.django import app

from reviews.core import outbox
from reviews.forges.events import Unreadable
from reviews.models.forges import ForgeThread
from reviews.queries.forge_issues import due_for_closing
from reviews.queues import DELIVERIES
from tracker.jobs import PATIENT
from tracker.webhooks import forge_issues
from tracker.webhooks.client import NotAccepted, NotNow


@app.task(name="forges.close_issue", queue=DELIVERIES, retry=PATIENT)
async def close_issue(thread_id: str) -> None:
    """Safe at any moment and any number of times: it acts on what is stored and what the forge says now."""
    thread = await due_for_closing().filter(id=thread_id).select_related("source", "issue").afirst()
    if thread is None:
        return
    row = ForgeThread.objects.filter(id=thread.id)
    try:
        await _close(thread)
    except NotNow as error:
        await sync_to_async(outbox.queue_closing)(thread.id, error.until)
    except NotAccepted as error:
        await row.aupdate(close_error=str(error))
        if not error.is_final:
            raise
    except Unreadable as error:
        await row.aupdate(close_error=f"The forge's answer cannot be read. {error}")
        raise


async def _close(thread: ForgeThread) -> None:
    source, issue = thread.source, thread.issue
    assert issue and issue.completed_at
    if not (source and source.can_answer):
        if thread.state == ForgeThread.State.CLOSED:
            return
        raise NotAccepted("Its source has no forge token, or is disabled.", is_final=True)
    found = await forge_issues.read(source, thread)
    if found.is_open or not thread.closed_for:  # a merged pull request may have closed it, without the link
        await forge_issues.say_done(source, thread, issue, issue.completed_at)
    if found.is_open:
        if not await due_for_closing().filter(id=thread.id).aexists():  # reopened during those calls
            return
        await forge_issues.close(source, thread)
    closed = {"state": ForgeThread.State.CLOSED, "closed_for": issue.completed_at, "close_error": ""}
    await ForgeThread.objects.filter(id=thread.id).aupdate(**closed)
