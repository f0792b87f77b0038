"""Reading a review policy."""

from typing import Any

from rest_framework import serializers

from reviews import limits
from reviews.models import StageType
from reviews.policies import Policy, Seat, Terms
from reviews.principals import Principal
from tracker.api.inputs import BoundedList, Choice, Input, optional_id


class ParticipantInput(Input):
    id = optional_id()
    type = Choice(["agent", "user"])
    agent_id = optional_id()
    user_id = optional_id()

    def validate(self, attrs: dict[str, Any]) -> Seat:
        holder = Principal.either(attrs.get("agent_id"), attrs.get("user_id"))
        if holder is None or holder.type != attrs["type"] or (attrs.get("agent_id") and attrs.get("user_id")):
            raise serializers.ValidationError(f"A participant of this type needs {attrs['type']}Id, and only that.")
        return Seat(holder, attrs.get("id"))


class StageInput(Input):
    id = optional_id()
    type = Choice(StageType.values)
    participants = BoundedList(child=ParticipantInput(), max_length=limits.PARTICIPANTS)
    approvals_needed = serializers.IntegerField(min_value=1, max_value=limits.PARTICIPANTS, required=False)
    stand_ins = serializers.BooleanField(required=False)
    deadline_seconds = serializers.IntegerField(
        min_value=1, max_value=limits.DEADLINE_SECONDS, required=False, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> Terms:
        return Terms(seats=tuple(attrs.pop("participants")), **attrs)


class PolicyInput(Input):
    ignored = ("commentRequired",)

    stages = BoundedList(child=StageInput(), max_length=limits.STAGES, required=False)
    mode = Choice(["normal", "auto"], required=False)
    max_review_rounds = serializers.IntegerField(
        min_value=1, max_value=limits.REVIEW_ROUNDS, required=False, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> Policy:
        return Policy(stages=tuple(attrs.pop("stages", ())), **attrs)
