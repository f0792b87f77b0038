"""Reading issues' stages, in one query for any number of issues."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q, QuerySet

from reviews.models import Issue, Participant, Stage
from reviews.policies import Policy, Seat, Terms
from reviews.sql import Slot, among, compiled


@dataclass
class Stages:
    # What the next submission will face.
    policy: list[Stage] = field(default_factory=list)
    # What the latest submission faces.
    frozen: list[Stage] = field(default_factory=list)


@compiled
def _seats(issue_ids: Slot, frozen_ids: Slot) -> QuerySet[Participant]:
    in_use = Q(stage__position__isnull=False) | Q(among("stage_id", frozen_ids))
    seats = Participant.objects.filter(among("stage__issue_id", issue_ids), in_use)
    return seats.select_related("stage").order_by("stage__position", "position")


def stages_of(issues: Sequence[Issue]) -> dict[UUID, Stages]:
    stages: dict[UUID, Stage] = {}
    for seat in _seats([issue.id for issue in issues], [id for issue in issues for id in issue.frozen_stage_ids]):
        if seat.stage_id not in stages:
            stages[seat.stage_id], seat.stage.seats = seat.stage, []
        stages[seat.stage_id].seats.append(seat)
    found = {issue.id: Stages(frozen=[stages[id] for id in issue.frozen_stage_ids]) for issue in issues}
    for stage in stages.values():
        if stage.position is not None:
            found[stage.issue_id].policy.append(stage)
    return found


def policy_of(issue: Issue, stages: Stages) -> Policy:
    terms = tuple(
        Terms(
            type=stage.type,
            seats=tuple(Seat(seat.holder, seat.public_id) for seat in stage.seats if seat.holder),
            approvals_needed=stage.approvals_needed,
            stand_ins=stage.stand_ins,
            deadline_seconds=stage.deadline_seconds,
            id=stage.public_id,
        )
        for stage in stages.policy
    )
    return Policy(terms, issue.max_review_rounds, issue.policy_mode)
