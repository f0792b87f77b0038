"""Pull requests and their links to issues. A thread's row is locked before its issue's."""

import re
from datetime import datetime
from uuid import UUID

from django.db.models.functions import Now

from reviews import db, limits
from reviews.actors import SYSTEM
from reviews.core import outbox
from reviews.core.issue_write import IssueWrite
from reviews.forges.coverage import has_had_another_pull_request
from reviews.forges.events import Thread
from reviews.forges.repositories import lock_by_id
from reviews.forges.urls import ThreadUrl, parse_thread_url
from reviews.grammar.scripts import SPACED_LETTER
from reviews.grammar.vocabulary import plain
from reviews.issues.transaction import writing
from reviews.models import OPEN, Issue, Status, Upset
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.models.landing import PullRequestOrder
from reviews.queries.links import has_landing_stage
from reviews.refusals import invalid
from reviews.stages import flags, transitions

MAX_LINKS = 50


def lock_thread(company_id: UUID, address: ThreadUrl) -> ForgeThread:
    threads = ForgeThread.objects.select_for_update(no_key=True)
    return threads.get_or_create(company_id=company_id, key=address.key, defaults={"url": address.url})[0]


def observe(source: WebhookSource, described: Thread, at: datetime | None = None) -> ForgeThread:
    """Lock a thread's row and note what a delivery says of it. Only a push moves a head that is known."""
    thread = lock_by_id(source.company_id, described, at) or lock_thread(source.company_id, described.address)
    if source.can_answer or not (thread.source and thread.source.can_answer):
        thread.source = source
    if thread.key == described.address.key:  # or else it was sent before a rename
        thread.url, thread.repository = described.address.url, described.repository
    thread.repository_id = described.repository_id or thread.repository_id
    thread.branch = described.branch or thread.branch
    thread.source_repository = described.source_repository or thread.source_repository
    thread.trusted |= described.from_own_branch
    thread.seen_at = Now()
    if described.head and not thread.head:
        thread.head = thread.applied_head = described.head
        thread.moved_at = db.now()
    thread.save()
    return thread


def is_pull_request(thread: ForgeThread) -> bool:
    return parse_thread_url(thread.url).is_pull_request


def can_be_read(thread: ForgeThread) -> bool:
    """Whether it is a linked pull request, of a source that has a token."""
    return bool(thread.issue_id and thread.source and thread.source.can_answer and is_pull_request(thread))


def attach(write: IssueWrite, thread: ForgeThread, at: datetime) -> None:
    if write.issue.links.count() >= MAX_LINKS:
        raise invalid("url", f"An issue has at most {MAX_LINKS} links. Remove one first.")
    thread.issue, thread.linked_at, thread.applied_head = write.issue, at, thread.head
    thread.applied_state = ForgeThread.State.OPEN  # so that this issue hears of an ending too
    thread.save()
    write.record("issue.linked", linkId=thread.id, url=thread.url)
    if thread.state == ForgeThread.State.OPEN and is_pull_request(thread):
        note_open_pull_request(write)
    has_approvals = write.issue.standing_vote_ids and write.issue.status in OPEN
    if has_approvals and is_pull_request(thread) and has_had_another_pull_request(write.issue, thread):
        transitions.void_approvals(write, Upset.RELINKED)


def note_open_pull_request(write: IssueWrite) -> None:
    """The issue may have been waiting for one."""
    issue = write.issue
    if issue.flag_reason in (Upset.CLOSED_UNMERGED, Upset.NOT_OPENED):
        flags.clear(write)
    if issue.status == Status.IN_REVIEW and has_landing_stage(issue):
        outbox.queue_following(issue.id)
    if issue.has_findings:
        outbox.queue_findings(issue.id)


def note_pusher(thread: ForgeThread, sender_id: str, *, is_opening: bool) -> None:
    """Whoever opens a pull request is taken for its author, unless that was Baton."""
    orders = PullRequestOrder.objects.filter(issue__company_id=thread.company_id, branch=thread.branch)
    if sender_id not in thread.pusher_ids and not (is_opening and orders.filter(source_id=thread.source_id).exists()):
        thread.pusher_ids.append(sender_id)
        thread.save(update_fields=["pusher_ids"])


def link_by_name(thread: ForgeThread, described: Thread, at: datetime, *, sender_is_mapped: bool) -> bool:
    """Link a pull request whose title and branch name exactly one open issue between them. True if it did.

    Anyone can open one from a fork, and its pushes would restart the review, so that takes a sender whom Baton knows.
    """
    is_free = thread.links_itself and (thread.issue is None or thread.issue.status == Status.CANCELLED)
    is_trusted = sender_is_mapped or described.from_own_branch
    if not (is_free and is_trusted and described.is_open and described.address.is_pull_request):
        return False
    names = identifiers_in(thread.company.issue_prefix, described.title, described.branch)
    issues = Issue.objects.filter(company_id=thread.company_id, identifier__in=names, status__in=OPEN)[:2]
    if len(issues) != 1 or issues[0].links.count() >= MAX_LINKS:
        return False
    with writing(SYSTEM, issues[0], despite_tree_hold=True) as write:
        attach(write, thread, at)
    return True


def identifiers_in(prefix: str, *texts: str) -> set[str]:
    pattern = re.compile(rf"(?<!{SPACED_LETTER}){prefix}-[0-9]+(?!{SPACED_LETTER}|\.[0-9])", re.IGNORECASE)
    return {name.upper() for text in texts for name in pattern.findall(plain(text[: limits.TITLE_LENGTH]))}
