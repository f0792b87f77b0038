"""The labels in a list of agents or companies. Two that would read the same are told apart."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from uuid import UUID

from reviews.models import Agent, Company


def agent_labels(agents: Iterable[Agent], *, among_people: bool = False) -> dict[UUID, str]:
    agents = list(agents)
    shared, spans_companies = _shared(each.name for each in agents), len({each.company_id for each in agents}) > 1

    def label(agent: Agent) -> str:
        is_shared = _as_read(agent.name) in shared
        return _label(
            agent.name,
            "agent" if among_people else "",
            agent.url_key if is_shared else "",
            agent.company.issue_prefix if is_shared and spans_companies else "",
            "retired" if agent.retired_at else "paused" if agent.status == Agent.Status.PAUSED else "",
        )

    return {agent.id: label(agent) for agent in agents}


def company_labels(companies: Iterable[Company]) -> dict[UUID, str]:
    companies = list(companies)
    shared = _shared(each.name for each in companies)
    return {
        each.id: _label(each.name, each.issue_prefix if _as_read(each.name) in shared else "") for each in companies
    }


def _as_read(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _shared(names: Iterable[str]) -> set[str]:
    return {name for name, count in Counter(map(_as_read, names)).items() if count > 1}


def _label(name: str, *marks: str) -> str:
    return f"{name} ({', '.join(filter(None, marks))})" if any(marks) else name
