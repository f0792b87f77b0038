"""Reading a pull request from its forge. Call it with no transaction open: the forge may take its time."""

from dataclasses import replace
from datetime import datetime

from asgiref.sync import sync_to_async
from django.db.models import F, Func, Value

from reviews import db
from reviews.forges import missed
from reviews.forges.events import Checked, Reviews, Unreadable
from reviews.forges.lookups import Lookup
from reviews.forges.pushes import CLOCK_STEP
from reviews.forges.urls import parse_thread_url
from reviews.models import Issue, Participant
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.policy.accounts import Account
from reviews.queries.checks import required_names
from reviews.queries.links import has_landing_stage
from tracker.webhooks import client
from tracker.webhooks.providers import forge_named
from tracker.webhooks.providers.base import Repository
from tracker.webhooks.reader import SourceReader

MAX_PAGES = 20


async def look_up(thread: ForgeThread, *, with_reviews: bool = True, in_full: bool = False) -> Lookup:
    """`thread` must have its source loaded. `in_full` also reads all that a check or merge stage depends on."""
    source, asked_at = thread.source, await sync_to_async(db.now)()
    if not (source and source.can_answer):
        return Lookup(asked_at, error="The source has no forge token.", is_unavailable=True)
    forge, repository = forge_named(source.provider), thread.repository_id or thread.repository
    try:
        home = await client.repository_of(source, thread)
        url = forge.pull_request_url(home, parse_thread_url(thread.url))
        found = forge.pull_request_state(await client.get(source, url))
        lookup, issue = Lookup(asked_at, found), await Issue.objects.filter(links=thread).afirst() if in_full else None
        if issue and found.state != "closed" and await sync_to_async(has_landing_stage)(issue):
            lookup = await _read_in_full(source, issue, home, url, lookup)
        elif with_reviews and found.state == "open":
            pages = await _read_reviews(source, url)
            lookup = replace(lookup, reviews=forge.reviews(pages) if pages else Reviews())
    except client.NotNow as error:
        return Lookup(asked_at, error=str(error), retry_at=error.until)
    except (client.NotAccepted, Unreadable) as error:
        # From a token that has read this repository before, the same answer is a fault.
        is_unavailable = _is_not_offered(error) and repository not in source.readable_repositories
        words = f"The forge's answer is no pull request. {error}" if isinstance(error, Unreadable) else str(error)
        return Lookup(asked_at, error=words, is_unavailable=is_unavailable)
    repository = thread.repository_id or found.repository_id or repository
    if repository not in source.readable_repositories:
        row = WebhookSource.objects.filter(id=source.id).exclude(readable_repositories__contains=[repository])
        appended = Func(F("readable_repositories"), Value(repository), function="array_append")
        await row.aupdate(readable_repositories=appended)
    return lookup


async def url_of(source: WebhookSource, thread: ForgeThread) -> str:
    """In the forge's API."""
    repository = await client.repository_of(source, thread)
    return forge_named(source.provider).pull_request_url(repository, parse_thread_url(thread.url))


async def _read_in_full(source: WebhookSource, issue: Issue, home: Repository, url: str, lookup: Lookup) -> Lookup:
    """What has happened since a merge has no bearing on it."""
    forge, api, found = forge_named(source.provider), SourceReader(source), lookup.found
    assert found

    def in_time(at: datetime | None) -> bool:
        return not (at and found.merged_at and at >= found.merged_at + CLOCK_STEP)

    if names := await sync_to_async(required_names)(issue):
        reports = tuple(
            each for each in await forge.checks(api, home, found) if each.name in names and in_time(each.at)
        )
        lookup = replace(lookup, checked=Checked(found.head, reports, home.name, found.repository_id))
    since = await sync_to_async(missed.earliest_of_use)(issue)
    if not since or not (issue.standing_vote_ids or await Participant.objects.filter(stage=issue.stage_id).aexists()):
        return lookup
    pages, comments = await _read_reviews(source, url), []
    try:
        comments = await forge.comments(api, url, since)
    except client.NotAccepted as error:
        if not _is_not_offered(error):
            raise
    listed = [each for each in (*comments, *forge.verdicts(pages)) if each.at and each.at >= since and in_time(each.at)]
    reviews = forge.reviews(pages) if pages else Reviews()
    gone = (*reviews.dismissed, *await sync_to_async(missed.second_thoughts)(listed))
    reviews = replace(reviews, dismissed=tuple(each for each in gone if in_time(each.at)))
    return replace(lookup, reviews=reviews, remarks=tuple(sorted(listed, key=lambda each: each.at or since)))


async def read_change(source: WebhookSource, thread: ForgeThread) -> Account:
    """Raises NotAccepted or Unreadable. A forge lists the files of whatever the head is, so that is read twice."""
    forge, url = forge_named(source.provider), await url_of(source, thread)
    before = forge.pull_request_state(await client.get(source, url))
    account = await forge.change(SourceReader(source), url, before)
    after = forge.pull_request_state(await client.get(source, url))
    if (before.head, before.target) != (after.head, after.target):
        raise Unreadable("The pull request moved meanwhile.")
    return account


async def _read_reviews(source: WebhookSource, pull_request_url: str) -> list[object]:
    """Their pages, or none if the token may not read them."""
    forge, pages = forge_named(source.provider), list[object]()
    try:
        while len(pages) < MAX_PAGES:
            page = await client.get(source, forge.reviews_url(pull_request_url, len(pages) + 1))
            if page in pages or forge.is_last_page(page):  # a proxy may drop the page's number
                forge.reviews([page])  # which raises if it is no such page
                return [*pages, page]
            pages.append(page)
    except (client.NotAccepted, Unreadable) as error:
        if pages or not _is_not_offered(error):
            raise
        return []
    raise client.NotAccepted("The pull request has too many reviews to read.", is_final=True)


def _is_not_offered(error: client.NotAccepted | Unreadable) -> bool:
    """What a token that may only post statuses gets, from the forge or from a proxy that lets only those through."""
    if isinstance(error, Unreadable) or error.status in (403, 501):
        return True
    return error.status is not None and error.is_final
