"""Opening pull requests, reading their changes and line comments, and posting findings on them."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db.models.functions import Now
from procrastinate.contrib.django import app

from reviews import db
from reviews.actions import pull_requests, reconciling
from reviews.core import outbox
from reviews.forges import accounts
from reviews.forges.events import Push, Unreadable
from reviews.forges.threads import can_be_read
from reviews.models.changes import Finding
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.models.landing import PullRequestOrder
from reviews.queries.links import open_pull_requests
from reviews.queues import DELIVERIES
from tracker.jobs import PATIENT
from tracker.public_urls import issue_url
from tracker.webhooks import answers, client, lookups
from tracker.webhooks.client import NotAccepted, NotNow
from tracker.webhooks.providers import forge_named
from tracker.webhooks.providers.base import Repository
from tracker.webhooks.reader import SourceReader

OPENING_PATIENCE = timedelta(minutes=30)
# Of a repository's open pull requests: each minute for a lost webhook, and for one that was asked for and exists.
SEARCHED, SEARCHED_FOR_A_TWIN = 50, 1_000


async def _thread(thread_id: str) -> ForgeThread | None:
    thread = await ForgeThread.objects.filter(id=thread_id).select_related("source", "issue").afirst()
    return thread if thread and can_be_read(thread) else None


def _is_passing(error: NotAccepted | Unreadable) -> bool:
    """A 403 that is no rate limit is about the token."""
    return isinstance(error, Unreadable) or not (error.is_final or error.status in (403, 501))


@app.task(name="forges.read_change", queue=DELIVERIES)
async def read_change(thread_id: str, tries: int = 0) -> None:
    thread = await _thread(thread_id)
    if not (thread and thread.source) or thread.change_error or not await sync_to_async(accounts.is_missing)(thread):
        return
    try:
        account = await lookups.read_change(thread.source, thread)
    except NotNow as error:
        await sync_to_async(outbox.queue_change_reading)(thread.id, error.until)
    except (NotAccepted, Unreadable) as error:
        await sync_to_async(reconciling.note_unread_change)(thread, str(error), tries if _is_passing(error) else None)
    else:
        await sync_to_async(reconciling.take_account)(thread.id, account)


@app.task(name="forges.read_comments", queue=DELIVERIES, retry=PATIENT)
async def read_comments(thread_id: str) -> None:
    try:
        if thread := await _thread(thread_id):
            await _take_line_comments(thread)
    except NotNow as error:
        await sync_to_async(outbox.queue_comment_reading)(UUID(thread_id), error.until)
    except NotAccepted as error:
        if _is_passing(error):
            raise


async def try_line_comments(thread: ForgeThread) -> bool:
    """False if it is worth another try."""
    try:
        await _take_line_comments(thread)
    except (NotAccepted, Unreadable) as error:
        return not _is_passing(error)
    return True


async def _take_line_comments(thread: ForgeThread) -> None:
    assert thread.source
    url = await lookups.url_of(thread.source, thread)
    comments = await forge_named(thread.source.provider).line_comments(SourceReader(thread.source), url)
    await sync_to_async(reconciling.take_line_comments)(thread.id, comments)


@app.task(name="forges.post_findings", queue=DELIVERIES, retry=PATIENT)
async def post_findings(issue_id: str) -> None:
    """Agents' findings. If a worker dies during a call, that one may be posted twice."""
    pulls = open_pull_requests().filter(issue_id=UUID(issue_id)).select_related("source").order_by("linked_at")
    threads = [thread async for thread in pulls if can_be_read(thread)]
    own = Finding.objects.filter(issue_id=UUID(issue_id), author_agent__isnull=False, external_id="")
    async for finding in own.filter(posted_at=None, resolved_at=None).select_related("author_agent"):
        thread = next((each for each in threads if each.head == finding.revision), next(iter(threads), None))
        if not (thread and thread.source):
            return
        try:
            await answers.post_finding(thread.source, thread, finding)
        except NotNow as error:
            await sync_to_async(outbox.queue_findings)(finding.issue_id, error.until)
            return
        except NotAccepted as error:
            if _is_passing(error):
                raise
        else:
            await own.filter(id=finding.id).aupdate(posted_at=Now())


@app.task(name="forges.open_pull_request", queue=DELIVERIES, retry=PATIENT)
async def open_pull_request(order_id: str) -> None:
    orders = PullRequestOrder.objects.filter(id=order_id, state=PullRequestOrder.State.WAITING)
    if not (order := await orders.select_related("source", "issue").afirst()):
        return
    try:
        if not (order.source and order.source.can_answer):
            raise NotAccepted("Its source no longer has a forge token.", is_final=True)
        await sync_to_async(pull_requests.take_opened)(order, await _open(order.source, order))
    except (NotAccepted, Unreadable) as error:
        said, now = error.in_full() if isinstance(error, NotAccepted) else str(error), await sync_to_async(db.now)()
        if not _is_passing(error) or now > order.created_at + OPENING_PATIENCE:
            await sync_to_async(pull_requests.take_failure)(order, said)
            return
        await orders.aupdate(error=said)
        at = error.until if isinstance(error, NotNow) else now + (now - order.created_at) + timedelta(seconds=1)
        await sync_to_async(outbox.queue_opening)(order.id, at)


async def _open(source: WebhookSource, order: PullRequestOrder) -> Push:
    """A forge refuses a second pull request for a branch, so a retry finds the first."""
    forge, repository, issue = forge_named(source.provider), Repository(source.forge_url, order.repository), order.issue
    base = order.base or forge.default_branch(await client.get(source, forge.project_url(repository)))
    title = " ".join(f"{issue.identifier}: {issue.title}".split())[:250]
    call = forge.opening_call(repository, branch=order.branch, base=base, title=title, body=issue_url(issue.identifier))
    try:
        return forge.as_opening(client.as_json(await client.send(source, call)))
    except NotAccepted as error:
        if error.status == 404:
            words = f"{order.repository} lacks the branch {order.branch} or {base}, or the token cannot see it."
            raise NotAccepted(f"The forge answered 404: {words}", is_final=True) from None
        if error.status not in (409, 422):
            raise
        for pull in await _listed(source, repository, SEARCHED_FOR_A_TWIN):
            if pull.about.from_own_branch and (pull.about.branch, pull.about.target) == (order.branch, base):
                return pull
        raise NotAccepted(error.in_full(), is_final=True) from None


async def _listed(source: WebhookSource, repository: Repository, most: int) -> list[Push]:
    forge = forge_named(source.provider)
    found = []
    for row in await SourceReader(source).listing(forge.open_pull_requests_url(repository), most):
        with suppress(Unreadable):  # such as one whose fork is gone
            found.append(forge.as_opening(row))
    return found


async def search(source_id: UUID) -> None:
    """For pull requests that no webhook has told of."""
    async for source in WebhookSource.objects.filter(id=source_id).select_related("company"):
        for name in await sync_to_async(pull_requests.repositories_to_search)(source):
            with suppress(NotAccepted, Unreadable):  # the next round tries again
                listed = await _listed(source, Repository(source.forge_url, name), SEARCHED)
                await sync_to_async(pull_requests.take_listed)(source, listed)
