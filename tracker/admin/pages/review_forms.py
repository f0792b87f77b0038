"""Handing a review on, taking an approval back, and dismissing a flag."""

from uuid import UUID

from django import forms

from reviews.actions.decisions import delegate, dismiss_flag, withdraw
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Decision, Issue
from reviews.queries import history
from reviews.refusals import Code, Refusal
from reviews.stages import withdrawals
from tracker.admin.forms import ActionForm, Done, Prose, as_choice, as_principal, decider_choices
from tracker.admin.pages.issue_forms import OnOpening


class HandOn(OnOpening):
    label = "Hand on the review"
    explanation = "They get the seat that the stage waits for. Whoever had it loses it, and any lock."
    from_address = ("to",)

    to = forms.ChoiceField(label="To")
    comment = Prose(rows=3)

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.opening_id is not None

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        super().authorize(actor, issue)
        authority.require_pinned_or_admin(actor, issue)

    def prepare(self) -> None:
        issue = self.subject
        self.offer(
            "to", [choice for choice in decider_choices(issue.company_id) if choice[0] != as_choice(issue.pinned)]
        )
        self.initial["opening"] = issue.opening_id

    def perform(self) -> Done:
        to = as_principal(self.cleaned_data["to"])
        assert to
        delegate(self.actor, self.subject, to, comment=self.cleaned_data["comment"], opening_id=self.opening_id)
        return Done("The review is handed on.")


def _withdrawable(actor: Actor, issue: Issue) -> list[Decision]:
    standing = issue.decisions.filter(id__in=issue.standing_vote_ids).order_by("created_at")
    return [vote for vote in standing if authority.may_withdraw(actor, issue, vote)]


class WithdrawApproval(ActionForm[Issue]):
    label = "Withdraw an approval"
    explanation = "Its seat is empty again, and a stage that it helped to pass opens again. Other votes stand."
    tone = "danger"

    approval = forms.TypedChoiceField(coerce=UUID)
    comment = Prose(rows=3)

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return bool(issue.standing_vote_ids) and withdrawals.is_in_time(issue)

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        authority.require_writer(actor, issue.company_id)
        if issue.standing_vote_ids and not _withdrawable(actor, issue):
            raise Refusal(Code.FORBIDDEN, "No approval of yours stands on this issue.")

    def prepare(self) -> None:
        issue, names = self.subject, history.names_in(self.subject.company_id)

        def label(vote: Decision) -> str:
            name = names.get(str(vote.actor and vote.actor.id), "A former member")
            return f"{name}, in stage {issue.frozen_stage_ids.index(vote.stage_id) + 1}"

        self.offer("approval", [(str(vote.id), label(vote)) for vote in _withdrawable(self.actor, issue)])

    def perform(self) -> Done:
        vote = self.subject.decisions.get(id=self.cleaned_data["approval"])
        withdraw(self.actor, self.subject, vote, comment=self.cleaned_data["comment"])
        return Done("The approval is withdrawn.")


class DismissFlag(ActionForm[Issue]):
    label = "Dismiss"
    explanation = "The issue leaves the queue. No approval is restored: to have it reviewed again, reopen it."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.flagged_user_id is not None

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        authority.require_flagged_or_admin(actor, issue)

    def perform(self) -> Done:
        dismiss_flag(self.actor, self.subject)
        return Done("The flag is dismissed." if self.applies(self.subject) else "The flag was gone already.")
