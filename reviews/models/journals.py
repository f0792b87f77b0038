"""The durable journal of an operation that has steps outside the database. See reviews/workspaces/journaling.py."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.models.base import REFERENCE
from reviews.models.people import Company


class JournalState(models.TextChoices):
    APPLYING = "applying"
    APPLIED = "applied"
    UNWINDING = "unwinding"
    ROLLED_BACK = "rolled_back"
    UNDO_FAILED = "undo_failed"
    DISMISSED = "dismissed"


class StepState(models.TextChoices):
    PENDING = "pending"
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"
    UNDOING = "undoing"
    UNDONE = "undone"
    UNDO_FAILED = "undo_failed"


UNDER_WAY = (JournalState.APPLYING, JournalState.UNWINDING)


class Journal(models.Model):
    company = models.ForeignKey(Company, **REFERENCE)
    # The name of its `Operation`.
    kind = models.CharField(max_length=20)
    state = models.CharField(max_length=12, choices=JournalState, default=JournalState.APPLYING)
    # Only the job that carries this number may write next.
    turn = models.PositiveIntegerField(default=0)
    # What made it unwind. Later errors stay on their steps.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["company"], condition=Q(state="undo_failed"), name="journal_undo_failed")]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class JournalStep(models.Model):
    journal = models.ForeignKey(Journal, models.CASCADE, related_name="steps", db_index=False)
    position = models.PositiveIntegerField()
    action = models.CharField(max_length=20)
    # Empty if the action cannot be undone.
    undo_action = models.CharField(max_length=20, blank=True)
    target = models.CharField(max_length=limits.WORKSPACE_LENGTH, db_index=True)
    arguments = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    state = models.CharField(max_length=12, choices=StepState, default=StepState.PENDING)
    # Of the call in hand: the action, or its undo.
    failed_tries = models.PositiveSmallIntegerField(default=0)
    # The latest call found its target already gone.
    absent = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    undo_error = models.TextField(blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["journal", "position"], name="journal_step_once")]

    def __str__(self) -> str:
        return f"{self.action} {self.target}"
