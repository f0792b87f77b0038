"""A comment or review from outside takes the path of any other verdict, once, bound to the time it was written."""

from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID, uuid5

from reviews import comments, deciding, limits
from reviews.actions.comments import Verdict, say
from reviews.actors import Actor
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import Remark
from reviews.forges.threads import revision_covers
from reviews.models import Agent, Issue
from reviews.models.forges import ForgeIdentity, ForgeThread, IncomingDelivery, RemarkReceipt
from reviews.queries.issues import named
from reviews.refusals import Code, Refusal
from reviews.transaction import writing
from reviews.verdicts import Reading, read_verdict
from reviews.writes import IssueWrite

_FENCED = (Result.FENCED, "a live run of this reviewer holds the review, and only that run may decide it")
# What each refusal is recorded as, and what may be said of it on the pull request.
_REFUSALS: dict[str, tuple[Result, str]] = {
    Code.PENDING_REVIEW_STAGE_LOCKED_BY_ANOTHER_RUN: _FENCED,
    Code.ISSUE_LOCKED: _FENCED,
    Code.NOT_A_DECIDER: (Result.NOT_A_DECIDER, "you are not among those who decide the pending stage"),
    Code.SELF_REVIEW: (Result.NOT_A_DECIDER, "nobody votes on their own work"),
    Code.FORBIDDEN: (Result.NOT_A_DECIDER, "your account in Baton may not decide"),
    Code.NOT_FOUND: (Result.NOT_A_DECIDER, "your account in Baton may not decide"),
    Code.STAGE_CHANGED: (Result.STALE, "it was not written while the stage that is pending now was open"),
    Code.STALE_REVISION: (Result.STALE, "it is about another commit than the one under review"),
    Code.STATUS_MISMATCH: (Result.REFUSED, "no stage is pending"),
    Code.ALREADY_DECIDED: (Result.REFUSED, "your vote in this stage has already been cast"),
    Code.TREE_HELD: (Result.REFUSED, "the issue is on hold"),
}
_BUTTONS = {"approved": "Approved", "changes_requested": "Changes requested"}
_CONFLICT = Reading(None, "This review decided nothing: its text contradicts the button that was pressed.")


@dataclass(frozen=True)
class _Heard:
    remark: Remark
    thread: ForgeThread | None
    reading: Reading | None
    written_at: datetime
    receipt: RemarkReceipt

    @property
    def outcome(self) -> str | None:
        return self.reading.outcome if self.reading else None

    def uncounted(self, effect: Effect, because: str) -> Effect:
        return replace(effect, reply=f"That verdict did not count: {because}.") if self.outcome else effect


def take_remark(
    delivery: IncomingDelivery, remark: Remark, thread: ForgeThread | None, identity: ForgeIdentity | None
) -> Effect:
    if len(remark.body) > limits.TEXT_LENGTH:
        return Effect(Result.MALFORMED, f"The text is longer than {limits.TEXT_LENGTH} characters.")
    if not (remark.body.strip() or remark.outcome):
        return Effect(Result.IGNORED, "It has no text and no verdict.")
    # By thread rather than by source, since an organisation's hook and a repository's may both deliver it.
    scope = thread.key if thread else delivery.source_id
    receipt, _ = RemarkReceipt.objects.select_for_update().get_or_create(
        id=uuid5(delivery.source.company_id, f"{scope} {remark.id}"), defaults={"first_seen_at": delivery.created_at}
    )
    # Nothing was written after it arrived, whatever the forge's clock says.
    written_at = min(remark.at or receipt.first_seen_at, receipt.first_seen_at)
    heard = _Heard(remark, thread, _read(remark), written_at, receipt)
    is_retried_by_admin = delivery.result != Result.WAITING and heard.outcome
    if receipt.decided or (receipt.stored and not is_retried_by_admin):
        return Effect(Result.DUPLICATE, "An earlier delivery brought this.", thread.issue_id if thread else None)

    effect = _route(heard, delivery.source.company_id, identity)
    if receipt.answered or not (thread and thread.source and thread.source.can_answer):
        effect = replace(effect, reply="")
    receipt.answered |= bool(effect.reply)
    receipt.save()
    return effect


def _read(remark: Remark) -> Reading | None:
    reading = read_verdict(remark.body)
    if not remark.outcome:
        return reading
    return _CONFLICT if reading and reading.outcome not in (None, remark.outcome) else Reading(remark.outcome)


def _route(heard: _Heard, company_id: UUID, identity: ForgeIdentity | None) -> Effect:
    remark, thread = heard.remark, heard.thread
    issue = thread.issue if thread else _named_issue(company_id, str(remark.about))
    if issue is None and thread is None:
        return Effect(Result.UNLINKED, f"The company has no issue {remark.about}.")
    if issue is None:
        # Baton keeps quiet where it may have no business: other tools read these commands and reviews too.
        is_for_baton = identity and not remark.outcome
        return heard.uncounted(UNLINKED, "this pull request is linked to no issue") if is_for_baton else UNLINKED
    if identity is None:
        effect = Effect(Result.UNMAPPED, f"No identity maps the sender {remark.sender.id} to anyone.", issue.id)
        return heard.uncounted(effect, f"your account, with the id {remark.sender.id}, is mapped to nobody in Baton")
    if thread and thread.linked_at and heard.written_at < thread.linked_at:
        effect = Effect(Result.STALE, "It was written before the link was made.", issue.id)
        return heard.uncounted(effect, "it was written before this pull request was linked to its issue")
    try:
        return _say(heard, _actor(identity), issue)
    except Refusal as refusal:
        return _refused(heard, issue, refusal.code, refusal.message)


def _named_issue(company_id: UUID, reference: str) -> Issue | None:
    try:
        return Issue.objects.filter(named(reference), company_id=company_id).first()
    except Refusal:
        return None


def _actor(identity: ForgeIdentity) -> Actor:
    if identity.owner_user:
        return Actor.for_person(identity.owner_user)
    if not identity.owner_agent or identity.owner_agent.status == Agent.Status.PAUSED:
        raise Refusal(Code.FORBIDDEN, "The agent is paused.")
    return Actor.for_agent(identity.owner_agent)


def _say(heard: _Heard, actor: Actor, issue: Issue) -> Effect:
    remark, receipt = heard.remark, heard.receipt
    body = remark.body if remark.body.strip() else f"{_BUTTONS[str(remark.outcome)]} on {heard.thread}"
    text = comments.Text.read(body)
    with writing(actor, issue, even_if_held=not heard.outcome) as write:
        openings = write.issue.openings.filter(opened_at__lte=heard.written_at).exclude(closed_at__lte=heard.written_at)
        opening_id = openings.values_list("id", flat=True).first()
        if opening_id != write.issue.opening_id:
            if heard.outcome:
                raise Refusal(Code.STAGE_CHANGED, "It was not written while the stage that is pending now was open.")
            # Nor may it name a stand-in for a stage that its writer never saw.
            text = replace(text, mentions=replace(text.mentions, linked_ids=frozenset()))
        if heard.outcome and opening_id:
            _require_commit_under_review(write, heard)
        if heard.outcome and receipt.stored:
            deciding.decide(write, deciding.Ballot(heard.outcome, text, opening_id))  # or refuse, not to store it twice
            verdict: Verdict | None = Verdict(heard.outcome, True, "The verdict counted on replay.", "applied")
        else:
            _, verdict = say(write, text, heard.reading, opening_id)
    receipt.stored, receipt.decided = True, bool(verdict and verdict.applied)
    if verdict is None:
        return Effect(Result.COMMENTED, "Stored as a plain comment.", issue.id)
    if verdict.applied:
        return Effect(Result.DECIDED, verdict.reason, issue.id)
    if verdict.outcome is None:
        return Effect(Result.NEAR_MISS, verdict.reason, issue.id, reply=verdict.reason)
    return _refused(heard, issue, verdict.code, verdict.reason)


def _require_commit_under_review(write: IssueWrite, heard: _Heard) -> None:
    commit, issue = heard.remark.commit, write.issue
    if commit and not (revision_covers(issue, heard.thread, commit) if heard.thread else commit == issue.revision):
        raise Refusal(Code.STALE_REVISION, f"It is about {commit}, which is not the revision under review.")


def _refused(heard: _Heard, issue: Issue, code: str, message: str) -> Effect:
    result, because = _REFUSALS.get(code, (Result.REFUSED, "Baton refused it, and an admin can see why"))
    return heard.uncounted(Effect(result, message, issue.id), because)
