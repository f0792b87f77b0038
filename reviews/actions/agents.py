"""Adding, changing, pausing and resuming agents."""

from decimal import Decimal
from typing import TypedDict, Unpack
from uuid import UUID, uuid4

from django.db import transaction
from django.utils.text import slugify

from reviews import db, limits
from reviews.actions.runs import UNENDED, stop_runs
from reviews.actors import Actor
from reviews.core import authority, details, events
from reviews.costs import budgets
from reviews.models import Agent, Company
from reviews.queries.people import managers_of
from reviews.refusals import Code, Refusal, not_found


class AgentFields(TypedDict, total=False):
    name: str
    role: str
    reports_to_id: UUID | None
    on_lost_run: str
    daily_budget_usd: Decimal | None
    daily_budget_tokens: int | None


@transaction.atomic
def create_agent(actor: Actor, company: Company, *, id: UUID | None = None, **fields: Unpack[AgentFields]) -> Agent:
    authority.require_admin(actor, company.id, "add an agent")
    db.lock_names(f"agents:{company.id}")
    agent = Agent(id=id or uuid4(), company=company, url_key=_free_url_key(company, fields["name"]), **fields)
    _check_manager(agent)
    agent.save(force_insert=True)
    events.record(actor, "agent.created", agent, name=agent.name)
    return agent


@transaction.atomic
def update_agent(actor: Actor, agent: Agent, **fields: Unpack[AgentFields]) -> Agent:
    authority.require_admin(actor, agent.company_id, "change an agent")
    db.lock_names(f"agents:{agent.company_id}")
    agent = budgets.lock_agent(agent.id)
    for name, value in fields.items():
        setattr(agent, name, value)
    if "reports_to_id" in fields:
        _check_manager(agent)
    agent.save(update_fields=list(fields))
    events.record(actor, "agent.updated", agent, **details.of_agent(agent))
    budgets.reckon(agent, db.now())
    return agent


def _free_url_key(company: Company, name: str) -> str:
    stem = slugify(name, allow_unicode=True)[: limits.NAME_LENGTH] or "agent"
    taken = {"me", *company.agents.filter(url_key__startswith=stem).values_list("url_key", flat=True)}
    return next(key for n in range(1, len(taken) + 2) if (key := stem if n == 1 else f"{stem}-{n}") not in taken)


def _check_manager(agent: Agent) -> None:
    if agent.reports_to_id is None:
        return
    if not Agent.objects.filter(id=agent.reports_to_id, company_id=agent.company_id, retired_at=None).exists():
        raise not_found("agent", field="reportsTo")
    if agent.id in (agent.reports_to_id, *(above.id for above in managers_of(agent.reports_to_id))):
        raise Refusal(Code.CYCLE, "An agent cannot report to itself or to anyone below it.")


@transaction.atomic
def pause_agent(actor: Actor, agent: Agent) -> Agent:
    """Cancel its runs. The sweep then passes it over in the stages that are pinned to it."""
    agent = _set_status(actor, agent, Agent.Status.PAUSED, "agent.paused")
    stop_runs(actor, agent.runs.filter(status__in=UNENDED).values_list("id", flat=True), reason="agent_paused")
    return agent


@transaction.atomic
def resume_agent(actor: Actor, agent: Agent) -> Agent:
    return _set_status(actor, agent, Agent.Status.ACTIVE, "agent.resumed")


def _set_status(actor: Actor, agent: Agent, status: str, action: str) -> Agent:
    authority.require_admin(actor, agent.company_id, "pause or resume an agent")
    if status == Agent.Status.ACTIVE:
        authority.require_not_retired(budgets.lock_agent(agent.id))
    if Agent.objects.filter(id=agent.id).exclude(status=status).update(status=status):
        events.record(actor, action, agent)
    agent.status = status
    return agent
