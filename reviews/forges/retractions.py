"""Approvals that are taken back from outside: dismissed, unapproved, cancelled or followed by an objection.

Deliveries come late, twice and out of order. So each of these speaks only of what its reviewer had approved by then,
and is remembered, for an approval that is still on its way.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q

from reviews.actors import SYSTEM, Actor
from reviews.core import comments
from reviews.forges.effects import UNLINKED, Effect, Result
from reviews.forges.events import Dismissed, Reviews
from reviews.forges.receipts import lock_receipt
from reviews.issues.transaction import lock_issues, writing
from reviews.models import Decision, Issue, Withdrawal
from reviews.models.forges import ForgeIdentity, ForgeThread, RemarkReceipt, Retraction
from reviews.principals import Principal, columns
from reviews.refusals import Refusal
from reviews.stages import withdrawals

# A receipt from before they named their decisions is matched to its decision by time.
TIME_TO_DECIDE = timedelta(minutes=1)


@dataclass(frozen=True)
class Reviewer:
    """A sender, who need not be mapped: they may have been when they approved, or may be by the time of a replay."""

    sender_id: str
    identity: ForgeIdentity | None
    thread: ForgeThread | None

    @property
    def owner(self) -> Principal | None:
        return self.identity.owner if self.identity else None

    @property
    def names(self) -> list[str]:
        return [f"sender:{self.sender_id}", *([str(self.owner.id)] if self.owner else [])]

    def among(self, decisions: str = "") -> Q:
        """Selects their decisions, or the rows that lead to them by the path `decisions`."""
        own = {f"{decisions}{name}": id for name, id in columns("actor", self.owner).items() if id}
        sent = {f"{decisions}receipts__thread": self.thread, f"{decisions}receipts__sender": self.sender_id}
        return Q(pk=None) | Q(**own) | Q(**sent if self.thread else {})


def latest_moment(stated_at: datetime | None, receipt: RemarkReceipt) -> datetime:
    """Forges give times to the second, and within it a retraction wins. Nothing was written after it arrived."""
    if stated_at is None:
        return receipt.first_seen_at
    return min(stated_at.replace(microsecond=stated_at.microsecond or 999_999), receipt.first_seen_at)


def retract(
    issue: Issue, reviewer: Reviewer, up_to: datetime, *, by: Actor = SYSTEM, why: str = "", only: UUID | None = None
) -> bool:
    """Withdraw what the reviewer had approved by `up_to`, or `only` one such decision. True if there was any."""
    issue = lock_issues(issue.company_id, [issue.id])[issue.id]
    for name in reviewer.names:
        Retraction.objects.get_or_create(issue=issue, reviewer=name, defaults={"up_to": up_to})
    remembered = Retraction.objects.filter(issue=issue, reviewer__in=reviewer.names)
    remembered.filter(up_to__lt=up_to).update(up_to=up_to)
    votes = [vote for vote in _standing(issue, reviewer) if only in (None, vote.id) and _last_given(vote) <= up_to]
    # It is a fact, so if the reviewer is fenced or may no longer write, Baton records it in its own name.
    for actor in (by, SYSTEM) if votes else ():
        with suppress(Refusal):
            with writing(actor, issue, despite_tree_hold=True) as write:
                withdrawals.withdraw(write, votes, comments.Text.read(why) if why else None)
            remembered.update(withdrew_at=write.now)
            return True
    return False


def was_retracted(issue: Issue, reviewer: Reviewer, written_at: datetime) -> bool:
    """Whether an approval written then has since been taken back, from outside or in Baton itself."""
    remembered = list(Retraction.objects.filter(issue=issue, reviewer__in=reviewer.names))
    if any(written_at <= each.up_to for each in remembered):
        return True
    since = max([written_at, *(each.withdrew_at for each in remembered if each.withdrew_at)])
    in_baton = Withdrawal.objects.filter(reviewer.among("decision__"), decision__issue=issue, created_at__gt=since)
    return in_baton.exists()


def repeated_approval(issue: Issue, reviewer: Reviewer) -> Decision | None:
    """The vote that a further approval of theirs gives again, so that it outlives a retraction of the first."""
    return next(reversed(_standing(issue, reviewer)), None)


def take_dismissal(
    thread: ForgeThread, dismissed: Dismissed, identity: ForgeIdentity | None, seen_at: datetime
) -> Effect:
    if thread.issue is None:
        return UNLINKED
    receipt = lock_receipt(thread.company_id, thread, dismissed.id, seen_at)
    up_to = latest_moment(dismissed.at, receipt)
    if receipt.decided and not receipt.decision_id:
        up_to = receipt.first_seen_at + TIME_TO_DECIDE
    reviewer, why = Reviewer(dismissed.reviewer_id, identity, thread), f"The approval no longer stands on {thread.url}"
    if retract(thread.issue, reviewer, up_to, why=why, only=receipt.decision_id):
        return Effect(Result.WITHDRAWN, "The approval is withdrawn.", thread.issue_id)
    return Effect(Result.IGNORED, "It leaves no approval to withdraw.", thread.issue_id)


def take_reviews(thread: ForgeThread, reviews: Reviews, asked_at: datetime) -> None:
    """Withdraw what the forge's own list shows to have been taken back."""
    if not (thread.issue_id and thread.source):
        return
    gone = list(reviews.dismissed)
    if reviews.approver_ids is not None:
        pressed = thread.receipts.filter(by_button=True, first_seen_at__lt=asked_at, decision__issue=thread.issue_id)
        missing = pressed.exclude(sender__in=reviews.approver_ids)
        gone += [Dismissed(f"unapproval:{each.id}", each.sender, each.written_at) for each in missing]
    identities = {each.external_id: each for each in thread.source.identities.all()} if gone else {}
    for dismissed in gone:
        take_dismissal(thread, dismissed, identities.get(dismissed.reviewer_id), asked_at)


def _standing(issue: Issue, reviewer: Reviewer) -> list[Decision]:
    votes = Decision.objects.filter(reviewer.among(), id__in=issue.standing_vote_ids)
    return list(votes.distinct().order_by("created_at").prefetch_related("receipts"))


def _last_given(vote: Decision) -> datetime:
    receipts = vote.receipts.all()
    times = [receipt.written_at for receipt in receipts if receipt.written_at]
    return max(times if any(receipt.decided for receipt in receipts) else [*times, vote.created_at])
