"""Stages as the steps of a pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reviews.models import Decision, Grounds, Issue, Outcome, ReviewStatus, Stage, Status
from reviews.models.landing import CheckResult
from reviews.policy.commits import is_abbreviation
from reviews.principals import Principal
from reviews.queries.checks import latest_results
from reviews.queries.stages import Stages
from reviews.stages.kinds import kind_of
from tracker.admin import cells


@dataclass(frozen=True)
class Place:
    who: str
    # "approved", "changes_requested", "pinned", "author" or nothing.
    state: str
    note: str = ""


@dataclass(frozen=True)
class Step:
    stage: Stage
    # "passed", "pending", "escalated", "changes_requested", "failed", "no_longer_passed" or "not_started".
    state: str
    approvals: int
    places: list[Place]
    # What settles it, if not votes.
    settled_by: str = ""
    # Each check that it names, with the result that counts, if any, or else a note.
    checks: Sequence[tuple[str, CheckResult | None, str]] = ()


def steps(issue: Issue, stages: Stages, decisions: Sequence[Decision], names: Mapping[str, str]) -> list[Step]:
    """Those of the latest submission, or else those that the next will face. `decisions` are oldest first."""
    return [_step(issue, stage, decisions, names) for stage in stages.frozen or stages.policy]


def _state(issue: Issue, stage: Stage) -> str:
    if stage.id in issue.passed_stage_ids:
        return "passed"
    if stage.id == issue.stage_id and issue.opening_id:
        return "escalated" if issue.escalated else "pending"
    sent_back = stage.id == issue.stage_id and issue.review_status == ReviewStatus.CHANGES_REQUESTED
    return "changes_requested" if sent_back else "not_started"


def _step(issue: Issue, stage: Stage, decisions: Sequence[Decision], names: Mapping[str, str]) -> Step:
    state = _state(issue, stage)
    pending = state in ("pending", "escalated")
    shown = {*issue.standing_vote_ids, issue.last_decision_id if state == "changes_requested" else None}
    votes = [decision for decision in decisions if decision.stage_id == stage.id and decision.id in shown]

    def name(principal: Principal | None) -> str:
        return names.get(str(principal and principal.id), "A former member")

    def place(holder: Principal) -> Place:
        badge = cells.badge(name(holder), holder.type)
        if vote := next((vote for vote in votes if (vote.seat or vote.actor_user_id) == holder.id), None):
            by_another = f"by {name(vote.actor)}" if vote.actor != holder else ""
            return Place(badge, vote.outcome, "override" if vote.grounds == Grounds.OVERRIDE else by_another)
        if pending and holder == issue.pinned:
            return Place(badge, "pinned", "to decide" if stage.seats else "to see to it")
        return Place(badge, "author", "author") if holder.id in issue.author_ids else Place(badge, "")

    # Someone the stage was escalated to, or who overrode it, is not among its participants.
    outsiders = [vote.actor for vote in votes if vote.actor and vote.seat in (None, vote.actor.id)]
    holders = [*stage.principals, *outsiders, *([issue.pinned] if pending and issue.pinned else [])]
    approvals = sum(vote.outcome == Outcome.APPROVED and vote.seat is not None for vote in votes)
    places = [place(holder) for holder in dict.fromkeys(holders)]
    if stage.seats:
        # A done issue keeps its passed stages, whatever becomes of their votes.
        is_revoked = state == "passed" and issue.status == Status.DONE and issue.review_status != ReviewStatus.COMPLETED
        if is_revoked and approvals < stage.approvals_needed and all(vote.seat for vote in votes):
            state = "no_longer_passed"
        return Step(stage, state, approvals, places)
    state = "failed" if state == "changes_requested" and not issue.last_decision_id else state
    return Step(stage, state, approvals, places, kind_of(stage).describe(stage), _checks(issue, stage))


def _checks(issue: Issue, stage: Stage) -> list[tuple[str, CheckResult | None, str]]:
    if not stage.checks:
        return []
    counted, own = (
        {
            each.name: each
            for each in latest_results(issue, issue.revision, by_authors=flag).filter(name__in=stage.checks)
        }
        for flag in (False, True)
    )
    notes = dict.fromkeys(own, "an author's result does not count")
    missing = "the revision is abbreviated" if is_abbreviation(issue.revision) else "no result yet"
    return [(name, counted.get(name), notes.get(name, missing)) for name in stage.checks]
