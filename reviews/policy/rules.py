"""Stage transitions, as pure functions. reviews/stages/transitions.py applies them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from uuid import UUID

from reviews.models import Decision, Grounds, Issue, Outcome, Stage
from reviews.principals import Principal

DEFAULT_REVIEW_ROUNDS = 3
DEFAULT_DEADLINE = timedelta(hours=24)


class Step(Enum):
    WAIT = auto()
    MOVE_PIN = auto()
    PASS = auto()
    SEND_BACK = auto()
    ESCALATE = auto()


def step_after(decision: Decision, issue: Issue, stage: Stage, approvals: int) -> Step:
    """What a decision does. `approvals` counts the seats filled, this one included; `issue.rounds` counts it too."""
    if decision.outcome == Outcome.CHANGES_REQUESTED:
        return Step.ESCALATE if is_capped(issue) else Step.SEND_BACK
    by_pinned = issue.pinned is not None and decision.seat == issue.pinned.id
    settles_alone = issue.escalated and by_pinned and decision.seat not in issue.reviser_ids
    if decision.grounds == Grounds.OVERRIDE or settles_alone or approvals >= stage.approvals_needed:
        return Step.PASS
    return Step.MOVE_PIN if by_pinned else Step.WAIT


def is_capped(issue: Issue) -> bool:
    return issue.rounds >= (issue.max_review_rounds or DEFAULT_REVIEW_ROUNDS)


def first_unpassed(stages: Iterable[Stage], passed_ids: Collection[UUID]) -> Stage | None:
    return next((stage for stage in stages if stage.id not in passed_ids), None)


def eligible(stage: Stage, author_ids: Collection[UUID]) -> list[Principal]:
    return [principal for principal in stage.principals if principal.id not in author_ids]


def understaffed(stages: Iterable[Stage], author_ids: Collection[UUID]) -> Stage | None:
    return next((stage for stage in stages if len(eligible(stage, author_ids)) < stage.approvals_needed), None)


def needed_reviewers(stages: Iterable[Stage], author_ids: Collection[UUID]) -> list[UUID]:
    """The participants of stages that have none to spare, and would be understaffed if one did the work."""
    tight = [stage for stage in stages if len(eligible(stage, author_ids)) <= stage.approvals_needed]
    return sorted({principal.id for stage in tight for principal in eligible(stage, author_ids)})


def ineligible_ids(author_ids: Collection[UUID], votes: Sequence[Decision]) -> set[UUID | None]:
    """Those with no vote to give in this opening: authors, voters, and whoever a stand-in voted for."""
    return {*author_ids, *(vote.seat for vote in votes), *(vote.actor.id for vote in votes if vote.actor)}


def unfit_to_judge(issue: Issue, votes: Sequence[Decision]) -> set[UUID | None]:
    """Those whom a stage may not be escalated to, since they would settle it alone."""
    return ineligible_ids(issue.author_ids, votes) | {*issue.reviser_ids, *issue.arranger_ids}


def yet_to_vote(stage: Stage, author_ids: Collection[UUID], votes: Sequence[Decision]) -> list[Principal]:
    ineligible = ineligible_ids(author_ids, votes)
    return [principal for principal in stage.principals if principal.id not in ineligible]


def deadline(stage: Stage, pinned: Principal, opened_at: datetime, now: datetime) -> datetime | None:
    """A stated deadline runs from the opening. The default is for agents only, and runs from the pin."""
    if stage.deadline_seconds:
        return opened_at + timedelta(seconds=stage.deadline_seconds)
    return now + DEFAULT_DEADLINE if pinned.type == "agent" else None
