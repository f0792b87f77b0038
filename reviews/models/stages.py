"""Stages, their openings, and the decisions made in them."""

import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from reviews import limits
from reviews.models.base import REFERENCE, QuickToLoad, Record, exactly_one
from reviews.models.comments import Comment
from reviews.models.issues import Issue
from reviews.models.people import Agent, Person
from reviews.principals import Principal, PrincipalPair


class StageType(models.TextChoices):
    REVIEW = "review"
    APPROVAL = "approval"


class Outcome(models.TextChoices):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"


class Grounds(models.TextChoices):
    PARTICIPANT = "participant"
    MENTION = "mention"
    MANAGER = "manager"
    RECOVERY_OWNER = "recovery_owner"
    HUMAN = "human"
    OVERRIDE = "override"


class Stage(QuickToLoad):
    """Its terms never change: an edit makes a new row, so a submission keeps the stages that it froze."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="stages")
    # The id that clients see and may choose. It outlives edits, and issues that copy one policy share it.
    public_id = models.UUIDField()
    # The place in the issue's policy; null once the stage has been removed or replaced.
    position = models.PositiveSmallIntegerField(null=True, blank=True)
    type = models.CharField(max_length=10, choices=StageType)
    approvals_needed = models.PositiveSmallIntegerField(default=1)
    stand_ins = models.BooleanField(default=True)
    deadline_seconds = models.PositiveIntegerField(null=True, blank=True)

    # The participants in order, set by `reviews.queries.stages.stages_of`.
    seats: list["Participant"]

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(approvals_needed__gte=1), name="stage_needs_an_approval")]

    def __str__(self) -> str:
        return self.get_type_display()

    @property
    def principals(self) -> list[Principal]:
        return [seat.holder for seat in self.seats if seat.holder]


class Participant(QuickToLoad):
    stage = models.ForeignKey(Stage, models.PROTECT, related_name="participants", db_index=False)
    public_id = models.UUIDField()
    position = models.PositiveSmallIntegerField()
    holder_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    holder_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)

    holder = PrincipalPair()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stage", "position"], name="participant_position_once"),
            models.CheckConstraint(condition=exactly_one("holder"), name="participant_is_one_principal"),
        ]

    def __str__(self) -> str:
        return str(self.holder_agent or self.holder_user)


class Opening(models.Model):
    """One spell of a stage being pending. Votes belong to it, and lapse with it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="openings")
    stage = models.ForeignKey(Stage, **REFERENCE)
    revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["closed_at"], condition=Q(closed_at__isnull=False), name="opening_closed")]
        constraints = [
            models.UniqueConstraint(fields=["issue"], condition=Q(closed_at__isnull=True), name="one_pending_opening")
        ]

    def __str__(self) -> str:
        return str(self.id)


class Decision(Record):
    """Append-only, by a trigger."""

    issue = models.ForeignKey(Issue, models.PROTECT, related_name="decisions")
    opening = models.ForeignKey(Opening, models.PROTECT, related_name="decisions", db_index=False)
    stage = models.ForeignKey(Stage, **REFERENCE)
    submission = models.PositiveIntegerField()
    outcome = models.CharField(max_length=20, choices=Outcome)
    grounds = models.CharField(max_length=20, choices=Grounds)
    # The id of the agent or person whose seat this fills. An override fills none.
    seat = models.UUIDField(null=True, blank=True)
    actor_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    actor_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField(null=True, blank=True)
    revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    comment = models.ForeignKey(Comment, **REFERENCE)

    actor = PrincipalPair()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["opening", "seat"], name="one_decision_per_seat"),
            models.UniqueConstraint(
                "opening",
                Coalesce("actor_agent", "actor_user", output_field=models.UUIDField()),
                condition=Q(seat__isnull=False),
                name="one_seat_per_decider",
            ),
            models.CheckConstraint(condition=exactly_one("actor"), name="decision_has_one_actor"),
            models.CheckConstraint(
                condition=Q(grounds="override", seat__isnull=True, actor_user__isnull=False)
                | (~Q(grounds="override") & Q(seat__isnull=False)),
                name="decision_fills_a_seat_or_overrides",
            ),
        ]

    def __str__(self) -> str:
        return self.get_outcome_display()
