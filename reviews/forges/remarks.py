"""A comment or review from outside takes the path of any other verdict, once, bound to the time it was written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from reviews import limits
from reviews.actors import SYSTEM, Actor
from reviews.core import comments
from reviews.core.issue_write import IssueWrite
from reviews.forges import retractions
from reviews.forges.coverage import revision_covers
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import Remark
from reviews.forges.lookups import Lookup
from reviews.forges.pushes import expand_revision
from reviews.forges.receipts import lock_receipt
from reviews.forges.retractions import Reviewer
from reviews.forges.senders import actor_of
from reviews.grammar.verdicts import Reading, contradicts, read_verdict
from reviews.issues.abbreviations import expand_read
from reviews.issues.commenting import Verdict, say
from reviews.issues.transaction import lock_issues, writing
from reviews.models import Issue, Outcome
from reviews.models.forges import ForgeIdentity, ForgeThread, IncomingDelivery, RemarkReceipt
from reviews.policy.commits import is_commit_id
from reviews.queries.issues import named_in
from reviews.refusals import Code, Refusal
from reviews.stages import voting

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
    Code.OPEN_FINDINGS: (Result.REFUSED, "another reviewer's blocking finding is still open"),
    Code.MERGE_UNDER_WAY: (Result.REFUSED, "Baton had already asked for the merge"),
    Code.TREE_HELD: (Result.REFUSED, "the issue is on hold"),
}
_BUTTONS = {"approved": "Approved", "changes_requested": "Changes requested"}
_CONFLICT = Reading(None, "This review decided nothing: its text contradicts the button that was pressed.")


@dataclass(frozen=True)
class _Heard:
    remark: Remark
    reviewer: Reviewer
    reading: Reading | None
    receipt: RemarkReceipt
    lookup: Lookup | None
    doubt: str

    @property
    def thread(self) -> ForgeThread | None:
        return self.reviewer.thread

    @property
    def outcome(self) -> str | None:
        return self.reading.outcome if self.reading else None

    @property
    def written_at(self) -> datetime:
        """Nothing was written after it arrived, whatever the forge's clock says."""
        return min(self.remark.at or self.receipt.first_seen_at, self.receipt.first_seen_at)

    @property
    def takes_back(self) -> bool:
        """Whether its writer no longer approves, by its button or by its text."""
        text = read_verdict(self.remark.body) if self.remark.outcome else self.reading
        outcomes = (self.remark.outcome, text and text.outcome)
        return Outcome.CHANGES_REQUESTED in outcomes or bool(text and text.withdraws)

    def uncounted(self, effect: Effect, because: str) -> Effect:
        return replace(effect, reply=f"That verdict did not count: {because}.") if self.outcome else effect


def take_remark(
    delivery: IncomingDelivery,
    remark: Remark,
    thread: ForgeThread | None,
    identity: ForgeIdentity | None,
    *,
    lookup: Lookup | None = None,
    doubt: str = "",
) -> Effect:
    """`lookup` is what the forge has just said of the pull request, and `doubt` why that cannot be relied on."""
    if len(remark.body) > limits.TEXT_LENGTH:
        return Effect(Result.MALFORMED, f"The text is longer than {limits.TEXT_LENGTH} characters.")
    if not (remark.body.strip() or remark.outcome):
        return Effect(Result.IGNORED, "It has no text and no verdict.")
    company_id = delivery.source.company_id
    receipt = lock_receipt(company_id, thread or delivery.source_id, remark.id, delivery.created_at)
    heard = _Heard(remark, Reviewer(remark.sender.id, identity, thread), read_remark(remark), receipt, lookup, doubt)
    is_retried_by_admin = delivery.result != Result.WAITING and (heard.outcome or heard.takes_back)
    if receipt.decided or (receipt.stored and not is_retried_by_admin):
        return Effect(Result.DUPLICATE, "An earlier delivery brought this.", thread.issue_id if thread else None)

    issue = thread.issue if thread else named_in(company_id, str(remark.about))
    effect = _route(heard, issue) if issue else _without_issue(heard)
    if issue and heard.takes_back and not receipt.decided:
        effect = _take_back(heard, issue, effect)
    if receipt.answered or not (thread and thread.source and thread.source.can_answer):
        effect = replace(effect, reply="")
    receipt.answered |= bool(effect.reply)
    receipt.save()
    return effect


def read_remark(remark: Remark) -> Reading | None:
    if len(remark.body) > limits.TEXT_LENGTH:
        return None
    if not remark.outcome:
        return read_verdict(remark.body)
    return _CONFLICT if contradicts(remark.body, remark.outcome) else Reading(remark.outcome)


def _without_issue(heard: _Heard) -> Effect:
    if heard.thread is None:
        return Effect(Result.UNLINKED, f"The company has no issue {heard.remark.about}.")
    # Baton keeps quiet where it may have no business: other tools read these commands and reviews too.
    is_for_baton = heard.reviewer.identity and not heard.remark.outcome
    return heard.uncounted(UNLINKED, "this pull request is linked to no issue") if is_for_baton else UNLINKED


def _route(heard: _Heard, issue: Issue) -> Effect:
    remark, thread, identity = heard.remark, heard.thread, heard.reviewer.identity
    if identity is None:
        effect = Effect(Result.UNMAPPED, f"No identity maps the sender {remark.sender.id} to anyone.", issue.id)
        return heard.uncounted(effect, f"your account, with the id {remark.sender.id}, is mapped to nobody in Baton")
    if thread and thread.linked_at and heard.written_at < thread.linked_at:
        effect = Effect(Result.STALE, "It was written before the link was made.", issue.id)
        return heard.uncounted(effect, "it was written before this pull request was linked to its issue")
    if heard.receipt.stored and not heard.outcome:
        return Effect(Result.DUPLICATE, "It is stored already.", issue.id)
    if thread:
        expand_revision(thread, remark.commit)
    return _approve(heard, identity, issue) if heard.outcome == Outcome.APPROVED else _try(heard, identity, issue)


def _approve(heard: _Heard, identity: ForgeIdentity, seen: Issue) -> Effect:
    lookup = heard.lookup
    if heard.doubt:
        effect = Effect(Result.REFUSED, f"The pull request could not be read. {heard.doubt}", seen.id)
        return heard.uncounted(effect, "Baton could not read this pull request to see which commit it is at")
    issue = lock_issues(seen.company_id, [seen.id])[seen.id]  # so that no withdrawal slips in after the check
    approvers = lookup.reviews.approver_ids if lookup and heard.remark.outcome else None
    is_unlisted = approvers is not None and heard.remark.sender.id not in approvers
    if is_unlisted or retractions.was_retracted(issue, heard.reviewer, heard.written_at):
        effect = Effect(Result.STALE, "It has been taken back since it was written.", issue.id)
        return heard.uncounted(effect, "it has been taken back since it was written")
    effect = _try(heard, identity, issue)
    if effect.result in (Result.REFUSED, Result.NOT_A_DECIDER):
        if vote := retractions.repeated_approval(issue, heard.reviewer):
            _note_decision(heard, vote.id)
    elif effect.result == Result.DECIDED and lookup and lookup.error:
        return replace(effect, detail=f"{effect.detail} The head was not checked. {lookup.error}")
    return effect


def _take_back(heard: _Heard, issue: Issue, effect: Effect) -> Effect:
    """A cancellation, or an objection that did not count: either way, its writer's approval does not stand."""
    identity, by = heard.reviewer.identity, SYSTEM
    with suppress(Refusal):
        by = actor_of(identity) if identity else by
    up_to = retractions.latest_moment(heard.remark.at, heard.receipt)
    if not retractions.retract(issue, heard.reviewer, up_to, by=by):
        return effect
    if effect.result == Result.COMMENTED:
        return Effect(Result.WITHDRAWN, "The approval is withdrawn.", issue.id)
    reply = effect.reply and f"{effect.reply} Your earlier approval is withdrawn."
    return Effect(Result.WITHDRAWN, f"{effect.detail} The sender's earlier approval is withdrawn.", issue.id, reply)


def _try(heard: _Heard, identity: ForgeIdentity, issue: Issue) -> Effect:
    try:
        return _say(heard, actor_of(identity), issue)
    except Refusal as refusal:
        return _refused(heard, issue, refusal.code, refusal.message)


def _say(heard: _Heard, actor: Actor, issue: Issue) -> Effect:
    remark, receipt = heard.remark, heard.receipt
    body = remark.body if remark.body.strip() else f"{_BUTTONS[str(remark.outcome)]} on {heard.thread}"
    text = comments.Text.read(body)
    with writing(actor, issue, despite_tree_hold=not heard.outcome) as write:
        openings = write.issue.openings.filter(opened_at__lte=heard.written_at).exclude(closed_at__lte=heard.written_at)
        opening_id = openings.values_list("id", flat=True).first()
        regretted = voting.regretted_approvals(write, heard.outcome or "")
        if opening_id != write.issue.opening_id:
            if heard.outcome and not any(vote.opening_id == opening_id for vote in regretted):
                raise Refusal(Code.STAGE_CHANGED, "It was not written while the stage that is pending now was open.")
            # Nor may it name a stand-in for a stage that its writer never saw.
            text = replace(text, mentions=replace(text.mentions, linked_ids=frozenset()))
        if heard.outcome and (opening_id or regretted):
            _require_commit_under_review(write, heard)
        if heard.outcome and receipt.stored:
            voting.decide(write, voting.Ballot(heard.outcome, text, opening_id))  # or refuse, not to store it twice
            verdict: Verdict | None = Verdict(heard.outcome, True, "The verdict counted on replay.", "applied")
        else:
            # `say` would withdraw every approval of theirs, even one given since.
            reading = None if heard.reading and heard.reading.withdraws else heard.reading
            _, verdict = say(write, text, reading, opening_id)
    receipt.stored, receipt.decided = True, bool(verdict and verdict.applied)
    if receipt.decided:
        _note_decision(heard, write.issue.last_decision_id)
    if verdict is None:
        return Effect(Result.COMMENTED, "Stored as a plain comment.", issue.id)
    if verdict.applied:
        return Effect(Result.DECIDED, verdict.reason, issue.id)
    if verdict.outcome is None:
        return Effect(Result.NEAR_MISS, verdict.reason, issue.id, reply=verdict.reason)
    return _refused(heard, issue, verdict.code, verdict.reason)


def _note_decision(heard: _Heard, decision_id: UUID | None) -> None:
    remark, receipt = heard.remark, heard.receipt
    receipt.decision_id, receipt.written_at = decision_id, heard.written_at
    receipt.sender, receipt.by_button = remark.sender.id, remark.outcome == "approved"
    if thread := heard.thread:
        receipt.thread, receipt.commit = thread, remark.commit or thread.head


def _require_commit_under_review(write: IssueWrite, heard: _Heard) -> None:
    issue, thread, commit = write.issue, heard.thread, heard.remark.commit
    if not commit and heard.lookup and heard.lookup.found and not heard.doubt and is_commit_id(issue.revision):
        commit = heard.lookup.found.head
    if not commit:
        return
    if not (revision_covers(issue, thread, commit) if thread else expand_read(issue, commit) == issue.revision):
        raise Refusal(Code.STALE_REVISION, f"It is about {commit}, which is not the revision under review.")


def _refused(heard: _Heard, issue: Issue, code: str, message: str) -> Effect:
    result, because = _REFUSALS.get(code, (Result.REFUSED, "Baton refused it, and an admin can see why"))
    return heard.uncounted(Effect(result, message, issue.id), because)
