"""One transaction's view of an issue, and what it has to write back."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from reviews import events
from reviews.actors import SYSTEM, Actor
from reviews.models import CheckoutLock, Decision, Event, Issue, Run, Stage, Wake, WakeReason
from reviews.queries.issues import Snapshot
from reviews.queries.stages import Stages, stages_of
from reviews.sql import Batch, Slot, compiled


@compiled
def _decisions_in(issue_id: Slot, submission: Slot) -> QuerySet[Decision]:
    return Decision.objects.filter(issue_id=issue_id, submission=submission)


@dataclass
class IssueWrite:
    """Made by `reviews.transaction`, which holds the row locks of the issue and both runs while this is in use."""

    actor: Actor
    issue: Issue
    lock: CheckoutLock
    holder: Run | None
    run: Run | None
    now: datetime
    # A stage opened or closed between the request's arrival and its turn.
    overtaken: bool = False
    # The acting agent has dealt with whatever woke it.
    answers_wakes: bool = False
    reaped: bool = False
    is_new: bool = False
    policy_changed: bool = False
    events: list[Event] = field(default_factory=list)
    wakes: list[Wake] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    # Writes that nothing in the transaction reads back. They go with the events.
    batch: Batch = field(default_factory=Batch)

    def __post_init__(self) -> None:
        # Lists on the issue are replaced, never changed in place, so a shallow copy is enough.
        self.before: dict[str, Any] = {f.attname: getattr(self.issue, f.attname) for f in Issue._meta.concrete_fields}

    @cached_property
    def stages(self) -> Stages:
        return stages_of([self.issue])[self.issue.id]

    @property
    def stage(self) -> Stage:
        """The stage in hand."""
        return next(stage for stage in self.stages.frozen if stage.id == self.issue.stage_id)

    @cached_property
    def decisions(self) -> list[Decision]:
        """Those of the latest submission."""
        return _decisions_in(self.issue.id, self.issue.submission)

    @property
    def votes(self) -> list[Decision]:
        """The seats filled in the pending opening."""
        opening_id = self.issue.opening_id
        if opening_id != self.before["opening_id"] and "decisions" not in vars(self):
            return []  # it opened in this write, which has decided nothing
        return [decision for decision in self.decisions if decision.opening_id == opening_id and decision.seat]

    @property
    def holds_lock(self) -> bool:
        return self.holder is not None and self.holder.id == self.actor.run_id

    def changed(self, *columns: str) -> bool:
        return any(getattr(self.issue, column) != self.before[column] for column in columns)

    def add_author(self, principal_id: UUID | None) -> None:
        if principal_id and principal_id not in self.issue.author_ids:
            self.issue.author_ids = [*self.issue.author_ids, principal_id]

    def record(self, action: str, **details: Any) -> None:
        self._log(events.event(self.actor, action, self.issue, **details))

    def record_as_system(self, action: str, **details: Any) -> None:
        self._log(events.event(SYSTEM, action, self.issue, **details))

    def _log(self, event: Event) -> None:
        event.created_at = self.now
        self.events.append(event)

    def wake(
        self, agent_id: UUID | None, reason: WakeReason, issue_id: UUID | None = None, comment_id: UUID | None = None
    ) -> None:
        # An agent woken by its own act would act, and be woken, for ever.
        if agent_id and agent_id != self.actor.agent_id:
            issue_id = issue_id or self.issue.id
            self.wakes.append(
                Wake(agent_id=agent_id, issue_id=issue_id, reason=reason, comment_id=comment_id, created_at=self.now)
            )

    def snapshot(self) -> Snapshot:
        return Snapshot(self.issue, self.stages, self.lock, self.holder)
