"""Filing and editing issues, and the buttons on an issue's page."""

import re
from dataclasses import replace
from typing import Any, cast
from uuid import UUID

from django import forms

from reviews import limits
from reviews.actions.checkout import force_release
from reviews.actions.comments import add_comment
from reviews.actions.decisions import decide
from reviews.actions.issues import create_issue, update_issue
from reviews.actors import Actor
from reviews.core import authority
from reviews.issues.editing import Changes, as_verdict, edit_conflict
from reviews.issues.transaction import require_no_tree_hold
from reviews.models import Company, Issue, Outcome, Priority, Status
from reviews.policy.policies import Policy
from reviews.principals import Principal, columns
from reviews.queries.stages import policy_of, stages_of
from reviews.refusals import Refusal
from tracker.admin import cells, outcomes
from tracker.admin.forms import (
    ActionForm,
    Done,
    EditForm,
    Labels,
    Prose,
    as_choice,
    as_principal,
    decider_choices,
    or_nobody,
    people_choices,
)
from tracker.admin.policy_form import PolicyForm

PLAIN = ("title", "description", "status", "priority", "labels", "revision", "workspace", "review_instructions")
STATUSES = [(status, cells.words(status)) for status in Status.values]
# Named by a page that showed no pending stage, when one has opened since.
NO_OPENING = UUID(int=0)


def require_editable(actor: Actor, issue: Issue) -> None:
    authority.require_writer(actor, issue.company_id)
    require_no_tree_hold(issue)


def as_changes(given: dict[str, Any]) -> Changes:
    changes = {name: given[name] for name in PLAIN if name in given}
    if "assignee" in given:
        changes |= columns("assignee", as_principal(given["assignee"]))
    if "responsible" in given:
        person = as_principal(given["responsible"])
        changes["responsible_user_id"] = person and person.id
    if "parent" in given:
        changes["parent_id"] = given["parent"]
    if "blocked_by" in given:
        changes["blocked_by_ids"] = given["blocked_by"]
    return cast(Changes, changes)


class IssueInputs(forms.Form):
    company_id: UUID

    title = forms.CharField(max_length=limits.TITLE_LENGTH)
    description = Prose(help_text="Markdown.")
    status = forms.ChoiceField(choices=STATUSES, initial=Status.TODO.value)
    priority = forms.ChoiceField(choices=Priority.choices, initial=Priority.MEDIUM.value)
    assignee = forms.ChoiceField(required=False)
    responsible = forms.ChoiceField(required=False, label="Responsible person", help_text="Gets what is escalated.")
    parent = forms.CharField(max_length=24, required=False, help_text="An issue's identifier.")
    blocked_by = forms.CharField(max_length=26 * limits.BLOCKERS, required=False, help_text="Identifiers, with commas.")
    labels = Labels()
    revision = forms.CharField(max_length=limits.REVISION_LENGTH, required=False, help_text="Such as a commit id.")
    workspace = forms.CharField(max_length=limits.WORKSPACE_LENGTH, required=False)

    def clean_parent(self) -> UUID | None:
        return self._ids([self.cleaned_data["parent"]])[0] if self.cleaned_data["parent"] else None

    def clean_blocked_by(self) -> list[UUID]:
        identifiers = re.findall(r"[^\s,]+", self.cleaned_data["blocked_by"])
        if len(identifiers) > limits.BLOCKERS:
            raise forms.ValidationError(f"An issue has at most {limits.BLOCKERS} blockers.")
        return self._ids(identifiers)

    def _ids(self, identifiers: list[str]) -> list[UUID]:
        wanted = list(dict.fromkeys(identifier.upper() for identifier in identifiers))
        issues = Issue.objects.filter(company_id=self.company_id, identifier__in=wanted)
        found = dict(issues.values_list("identifier", "id"))
        if missing := [identifier for identifier in wanted if identifier not in found]:
            raise forms.ValidationError(f"This company has no issue {', '.join(missing)}.")
        return [found[identifier] for identifier in wanted]


class NewIssue(PolicyForm[Company], IssueInputs):
    label = "File an issue"

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_writer(actor, company.id)

    def prepare(self) -> None:
        self.company_id = self.subject.id
        self.offer("assignee", or_nobody(decider_choices(self.company_id)))
        self.offer("responsible", people_choices(self.company_id))
        self.initial["responsible"] = as_choice(self.actor.principal)
        self.show_policy(self.company_id, Policy())
        if self.subject.default_policy:
            self.stages_hint = "With none here, the issue gets the company's default stages."

    def perform(self) -> Done:
        fields = as_changes(self.cleaned_data)
        if policy := self.edited_policy():
            default = Policy.from_json(self.subject.default_policy)
            fields["policy"] = policy if policy.stages else replace(default, max_review_rounds=policy.max_review_rounds)
        issue = create_issue(self.actor, self.subject, fields).issue
        return outcomes.of_filing(fields, issue)


class OnOpening(ActionForm[Issue]):
    """Names the opening that the page showed, so that a stale page decides nothing."""

    opening = forms.UUIDField(widget=forms.HiddenInput, required=False)

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    @property
    def opening_id(self) -> UUID | None:
        return self.cleaned_data.get("opening") or (NO_OPENING if self.subject.opening_id else None)


class EditIssue(IssueInputs, EditForm[Issue]):
    """It casts no vote, so it does not matter to it which stage is pending."""

    review_instructions = Prose(rows=3, label="Request to reviewers")
    comment = Prose(rows=3, help_text="It decides nothing, whatever it says.")

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def prepare(self) -> None:
        issue = self.subject
        self.company_id = issue.company_id
        responsible = Principal.either(None, issue.responsible_user_id)
        self.offer("assignee", or_nobody(decider_choices(issue.company_id), issue.assignee))
        self.offer("responsible", or_nobody(people_choices(issue.company_id), responsible))
        self._offer_statuses(issue.status == Status.IN_REVIEW)
        blockers = dict(issue.blockers.order_by("id").values_list("blocked_by_id", "blocked_by__identifier"))
        # As the fields are once they have been cleaned.
        self.current = {name: getattr(issue, name) for name in PLAIN} | {
            "assignee": as_choice(issue.assignee),
            "responsible": as_choice(responsible),
            "parent": issue.parent_id,
            "blocked_by": list(blockers),
        }
        self.initial = self.current | {
            "labels": ", ".join(issue.labels),
            "parent": issue.parent.identifier if issue.parent else "",
            "blocked_by": ", ".join(blockers.values()),
        }

    def _offer_statuses(self, in_review: bool) -> None:
        """The field still takes them all, since a page from before the review may send any."""
        status = self.fields["status"]
        status.widget.choices = [choice for choice in STATUSES if not (in_review and as_verdict(choice[0]))]
        status.help_text = "To approve or to request changes, use the issue's page." if in_review else ""

    def submit(self) -> Done:
        """It looks for conflicts itself, under the issue's lock."""
        return self.perform()

    def perform(self) -> Done:
        edits = {name: value for name, value in self.changes().items() if value != self.current.get(name, value)}
        comment = self.cleaned_data.get("comment", "")
        if not edits and not comment.strip():
            return Done("Nothing was changed.")
        changes, seen = as_changes(edits), as_changes({name: self.current[name] for name in edits})
        try:
            if edits.keys() & self.edited_by_both():
                raise edit_conflict()
            now = update_issue(self.actor, self.subject, changes, comment=comment, seen_fields=seen, may_vote=False)
        except Refusal:
            contested = self.catch_up(Issue.objects.get(id=self.subject.id))
            self.show_conflicts(name for name in contested if name in edits)
            raise
        return outcomes.of_edit(self.actor, self.subject, changes, comment, now.snapshot.issue)


class EditPolicy(PolicyForm[Issue]):
    label = "Edit stages"
    explanation = "Changes apply from the next submission. Anyone may add stages; only an admin alters or removes one."

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def prepare(self) -> None:
        issue = self.subject
        self.show_policy(issue.company_id, policy_of(issue, stages_of([issue])[issue.id]))

    def perform(self) -> Done:
        if not (policy := self.edited_policy()):
            return Done("Nothing was changed.")
        now = update_issue(self.actor, self.subject, {"policy": policy}, seen_policy=self.current).snapshot.issue
        later = "The review under way keeps the stages that it began with." if now.opening_id else ""
        return outcomes.noted("The stages are saved.", later)


class Buttons(OnOpening):
    """Everything that can be done without leaving the issue's page. `do` is the button that was pressed."""

    VERDICTS = {
        "approve": (Outcome.APPROVED, False),
        "request_changes": (Outcome.CHANGES_REQUESTED, False),
        "override_pass": (Outcome.APPROVED, True),
        "override_send_back": (Outcome.CHANGES_REQUESTED, True),
    }

    do = forms.ChoiceField(choices=[(name, name) for name in (*VERDICTS, "comment", "reassign", "force_release")])
    text = Prose()
    assignee = forms.ChoiceField(required=False)
    epoch = forms.IntegerField(min_value=0, required=False)
    # The newest event that the page showed.
    last_event = forms.IntegerField(min_value=0, required=False)

    def prepare(self) -> None:
        self.offer("assignee", or_nobody(decider_choices(self.subject.company_id), self.subject.assignee))

    def perform(self) -> Done:
        actor, issue, given = self.actor, self.subject, self.cleaned_data
        if given["do"] == "comment":
            return outcomes.of_comment(add_comment(actor, issue, given["text"], opening_id=self.opening_id)[1])
        if given["do"] == "reassign":
            changes = as_changes({"assignee": given["assignee"]})
            return outcomes.of_reassignment(actor, update_issue(actor, issue, changes, opening_id=self.opening_id))
        if given["do"] == "force_release":
            return outcomes.of_release(force_release(actor, issue, expected_epoch=given["epoch"] or 0).previous_holder)
        outcome, override = self.VERDICTS[given["do"]]
        decide(actor, issue, outcome=outcome, comment=given["text"], opening_id=self.opening_id, override=override)
        verb = "approved" if outcome == Outcome.APPROVED else "requested changes to"
        return Done(f"You {verb} {issue.identifier}{', by override' if override else ''}.")
