"""Reading issues' stages, in one query for any number of issues."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q

from reviews.models import Issue, Participant, Stage
from reviews.policies import Policy, Seat, Terms


@dataclass
class Stages:
    # What the next submission will face.
    policy: list[Stage] = field(default_factory=list)
    # What the latest submission faces.
    frozen: list[Stage] = field(default_factory=list)


def stages_of(issues: Sequence[Issue]) -> dict[UUID, Stages]:
    frozen_ids = [id for issue in issues for id in issue.frozen_stage_ids]
    in_use = Q(stage__position__isnull=False) | Q(stage_id__in=frozen_ids)
    seats = Participant.objects.filter(in_use, stage__issue_id__in=[issue.id for issue in issues])
    stages: dict[UUID, Stage] = {}
    for seat in seats.select_related("stage").order_by("stage__position", "position"):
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
