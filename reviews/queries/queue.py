"""What needs a person's attention. Each question reads a bounded number of rows, from a partial index."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from reviews.actors import Actor
from reviews.models import CheckoutLock, Issue, Recovery, Run, Status, WaitReason, live_run
from reviews.models.cascades import TreeHold
from reviews.models.forges import ForgeThread, IncomingDelivery
from reviews.models.issues import co_reviewed_by
from reviews.models.journals import JournalState
from reviews.models.subscriptions import RETRYING, OutgoingDelivery, Subscription
from reviews.queries.forge_issues import not_closed
from reviews.queries.issues import visible_issues
from reviews.queries.subscriptions import IN_TROUBLE, own_deliveries, with_health
from reviews.queries.work import needs

Row = TypeVar("Row", bound=Model)

# A count stops here.
CAP = 100
WAITING_SHOWN = 25
SHOWN = 5
_ISSUE_SUMMARY = ("identifier", "title", "status", "priority", "opened_at", "escalated", "hold", "company__name")
_REVIEW_SUMMARY = (*_ISSUE_SUMMARY, "frozen_stage_ids", "stage__type", "pinned_user__username")


@dataclass(frozen=True)
class Panel(Generic[Row]):
    rows: list[Row]
    count: int

    @property
    def has_more(self) -> bool:
        return self.count > len(self.rows)


@dataclass(frozen=True)
class Failures:
    incoming: Panel[IncomingDelivery]
    # Each with its health, and the ids of its first deliveries that have `failed` or are `retrying`.
    subscriptions: list[Subscription]
    not_closed: Panel[ForgeThread] = field(default_factory=lambda: Panel([], 0))

    @property
    def count(self) -> int:
        outgoing = sum(len(vars(each)[kind]) for each in self.subscriptions for kind in ("failed", "retrying"))
        return min(self.incoming.count + self.not_closed.count + outgoing, CAP)


def administered_by(actor: Actor) -> list[UUID]:
    return [id for id in actor.company_ids if actor.is_admin_of(id)]


def first_of_each_company(rows: QuerySet[Row], company_ids: list[UUID], order: str) -> list[UUID]:
    """The ids of the first CAP rows. Asked company by company, so that an index gives each its order."""
    if not company_ids:
        return []
    first, *rest = (rows.filter(company=id).order_by(order).values_list("pk", order)[:CAP] for id in company_ids)
    return [row[0] for row in (first.union(*rest, all=True).order_by(order)[:CAP] if rest else first)]


def panel(ids: list[UUID], details: QuerySet[Row], shown: int = SHOWN) -> Panel[Row]:
    found = details.in_bulk(ids[:shown])
    return Panel([found[id] for id in ids[:shown] if id in found], len(ids))


def _reviews() -> QuerySet[Issue]:
    return Issue.objects.select_related("company", "stage", "pinned_user").only(*_REVIEW_SUMMARY)


def _waiting_ids(actor: Actor) -> list[UUID]:
    visible = visible_issues(actor).values_list("opened_at", "id")
    pinned, listed = visible.filter(pinned_user=actor.user_id), visible.filter(co_reviewed_by(actor.user_id))
    both = pinned.order_by("opened_at")[:CAP].union(listed.order_by("opened_at")[:CAP], all=True)
    return [id for _, id in sorted(both)[:CAP]]


def _needing_ids(actor: Actor) -> list[UUID]:
    own = visible_issues(actor).filter(needs(actor.user_id)).exclude(waiting_reason=WaitReason.ESCALATED)
    return list(own.order_by("waiting_since").values_list("id", flat=True)[:CAP])


def needing_person(actor: Actor) -> Panel[Issue]:
    """Questions and stuck issues, oldest first. An escalated stage is among the person's reviews instead."""
    details = Issue.objects.only("identifier", "title", "waiting_reason", "waiting_since", "waiting_detail")
    return panel(_needing_ids(actor), details, WAITING_SHOWN)


def handed_to(actor: Actor) -> QuerySet[Issue]:
    return visible_issues(actor).filter(needs(actor.user_id)).filter(waiting_reason=WaitReason.ATTEMPTS_EXHAUSTED)


def count_waiting(actor: Actor) -> int:
    return min(len({*_waiting_ids(actor), *_needing_ids(actor)}), CAP)


def waiting_for(actor: Actor) -> Panel[Issue]:
    """The stages that are pinned to this person or have a seat for them, in all of their companies, oldest first."""
    return panel(_waiting_ids(actor), _reviews(), WAITING_SHOWN)


def flagged_for(actor: Actor) -> Panel[Issue]:
    own = visible_issues(actor).filter(flagged_user=actor.user_id).order_by("flagged_at")
    details = Issue.objects.only("identifier", "title", "flag_reason", "flagged_at")
    return panel(list(own.values_list("id", flat=True)[:CAP]), details)


def assigned_to(actor: Actor) -> Panel[Issue]:
    """The person's own work, which includes what agents have failed at. Blocked comes first."""
    unfinished = Q(status__in=(Status.BLOCKED, Status.IN_PROGRESS, Status.TODO))
    own = Issue.objects.filter(unfinished, assignee_user=actor.user_id, company__in=actor.company_ids)
    ids = list(own.order_by("status").values_list("id", flat=True)[:CAP])
    return panel(ids, Issue.objects.select_related("company").only(*_ISSUE_SUMMARY))


def escalated(actor: Actor) -> Panel[Issue]:
    ids = first_of_each_company(Issue.objects.filter(escalated=True), actor.company_ids, "opened_at")
    return panel(ids, _reviews())


def open_recoveries(actor: Actor) -> Panel[Recovery]:
    ids = first_of_each_company(Recovery.objects.filter(status=Recovery.Status.OPEN), actor.company_ids, "created_at")
    details = Recovery.objects.select_related("issue", "run__agent")
    return panel(ids, details.defer("issue__description", "issue__review_instructions", "run__result"))


def failed_deliveries(actor: Actor) -> Failures | None:
    """None for someone who is an admin of no company."""
    if not (company_ids := administered_by(actor)):
        return None
    broken = IncomingDelivery.objects.filter(result__in=["failed", "malformed"], source__company__in=company_ids)
    ids = list(broken.values_list("id", flat=True)[:CAP])
    failing = with_health(Subscription.objects.filter(company__in=company_ids)).filter(IN_TROUBLE)
    kinds = {"failed": Q(state=OutgoingDelivery.State.FAILED), "retrying": RETRYING}
    firsts = {name: ArraySubquery(own_deliveries(which).values("id")[:CAP]) for name, which in kinds.items()}
    left_open = list(not_closed().filter(company__in=company_ids).values_list("id", flat=True)[:CAP])
    return Failures(
        panel(ids, IncomingDelivery.objects.select_related("source").defer("body")),
        list(failing.annotate(**firsts).order_by("created_at")[:WAITING_SHOWN]),
        panel(left_open, ForgeThread.objects.select_related("issue").defer("issue__description")),
    )


def stuck_holds(actor: Actor) -> list[TreeHold]:
    """Cascades that could not be undone, and wait for a person to retry or dismiss."""
    stuck = TreeHold.objects.filter(company__in=actor.company_ids, journal__state=JournalState.UNDO_FAILED)
    return list(stuck.select_related("root").only("mode", "root__identifier")[:SHOWN])


def live_runs(actor: Actor) -> Panel[Run]:
    """Those that hold something come first. Each has `held`, its issues."""
    live = Run.objects.filter(live_run(), company__in=actor.company_ids)
    is_busy = Exists(CheckoutLock.objects.filter(run=OuterRef("pk")))
    ids = list(live.order_by(is_busy.desc(), "created_at").values_list("id", flat=True)[:CAP])
    found = panel(ids, Run.objects.select_related("agent").defer("result"))
    held = defaultdict(list)
    locks = CheckoutLock.objects.filter(run__in=found.rows).select_related("issue")
    for lock in locks.only("run", "issue__identifier", "issue__title")[:CAP]:
        held[lock.run_id].append(lock.issue)
    for run in found.rows:
        vars(run)["held"] = held[run.id]
    return found
