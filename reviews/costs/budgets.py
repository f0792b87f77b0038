"""Deciding whether an agent has used up its day's budget. Claims and waits read the answer from the agent's row."""

from datetime import datetime, timedelta
from uuid import UUID

from reviews.actors import SYSTEM
from reviews.core import events
from reviews.models import Agent
from reviews.queries.costs import spent_today, start_of_day
from reviews.queries.people import admin_in_charge


def lock_agent(agent_id: UUID) -> Agent:
    """Before any run's row. Of two reports, or a report and a new budget, one must see the other."""
    return Agent.objects.select_for_update(no_key=True).get(id=agent_id)


def reckon(agent: Agent, now: datetime) -> None:
    """After a locked agent's usage or budget has changed."""
    is_over = _has_reached_budget(agent, now)
    if is_over == agent.is_over_budget(now):
        return
    agent.over_budget_until = start_of_day(now) + timedelta(days=1) if is_over else None
    agent.save(update_fields=["over_budget_until"])
    if is_over:
        admin = admin_in_charge(agent.company_id)
        events.record(SYSTEM, "agent.over_budget", agent, until=agent.over_budget_until, participant=admin.as_json())
    else:
        events.notify([events.work_topic(agent.company_id, agent.id)])


def _has_reached_budget(agent: Agent, now: datetime) -> bool:
    usd, tokens = agent.daily_budget_usd, agent.daily_budget_tokens
    if usd is None and tokens is None:
        return False
    spent = spent_today(agent.id, now)
    return (usd is not None and spent.usd >= usd) or (tokens is not None and spent.tokens >= tokens)
