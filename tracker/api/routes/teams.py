"""Setting a whole team up in one request, as `baton apply` does."""

from typing import Any, cast
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.agents import AgentFields
from reviews.actions.teams import Member, apply_team
from reviews.models import Company
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.policy_input import PolicyInput, RuleInput
from tracker.api.routes.agents import AgentInput

AGENTS = 100


class MemberInput(AgentInput):
    id = inputs.Id(help_text="An agent's, or a new one.")
    name = inputs.Text(limits.NAME_LENGTH)
    new_key_name = inputs.OptionalText(limits.NAME_LENGTH, help_text="Issue a key with this name.")

    def validate(self, attrs: dict[str, Any]) -> Member:
        return Member(id=attrs.pop("id"), new_key_name=attrs.pop("new_key_name", ""), fields=cast(AgentFields, attrs))


class TeamInput(inputs.Body):
    agents = inputs.BoundedList(child=MemberInput(), max_length=AGENTS, source="members")
    default_execution_policy = PolicyInput(required=False, source="default_policy")
    review_rules = inputs.BoundedList(child=RuleInput(), max_length=limits.RULES, required=False)
    dry_run = serializers.BooleanField(required=False, help_text="Say what would change, and change nothing.")


class NewKeyShape(TypedDict):
    agentId: UUID
    token: str


class AppliedShape(TypedDict):
    addedAgentIds: list[UUID]
    changedAgentIds: list[UUID]
    keys: list[NewKeyShape]
    policyChanged: bool
    rulesChanged: bool


class Team(Endpoint):
    @operation(body=TeamInput, holds_secret=True)
    def put(self, company: Company, body: dict[str, Any]) -> AppliedShape:
        """Add or change these agents, and set the default policy and the rules, all or nothing. Takes an admin."""
        applied = apply_team(self.actor, company, **body)
        return {
            "addedAgentIds": applied.added,
            "changedAgentIds": applied.changed,
            "keys": [{"agentId": id, "token": token} for id, token in applied.tokens.items()],
            "policyChanged": applied.policy_changed,
            "rulesChanged": applied.rules_changed,
        }


urlpatterns = [path("companies/<company>/team", Team.as_view())]
