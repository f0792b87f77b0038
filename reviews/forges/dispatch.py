"""The steps that every event about a pull request takes: find it, link it, read it if need be, act, and answer."""

from dataclasses import replace
from datetime import timedelta

from reviews import db
from reviews.core import outbox
from reviews.forges import endings, line_comments, merge_queue, pushes, remarks, retractions, targets, threads
from reviews.forges.effects import UNLINKED, Effect, Result, reply_text
from reviews.forges.events import (
    NO_COMMIT,
    Closure,
    Dequeued,
    Dismissal,
    Enqueued,
    LineRemark,
    Push,
    Remark,
    Retitle,
    Reviews,
    Thread,
    ThreadEvent,
)
from reviews.forges.lookups import Lookup, take_lookup
from reviews.models.forges import ForgeIdentity, ForgeThread, IncomingDelivery

PATIENCE = timedelta(hours=3)  # with a forge that cannot be read


def act(delivery: IncomingDelivery, event: ThreadEvent, lookup: Lookup | None) -> Effect:
    """With the result `waiting`, the delivery is held, and comes here again with a lookup."""
    identity = delivery.source.identities.filter(external_id=event.sender.id).first()
    if isinstance(event, Remark) and not isinstance(event.about, Thread):
        return remarks.take_remark(delivery, event, None, identity)
    assert isinstance(event.about, Thread)

    stated_at = event.at if isinstance(event, Remark | Push) else None
    thread = threads.observe(delivery.source, event.about, stated_at)
    is_opening = isinstance(event, Push) and event.before == NO_COMMIT
    thread.trusted |= is_opening and identity is not None
    retargeted_at = thread.retargeted_at
    # Anything else that is known came after the opening. A held delivery has had its say.
    if event.about.updated_at and not (lookup or (is_opening and thread.described_at)):
        targets.take_state(thread, event.about.state, event.about.target, event.about.updated_at)
    if isinstance(event, Retitle) and event.is_retarget and event.about.updated_at:
        targets.take_retarget(thread, min(event.about.updated_at, delivery.created_at))
    # The title named the issue by the time of the event, so a comment that makes the link is not older than it.
    at = min(stated_at or delivery.created_at, delivery.created_at)
    is_newly_linked = threads.link_by_name(thread, event.about, at, sender_is_mapped=identity is not None)
    if is_newly_linked and isinstance(event, Push):
        thread.applied_head = ""

    if isinstance(event, Push) and not event.is_reopening:
        threads.note_pusher(thread, event.sender.id, is_opening=is_opening)
    is_unread = endings.must_read_first(thread)
    if not (is_unread or isinstance(event, Push)):  # first, so that no verdict passes a stage of what is merged
        _take_ending(thread, event.about)
    effect = _take(delivery, event, thread, identity, lookup)
    if not is_unread or (lookup and effect.result != Result.WAITING):
        _take_ending(thread, event.about)
    if is_newly_linked and isinstance(event, Push | Retitle):
        effect = replace(effect, result=Result.LINKED, detail="Linked to the issue that it names.")
    elif thread.issue_id and thread.retargeted_at != retargeted_at and isinstance(event, Retitle):
        effect = Effect(Result.RETARGETED, f"The target branch is now {thread.target}.", thread.issue_id)

    if thread.source and thread.source.can_answer and effect.result != Result.WAITING:
        outbox.queue_status(thread.id)
    if effect.reply:
        outbox.queue_reply(thread.id, delivery.id, reply_text(effect.reply))
    return effect


def _take_ending(thread: ForgeThread, described: Thread) -> None:
    if described.state == "merged":
        endings.take_ending(thread, described.head, described.merged_at or described.updated_at or db.now())
    else:
        endings.take_ending(thread)


def _take(
    delivery: IncomingDelivery,
    event: ThreadEvent,
    thread: ForgeThread,
    identity: ForgeIdentity | None,
    lookup: Lookup | None,
) -> Effect:
    match event:
        case Remark():
            return _take_remark(delivery, event, thread, identity, lookup)
        case LineRemark():
            return line_comments.take(thread, event.comment, identity)
        case Push():
            return pushes.take_push(thread, event, (identity.owner_agent or identity.owner_user) if identity else None)
        case Dismissal():
            return retractions.take_dismissal(thread, event.dismissed, identity, delivery.created_at)
        case Enqueued():
            doubt = take_lookup(thread, lookup) if lookup else ""
            return _hold(delivery, thread, lookup, doubt) or merge_queue.take_enqueued(thread, event, doubt)
        case Dequeued():
            return merge_queue.take_dequeued(thread, event)
        case Closure() if thread.issue_id:
            doubt = take_lookup(thread, lookup) if lookup else ""
            held = _hold(delivery, thread, lookup, doubt) if endings.must_read_first(thread) else None
            return held or Effect(Result.NOTED, f"The pull request is {thread.state}.", thread.issue_id)
    return Effect(Result.IGNORED, "It is already linked.", thread.issue_id) if thread.issue_id else UNLINKED


def _take_remark(
    delivery: IncomingDelivery,
    remark: Remark,
    thread: ForgeThread,
    identity: ForgeIdentity | None,
    lookup: Lookup | None,
) -> Effect:
    reading = remarks.read_remark(remark)
    outcome = reading.outcome if reading and identity else None
    objects = outcome == "changes_requested"
    if lookup and objects:  # which the list of reviews holds too, where it could only withdraw
        lookup = replace(lookup, reviews=Reviews())
    doubt = take_lookup(thread, lookup) if lookup else ""
    # An objection approves nothing, so it does not wait for a forge that is down.
    if outcome and (held := _hold(delivery, thread, lookup, "" if objects else doubt)):
        return held
    if remark.on_line:
        line_comments.take(thread, remark.on_line, identity)
    effect = remarks.take_remark(delivery, remark, thread, identity, lookup=lookup, doubt=doubt)
    if identity and thread.issue and objects:
        line_comments.take_objection(thread, thread.issue, identity)
    if identity and remark.has_line_comments and not outcome and threads.can_be_read(thread):
        outbox.queue_comment_reading(thread.id)  # those of a verdict were read with the pull request
    return effect


def _hold(delivery: IncomingDelivery, thread: ForgeThread, lookup: Lookup | None, doubt: str) -> Effect | None:
    """None if the delivery need not wait, or not any longer, for its pull request to be read."""
    must_wait = threads.can_be_read(thread)
    return hold(delivery, thread, lookup, doubt) if lookup or must_wait else None


def hold(delivery: IncomingDelivery, thread: ForgeThread, lookup: Lookup | None, doubt: str) -> Effect | None:
    """Wait for a lookup that leaves no doubt. None once there is one, or the forge has had its time."""
    if lookup and not (doubt and (delivery.held_at is None or db.now() < delivery.held_at + PATIENCE)):
        return None
    if delivery.held_for_id != thread.id:
        delivery.held_for, delivery.held_at = thread, db.now()
        outbox.queue_lookup(thread.id)
    what = "pull request" if threads.is_pull_request(thread) else "issue's history"
    return Effect(Result.WAITING, f"It waits until the {what} has been read. {doubt}".strip(), thread.issue_id)
