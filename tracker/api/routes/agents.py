"""Agents."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from django.utils import timezone
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.agents import create_agent, pause_agent, resume_agent, update_agent
from reviews.models import Agent, Company
from reviews.queries.people import managers_of
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class AgentInput(inputs.Input):
    name = inputs.Text(limits.NAME_LENGTH, required=False)
    role = inputs.Text(limits.NAME_LENGTH, required=False)
    reports_to = inputs.optional_id(source="reports_to_id")
    on_lost_run = inputs.Choice(Agent.OnLostRun.values, required=False)
    daily_budget_usd = inputs.Dollars(min_value=10**-limits.USD_PLACES)
    daily_budget_tokens = inputs.token_count(min_value=1)


class AgentUpdate(AgentInput, inputs.Body):
    ignored = ("adapterType", "adapterConfig", "runtimeConfig", "budgetMonthlyCents")


class NewAgent(AgentUpdate):
    name = inputs.Text(limits.NAME_LENGTH)


class AgentShape(TypedDict):
    id: UUID
    companyId: UUID
    name: str
    urlKey: str
    role: str
    status: str
    retiredAt: datetime | None
    reportsTo: UUID | None
    onLostRun: str
    dailyBudgetUsd: float | None
    dailyBudgetTokens: int | None
    overBudget: bool
    createdAt: datetime
    budgetMonthlyCents: int
    spentMonthlyCents: int


class AgentDetail(AgentShape):
    chainOfCommand: list[AgentShape]


def shape(row: Agent) -> AgentShape:
    return {
        "id": row.id,
        "companyId": row.company_id,
        "name": row.name,
        "urlKey": row.url_key,
        "role": row.role,
        "status": row.status,
        "retiredAt": row.retired_at,
        "reportsTo": row.reports_to_id,
        "onLostRun": row.on_lost_run,
        "dailyBudgetUsd": float(row.daily_budget_usd) if row.daily_budget_usd else None,
        "dailyBudgetTokens": row.daily_budget_tokens,
        "overBudget": row.is_over_budget(timezone.now()),
        "createdAt": row.created_at,
        "budgetMonthlyCents": 0,
        "spentMonthlyCents": 0,
    }


class CompanyAgents(Endpoint):
    @operation(query=inputs.Page)
    def get(self, company: Company, query: dict[str, Any]) -> list[AgentShape]:
        """List the company's agents."""
        return [shape(row) for row in company.agents.order_by("created_at")[inputs.page(query)]]

    @operation(201, body=NewAgent)
    def post(self, company: Company, body: dict[str, Any]) -> AgentShape:
        """Add an agent. Takes an admin."""
        return shape(create_agent(self.actor, company, **body))


class OneAgent(Endpoint):
    @operation(query=inputs.AgentQuery)
    def get(self, agent: Agent, query: dict[str, Any]) -> AgentDetail:
        """Read an agent, by its id or urlKey, or as `me`."""
        return {**shape(agent), "chainOfCommand": [shape(manager) for manager in managers_of(agent.id)]}

    @operation(body=AgentUpdate)
    def patch(self, agent: Agent, body: dict[str, Any]) -> AgentShape:
        """Change an agent. Takes an admin."""
        return shape(update_agent(self.actor, agent, **body))


class PauseAgent(Endpoint):
    @operation()
    def post(self, agent: Agent) -> AgentShape:
        """Pause an agent: cancel its runs, and pass it over in reviews. Takes an admin."""
        return shape(pause_agent(self.actor, agent))


class ResumeAgent(Endpoint):
    @operation()
    def post(self, agent: Agent) -> AgentShape:
        """Let a paused agent open runs again. Takes an admin."""
        return shape(resume_agent(self.actor, agent))


urlpatterns = [
    path("companies/<company>/agents", CompanyAgents.as_view()),
    path("agents/<agent>", OneAgent.as_view()),
    path("agents/<agent>/pause", PauseAgent.as_view()),
    path("agents/<agent>/resume", ResumeAgent.as_view()),
]
