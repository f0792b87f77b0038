"""Agents and people who leave."""

from typing import Any

from django.urls import path
from typing_extensions import TypedDict

from reviews.actions.companies import remove_member
from reviews.actions.departures import deactivate_login, retire_agent
from reviews.models import Agent, Company
from reviews.principals import Principal
from reviews.refusals import invalid
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.routes.members import MembersEndpoint, find_member


class Succession(inputs.Body):
    successor_agent_id = inputs.optional_id()
    successor_user_id = inputs.optional_id()


class DepartureShape(TypedDict):
    notHandedOver: list[str]


def _successor(body: dict[str, Any]) -> Principal | None:
    ids = body.get("successor_agent_id"), body.get("successor_user_id")
    if all(ids):
        raise invalid("successorUserId", "Name one successor: an agent or a person.")
    return Principal.either(*ids)


class RetireAgent(Endpoint):
    @operation(body=Succession)
    def post(self, agent: Agent, body: dict[str, Any]) -> DepartureShape:
        """Retire an agent for good, and give what names it to a successor. Takes an admin."""
        return {"notHandedOver": retire_agent(self.actor, agent, _successor(body))}


class RemoveMember(MembersEndpoint):
    @operation(body=Succession)
    def post(self, company: Company, user: str, body: dict[str, Any]) -> DepartureShape:
        """Take a person out of the company, and give what names them to a successor. Takes an admin."""
        left = remove_member(self.actor, find_member(company, user), _successor(body))
        return {"notHandedOver": left if company.id in self.actor.roles else []}


class Deactivate(MembersEndpoint):
    @operation()
    def post(self, company: Company, user: str) -> None:
        """Take a person out of every company, and end their sessions and keys. Takes an instance admin."""
        deactivate_login(self.actor, find_member(company, user).user)


urlpatterns = [
    path("agents/<agent>/retire", RetireAgent.as_view()),
    path("companies/<company>/members/<user>/remove", RemoveMember.as_view()),
    path("companies/<company>/members/<user>/deactivate", Deactivate.as_view()),
]
