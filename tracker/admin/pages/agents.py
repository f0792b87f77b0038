"""Agents."""

from decimal import Decimal
from typing import Any, cast

from django import forms
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from reviews import limits
from reviews.actions.agents import AgentFields, create_agent, pause_agent, resume_agent, update_agent
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import OPEN, Agent, ApiKey, Company, Issue, Run, Status
from reviews.queries.costs import spent_today
from tracker.admin import cells, listing
from tracker.admin.access import why_not
from tracker.admin.base import Button, DeskAdmin
from tracker.admin.forms import ActionForm, Done, EditForm, agent_choices, as_choice, as_principal, or_nobody
from tracker.admin.pages import costs
from tracker.admin.pages.departures import Leaver, NameSuccessor, RetireAgent, groups_naming
from tracker.admin.pages.keys import NewAgentKey
from tracker.wording import budget_words

PLAIN_FIELDS = ("name", "role", "on_lost_run", "daily_budget_usd", "daily_budget_tokens")
ON_LOST_RUN = {
    Agent.OnLostRun.RETRY.value: "Let another run take over at once",
    Agent.OnLostRun.CONFIRM.value: "Wait until someone confirms that its process is gone",
}
STATES = {
    "active": ("Active", Q(status=Agent.Status.ACTIVE)),
    "paused": ("Paused", Q(status=Agent.Status.PAUSED, retired_at=None)),
    "retired": ("Retired", ~Q(retired_at=None)),
}


class AgentInputs(forms.Form):
    name = forms.CharField(max_length=limits.NAME_LENGTH)
    role = forms.CharField(max_length=limits.NAME_LENGTH, initial="general", help_text="A label, such as reviewer.")
    reports_to = forms.ChoiceField(required=False, help_text="A manager may stand in on this agent's reviews.")
    on_lost_run = forms.ChoiceField(choices=list(ON_LOST_RUN.items()), label="When one of its runs is lost")
    daily_budget_usd = forms.DecimalField(
        min_value=Decimal(10) ** -limits.USD_PLACES,
        max_value=limits.USD,
        decimal_places=limits.USD_PLACES,
        required=False,
        label="Daily budget, in US dollars",
        help_text="Once its runs have reported this much in a UTC day, it gets no new work. Empty for no limit.",
    )
    daily_budget_tokens = forms.IntegerField(
        min_value=1,
        max_value=limits.TOKENS,
        required=False,
        label="Daily budget, in tokens",
        help_text="Input and output together, for a command that reports no cost.",
    )


def _fields(given: dict[str, Any]) -> AgentFields:
    fields: dict[str, Any] = {name: given[name] for name in PLAIN_FIELDS if name in given}
    if "reports_to" in given:
        manager = as_principal(given["reports_to"])
        fields["reports_to_id"] = manager and manager.id
    return cast(AgentFields, fields)


def _status(agent: Agent) -> str:
    if agent.retired_at:
        return "retired"
    is_spent = agent.status == Agent.Status.ACTIVE and agent.is_over_budget(timezone.now())
    return "over_budget" if is_spent else agent.status


class NewAgent(AgentInputs, ActionForm[Company]):
    label = "Add an agent"

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_admin(actor, company.id, "add an agent")

    def prepare(self) -> None:
        self.offer("reports_to", or_nobody(agent_choices(self.subject.id)))

    def perform(self) -> Done:
        agent = create_agent(self.actor, self.subject, **_fields(self.cleaned_data))
        return Done(f"{agent} is added. It needs a key before it can work.", cells.url_of(agent))


class EditAgent(AgentInputs, EditForm[Agent]):
    @classmethod
    def authorize(cls, actor: Actor, agent: Agent) -> None:
        authority.require_admin(actor, agent.company_id, "change an agent")

    def prepare(self) -> None:
        agent = self.subject
        manager = agent.reports_to.principal if agent.reports_to else None
        self.offer("reports_to", or_nobody(agent_choices(agent.company_id), manager))
        self.initial = {name: getattr(agent, name) for name in PLAIN_FIELDS} | {"reports_to": as_choice(manager)}
        if agent.daily_budget_usd:  # without the column's trailing zeros
            self.initial["daily_budget_usd"] = f"{agent.daily_budget_usd.normalize():f}"

    def perform(self) -> Done:
        if fields := _fields(self.changes()):
            update_agent(self.actor, self.subject, **fields)
        return Done("Saved." if fields else "Nothing was changed.")


class PauseAgent(ActionForm[Agent]):
    label = "Pause agent"
    explanation = "Its runs are cancelled, it can open no more, and the reviews that wait for it go to someone else."
    tone = "danger"

    @classmethod
    def applies(cls, agent: Agent) -> bool:
        return agent.status == Agent.Status.ACTIVE

    @classmethod
    def authorize(cls, actor: Actor, agent: Agent) -> None:
        authority.require_admin(actor, agent.company_id, "pause or resume an agent")

    def perform(self) -> Done:
        return Done(f"{pause_agent(self.actor, self.subject)} is paused.")


class ResumeAgent(PauseAgent):
    label = "Resume agent"
    explanation = "It can open runs and be asked for reviews again."
    tone = "primary"

    @classmethod
    def applies(cls, agent: Agent) -> bool:
        return not (PauseAgent.applies(agent) or agent.retired_at)

    def perform(self) -> Done:
        return Done(f"{resume_agent(self.actor, self.subject)} is active again.")


class AgentAdmin(DeskAdmin[Agent]):
    about = "An agent is an identity. Each process that works as it is a run."
    ordering = ("name", "id")
    search_fields = ("name", "role")
    related = ("company", "reports_to")
    filters = (listing.pick("status", lambda actor: STATES),)
    columns = {
        "Agent": lambda agent: cells.who(agent),
        "Status": lambda agent: cells.pill(_status(agent)),
        "Role": lambda agent: agent.role,
        "Reports to": lambda agent: cells.who(agent.reports_to),
        "Company": lambda agent: agent.company.name,
    }
    facts = {
        "Spent today (UTC)": lambda agent: costs.in_words(spent_today(agent.id, timezone.now())) or "Nothing reported",
        "Daily budget": lambda agent: budget_words(agent) or "None",
        "When a run is lost": lambda agent: ON_LOST_RUN[agent.on_lost_run],
        "Retired": lambda agent: cells.when(agent.retired_at),
        "Id": lambda agent: cells.mono(agent.id),
    }
    add_form = NewAgent
    action_forms = {
        "change": EditAgent,
        "key": NewAgentKey,
        "pause": PauseAgent,
        "resume": ResumeAgent,
        "retire": RetireAgent,
    }

    def buttons(self, actor: Actor, row: Agent) -> list[Button]:
        buttons = super().buttons(actor, row)
        if row.retired_at and groups_naming(row.company, row.principal):
            why = why_not(NameSuccessor.authorize, actor, Leaver(row.company, row))
            buttons.append(Button(NameSuccessor.label, cells.url_of(row.company, f"successor-{row.id}"), why))
        return buttons

    def sections(self, request: HttpRequest, row: Agent) -> dict[str, Any]:
        its = Q(assignee_agent=row) | Q(pinned_agent=row) | Q(submitter_agent=row, status=Status.IN_REVIEW)
        return {
            "tables": [
                self.table(request, Issue, "Open issues", its & Q(company=row.company_id, status__in=OPEN)),
                self.table(request, ApiKey, "Keys", Q(owner_agent=row), without="Owner"),
                self.table(request, Run, "Latest runs", Q(agent=row), without="Agent"),
            ]
        }
