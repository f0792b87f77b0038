"""A company's open issues in columns: by status, and under review by the kind of the pending stage."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Case, OuterRef, Q, Subquery, When

from reviews.models import OPEN, Issue, Stage, StageType, Status
from reviews.models.issues import URGENCY
from reviews.models.waits import NEEDS_PERSON
from reviews.queries.issues import Snapshot, snapshots_of

SHOWN = 15
# Only this many issues of each status are looked at, the oldest, so that the cost does not grow with the company.
WINDOW = 1_000
# The order that policies usually have. Any other kind comes after these.
_USUAL = (StageType.CHECK, StageType.REVIEW, StageType.APPROVAL, StageType.MERGE)
STAGES = tuple(dict.fromkeys((*_USUAL, *StageType)))
COLUMNS = (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED, *STAGES, Status.BACKLOG)


@dataclass(frozen=True)
class Column:
    # A status, or a kind of stage.
    name: str
    count: int
    # Its status has more issues than were looked at, so `count` may be too low.
    is_capped: bool
    # Those that need a person come first, then the most urgent, then the oldest.
    issues: list[Snapshot]

    @property
    def has_more(self) -> bool:
        return self.is_capped or self.count > len(self.issues)


def at_stage(kind: str) -> Q:
    return Q(status=Status.IN_REVIEW, stage__type=kind)


def columns(company_id: UUID) -> list[Column]:
    kind = Subquery(Stage.objects.filter(id=OuterRef("stage")).values("type"))
    rows = Issue.objects.filter(company=company_id).values_list(
        Case(When(waiting_reason__in=NEEDS_PERSON, waiting_user__isnull=False, then=0), default=1),
        URGENCY,
        "number",
        "id",
        Case(When(status=Status.IN_REVIEW, then=kind), default="status"),
    )
    first, *rest = (rows.filter(status=status).order_by("number")[:WINDOW] for status in OPEN)
    ids: dict[str, list[UUID]] = defaultdict(list)
    for *_, id, name in sorted(first.union(*rest, all=True)):
        ids[name].append(id)
    found = {each.issue.id: each for each in snapshots_of([id for name in COLUMNS for id in ids[name][:SHOWN]])}
    in_review = sum(len(ids[name]) for name in STAGES)
    return [
        Column(
            name.value,
            len(ids[name]),
            (in_review if name in STAGES else len(ids[name])) == WINDOW,
            [found[id] for id in ids[name][:SHOWN]],
        )
        for name in COLUMNS
    ]
