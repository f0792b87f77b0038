"""Who is in a company, and who answers for whom."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from reviews.db.sql import Slot, among, compiled
from reviews.models import Agent, Issue, Membership, Role
from reviews.principals import Principal

_MANAGERS = """
    WITH RECURSIVE chain AS (
        SELECT reports_to_id AS id, 1 AS height FROM reviews_agent WHERE id = %s
        UNION ALL
        SELECT agent.reports_to_id, height + 1 FROM reviews_agent AS agent JOIN chain USING (id)
    ) CYCLE id SET looped USING path
    SELECT agent.* FROM chain JOIN reviews_agent AS agent USING (id) WHERE NOT looped ORDER BY height
"""


def managers_of(agent_id: UUID) -> list[Agent]:
    """The `reportsTo` chain, nearest first."""
    return list(Agent.objects.raw(_MANAGERS, [agent_id]))


def deciding_members() -> QuerySet[Membership]:
    return Membership.objects.filter(user__is_active=True).exclude(role=Role.VIEWER)


@compiled
def _agents_among(company_id: Slot, ids: Slot) -> QuerySet[Agent, Any]:
    return Agent.objects.filter(among("id", ids), company_id=company_id).values_list("id", "status")


@compiled
def _members_among(company_id: Slot, ids: Slot) -> QuerySet[Membership, Any]:
    return deciding_members().filter(among("user_id", ids), company_id=company_id).values_list("user_id")


def deciders_among(company_id: UUID, principals: Collection[Principal]) -> dict[Principal, bool]:
    """Those who are the company's agents, members or admins, each with whether it can act now."""
    found: dict[Principal, bool] = {}
    if agent_ids := [p.id for p in principals if p.type == "agent"]:
        agents = _agents_among.rows(company_id, agent_ids)
        found |= {Principal.agent(id): status == Agent.Status.ACTIVE for id, status in agents}
    if user_ids := [p.id for p in principals if p.type == "user"]:
        found |= {Principal.user(id): True for id in _members_among.column(company_id, user_ids)}
    return found


def available(company_id: UUID, principals: Sequence[Principal]) -> list[Principal]:
    can_act = deciders_among(company_id, principals)
    return [principal for principal in principals if can_act.get(principal)]


@compiled
def _active_agent_besides(company_id: Slot, ids: Slot) -> QuerySet[Agent, Any]:
    active = Agent.objects.filter(company_id=company_id, status=Agent.Status.ACTIVE)
    return active.exclude(among("id", ids)).values_list("id")[:1]


def has_agent_besides(company_id: UUID, ids: list[UUID]) -> bool:
    return bool(_active_agent_besides.rows(company_id, ids))


def person_in_charge(issue: Issue, avoiding: Collection[UUID | None] = ()) -> Principal:
    """The responsible person, else an admin. If all are to be avoided, an admin, who can at least override."""
    return _in_charge(issue.company_id, issue.responsible_user_id, avoiding)


def admin_in_charge(company_id: UUID) -> Principal:
    return _in_charge(company_id, None, ())


def _in_charge(company_id: UUID, responsible_id: UUID | None, avoiding: Collection[UUID | None]) -> Principal:
    members = Membership.objects.filter(company_id=company_id).select_related("user").order_by("created_at")
    candidates = members.filter(role=Role.ADMIN) | members.filter(role=Role.MEMBER, user=responsible_id)

    def reluctance(member: Membership) -> tuple[bool, ...]:
        avoided = member.user_id in avoiding
        return (
            not member.user.is_active,
            avoided,
            avoided and member.role != Role.ADMIN,
            member.user_id != responsible_id,
        )

    return Principal.user(min(candidates, key=reluctance).user_id)
