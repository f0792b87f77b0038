"""One transaction's view of an issue, and what it has to write back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.transaction import TransactionManagementError
from django.utils.functional import cached_property

from reviews.actors import SYSTEM, Actor
from reviews.core import events
from reviews.db.internals import before_commit
from reviews.db.sql import Batch, Slot, among, compiled, insert
from reviews.models import CheckoutLock, Decision, Event, Issue, Run, Stage, Status, Wake, WakeReason
from reviews.principals import Principal
from reviews.queries.graph import dependant_ids
from reviews.queries.issues import Snapshot
from reviews.queries.people import Readiness, readiness_of
from reviews.queries.stages import Stages, stages_of


@compiled
def _decisions_in(issue_id: Slot, submission: Slot, standing_ids: Slot) -> QuerySet[Decision]:
    return Decision.objects.filter(Q(submission=submission) | Q(among("id", standing_ids)), issue_id=issue_id)


_COLUMNS = [field.attname for field in Issue._meta.concrete_fields]
_values_of = attrgetter(*_COLUMNS)


def _copy(value: Any) -> Any:
    """Lists and JSON can be changed in place. `deepcopy` would rebuild every id and time as well."""
    if type(value) is dict:
        return {key: _copy(each) for key, each in value.items()}
    return [_copy(each) for each in value] if type(value) is list else value


@dataclass
class IssueWrite:
    """Made by `reviews.issues.transaction`, which holds the row locks of the issue and both runs meanwhile."""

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
    # It records what has already happened on a forge, so refusing it would prevent nothing.
    states_fact: bool = field(default=False, init=False)
    reaped: bool = False
    is_new: bool = False
    # Unless it is stored sooner, a new issue is inserted with its events.
    is_stored: bool = field(default=True, init=False)
    policy_changed: bool = False
    events: list[Event] = field(default_factory=list)
    wakes: list[Wake] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    openings_changed: bool = field(default=False, init=False)
    blockers_changed: bool = field(default=False, init=False)
    # What the issue waits for may have changed, though its own row has not.
    reassess: bool = field(default=False, init=False)
    # The run whose lock this write has cleared, until the waits have taken note of it.
    freed: Run | None = field(default=None, init=False)
    # Writes that nothing in the transaction reads back. They go with the events.
    batch: Batch = field(default_factory=Batch)

    def __post_init__(self) -> None:
        values = [_copy(value) if type(value) in (list, dict) else value for value in _values_of(self.issue)]
        self.before: dict[str, Any] = dict(zip(_COLUMNS, values, strict=True))
        self.known_readiness: dict[Principal, Readiness | None] = {}
        self.is_finished = False
        before_commit(self._require_finished)

    def _require_finished(self) -> None:
        if not self.is_finished and (self.events or self.wakes or self.changed_columns()):
            raise TransactionManagementError(f"A write to {self.issue.identifier} was never finished.")

    def store_now(self) -> None:
        insert([self.issue], self.batch)
        self.is_stored = True

    @cached_property  # Django's: until Python 3.12, that of functools has one lock for all instances
    def stages(self) -> Stages:
        return stages_of([self.issue])[self.issue.id]

    @property
    def stage(self) -> Stage:
        """The stage in hand."""
        return next(stage for stage in self.stages.frozen if stage.id == self.issue.stage_id)

    @cached_property
    def decisions(self) -> list[Decision]:
        """Those of the latest submission, and the earlier approvals that still stand."""
        return _decisions_in(self.issue.id, self.issue.submission, self.issue.standing_vote_ids)

    @property
    def approvals(self) -> list[Decision]:
        """Those that stand, in any stage, oldest first."""
        return [next(each for each in self.decisions if each.id == id) for id in self.issue.standing_vote_ids]

    @property
    def votes(self) -> list[Decision]:
        """The seats filled in the pending stage."""
        if not self.issue.opening_id:
            return []
        return [vote for vote in self.approvals if vote.stage_id == self.issue.stage_id and vote.seat]

    @property
    def holds_lock(self) -> bool:
        return self.holder is not None and self.holder.id == self.actor.run_id

    @cached_property
    def dependant_ids(self) -> list[UUID]:
        return [] if self.is_new else dependant_ids(self.issue.id)

    def can_act(self, who: Principal) -> bool | None:
        """False for a paused agent, and None for someone who is not the company's agent, member or admin."""
        readiness = self.readiness(who)
        return None if readiness is None else readiness != Readiness.PAUSED

    def available(self, principals: Sequence[Principal]) -> list[Principal]:
        self._look_up(principals)
        return [who for who in principals if self.can_act(who)]

    def readiness(self, who: Principal) -> Readiness | None:
        self._look_up([who])
        return self.known_readiness[who]

    def _look_up(self, principals: Sequence[Principal]) -> None:
        if unknown := [who for who in principals if who not in self.known_readiness]:
            self.known_readiness |= dict.fromkeys(unknown) | readiness_of(self.issue.company_id, unknown)

    def changed(self, *columns: str) -> bool:
        return any(getattr(self.issue, column) != self.before[column] for column in columns)

    def changed_columns(self) -> list[str]:
        now = zip(self.before.items(), _values_of(self.issue), strict=True)
        return [column for (column, before), value in now if value is not before and value != before]

    def add_author(self, principal_id: UUID | None) -> None:
        if principal_id and principal_id not in self.issue.author_ids:
            self.issue.author_ids.append(principal_id)

    def add_contributor(self) -> None:
        """The actor has added to the work. That makes an agent an author, and a person too if the work is theirs."""
        is_theirs = self.issue.status == Status.IN_PROGRESS and self.issue.assignee == self.actor.principal
        self.add_author(self.actor.id if is_theirs else self.actor.agent_id)

    def add_arranger(self) -> None:
        """The actor has changed who hears an escalation, or how soon one comes."""
        issue, user_id = self.issue, self.actor.user_id
        if issue.submission and user_id and not self.actor.is_admin_of(issue.company_id):
            issue.arranger_ids = list(dict.fromkeys([*issue.arranger_ids, user_id]))

    def record(self, action: str, **details: Any) -> None:
        self._log(events.event(self.actor, action, self.issue, **details))

    def record_as_system(self, action: str, **details: Any) -> None:
        self._log(events.event(SYSTEM, action, self.issue, **details))

    @contextmanager
    def as_system(self) -> Iterator[None]:
        """For what follows from the actor's write but is not their doing, such as a check that had failed already."""
        actor, self.actor = self.actor, SYSTEM
        try:
            yield
        finally:
            self.actor = actor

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
