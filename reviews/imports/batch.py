"""One request of an import: who sends it, the rows that it holds, and the trace that it leaves."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, ExpressionWrapper, F, Func, IntegerField, OuterRef, Q
from django.db.models.fields import BooleanField
from django.db.models.functions import Least
from django.utils.functional import cached_property

from reviews import db, limits
from reviews.actors import SYSTEM, Actor
from reviews.core import authority, events, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db import sql
from reviews.imports.people import Directory
from reviews.issues.transaction import for_update, lock_with_blockers, require_no_tree_hold
from reviews.models import CLOSED, Company, Document, Issue, Origin, Status
from reviews.models.forges import ForgeThread
from reviews.models.origins import OWN_KEY
from reviews.policy import labels
from reviews.policy.review_rules import Rule
from reviews.queries.issues import LONG_TEXTS
from reviews.refusals import Code, Refusal
from reviews.waits import assessment

# What one transaction may write, in bytes of text to index. It stops there, and the rest is sent again.
BUDGET = 500_000
# A row counts as this much text.
ROW = 100
# How many other issues one batch reassesses before it leaves the rest to the sweep.
REASSESSED_AT_ONCE = 500

_IS_UNTOUCHED = Q(
    Q(status__in=[Status.BACKLOG, Status.TODO]) | Q(closed_by_import=True),
    ~Exists(ForgeThread.objects.filter(issue=OuterRef("pk"))),
    ~Exists(Document.objects.filter(issue=OuterRef("pk"))),
    lock__epoch=0,
    started_at=None,
    submission=0,
    revision="",
    open_question_ids=[],
)


def text_weight(text: str) -> int:
    return len(text[: limits.SEARCHED_TEXT_LENGTH].encode())


def own_id(key: str) -> UUID | None:
    with suppress(ValueError):
        return UUID(key.removeprefix(OWN_KEY)) if key.startswith(OWN_KEY) else None
    return None


class Batch:
    def __init__(self, actor: Actor, company: Company, dry_run: bool) -> None:
        self.actor, self.company, self.dry_run = actor, company, dry_run
        self.by_admin = actor.is_admin_of(company.id)
        self.now = db.now()

    @cached_property
    def people(self) -> Directory:
        return Directory(self.actor, self.company.id)

    @cached_property
    def rule_labels(self) -> set[str]:
        return {labels.key(label) for rule in self.company.review_rules for label in Rule.from_json(rule).labels}

    def past(self, moment: datetime | None) -> datetime:
        return min(moment or self.now, self.now)

    def portion(self, weights: Sequence[int]) -> int:
        """How many of the entries fit in one short transaction. The first always does."""
        total = 0
        for count, weight in enumerate(weights):
            total += weight
            if count and total > BUDGET:
                return count
        return len(weights)

    def origins(self, keys: Iterable[str]) -> dict[str, Origin]:
        """Each with its issue's `identifier`, and the `weight` of writing its row."""
        size = Func(F("issue__description"), function="octet_length", output_field=IntegerField())
        weight = Least(size, limits.SEARCHED_TEXT_LENGTH) + ROW
        rows = Origin.objects.filter(company=self.company, key__in=set(keys))
        return {row.key: row for row in rows.annotate(identifier=F("issue__identifier"), weight=weight)}

    def own_among(self, ids: Iterable[UUID | None]) -> set[UUID]:
        return set(Issue.objects.filter(company=self.company, id__in=set(ids) - {None}).values_list("id", flat=True))

    def hold(self, ids: Collection[UUID], also: Collection[UUID] = (), *, texts: bool = False) -> dict[UUID, Issue]:
        """Lock these issues and `also` those, and then the acting run. Each step does so once, before it writes."""
        if not self.dry_run:
            lock_with_blockers(self.company.id, [], [*ids, *also])
        if self.actor.run_id:
            liveness.prove_live(self.actor, *liveness.lock_run(self.actor.run_id))
        rows = Issue.objects.filter(id__in=ids).annotate(is_untouched=ExpressionWrapper(_IS_UNTOUCHED, BooleanField()))
        return {issue.id: issue for issue in (rows if texts else rows.defer(*LONG_TEXTS))}

    def require_editable(self, issue: Issue) -> None:
        require_no_tree_hold(issue)
        if not vars(issue)["is_untouched"]:
            raise Refusal(Code.STATUS_MISMATCH, f"{issue.identifier} has been worked on in Baton.")
        if self.actor.agent_id:
            authority.require_editor(self._unrecorded(self.actor, issue))

    def _unrecorded(self, actor: Actor, issue: Issue) -> IssueWrite:
        """To ask the rules with. Nothing that it would record or send leaves it."""
        write = IssueWrite(actor, issue, issue.lock, holder=None, run=None, now=self.now)
        write.is_finished = write.reassess = True
        return write

    def reassess(self, ids: Collection[UUID], others: Q) -> None:
        """Store what these issues, and the `others` that may wait for them, now wait for. Nobody is mailed of it."""
        under_way = ~Q(status__in=[Status.BACKLOG, *CLOSED])
        affected = Issue.objects.filter(others, under_way).exclude(id__in=ids) if others else Issue.objects.none()
        other_ids = list(affected.values_list("id", flat=True))
        issues = list(for_update(skip_locked=True).filter(id__in=[*ids, *other_ids[:REASSESSED_AT_ONCE]]))
        assessment.leave_to_sweep(set(other_ids) - {issue.id for issue in issues})
        writes = [self._unrecorded(SYSTEM, issue) for issue in issues if not issue.lock.run_id]
        for write in writes:
            assessment.assess(write)
        changed = [write for write in writes if write.changed_columns()]
        sql.update_all([write.issue for write in changed], sorted({c for w in changed for c in w.changed_columns()}))
        events.publish([event for write in writes for event in write.events if event.action != "issue.stuck"])

    def trace(self, what: str, origins: Sequence[Origin]) -> None:
        """One event for them all, so that an import buries no feed. The caller saves their `event_ids`."""
        if origins:
            identifiers = [vars(origin)["identifier"] for origin in origins]
            event = events.event(self.actor, "company.imported", self.company, what=what, issues=identifiers)
            events.publish([event])
            for origin in origins:
                origin.event_ids.append(event.id)
