"""Stages, their openings, and the decisions made in them."""

import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from reviews import limits
from reviews.models.base import REFERENCE, Record, at_most_one, exactly_one, text_list, uuid_list
from reviews.models.comments import Comment
from reviews.models.issues import Issue
from reviews.models.people import Agent, Person
from reviews.principals import Principal, PrincipalPair


class StageType(models.TextChoices):
    REVIEW = "review"
    APPROVAL = "approval"
    CHECK = "check"
    MERGE = "merge"


class MergeMethod(models.TextChoices):
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"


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


class Stage(models.Model):
    """Its terms never change: an edit makes a new row, so a submission keeps the stages that it froze."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="stages")
    # The id that clients see and may choose. It outlives edits, and issues that copy one policy share it.
    public_id = models.UUIDField()
    # The place in the issue's policy; null once the stage has been removed or replaced, and if a rule gave it.
    position = models.PositiveSmallIntegerField(null=True, blank=True)
    type = models.CharField(max_length=10, choices=StageType)
    approvals_needed = models.PositiveSmallIntegerField(default=1)
    stand_ins = models.BooleanField(default=True)
    deadline_seconds = models.PositiveIntegerField(null=True, blank=True)
    checks = text_list()
    auto = models.BooleanField(default=False)
    method = models.CharField(max_length=10, choices=MergeMethod, default=MergeMethod.MERGE)
    # The company's rule that added it, as it was then, with the `label` or `path` that matched.
    rule = models.JSONField(null=True, blank=True)

    # The participants in order, set by `reviews.queries.stages.stages_of`.
    seats: list["Participant"]

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(approvals_needed__gte=1), name="stage_needs_an_approval")]

    def __str__(self) -> str:
        return self.get_type_display()

    @property
    def principals(self) -> list[Principal]:
        """Those who have the seats now."""
        return list(dict.fromkeys(seat.occupant for seat in self.seats if seat.occupant))


class Participant(models.Model):
    stage = models.ForeignKey(Stage, models.PROTECT, related_name="participants", db_index=False)
    public_id = models.UUIDField()
    position = models.PositiveSmallIntegerField()
    holder_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    holder_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    # Whoever the seat has been handed on to, and those who have lost it that way.
    delegate_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    delegate_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    former_ids = uuid_list()

    holder = PrincipalPair()
    delegate = PrincipalPair()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stage", "position"], name="participant_position_once"),
            models.CheckConstraint(condition=exactly_one("holder"), name="participant_is_one_principal"),
            models.CheckConstraint(condition=at_most_one("delegate"), name="participant_has_one_delegate"),
        ]

    def __str__(self) -> str:
        return str(self.holder_agent or self.holder_user)

    @property
    def occupant(self) -> Principal | None:
        return self.delegate or self.holder


class Opening(models.Model):
    """One period of a stage being pending. A ballot names the one that it was meant for."""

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
    # Counts up with each withdrawal, which lets the seat and the voter decide once more in the same opening.
    turn = models.PositiveIntegerField(default=0)
    actor_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    actor_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField(null=True, blank=True)
    revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    comment = models.ForeignKey(Comment, **REFERENCE)

    actor = PrincipalPair()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["opening", "seat", "turn"], name="one_decision_per_seat"),
            models.UniqueConstraint(
                "opening",
                Coalesce("actor_agent", "actor_user", output_field=models.UUIDField()),
                "turn",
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


class Withdrawal(Record):
    """An approval taken back. Append-only, by a trigger."""

    decision = models.OneToOneField(Decision, models.PROTECT, related_name="withdrawal")
    # Neither is set when a forge reported it and named nobody whom Baton knows.
    actor_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    actor_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField(null=True, blank=True)
    comment = models.ForeignKey(Comment, null=True, blank=True, **REFERENCE)

    actor = PrincipalPair()

    def __str__(self) -> str:
        return f"Withdrawal of {self.decision_id}"
