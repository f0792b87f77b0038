"""Comments on lines of a pull request's diff become findings, and those that answer one become its replies."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction

from reviews import db, limits
from reviews.core.issue_write import IssueWrite
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import LineComment
from reviews.forges.receipts import lock_receipt
from reviews.forges.senders import actor_of
from reviews.issues.transaction import writing
from reviews.marks import REPLY_MARK
from reviews.models import Issue, Outcome, Status
from reviews.models.changes import Finding
from reviews.models.forges import ForgeIdentity, ForgeThread
from reviews.refusals import Refusal
from reviews.stages import findings
from reviews.stages.findings import Draft


def take_all(thread: ForgeThread, comments: Sequence[LineComment]) -> None:
    """Of a locked thread, as its forge lists them."""
    identities = {each.external_id: each for each in thread.source.identities.all()} if thread.source else {}
    for comment in comments:
        take(thread, comment, identities.get(comment.sender.id))


def take(thread: ForgeThread, comment: LineComment, identity: ForgeIdentity | None) -> Effect:
    issue = thread.issue
    if issue is None:
        return UNLINKED
    if comment.body.startswith(REPLY_MARK) or not comment.body.strip():
        return Effect(Result.IGNORED, "It has no text, or is a finding that Baton posted.", issue.id)
    if comment.sender.is_bot:
        return Effect(Result.BOT, "Bots raise no findings.", issue.id)
    if identity is None:
        return Effect(Result.UNMAPPED, f"No identity maps the sender {comment.sender.id} to anyone.", issue.id)
    try:
        with transaction.atomic():
            receipt = lock_receipt(thread.company_id, thread, f"line:{comment.id}", db.now())
            if receipt.stored:
                return Effect(Result.DUPLICATE, "It is stored already.", issue.id)
            with writing(actor_of(identity), issue, despite_tree_hold=True) as write:
                effect = _store(write, thread, comment)
            receipt.stored = True
            receipt.save()
    except Refusal as refusal:
        return Effect(Result.REFUSED, refusal.message, issue.id)
    return effect


def _store(write: IssueWrite, thread: ForgeThread, comment: LineComment) -> Effect:
    issue, body = write.issue, comment.body
    if len(body) > limits.FINDING_LENGTH:
        body = f"{body[: limits.FINDING_LENGTH]}\n\n(Cut here. The rest is on {thread.url})"
    conversation = f"{thread.id} {comment.conversation or comment.id}"[:200]
    answered = issue.findings.filter(external_id=conversation).first()
    if write.actor.id in issue.author_ids:  # not every forge says what a comment answers
        there = issue.findings.filter(path=comment.path, line=comment.line, on_old_side=comment.on_old_side)
        answered = answered or there.last()
        if answered is None:
            return Effect(Result.IGNORED, "An author's comment on a line is no finding, and answers none.", issue.id)
    if answered:
        findings.reply(write, answered, body)
        return Effect(Result.COMMENTED, "Stored as a reply to a finding.", issue.id)
    findings.require_room(write, 1)
    draft = Draft(body, comment.path, comment.line, False, comment.on_old_side, conversation, comment.commit)
    findings.add(write, [draft], findings.stage_to_block(write))
    _join_objection(write, thread)
    return Effect(Result.COMMENTED, "Stored as a finding.", issue.id)


def take_objection(thread: ForgeThread, issue: Issue, identity: ForgeIdentity) -> None:
    """A review and its comments arrive apart, in either order."""
    with suppress(Refusal), writing(actor_of(identity), issue, despite_tree_hold=True) as write:
        _join_objection(write, thread)


def _join_objection(write: IssueWrite, thread: ForgeThread) -> None:
    """While a reviewer's last word on a revision is a request for changes, their comments on its lines block."""
    issue, me = write.issue, write.actor.principal
    assert me
    last = issue.decisions.filter(me.is_in("actor")).order_by("created_at").last()
    if not (last and last.outcome == Outcome.CHANGES_REQUESTED and issue.has_findings):
        return
    stage = next((each for each in write.stages.frozen if each.id == last.stage_id and each.seats), None)
    stage = stage or findings.stage_to_block(write)
    if stage and (stage.id not in issue.passed_stage_ids or issue.status == Status.DONE):
        commits = [last.revision, *last.receipts.values_list("commit", flat=True)]
        own = Finding.objects.filter(me.is_in("author"), issue=issue, revision__in=commits, resolved_at=None)
        own = own.filter(external_id__startswith=str(thread.id), blocking=False)
        own.update(blocking=True, stage_id=stage.public_id, decision=last)
