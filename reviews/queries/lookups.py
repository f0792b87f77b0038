"""Finding one thing by its id. What lies in another company is not found."""

from collections.abc import Sequence
from typing import TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from reviews.actors import Actor
from reviews.db.sql import Row, Slot, compiled
from reviews.models import Agent, Company, Issue, Recovery, Run
from reviews.refusals import Code, Refusal, not_found

Owned = TypeVar("Owned", Issue, Run)


def parse_id(reference: str | UUID, what: str) -> UUID:
    try:
        return UUID(str(reference))
    except ValueError:
        raise not_found(what) from None


def by_id(rows: QuerySet[Row], reference: str | UUID, what: str, column: str = "id") -> Row:
    for row in rows.filter(**{column: parse_id(reference, what)}):
        return row
    raise not_found(what)


def own(actor: Actor, found: Sequence[Owned], what: str) -> Owned:
    if found and found[0].company_id in actor.roles:
        return found[0]
    raise not_found(what)


@compiled
def _company(id: Slot) -> QuerySet[Company]:
    return Company.objects.filter(id=id).defer("workspace_hook_secret")


def find_company(actor: Actor, reference: str) -> Company:
    id = parse_id(reference, "company")
    if id not in actor.roles:
        raise not_found("company")
    return _company(id)[0]


def managed_companies(actor: Actor) -> QuerySet[Company]:
    """An instance admin manages the members of every company, though not its work."""
    companies = Company.objects.defer("workspace_hook_secret").order_by("created_at")
    return companies if actor.is_instance_admin else companies.filter(id__in=actor.company_ids)


def find_agent(actor: Actor, reference: str, company_id: UUID | None = None) -> Agent:
    """By id, by urlKey, or as "me"."""
    agents = Agent.objects.filter(company_id__in=actor.company_ids)
    if company_id:
        agents = agents.filter(company_id=company_id)
    if reference == "me":
        if not actor.agent_id:
            raise Refusal(Code.FORBIDDEN, "This route is for agents. A person can use /api/me.")
        return by_id(agents, actor.agent_id, "agent")
    try:
        return by_id(agents, reference, "agent")
    except Refusal:
        matches = list(agents.filter(url_key=reference.lower())[:2])
        if len(matches) > 1:
            raise Refusal(Code.INVALID_REQUEST, "That urlKey is in several of your companies. Add companyId.") from None
        if not matches:
            raise
        return matches[0]


def _runs() -> QuerySet[Run]:
    """Each with `now`, the database's time, by which to tell whether it is live."""
    return Run.objects.annotate(now=Now())  # type: ignore[no-redef]


def visible_runs(actor: Actor) -> QuerySet[Run]:
    return _runs().filter(company_id__in=actor.company_ids)


@compiled
def _run(id: Slot) -> QuerySet[Run]:
    return _runs().filter(id=id)


def find_run(actor: Actor, reference: str) -> Run:
    return own(actor, _run(parse_id(reference, "run")), "run")


def find_recovery(actor: Actor, reference: str) -> Recovery:
    return by_id(Recovery.objects.filter(company_id__in=actor.company_ids), reference, "recovery")
