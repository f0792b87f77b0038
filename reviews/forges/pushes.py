"""A push sets the revision of the linked issue, unless something newer already has."""

from datetime import datetime, timedelta

from reviews import db
from reviews.actors import SYSTEM, Actor
from reviews.core import outbox
from reviews.forges.coverage import was_approved
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import Push
from reviews.forges.heads import Head, after_push
from reviews.issues.abbreviations import expand_stored, is_revision
from reviews.issues.revisions import credit_push, push_revision
from reviews.issues.transaction import lock_issues, writing
from reviews.models import Agent, Issue, Person, ReviewStatus, Role, Status, Upset
from reviews.models.forges import ForgeThread
from reviews.policy.commits import is_abbreviation, same_commit
from reviews.refusals import Refusal
from reviews.stages import flags

CLOCK_STEP = timedelta(seconds=1)


def take_push(thread: ForgeThread, push: Push, pusher: Agent | Person | None) -> Effect:
    commit = push.about.head
    expand_revision(thread, commit)
    known = Head(thread.head, thread.pushed_at, tuple((before, after) for before, after in thread.moves))
    head = after_push(known, before=push.before, commit=commit, at=push.at)
    is_found_again = thread.push_was_lost and head.commit == known.commit == commit
    if head.commit != known.commit or not known.pushed_at or is_found_again:
        _note_pusher(thread, pusher, was_lost=False)
    _move(thread, head)
    if head.commit == known.commit != commit:
        return Effect(Result.STALE, "A later push has already arrived.", thread.issue_id)
    if is_found_again and pusher and thread.issue:
        credit_push(_pusher(thread), thread.issue)
    return tell_issue(thread)


def take_lost_push(thread: ForgeThread, commit: str, at: datetime | None) -> Effect:
    """The forge says that the pull request is at `commit`, as of `at`."""
    _note_pusher(thread, None, was_lost=True)
    _move(thread, Head(commit, at or thread.pushed_at or db.now(), ((thread.head, commit),)))
    return tell_issue(thread)


def _note_pusher(thread: ForgeThread, pusher: Agent | Person | None, *, was_lost: bool) -> None:
    thread.pusher = pusher if isinstance(pusher, Agent) else None
    thread.pusher_user = pusher if isinstance(pusher, Person) else None
    thread.push_was_lost = was_lost


def _pusher(thread: ForgeThread) -> Actor:
    """A push is a fact, so it counts even from a person who may no longer write in Baton."""
    if thread.pusher_user:
        return Actor(thread.pusher_user.principal, {thread.company_id: Role.MEMBER})
    return Actor.for_agent(thread.pusher) if thread.pusher else SYSTEM


def expand_revision(thread: ForgeThread, commit: str) -> None:
    """Call this before the head moves, while the one that an abbreviated revision meant is still known."""
    if thread.issue and is_abbreviation(thread.issue.revision):
        with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
            expand_stored(write, commit)
        thread.issue = write.issue


def _move(thread: ForgeThread, head: Head) -> None:
    is_news = head.commit != thread.head or not thread.pushed_at
    if head.commit != thread.head:
        if thread.head and thread.source_id:  # another pull request may still be at the commit that this one leaves
            outbox.queue_commit_status(thread.company_id, thread.head)
        thread.moved_at, thread.pipelines = db.now(), []
        thread.unmergeable_since, thread.base, thread.change_error = None, "", ""
    if not thread.pushed_at:
        thread.applied_head = ""  # a head that a comment or review mentioned was never made the revision
    thread.head, thread.pushed_at, thread.moves = head.commit, head.pushed_at, head.moves
    thread.save()
    if is_news and thread.issue and thread.state != ForgeThread.State.MERGED:
        _flag_if_done(thread, thread.issue)


def _flag_if_done(thread: ForgeThread, seen: Issue) -> None:
    """A done issue keeps its revision, so only a person can have the new commit reviewed."""
    with writing(SYSTEM, seen, despite_tree_hold=True) as write:
        issue = write.issue
        if issue.status != Status.DONE or issue.review_status != ReviewStatus.COMPLETED:
            return
        others = issue.links.filter(state=ForgeThread.State.OPEN).exclude(head="")
        if not was_approved(issue, thread, thread.head):
            flags.flag(write, Upset.REVISED)
        elif issue.flag_reason == Upset.REVISED and all(was_approved(issue, each, each.head) for each in others):
            flags.clear(write)


def tell_issue(thread: ForgeThread) -> Effect:
    """Make the head of a locked thread its issue's revision."""
    if thread.issue_id is None:
        return UNLINKED
    issue = lock_issues(thread.company_id, [thread.issue_id])[thread.issue_id]
    if thread.head == thread.applied_head or is_revision(issue, thread.head):
        effect = Effect(Result.DUPLICATE, "The issue already knows of this commit.", issue.id)
    elif _was_revised_since(issue, thread):
        effect = Effect(Result.STALE, "The issue's revision was set after this push was made.", issue.id)
    else:
        try:
            push_revision(_pusher(thread), issue, thread.head)
        except Refusal as refusal:
            return Effect(Result.REFUSED, f"{refusal.message} The revision will follow once it can.", issue.id)
        effect = Effect(Result.REVISED, f"The revision is now {thread.head}.", issue.id)
    thread.applied_head = thread.head
    thread.save(update_fields=["told_head"])
    return effect


def _was_revised_since(issue: Issue, thread: ForgeThread) -> bool:
    """Whether the revision came by another way, such as the API, after the forge took the push."""
    replaced = [thread.applied_head, *(before for before, _ in thread.moves)]
    if not issue.revision or not thread.pushed_at or any(same_commit(issue.revision, old) for old in replaced):
        return False
    revisions = issue.events.filter(action="issue.updated", details__changes__has_key="revision")
    return revisions.filter(created_at__gte=thread.pushed_at + CLOCK_STEP).exists()
