"""Linking pull requests to issues by hand."""

from uuid import UUID

from django.db import transaction

from reviews.actors import Actor
from reviews.core import authority, outbox
from reviews.core.issue_write import IssueWrite
from reviews.forges import accounts, endings, postings, pushes, threads
from reviews.forges.urls import parse_thread_url
from reviews.issues.transaction import writing
from reviews.models import CLOSED, Issue, Status
from reviews.models.forges import ForgeThread
from reviews.queries.links import has_landing_stage
from reviews.refusals import Code, Refusal, invalid, not_found


@transaction.atomic
def link(actor: Actor, seen: Issue, url: str) -> ForgeThread:
    """A link to a closed issue moves; a link to another open one is refused."""
    try:
        address = parse_thread_url(url)
    except ValueError as error:
        raise invalid("url", str(error)) from None
    thread = threads.lock_thread(seen.company_id, address)
    with writing(actor, seen) as write:
        require_part_in_issue(write)
        thread.trusted |= write.issue.status not in CLOSED  # once it is closed, no reviewer is shown anything
        if thread.issue_id == seen.id:
            thread.save(update_fields=["trusted"])
            return thread
        if thread.issue and thread.issue.status not in CLOSED:
            raise Refusal(
                Code.ALREADY_LINKED,
                f"That pull request is linked to {thread.issue.identifier}, which is open. Remove that link first.",
                issueId=thread.issue_id,
            )
        threads.attach(write, thread, write.now)
    endings.take_ending(thread)
    return thread


@transaction.atomic
def unlink(actor: Actor, seen: Issue, link_id: UUID) -> None:
    thread = ForgeThread.objects.select_for_update(no_key=True).filter(id=link_id, issue_id=seen.id).first()
    if thread is None:
        raise not_found("link")
    with writing(actor, seen) as write:
        require_part_in_issue(write)
        thread.issue, thread.linked_at, thread.links_itself = None, None, False
        thread.save()
        write.record("issue.unlinked", linkId=thread.id, url=thread.url)
        if write.issue.status == Status.IN_REVIEW and has_landing_stage(write.issue):
            outbox.queue_following(seen.id)
    outbox.queue_status(thread.id)


@transaction.atomic
def catch_up(thread_id: UUID) -> None:
    """Tell an issue of a push that arrived while it was closed or on hold."""
    for thread in ForgeThread.objects.select_for_update(no_key=True).filter(id=thread_id):
        pushes.tell_issue(thread)


def queue_statuses(thread_id: UUID) -> None:
    for thread in ForgeThread.objects.filter(id=thread_id).select_related("issue"):
        for commit in postings.commits_affected_by(thread):
            outbox.queue_commit_status(thread.company_id, commit)
        if not thread.change_error and accounts.is_missing(thread):
            outbox.queue_change_reading(thread.id)


def require_part_in_issue(write: IssueWrite) -> None:
    """A link lets pushes set the revision, so an agent needs a part in the issue to make or remove one."""
    issue, me = write.issue, write.actor.principal
    if me and me.type == "agent" and me not in (issue.assignee, issue.creator) and me.id not in issue.author_ids:
        authority.require_person(write.actor, issue.company_id, "link an issue that is not their own work")
