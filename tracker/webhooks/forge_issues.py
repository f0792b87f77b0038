"""Calls about a forge's issues: reading who labelled one, and closing one."""

from datetime import datetime, timedelta

from asgiref.sync import sync_to_async

from reviews import db
from reviews.forges.effects import reply_text
from reviews.forges.events import IssueState, Unreadable
from reviews.forges.label_history import SAME_MOMENT
from reviews.forges.lookups import Lookup
from reviews.forges.urls import parse_thread_url, split_key
from reviews.models import Issue
from reviews.models.forges import ForgeThread, WebhookSource
from tracker.public_urls import issue_url
from tracker.webhooks import answers, client
from tracker.webhooks.client import NotAccepted, NotNow
from tracker.webhooks.providers import forge_named
from tracker.webhooks.reader import SourceReader

CLOCK_DIFFERENCE = timedelta(hours=1)  # how far the forge's may be behind


async def look_up_labels(thread: ForgeThread, since: datetime) -> Lookup:
    """`thread` must have its source loaded."""
    source, asked_at = thread.source, await sync_to_async(db.now)()
    if not (source and source.can_answer):
        return Lookup(asked_at, error="The source has no forge token.", is_unavailable=True)
    forge = forge_named(source.provider)
    try:
        url = await _url_of(source, thread)
        labellings = await forge.labellings(SourceReader(source), url, since - SAME_MOMENT)
        labels = forge.issue_state(await client.get(source, url)).labels if labellings else ()
    except NotNow as error:
        return Lookup(asked_at, error=str(error), retry_at=error.until)
    except NotAccepted as error:
        return Lookup(asked_at, error=str(error), is_unavailable=error.is_final or error.status == 403)
    except Unreadable as error:
        return Lookup(asked_at, error=f"The forge's answer is not an issue's history. {error}")
    return Lookup(asked_at, labellings=tuple(labellings), labels=labels)


async def read(source: WebhookSource, thread: ForgeThread) -> IssueState:
    """Refuses any other issue that is at its address: a name can pass on, and a token be for another forge."""
    found = forge_named(source.provider).issue_state(await client.get(source, await _url_of(source, thread)))
    if (found.id, split_key(found.address.key).origin) != (thread.forge_id, split_key(thread.key).origin):
        raise NotAccepted("Another issue has its address. If it was moved, close it by hand.", is_final=True)
    return found


async def say_done(source: WebhookSource, thread: ForgeThread, issue: Issue, since: datetime) -> None:
    """The forge is asked whether it has the comment, since an attempt that died may have posted it."""
    text = reply_text(f"This is done, in [{issue.identifier}]({issue_url(issue.identifier)}).")
    url = await _url_of(source, thread)
    comments = await forge_named(source.provider).comments(SourceReader(source), url, since - CLOCK_DIFFERENCE)
    if not any(comment.body.split() == text.split() for comment in comments):
        await answers.post_reply(source, thread, text)


async def close(source: WebhookSource, thread: ForgeThread) -> None:
    forge = forge_named(source.provider)
    answer = await client.send(source, forge.closing_call(await _url_of(source, thread)))
    if forge.issue_state(client.as_json(answer)).is_open:
        raise NotAccepted("The forge left it open. Check that the token may close issues.", is_final=True)


async def _url_of(source: WebhookSource, thread: ForgeThread) -> str:
    repository = await client.repository_of(source, thread)
    return f"{forge_named(source.provider).project_url(repository)}/issues/{parse_thread_url(thread.url).number}"
