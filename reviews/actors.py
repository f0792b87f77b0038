"""Whoever is acting, as the API, the admin or a webhook has identified them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

from reviews.models import Agent, Person, Role
from reviews.principals import Principal


@dataclass(frozen=True, slots=True)
class Actor:
    # None when Baton itself acts.
    principal: Principal | None
    # By company id. An agent is a member of its one company.
    roles: Mapping[UUID, str] = field(default_factory=dict)
    run_id: UUID | None = None
    token_hash: bytes | None = field(default=None, repr=False)
    key_id: UUID | None = None
    is_instance_admin: bool = False
    # `time.monotonic()` when the request reached the server, if it may have queued since.
    arrived: float | None = None

    @classmethod
    def for_person(cls, person: Person) -> Self:
        roles = dict(person.memberships.values_list("company_id", "role")) if person.is_active else {}
        return cls(person.principal, roles, is_instance_admin=person.is_active and person.is_superuser)

    @classmethod
    def for_agent(cls, agent: Agent, run_id: UUID | None = None) -> Self:
        """With no run, as through a webhook, the agent counts as another run than any that holds a lock."""
        return cls(agent.principal, {agent.company_id: Role.MEMBER}, run_id=run_id)

    @property
    def id(self) -> UUID | None:
        return self.principal.id if self.principal else None

    @property
    def agent_id(self) -> UUID | None:
        return self.principal.agent_id if self.principal else None

    @property
    def user_id(self) -> UUID | None:
        return self.principal.user_id if self.principal else None

    @property
    def company_ids(self) -> list[UUID]:
        return list(self.roles)

    def is_admin_of(self, company_id: UUID) -> bool:
        return self.roles.get(company_id) == Role.ADMIN


SYSTEM = Actor(principal=None)
