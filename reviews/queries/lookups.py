"""Finding one thing by its id. What lies in another company is not found."""

from typing import TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.db.models.functions import Now

from reviews.actors import Actor
from reviews.models import Agent, Company, Recovery, Run
from reviews.refusals import Code, Refusal, not_found

Row = TypeVar("Row", bound=Model)


def by_id(rows: QuerySet[Row], reference: str | UUID, what: str, column: str = "id") -> Row:
    try:
        id = UUID(str(reference))
    except ValueError:
        raise not_found(what) from None
    for row in rows.filter(**{column: id}):
        return row
    raise not_found(what)


def find_company(actor: Actor, reference: str) -> Company:
    return by_id(Company.objects.filter(id__in=actor.company_ids), reference, "company")


def find_agent(actor: Actor, reference: str, company_id: UUID | None = None) -> Agent:
    """By id, by urlKey, or as "me"."""
    agents = Agent.objects.filter(company_id__in=actor.company_ids)
    if company_id:
        agents = agents.filter(company_id=company_id)
    if reference == "me":
        if not actor.agent_id:
            raise Refusal(Code.FORBIDDEN, "This route is for agents. A person can use /api/me.")
        return agents.get(id=actor.agent_id)
    try:
        return by_id(agents, reference, "agent")
    except Refusal:
        matches = list(agents.filter(url_key=reference.lower())[:2])
        if len(matches) > 1:
            raise Refusal(Code.INVALID_REQUEST, "That urlKey is in several of your companies. Add companyId.") from None
        if not matches:
            raise
        return matches[0]


def visible_runs(actor: Actor) -> QuerySet[Run]:
    """Each with `now`, the database's time, by which to tell whether it is live."""
    return Run.objects.filter(company_id__in=actor.company_ids).annotate(now=Now())  # type: ignore[no-redef]


def find_run(actor: Actor, reference: str) -> Run:
    return by_id(visible_runs(actor), reference, "run")


def find_recovery(actor: Actor, reference: str) -> Recovery:
    return by_id(Recovery.objects.filter(company_id__in=actor.company_ids), reference, "recovery")
