"""Reading a review policy, and a company's rules."""

from typing import Any

from rest_framework import serializers

from reviews import limits
from reviews.models import StageType
from reviews.models.stages import MergeMethod
from reviews.policy.policies import Policy, Seat, Terms
from reviews.policy.review_rules import Rule
from reviews.principals import Principal
from reviews.stages.kinds import KINDS
from tracker.api.inputs import BoundedList, Choice, Input, OptionalText, Text, optional_id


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
    participants = BoundedList(child=ParticipantInput(), max_length=limits.PARTICIPANTS, required=False)
    approvals_needed = serializers.IntegerField(min_value=1, max_value=limits.PARTICIPANTS, required=False)
    stand_ins = serializers.BooleanField(required=False)
    deadline_seconds = serializers.IntegerField(
        min_value=1, max_value=limits.DEADLINE_SECONDS, required=False, allow_null=True
    )
    checks = BoundedList(child=Text(limits.CHECK_NAME_LENGTH), max_length=limits.CHECKS, required=False)
    auto = serializers.BooleanField(required=False, help_text="Baton merges the pull request.")
    method = Choice(MergeMethod.values, required=False)

    def validate(self, attrs: dict[str, Any]) -> Terms:
        kind = KINDS[attrs["type"]]
        if kind.needs_participants and "participants" not in attrs:
            raise serializers.ValidationError({"participants": ["This field is required."]})
        attrs.setdefault("stand_ins", kind.allows_stand_ins)
        attrs["checks"] = tuple(dict.fromkeys(name.strip() for name in attrs.get("checks", ())))
        return Terms(seats=tuple(attrs.pop("participants", ())), **attrs)


class PolicyInput(Input):
    ignored = ("commentRequired",)

    stages = BoundedList(child=StageInput(), max_length=limits.STAGES, required=False)
    mode = Choice(["normal", "auto"], required=False)
    max_review_rounds = serializers.IntegerField(
        min_value=1, max_value=limits.REVIEW_ROUNDS, required=False, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> Policy:
        return Policy(stages=tuple(attrs.pop("stages", ())), **attrs)


def label_list() -> BoundedList:
    return BoundedList(child=Text(limits.NAME_LENGTH), max_length=limits.LABELS, required=False)


class RuleInput(Input):
    name = OptionalText(limits.NAME_LENGTH)
    labels = label_list()
    paths = BoundedList(child=Text(limits.PATTERN_LENGTH), max_length=limits.PATTERNS, required=False)
    stages = BoundedList(child=StageInput(), max_length=limits.STAGES)

    def validate(self, attrs: dict[str, Any]) -> Rule:
        lists = {name: tuple(attrs.get(name, ())) for name in ("stages", "labels", "paths")}
        return Rule(name=attrs.get("name", ""), **lists)
