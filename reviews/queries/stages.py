"""Reading issues' stages, in one query for any number of issues."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import FilteredRelation, Q, QuerySet

from reviews.db.sql import Slot, among, compiled
from reviews.models import Company, Issue, Stage
from reviews.policy.policies import Policy, Seat, Terms
from reviews.policy.review_rules import Rule


@dataclass
class Stages:
    # What the next submission will face.
    policy: list[Stage] = field(default_factory=list)
    # What the latest submission faces.
    frozen: list[Stage] = field(default_factory=list)


@compiled
def _stages_by_seat(issue_ids: Slot, frozen_ids: Slot) -> QuerySet[Stage]:
    """A stage once for each of its participants, and once if it has none."""
    in_use = Q(position__isnull=False) | Q(among("id", frozen_ids))
    stages = Stage.objects.filter(among("issue_id", issue_ids), in_use).annotate(seat=FilteredRelation("participants"))
    return stages.select_related("seat").order_by("position", "seat__position")  # type: ignore[misc]


def stages_of(issues: Sequence[Issue]) -> dict[UUID, Stages]:
    stages: dict[UUID, Stage] = {}
    frozen_ids = [id for issue in issues for id in issue.frozen_stage_ids]
    for row in _stages_by_seat([issue.id for issue in issues], frozen_ids):
        if row.id not in stages:
            stages[row.id], row.seats = row, []
        if seat := getattr(row, "seat", None):
            stages[row.id].seats.append(seat)
    found = {issue.id: Stages(frozen=[stages[id] for id in issue.frozen_stage_ids]) for issue in issues}
    for stage in stages.values():
        if stage.position is not None:
            found[stage.issue_id].policy.append(stage)
    return found


def terms_of(stage: Stage) -> Terms:
    return Terms(
        type=stage.type,
        seats=tuple(Seat(seat.holder, seat.public_id) for seat in stage.seats if seat.holder),
        approvals_needed=stage.approvals_needed,
        stand_ins=stage.stand_ins,
        deadline_seconds=stage.deadline_seconds,
        id=stage.public_id,
        checks=tuple(stage.checks),
        auto=stage.auto,
        method=stage.method,
    )


def policy_of(issue: Issue, stages: Stages) -> Policy:
    return Policy(tuple(map(terms_of, stages.policy)), issue.max_review_rounds, issue.policy_mode)


@compiled
def _stored_rules(company_id: Slot) -> QuerySet[Company, Any]:
    return Company.objects.filter(id=company_id).values_list("review_rules")


def rules_of(company_id: UUID) -> list[Rule]:
    return [Rule.from_json(rule) for rule in _stored_rules.column(company_id)[0]]
