"""Companies, their settings, their default policy and their rules."""

import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from reviews import limits
from reviews.actions.companies import create_company, update_company
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Company, Membership
from reviews.policy.policies import Policy, Terms
from reviews.queries.history import names_in
from reviews.queries.lookups import by_id, managed_companies
from reviews.refusals import not_found
from reviews.stages.kinds import kind_of
from tracker.admin import cells
from tracker.admin.access import actor_of, why_not
from tracker.admin.base import Button, DeskAdmin, table_of
from tracker.admin.forms import ActionForm, Done, EditForm
from tracker.admin.pages.departures import NameSuccessor, find_leaver, leavers_still_named
from tracker.admin.pages.invitations import Invite, WithdrawInvitation, open_invitations
from tracker.admin.pages.rules import AddRule, EditRule, RemoveRule, RuleOf
from tracker.admin.policy_form import PolicyForm


class NewCompany(ActionForm[None]):
    label = "Add a company"
    explanation = "Companies are sealed from each other. You become the admin of this one."

    name = forms.CharField(max_length=limits.NAME_LENGTH)
    issue_prefix = forms.CharField(max_length=10, required=False, help_text="The BAT of BAT-12. It cannot be changed.")

    @classmethod
    def authorize(cls, actor: Actor, subject: None) -> None:
        authority.require_instance_admin(actor, "create a company")

    def perform(self) -> Done:
        given = self.cleaned_data
        company = create_company(self.actor, name=given["name"], issue_prefix=given["issue_prefix"] or None)
        return Done(f"{company} is added.", cells.url_of(company))


class EditCompany(EditForm[Company]):
    name = forms.CharField(max_length=limits.NAME_LENGTH)
    workspace_hook_url = forms.CharField(
        max_length=limits.URL_LENGTH,
        required=False,
        label="Workspace hook",
        help_text="Baton calls it to roll back, restore and delete workspaces. A new address gets a new secret.",
    )

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_admin(actor, company.id, "change its settings")

    def prepare(self) -> None:
        self.initial = {"name": self.subject.name, "workspace_hook_url": self.subject.workspace_hook_url}

    def perform(self) -> Done:
        if not (changes := self.changes()):
            return Done("Nothing was changed.")
        _, secret = update_company(self.actor, self.subject, **changes)
        return Done("Saved.", secrets={"Secret of the workspace hook": secret} if secret else None)


class EditDefaultPolicy(PolicyForm[Company]):
    label = "Edit default policy"
    explanation = "New issues get these stages. Issues that exist keep their own."

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        EditCompany.authorize(actor, company)

    def prepare(self) -> None:
        self.show_policy(self.subject.id, Policy.from_json(self.subject.default_policy))

    def perform(self) -> Done:
        if policy := self.edited_policy():
            update_company(self.actor, self.subject, seen_policy=self.current, default_policy=policy)
        return Done("The default policy is saved." if policy else "Nothing was changed.")


# Forms whose address ends in the id of their subject.
BY_ID: dict[str, tuple[type[ActionForm[Any]], Callable[[Company, str], object]]] = {
    "withdraw": (WithdrawInvitation, lambda company, id: by_id(company.invitations.all(), id, "invitation")),
    "successor": (NameSuccessor, find_leaver),
}


class CompanyAdmin(DeskAdmin[Company]):
    company_path = "id"
    about = "Companies are sealed from each other."
    ordering = ("name", "id")
    search_fields = ("name", "issue_prefix")
    columns = {
        "Company": lambda company: cells.link(company),
        "Issue prefix": lambda company: cells.mono(company.issue_prefix),
        "Added": lambda company: cells.when(company.created_at),
    }
    facts = {"Id": lambda company: cells.mono(company.id)}
    action_forms = {"change": EditCompany, "policy": EditDefaultPolicy, "invite": Invite}

    def visible(self, actor: Actor) -> QuerySet[Company]:
        return managed_companies(actor)

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return []

    def list_buttons(self, actor: Actor) -> list[Button]:
        return [Button(NewCompany.label, "add/", why_not(NewCompany.authorize, actor, None), "primary")]

    def new_view(self, request: HttpRequest) -> HttpResponse:
        return self.form_view(request, NewCompany, None, "", cells.list_url(Company))

    def sections(self, request: HttpRequest, row: Company) -> dict[str, Any]:
        people = [self.table(request, Membership, "Members", Q(company=row), without="Company")]
        if not why_not(Invite.authorize, actor_of(request), row):
            people.append(open_invitations(row))
        if row.id not in actor_of(request).roles:
            return {"tables": people}
        names = names_in(row.id)

        def settled_by(stage: Terms) -> str:
            seated = (names.get(str(seat.holder.id), "A former member") for seat in stage.seats)
            return ", ".join(seated) or kind_of(stage).describe(stage)

        def links(rule: RuleOf) -> str:
            edit, remove = (cells.url_of(row, f"{action}-{rule.index}") for action in ("rule", "remove-rule"))
            return format_html('<a href="{}">Edit</a> · <a href="{}">Remove</a>', edit, remove)

        columns: dict[str, Any] = {
            "Stage": lambda stage: cells.words(stage.type),
            "Settled by": settled_by,
            "Approvals needed": lambda stage: stage.approvals_needed if stage.seats else "",
        }
        rules = RuleOf(row).rules
        rule_columns: dict[str, Any] = {
            "Rule": lambda index: rules[index].name or f"Rule {index + 1}",
            "Labels": lambda index: ", ".join(rules[index].labels),
            "Paths": lambda index: cells.mono(" ".join(rules[index].paths)),
            "Adds": lambda index: "; ".join(f"{each.type}: {settled_by(each)}" for each in rules[index].stages),
        }
        if actor_of(request).is_admin_of(row.id):
            rule_columns["Change"] = lambda index: links(RuleOf(row, index))
        default = table_of("Default policy", columns, Policy.from_json(row.default_policy).stages)
        tables = [default, table_of("Rules", rule_columns, range(len(rules))), *people]
        if actor_of(request).is_admin_of(row.id) and (named := leavers_still_named(row)).rows:
            tables.insert(0, named)
        return {"tables": tables}

    def buttons(self, actor: Actor, row: Company) -> list[Button]:
        add = Button(AddRule.label, cells.url_of(row, "rule"), why_not(AddRule.authorize, actor, RuleOf(row)))
        return [*super().buttons(actor, row), add]

    def action_view(self, request: HttpRequest, reference: str, action: str) -> HttpResponse:
        name, _, id = action.partition("-")
        if name in BY_ID:
            company, (kind, find) = self.find(request, reference), BY_ID[name]
            return self.form_view(request, kind, find(company, id), company.name, cells.url_of(company))
        if not (found := re.fullmatch(r"rule|(remove-)?rule-([0-9]{1,3})", action)):
            return super().action_view(request, reference, action)
        company, index = self.find(request, reference), int(found[2]) if found[2] else None
        if index is not None and index >= len(company.review_rules):
            raise not_found("rule")
        form = AddRule if index is None else RemoveRule if found[1] else EditRule
        return self.form_view(request, form, RuleOf(company, index), company.name, cells.url_of(company))
