"""Who is in a company, and who answers for whom."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from reviews.db.sql import Slot, among, compiled
from reviews.models import Agent, Issue, Membership, Role
from reviews.models.people import OVER_BUDGET
from reviews.principals import Principal

_MANAGERS = """
    WITH RECURSIVE chain AS (
        SELECT reports_to_id AS id, 1 AS height FROM reviews_agent WHERE id = %s
        UNION ALL
        SELECT agent.reports_to_id, height + 1 FROM reviews_agent AS agent JOIN chain USING (id)
    ) CYCLE id SET looped USING path
    SELECT agent.* FROM chain JOIN reviews_agent AS agent USING (id) WHERE NOT looped ORDER BY height
"""


class Readiness(Enum):
    READY = auto()
    # It keeps its place and may finish what it holds, but takes nothing new.
    OVER_BUDGET = auto()
    PAUSED = auto()


def managers_of(agent_id: UUID) -> list[Agent]:
    """The `reportsTo` chain, nearest first."""
    return list(Agent.objects.raw(_MANAGERS, [agent_id]))


def deciding_members() -> QuerySet[Membership]:
    return Membership.objects.filter(user__is_active=True).exclude(role=Role.VIEWER)


def _agents(company_id: Slot) -> QuerySet[Agent, Any]:
    """As rows for `_readiness`, after their ids."""
    agents = Agent.objects.filter(company_id=company_id, retired_at=None)
    return agents.annotate(spent=ExpressionWrapper(OVER_BUDGET, BooleanField())).values_list("id", "status", "spent")


def _readiness(status: str, is_over_budget: bool) -> Readiness:
    if status != Agent.Status.ACTIVE:
        return Readiness.PAUSED
    return Readiness.OVER_BUDGET if is_over_budget else Readiness.READY


@compiled
def _agents_among(company_id: Slot, ids: Slot) -> QuerySet[Agent, Any]:
    return _agents(company_id).filter(among("id", ids))


@compiled
def _members_among(company_id: Slot, ids: Slot) -> QuerySet[Membership, Any]:
    return deciding_members().filter(among("user_id", ids), company_id=company_id).values_list("user_id")


def readiness_of(company_id: UUID, principals: Collection[Principal]) -> dict[Principal, Readiness]:
    """Of those who are the company's agents, members or admins."""
    found: dict[Principal, Readiness] = {}
    if agent_ids := [p.id for p in principals if p.type == "agent"]:
        agents = _agents_among.rows(company_id, agent_ids)
        found |= {Principal.agent(id): _readiness(status, spent) for id, status, spent in agents}
    if user_ids := [p.id for p in principals if p.type == "user"]:
        found |= {Principal.user(id): Readiness.READY for id in _members_among.column(company_id, user_ids)}
    return found


def deciders_among(company_id: UUID, principals: Collection[Principal]) -> dict[Principal, bool]:
    """Those who are the company's agents, members or admins, each with whether it can act now."""
    return {who: readiness != Readiness.PAUSED for who, readiness in readiness_of(company_id, principals).items()}


def available(company_id: UUID, principals: Sequence[Principal]) -> list[Principal]:
    can_act = deciders_among(company_id, principals)
    return [principal for principal in principals if can_act.get(principal)]


@compiled
def _active_agent_besides(company_id: Slot, ids: Slot) -> QuerySet[Agent, Any]:
    active = _agents(company_id).filter(status=Agent.Status.ACTIVE)
    return active.exclude(among("id", ids)).order_by("spent")[:1]


def readiest_agent_besides(company_id: UUID, ids: list[UUID]) -> Readiness | None:
    """None if no other is active."""
    return next((_readiness(status, spent) for _, status, spent in _active_agent_besides.rows(company_id, ids)), None)


def over_budget() -> QuerySet[Agent]:
    """Those whom only their budget keeps from work."""
    return Agent.objects.filter(OVER_BUDGET, status=Agent.Status.ACTIVE).order_by("name")


def person_in_charge(issue: Issue, avoiding: Collection[UUID | None] = ()) -> Principal:
    """The responsible person, else an admin. If all are to be avoided, an admin, who can at least override."""
    return _in_charge(issue.company_id, issue.responsible_user_id, avoiding)


def admin_in_charge(company_id: UUID) -> Principal:
    return _in_charge(company_id, None, ())


@compiled
def _may_be_in_charge(company_id: Slot, responsible_id: Slot) -> QuerySet[Membership, Any]:
    members = Membership.objects.filter(
        Q(role=Role.ADMIN) | Q(role=Role.MEMBER, user=responsible_id), company=company_id
    )
    return members.order_by("created_at").values_list("user_id", "role", "user__is_active")


def _in_charge(company_id: UUID, responsible_id: UUID | None, avoiding: Collection[UUID | None]) -> Principal:
    def reluctance(member: tuple[UUID, str, bool]) -> tuple[bool, ...]:
        user_id, role, is_active = member
        avoided = user_id in avoiding
        return not is_active, avoided, avoided and role != Role.ADMIN, user_id != responsible_id

    return Principal.user(min(_may_be_in_charge.rows(company_id, responsible_id), key=reluctance)[0])
