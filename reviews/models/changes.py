"""What a revision changes, and what reviewers found in it."""

from django.db import models
from django.db.models import Q

from reviews import limits
from reviews.models.base import REFERENCE, Record, exactly_one, text_list
from reviews.models.forges import EXTERNAL_ID_LENGTH
from reviews.models.issues import Issue
from reviews.models.people import Agent, Person
from reviews.models.stages import Decision
from reviews.principals import PrincipalPair


class Reporter(models.TextChoices):
    """The least trusted comes first."""

    AUTHOR = "author"
    REVIEWER = "reviewer"
    FORGE = "forge"


class Change(Record):
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="changes", db_index=False)
    revision = models.CharField(max_length=limits.REVISION_LENGTH)
    base = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    target = models.TextField(blank=True)  # the branch that the forge compared it with
    paths = text_list()  # with both ends of a rename
    lacks_paths = models.BooleanField(default=False)  # the forge would not list them all
    diff = models.TextField(blank=True)
    is_cut = models.BooleanField(default=False)
    reported_by = models.CharField(max_length=10, choices=Reporter)
    reported_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "revision"], name="change_once")]

    def __str__(self) -> str:
        return self.revision


class Finding(Record):
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="findings")
    # The public id of the stage that it was raised in, which outlives an edit of the stage.
    stage_id = models.UUIDField(null=True, blank=True)
    decision = models.ForeignKey(Decision, null=True, blank=True, **REFERENCE)
    author_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    author_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    path = models.TextField(blank=True)
    line = models.PositiveIntegerField(null=True, blank=True)
    on_old_side = models.BooleanField(default=False)  # the line is one that the change removes
    body = models.TextField()
    blocking = models.BooleanField()
    resolved_by = models.ForeignKey(Decision, null=True, blank=True, **REFERENCE)
    resolved_at = models.DateTimeField(null=True, blank=True)
    # The forge's id for the conversation on a line that it came from.
    external_id = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)
    posted_at = models.DateTimeField(null=True, blank=True)

    author = PrincipalPair()

    class Meta:
        ordering = ["created_at", "id"]
        constraints = [
            models.CheckConstraint(condition=exactly_one("author"), name="finding_has_one_author"),
            models.CheckConstraint(
                condition=Q(blocking=False) | Q(stage_id__isnull=False), name="finding_blocks_a_stage"
            ),
        ]

    def __str__(self) -> str:
        return self.body[:60]

    @property
    def status(self) -> str:
        return "resolved" if self.resolved_at else "open"

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}{' (old)' * self.on_old_side}" if self.line else self.path


class FindingReply(Record):
    finding = models.ForeignKey(Finding, models.PROTECT, related_name="replies")
    author_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    author_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    body = models.TextField()

    author = PrincipalPair()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.body[:60]
