"""A review policy as a value, and who may change it how. Pure."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self
from uuid import UUID

from reviews import limits
from reviews.models.stages import MergeMethod, StageType
from reviews.policy.rules import DEFAULT_REVIEW_ROUNDS
from reviews.principals import Principal
from reviews.refusals import Code, Refusal


@dataclass(frozen=True)
class Seat:
    holder: Principal
    id: UUID | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Terms:
    """One stage. Two are equal when they ask for the same review, whatever their ids."""

    type: str
    seats: tuple[Seat, ...]
    approvals_needed: int = 1
    stand_ins: bool = True
    deadline_seconds: int | None = None
    id: UUID | None = field(default=None, compare=False)
    checks: tuple[str, ...] = ()
    auto: bool = False
    method: str = MergeMethod.MERGE.value

    def with_ids(self) -> Self:
        seats = tuple(Seat(seat.holder, seat.id or uuid.uuid4()) for seat in self.seats)
        return replace(self, id=self.id or uuid.uuid4(), seats=seats)

    def as_json(self) -> dict[str, Any]:
        shown = {
            "id": self.id,
            "type": self.type,
            "approvalsNeeded": self.approvals_needed,
            "standIns": self.stand_ins,
            "deadlineSeconds": self.deadline_seconds,
            "participants": [{"id": seat.id, **seat.holder.as_json()} for seat in self.seats],
        }
        own: dict[str, dict[str, Any]] = {
            StageType.CHECK: {"checks": list(self.checks)},
            StageType.MERGE: {"auto": self.auto, "method": self.method},
        }
        return shown | own.get(self.type, {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def seat(row: Mapping[str, Any]) -> Seat:
            return Seat(Principal(row["type"], UUID(str(row["agentId"] or row["userId"]))), UUID(str(row["id"])))

        return cls(
            type=stored["type"],
            seats=tuple(seat(row) for row in stored["participants"]),
            approvals_needed=stored["approvalsNeeded"],
            stand_ins=stored["standIns"],
            deadline_seconds=stored["deadlineSeconds"],
            id=UUID(str(stored["id"])),
            checks=tuple(stored.get("checks", ())),
            **{name: stored[name] for name in ("auto", "method") if name in stored},
        )


@dataclass(frozen=True)
class Policy:
    stages: tuple[Terms, ...] = ()
    max_review_rounds: int | None = None
    mode: str = "normal"

    @property
    def principals(self) -> set[Principal]:
        return {seat.holder for stage in self.stages for seat in stage.seats}

    def as_json(self) -> dict[str, Any]:
        """The form that the API shows, and that a company's default is stored in."""
        stages = [stage.as_json() for stage in self.stages]
        return {"mode": self.mode, "commentRequired": True, "maxReviewRounds": self.max_review_rounds, "stages": stages}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> Self:
        if not stored:
            return cls()
        return cls(tuple(map(Terms.from_json, stored["stages"])), stored["maxReviewRounds"], stored["mode"])


def check_shape(policy: Policy) -> None:
    if len(policy.stages) > limits.STAGES:
        raise Refusal(Code.INVALID_POLICY, f"A policy has at most {limits.STAGES} stages.")
    ids = [stage.id for stage in policy.stages if stage.id]
    if len(set(ids)) < len(ids):
        raise Refusal(Code.INVALID_POLICY, "Two stages have the same id. Give each its own, or leave the ids out.")
    for number, stage in enumerate(policy.stages, 1):
        if len(set(stage.seats)) < len(stage.seats):
            raise Refusal(Code.INVALID_POLICY, f"Stage {number} lists a participant twice.", stageIndex=number - 1)
        if not 1 <= stage.approvals_needed <= max(len(stage.seats), 1):
            raise Refusal(
                Code.INVALID_POLICY,
                f"Stage {number} needs {stage.approvals_needed} approval(s) but has {len(stage.seats)} participant(s).",
                stageIndex=number - 1,
            )


def at_creation(given: Policy | None, default: Policy, *, by_admin: bool) -> Policy:
    """An admin's policy replaces the company's default. Anyone else's stages go in front of it, and a merge last."""
    if given is None:
        return default
    if by_admin or not default.stages:
        return given
    # A policy copied from another issue already holds the default's stages.
    copied = {(stage.id, stage) for stage in default.stages}
    own = tuple(stage for stage in given.stages if (stage.id, stage) not in copied)
    in_order = sorted(own + default.stages, key=lambda stage: stage.type == StageType.MERGE)
    combined = replace(given, stages=tuple(in_order))
    check_shape(combined)
    return only_adding(default, combined)


def only_adding(old: Policy, new: Policy) -> Policy:
    """`new`, if it keeps every stage of `old` as it is and in order, and lets reviews go no more rounds."""
    remaining = iter(new.stages)
    if not all(stage in remaining for stage in old.stages):
        raise Refusal(Code.POLICY_PROTECTED, "Only an admin removes, reorders or alters a stage. You may add stages.")
    rounds = new.max_review_rounds or old.max_review_rounds
    if old.stages and rounds and rounds > (old.max_review_rounds or DEFAULT_REVIEW_ROUNDS):
        raise Refusal(Code.POLICY_PROTECTED, "Only an admin raises maxReviewRounds.")
    return replace(new, max_review_rounds=rounds)


def require_unchanged(seen: Policy, current: Policy) -> None:
    """A policy is replaced whole, so an edit of a stale one would undo somebody else's."""
    if seen != current:
        raise changed_meanwhile()


def changed_meanwhile() -> Refusal:
    return Refusal(Code.STAGE_CHANGED, "Someone changed these stages after you opened them. Open them again.")


def match_stages(old: Sequence[Terms], new: Sequence[Terms]) -> list[int | None]:
    """For each new stage, the index of the old one that it is, unchanged; None if it is new or altered."""
    matches: dict[int, int] = {}
    for by_id in (True, False):
        for position, stage in enumerate(new):
            for index, earlier in enumerate(old):
                free = position not in matches and index not in matches.values()
                if free and earlier == stage and (not by_id or earlier.id == stage.id):
                    matches[position] = index
    return [matches.get(position) for position in range(len(new))]
