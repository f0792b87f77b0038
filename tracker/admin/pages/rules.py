"""A company's rules, one form for each."""

import hashlib
from dataclasses import dataclass

from django import forms

from reviews import limits
from reviews.actions.companies import update_company
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Company
from reviews.policy.policies import Policy, changed_meanwhile
from reviews.policy.review_rules import Rule
from tracker.admin.forms import ActionForm, Done, Labels, Lines
from tracker.admin.policy_form import PolicyForm


@dataclass(frozen=True)
class RuleOf:
    """One of a company's rules, or with no index, one that is yet to be added."""

    company: Company
    index: int | None = None

    @property
    def rules(self) -> list[Rule]:
        return [Rule.from_json(rule) for rule in self.company.review_rules]


class OnRule(ActionForm[RuleOf]):
    # A rule is known by its place, so a page from before another edit might change the wrong one.
    rules_seen = forms.CharField(widget=forms.HiddenInput)

    @classmethod
    def authorize(cls, actor: Actor, subject: RuleOf) -> None:
        authority.require_admin(actor, subject.company.id, "change its rules")

    def prepare(self) -> None:
        self.initial["rules_seen"] = hashlib.sha256(repr(self.subject.company.review_rules).encode()).hexdigest()

    def put_in_its_place(self, *new: Rule) -> None:
        rules, at = self.subject.rules, self.subject.index
        if at is not None and self.cleaned_data["rules_seen"] != self.initial["rules_seen"]:
            raise changed_meanwhile()
        wanted = [*rules, *new] if at is None else [*rules[:at], *new, *rules[at + 1 :]]
        update_company(self.actor, self.subject.company, seen_rules=rules, review_rules=wanted)


class EditRule(OnRule, PolicyForm[RuleOf]):
    label = "Edit rule"
    explanation = "Work that has any of these labels, or touches any of these paths, gets these stages as well."
    stages_hint = "They come before the first approval or merge stage."

    name = forms.CharField(max_length=limits.NAME_LENGTH, required=False)
    labels = Labels()
    paths = Lines(limits.PATTERNS, limits.PATTERN_LENGTH, help_text="As in .gitignore, such as payments/**")

    def prepare(self) -> None:
        super().prepare()
        subject = self.subject
        rule = Rule(()) if subject.index is None else subject.rules[subject.index]
        self.initial.update(name=rule.name, labels=", ".join(rule.labels), paths="\n".join(rule.paths))
        self.show_policy(subject.company.id, Policy(rule.stages))
        del self.fields["max_review_rounds"]

    def perform(self) -> Done:
        given = self.cleaned_data
        patterns = tuple(line for line in given["paths"] if not line.startswith("#"))
        self.put_in_its_place(Rule(self.edited_stages(), tuple(given["labels"]), patterns, given["name"]))
        return Done("The rule is saved. It applies from each issue's next submission or revision.")


class AddRule(EditRule):
    label = "Add a rule"


class RemoveRule(OnRule):
    label = "Remove rule"
    explanation = "Reviews that are under way keep the stages that it has added."
    tone = "danger"

    def perform(self) -> Done:
        self.put_in_its_place()
        return Done("The rule is removed.")
