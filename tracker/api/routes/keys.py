"""The keys of agents and people."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.keys import create_agent_key, create_person_key, revoke_key
from reviews.core import authority
from reviews.models import Agent, ApiKey, Company
from reviews.queries.lookups import by_id
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.routes.members import MembersEndpoint, find_member


class NewKey(inputs.Body):
    name = inputs.Text(limits.NAME_LENGTH, default="default")


class KeyShape(TypedDict):
    id: UUID
    name: str
    prefix: str | None
    createdAt: datetime
    lastUsedAt: datetime | None
    revokedAt: datetime | None


class KeyWithToken(KeyShape):
    token: str


def shape(row: ApiKey) -> KeyShape:
    return {
        "id": row.id,
        "name": row.name,
        "prefix": row.prefix or None,
        "createdAt": row.created_at,
        "lastUsedAt": row.last_used_at,
        "revokedAt": row.revoked_at,
    }


def with_token(row: ApiKey, token: str) -> KeyWithToken:
    return {**shape(row), "token": token}


class AgentKeys(Endpoint):
    @operation(query=inputs.Page)
    def get(self, agent: Agent, query: dict[str, Any]) -> list[KeyShape]:
        """List an agent's keys, without their tokens."""
        return [shape(row) for row in agent.keys.order_by("created_at")[inputs.page(query)]]

    @operation(201, body=NewKey, holds_secret=True)
    def post(self, agent: Agent, body: dict[str, Any]) -> KeyWithToken:
        """Issue a key for an agent. Its token is shown once. Takes an admin."""
        return with_token(*create_agent_key(self.actor, agent, **body))


class AgentKey(Endpoint):
    @operation()
    def delete(self, agent: Agent, key: str) -> None:
        """Revoke an agent's key, and cancel the runs that it opened. Takes an admin."""
        revoke_key(self.actor, by_id(agent.keys.all(), key, "key"))


class MemberKeys(MembersEndpoint):
    @operation(query=inputs.Page)
    def get(self, company: Company, user: str, query: dict[str, Any]) -> list[KeyShape]:
        """List a person's keys, without their tokens. Takes that person or an instance admin."""
        person = find_member(company, user).user
        authority.require_self(self.actor, person.id)
        return [shape(row) for row in person.keys.order_by("created_at")[inputs.page(query)]]

    @operation(201, body=NewKey, holds_secret=True)
    def post(self, company: Company, user: str, body: dict[str, Any]) -> KeyWithToken:
        """Issue a key for a person. Its token is shown once. Takes that person or an instance admin."""
        return with_token(*create_person_key(self.actor, find_member(company, user).user, **body))


class MemberKey(MembersEndpoint):
    @operation()
    def delete(self, company: Company, user: str, key: str) -> None:
        """Revoke a person's key. Takes that person or an instance admin."""
        revoke_key(self.actor, by_id(find_member(company, user).user.keys.all(), key, "key"))


urlpatterns = [
    path("agents/<agent>/keys", AgentKeys.as_view()),
    path("agents/<agent>/keys/<key>", AgentKey.as_view()),
    path("companies/<company>/members/<user>/keys", MemberKeys.as_view()),
    path("companies/<company>/members/<user>/keys/<key>", MemberKey.as_view()),
]
