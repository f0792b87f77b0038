"""Holds on an issue's subtree."""

from django.db import models

from reviews.models.base import REFERENCE, Record
from reviews.models.issues import Issue, Status
from reviews.models.journals import Journal, JournalStep, StepState
from reviews.models.people import Company, Person


class HoldMode(models.TextChoices):
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    RESTORE = "restore"


class TreeHold(Record):
    """One cascade. The issues that it holds now point to it, as `held`; its progress is its journal's."""

    RELEASED = "released"

    company = models.ForeignKey(Company, **REFERENCE)
    root = models.ForeignKey(Issue, models.PROTECT, related_name="tree_holds")
    mode = models.CharField(max_length=10, choices=HoldMode)
    reason = models.TextField(blank=True)
    creator = models.ForeignKey(Person, **REFERENCE)
    journal = models.OneToOneField(Journal, models.PROTECT, related_name="hold")
    # How long the runs that were asked to stop have to do so.
    grace_seconds = models.PositiveIntegerField(default=0)
    applied_at = models.DateTimeField(null=True, blank=True)
    released_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["company", "-created_at"], name="hold_by_company")]

    def __str__(self) -> str:
        return f"{self.get_mode_display()} of {self.root.identifier}"

    @property
    def status(self) -> str:
        return self.RELEASED if self.released_at else self.journal.state

    @property
    def undo_failures(self) -> list[JournalStep]:
        return [step for step in self.journal.steps.all() if step.state == StepState.UNDO_FAILED]


class HoldMember(models.Model):
    """An issue that a cancel or a restore changes."""

    hold = models.ForeignKey(TreeHold, models.CASCADE, related_name="members", db_index=False)
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="hold_memberships")
    # The status before the cancel, which a restore brings back.
    open_status = models.CharField(max_length=12, choices=Status)
    # The workspace that was rolled back for it, if any.
    workspace = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hold", "issue"], name="hold_member_once")]

    def __str__(self) -> str:
        return f"Issue {self.issue_id} in hold {self.hold_id}"
