"""GitHub's merge queue makes a commit of a pull request and those ahead of it, and wants the status on that."""

from uuid import UUID

from django.db.models import QuerySet

from reviews.core import outbox
from reviews.forges.effects import Effect, Result
from reviews.forges.events import Dequeued, Enqueued
from reviews.forges.repositories import in_one_repository
from reviews.models.forges import ForgeThread, MergeGroup


def take_enqueued(thread: ForgeThread, event: Enqueued, doubt: str) -> Effect:
    if doubt:
        return Effect(Result.REFUSED, f"The pull request could not be read. {doubt}", thread.issue_id)
    fields = {"base": event.base, "head": thread.head}
    thread.merge_groups.get_or_create(commit=event.commit, defaults=fields)
    return Effect(Result.NOTED, "The merge queue's commit gets the status of what it merges.", thread.issue_id)


def take_dequeued(thread: ForgeThread, event: Dequeued) -> Effect:
    # The row stays, since the event that began the group may still come.
    state = MergeGroup.State.MERGED if event.is_merged else MergeGroup.State.DROPPED
    thread.merge_groups.update_or_create(commit=event.commit, defaults={"state": state})
    outbox.queue_commit_status(thread.company_id, event.commit)
    return Effect(Result.NOTED, "The commit has left the merge queue.", thread.issue_id)


def unmerged(company_id: UUID) -> QuerySet[MergeGroup]:
    groups = MergeGroup.objects.filter(thread__company_id=company_id).exclude(state=MergeGroup.State.MERGED)
    return groups.exclude(thread__state=ForgeThread.State.MERGED).select_related("thread__source", "thread__issue")


def queued_commits(thread: ForgeThread) -> list[str]:
    """Those of its repository, since any of them may hold this pull request."""
    groups = unmerged(thread.company_id).filter(state=MergeGroup.State.QUEUED)
    return [group.commit for group in groups if in_one_repository(group.thread, thread)]


def with_those_ahead(group: MergeGroup) -> list[MergeGroup]:
    groups, others = [group], unmerged(group.thread.company_id)
    while (ahead := others.filter(commit=groups[-1].base).first()) and ahead not in groups:
        groups.append(ahead)
    return groups
