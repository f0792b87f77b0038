"""Pull requests and their links to issues. A thread's row is locked before its issue's."""

import re
from datetime import datetime
from uuid import UUID

from django.db.models.functions import Now

from reviews import limits
from reviews.actors import SYSTEM
from reviews.forges.events import Thread
from reviews.forges.heads import same_commit
from reviews.forges.urls import ThreadUrl
from reviews.models import OPEN, Issue, Status
from reviews.models.forges import ForgeThread, WebhookSource
from reviews.refusals import invalid
from reviews.transaction import writing
from reviews.writes import IssueWrite

MAX_LINKS = 50


def lock_thread(company_id: UUID, address: ThreadUrl) -> ForgeThread:
    threads = ForgeThread.objects.select_for_update(no_key=True)
    return threads.get_or_create(company_id=company_id, key=address.key, defaults={"url": address.url})[0]


def observe(source: WebhookSource, described: Thread) -> ForgeThread:
    """Lock a thread's row and note what a delivery says of it. Only a push moves a head that is known."""
    thread = lock_thread(source.company_id, described.address)
    if source.can_answer or not (thread.source and thread.source.can_answer):
        thread.source = source
    thread.url, thread.repository, thread.seen_at = described.address.url, described.repository, Now()
    if not thread.head:
        thread.head = thread.told_head = described.head
    thread.save()
    return thread


def attach(write: IssueWrite, thread: ForgeThread, at: datetime) -> None:
    if write.issue.links.count() >= MAX_LINKS:
        raise invalid("url", f"An issue has at most {MAX_LINKS} links. Remove one first.")
    thread.issue, thread.linked_at, thread.told_head = write.issue, at, thread.head
    thread.save()
    write.record("issue.linked", linkId=thread.id, url=thread.url)


def link_by_name(thread: ForgeThread, described: Thread, at: datetime, *, sender_is_mapped: bool) -> bool:
    """Link a pull request whose title and branch name exactly one open issue between them. True if it did.

    Anyone can open one from a fork, and its pushes would restart the review, so that takes a sender whom Baton knows.
    """
    is_free = thread.links_itself and (thread.issue is None or thread.issue.status == Status.CANCELLED)
    is_trusted = sender_is_mapped or described.from_own_branch
    if not (is_free and is_trusted and described.is_open and described.address.is_pull_request):
        return False
    names = _identifiers(thread.company.issue_prefix, described.title, described.branch)
    issues = Issue.objects.filter(company_id=thread.company_id, identifier__in=names, status__in=OPEN)[:2]
    if len(issues) != 1 or issues[0].links.count() >= MAX_LINKS:
        return False
    with writing(SYSTEM, issues[0], even_if_held=True) as write:
        attach(write, thread, at)
    return True


def _identifiers(prefix: str, *texts: str) -> set[str]:
    pattern = re.compile(rf"(?<![^\W_]){prefix}-[0-9]+(?![^\W_]|\.[0-9])", re.IGNORECASE)
    return {name.upper() for text in texts for name in pattern.findall(text[: limits.TITLE_LENGTH])}


def revision_covers(issue: Issue, thread: ForgeThread, commit: str) -> bool:
    """Whether a review of the issue at its revision is a review of this commit of one of its pull requests."""
    if issue.revision and same_commit(issue.revision, commit):
        return True
    if commit != thread.head and thread.pushed_at:
        return False
    # Of several pull requests, the one pushed to last gives the revision, which then stands for all their heads.
    other_heads = issue.links.exclude(id=thread.id).values_list("head", flat=True)
    return not issue.revision or any(same_commit(issue.revision, head) for head in other_heads)
