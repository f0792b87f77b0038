"""A push sets the revision of the linked issue, unless something newer already has."""

from datetime import timedelta

from reviews import db
from reviews.actions.issues import push_revision
from reviews.actors import SYSTEM, Actor
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import Push
from reviews.forges.heads import Head, after_push, same_commit
from reviews.models import Agent, Issue
from reviews.models.forges import ForgeThread
from reviews.refusals import Refusal
from reviews.transaction import lock_issues

CLOCK_STEP = timedelta(seconds=1)


def take_push(thread: ForgeThread, push: Push, pusher: Agent | None) -> Effect:
    commit = push.about.head
    known = Head(thread.head, thread.pushed_at, tuple((before, after) for before, after in thread.moves))
    head = after_push(known, before=push.before, commit=commit, at=push.at)
    if head.commit != known.commit:
        thread.moved_at = db.now()
    if head.commit != known.commit or not known.pushed_at:
        thread.pusher = pusher
    if not known.pushed_at:
        thread.told_head = ""  # a head that a comment or review mentioned was never made the revision
    thread.head, thread.pushed_at, thread.moves = head.commit, head.pushed_at, head.moves
    thread.save()
    if head.commit == known.commit != commit:
        return Effect(Result.STALE, "A later push has already arrived.", thread.issue_id)
    return tell_issue(thread)


def tell_issue(thread: ForgeThread) -> Effect:
    """Make the head of a locked thread its issue's revision."""
    if thread.issue_id is None:
        return UNLINKED
    issue = lock_issues(thread.company_id, [thread.issue_id])[thread.issue_id]
    if thread.head == thread.told_head or same_commit(issue.revision, thread.head):
        effect = Effect(Result.DUPLICATE, "The issue already knows of this commit.", issue.id)
    elif _was_revised_since(issue, thread):
        effect = Effect(Result.STALE, "The issue's revision was set after this push was made.", issue.id)
    else:
        try:
            push_revision(Actor.for_agent(thread.pusher) if thread.pusher else SYSTEM, issue, thread.head)
        except Refusal as refusal:
            return Effect(Result.REFUSED, f"{refusal.message} The revision will follow once it can.", issue.id)
        effect = Effect(Result.REVISED, f"The revision is now {thread.head}.", issue.id)
    thread.told_head = thread.head
    thread.save(update_fields=["told_head"])
    return effect


def _was_revised_since(issue: Issue, thread: ForgeThread) -> bool:
    """Whether the revision came by another way, such as the API, after the forge took the push."""
    replaced = [thread.told_head, *(before for before, _ in thread.moves)]
    if not issue.revision or not thread.pushed_at or any(same_commit(issue.revision, old) for old in replaced):
        return False
    revisions = issue.events.filter(action="issue.updated", details__changes__has_key="revision")
    return revisions.filter(created_at__gte=thread.pushed_at + CLOCK_STEP).exists()
