"""The forms for a person or an agent that leaves: what names them, and who takes their place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Q
from django.utils.functional import cached_property
from django.utils.html import format_html

from reviews.actions.companies import is_last_tie, remove_member
from reviews.actions.departures import retire_agent, succeed_person
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Agent, Company, Membership, Person
from reviews.principals import Principal
from reviews.queries import references
from reviews.queries.lookups import parse_id
from reviews.refusals import not_found
from tracker.admin import cells
from tracker.admin.base import Table, table_of
from tracker.admin.forms import ActionForm, Done, Subject, as_choice, as_principal, decider_choices, people_choices

SHOWN = 10
TO_A_PERSON = "With no successor, each goes to its responsible person's queue"


@dataclass(frozen=True)
class Group:
    title: str
    fate: str
    items: Sequence[object]
    count: int

    @property
    def more(self) -> int:
        return self.count - len(self.items)


def groups_naming(company: Company, who: Principal) -> list[Group]:
    def issues(title: str, fate: str, which: Q) -> Group:
        found = references.open_issues(company.id).filter(which).only("identifier", "title").order_by("number")
        return Group(title, fate, [cells.link(issue) for issue in found[:SHOWN]], found.count())

    def group(title: str, fate: str, items: Sequence[object]) -> Group:
        return Group(title, fate, items[:SHOWN], len(items))

    spare = "With no successor, a seat is dropped if its stage can spare it. Otherwise that stage goes to a person."
    accounts = [f"{each.external_id} on {each.source.name}" for each in references.identities_of(company.id, who)]
    found = [
        group("Policy and rules", spare, references.places_of(company, who)),
        issues("Open work", f"{TO_A_PERSON}.", references.assigned_to(who)),
        issues("Seats in open issues", f"{TO_A_PERSON}, if no other reviewer is left.", references.with_seat_of(who)),
        issues("Responsible for", "With no successor, an admin hears of them.", references.in_charge_of(who)),
        group(
            "Reports",
            "With no agent to succeed it, they move up a level.",
            [*map(cells.link, references.reports_of(who))],
        ),
        group("Forge identities", "They are removed. No successor gets them.", accounts),
    ]
    return [each for each in found if each.count]


class Departure(ActionForm[Subject]):
    preamble = "desk/references.html"
    tone = "danger"

    successor = forms.ChoiceField(
        required=False, help_text="Takes over their seats and open work, but never reviews their own."
    )

    def show(self, company: Company, leaver: Principal) -> None:
        self.company, self.leaver = company, leaver
        # An instance admin manages the members of companies whose work they may not see.
        self.may_see_work = self.actor.is_admin_of(company.id)
        choices = (decider_choices if leaver.agent_id else people_choices)(company.id)
        self.offer("successor", [("", "Nobody"), *(each for each in choices if each[0] != as_choice(leaver))])
        if not self.may_see_work:
            del self.fields["successor"]

    @cached_property
    def references(self) -> list[Group]:
        return groups_naming(self.company, self.leaver) if self.may_see_work else []

    @property
    def chosen(self) -> Principal | None:
        return as_principal(self.cleaned_data.get("successor", ""))

    def done(self, what: str, left: list[str], url: str = "") -> Done:
        if not (left and self.may_see_work):
            return Done(what, url)
        more = [f"And {len(left) - SHOWN} more."] if len(left) > SHOWN else []
        return Done(" ".join([what, "Not handed over:", *left[:SHOWN], *more]), url, is_warning=True)


class RemoveMember(Departure[Membership]):
    label = "Remove member"

    @classmethod
    def authorize(cls, actor: Actor, member: Membership) -> None:
        authority.require_member_manager(actor, member.company_id)

    def prepare(self) -> None:
        self.show(self.subject.company, self.subject.user.principal)
        self.explanation = (
            "Their login is deactivated too: its sessions, keys, password and single sign-on end for good."
            if is_last_tie(self.subject.user)
            else "They lose this company at once. Their login is also used elsewhere, so it stays."
        )

    def perform(self) -> Done:
        left = remove_member(self.actor, self.subject, self.chosen)
        self.subject.user.refresh_from_db()
        ended = "" if self.subject.user.is_active else " Their login is deactivated."
        return self.done(f"{self.subject} is no longer in {self.company}.{ended}", left, cells.list_url(Membership))


class RetireAgent(Departure[Agent]):
    label = "Retire agent"
    explanation = "Its runs are cancelled and its keys revoked, and it leaves every picker. This cannot be undone."

    @classmethod
    def applies(cls, agent: Agent) -> bool:
        return not agent.retired_at

    @classmethod
    def authorize(cls, actor: Actor, agent: Agent) -> None:
        authority.require_admin(actor, agent.company_id, "retire an agent")

    def prepare(self) -> None:
        self.show(self.subject.company, self.subject.principal)

    def perform(self) -> Done:
        return self.done(f"{self.subject} is retired.", retire_agent(self.actor, self.subject, self.chosen))


@dataclass(frozen=True)
class Leaver:
    company: Company
    who: Agent | Person


class NameSuccessor(Departure[Leaver]):
    label = "Name a successor"
    tone = "primary"

    @classmethod
    def authorize(cls, actor: Actor, leaver: Leaver) -> None:
        authority.require_admin(actor, leaver.company.id, "name a successor")

    def prepare(self) -> None:
        self.show(self.subject.company, self.subject.who.principal)
        self.explanation = f"{self.subject.who} can no longer work or decide here."

    def perform(self) -> Done:
        who = self.subject.who
        if isinstance(who, Agent):
            left = retire_agent(self.actor, who, self.chosen)
        else:
            left = succeed_person(self.actor, self.company, who, self.chosen)
        self.company.refresh_from_db()
        remains = left or groups_naming(self.company, self.leaver)
        return self.done(f"Some things still name {who}." if remains else f"Nothing names {who} any longer.", left)


def find_leaver(company: Company, reference: str) -> Leaver:
    id = parse_id(reference, "leaver")
    for who in references.leavers(company.id):
        if who.id == id:
            return Leaver(company, who)
    raise not_found("leaver")


def leavers_still_named(company: Company) -> Table:
    named = references.everyone_named(company)

    def successor_link(who: Agent | Person) -> str:
        return format_html('<a href="{}">{}</a>', cells.url_of(company, f"successor-{who.id}"), NameSuccessor.label)

    columns: dict[str, Any] = {
        "Who": lambda who: cells.who(who) if isinstance(who, Agent) else cells.who(None, who),
        "Named in": lambda who: ", ".join(references.places_of(company, who.principal)) or "Open issues",
        "Change": successor_link,
    }
    return table_of(
        "Gone, and still named", columns, (who for who in references.leavers(company.id) if who.id in named)
    )
