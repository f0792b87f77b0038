"""Finding and listing issues."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from reviews.actors import Actor
from reviews.db.sql import Slot, among, compiled
from reviews.models import Blocker, CheckoutLock, Company, Document, Issue, Run, live_run
from reviews.policy import labels
from reviews.queries.lookups import by_id, own, parse_id
from reviews.queries.stages import Stages, stages_of
from reviews.refusals import Refusal

IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9]{0,9}-[0-9]{1,10}")
LONG_TEXTS = ("description", "review_instructions")
SORT_COLUMNS = {"number": "number", "created": "number", "updated": "updated_at", "id": "id"}


@dataclass(frozen=True)
class Snapshot:
    """An issue with all that it takes to show it."""

    issue: Issue
    stages: Stages
    lock: CheckoutLock
    # None once the holder is not live, whether or not it has been reaped.
    holder: Run | None


@compiled
def _id_of(identifier: Slot) -> QuerySet[Issue, Any]:
    return Issue.objects.filter(identifier=identifier).values_list("id")


def _resolve(reference: str) -> UUID:
    if IDENTIFIER.fullmatch(reference):
        found: list[UUID] = _id_of.column(reference.upper())
        if found:
            return found[0]
    return parse_id(reference, "issue")


def named(reference: str) -> Q:
    """A filter for the issue with this id or identifier."""
    return Q(id=_resolve(reference))


def named_in(company_id: UUID, reference: str) -> Issue | None:
    try:
        return Issue.objects.filter(named(reference), company_id=company_id).first()
    except Refusal:
        return None


def visible_issues(actor: Actor) -> QuerySet[Issue]:
    return Issue.objects.filter(company_id__in=actor.company_ids)


@compiled
def _glance(id: Slot) -> QuerySet[Issue]:
    return Issue.objects.filter(id=id).only("company_id", "opening_id")


def find_issue(actor: Actor, reference: str) -> Issue:
    """Just enough of an issue to act on it. The action reads the rest under its lock."""
    return own(actor, _glance(_resolve(reference)), "issue")


def with_holders(issues: QuerySet[Issue]) -> QuerySet[Issue]:
    holder_is_live = ExpressionWrapper(live_run("lock__run__"), output_field=BooleanField())
    return issues.select_related("lock__run").defer("lock__run__result").annotate(holder_is_live=holder_is_live)


def snapshots(issues: Iterable[Issue]) -> list[Snapshot]:
    """Of issues read through `with_holders`."""
    rows = list(issues)
    stages = stages_of(rows)
    return [
        Snapshot(issue, stages[issue.id], issue.lock, issue.lock.run if vars(issue)["holder_is_live"] else None)
        for issue in rows
    ]


@compiled
def in_full(ids: Slot) -> QuerySet[Issue]:
    return with_holders(Issue.objects.filter(among("id", ids)))


@compiled
def _in_brief(ids: Slot) -> QuerySet[Issue]:
    return with_holders(Issue.objects.filter(among("id", ids))).defer(*LONG_TEXTS)


def find_snapshot(actor: Actor, reference: str) -> Snapshot:
    return snapshots([own(actor, in_full([_resolve(reference)]), "issue")])[0]


@compiled
def _in_detail(id: Slot) -> QuerySet[Issue]:
    links = Blocker.objects.filter(Q(issue=OuterRef("pk")) | Q(blocked_by=OuterRef("pk")))
    documents = Document.objects.filter(issue=OuterRef("pk"))
    return with_holders(Issue.objects.filter(id=id)).annotate(
        has_neighbours=Exists(links), has_documents=Exists(documents)
    )


def find_in_detail(actor: Actor, reference: str) -> Snapshot:
    """The issue also says whether it `has_neighbours` and `has_documents`, which saves most reads two queries."""
    return snapshots([own(actor, _in_detail(_resolve(reference)), "issue")])[0]


def snapshots_of(ids: list[UUID]) -> list[Snapshot]:
    """In the order given. Their long texts are read only when asked for."""
    found = {snapshot.issue.id: snapshot for snapshot in snapshots(_in_brief(ids))}
    return [found[id] for id in ids]


def in_order(company: Company, sort: str, descending: bool, after_id: UUID | None = None) -> QuerySet[Issue]:
    """The company's issues. Paging by `after_id` stays fast and steady however deep it goes."""
    rows, column = Issue.objects.filter(company=company), SORT_COLUMNS[sort]
    sign, beyond = ("-", "lt") if descending else ("", "gt")
    if after_id:
        last = by_id(rows.only(column, "number"), after_id, "issue")
        value = getattr(last, column)
        past = Q(**{f"{column}__{beyond}": value}) | Q(**{f"number__{beyond}": last.number})
        rows = rows.filter(past, **{f"{column}__{beyond}e": value})
    return rows.order_by(*dict.fromkeys([sign + column, f"{sign}number"]))


def documents_of(issue_id: UUID | Slot) -> QuerySet[Document]:
    """Their bodies are read only when asked for."""
    return Document.objects.filter(Q(issue_id=issue_id)).select_related("latest").defer("latest__body").order_by("key")


@compiled
def document_summaries(issue_id: Slot) -> QuerySet[Document]:
    return documents_of(issue_id)


def labelled(issues: QuerySet[Issue], names: Iterable[str]) -> QuerySet[Issue]:
    """Those with any of these labels."""
    return issues.filter(~Q(label_keys=[]), label_keys__overlap=[labels.key(name) for name in names])
