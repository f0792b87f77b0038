"""The details of events that more than one action records."""

from typing import Any

from reviews.models import Agent, Company


def of_agent(agent: Agent) -> dict[str, Any]:
    return {
        "name": agent.name,
        "reportsTo": agent.reports_to_id,
        "onLostRun": agent.on_lost_run,
        "dailyBudgetUsd": agent.daily_budget_usd and float(agent.daily_budget_usd),
        "dailyBudgetTokens": agent.daily_budget_tokens,
    }


def of_company(company: Company) -> dict[str, Any]:
    return {
        "name": company.name,
        "defaultExecutionPolicy": company.default_policy,
        "reviewRules": company.review_rules,
        "hasWorkspaceHook": bool(company.workspace_hook_url),
    }
