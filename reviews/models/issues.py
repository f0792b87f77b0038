"""Issues and what blocks them."""

from uuid import UUID

from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Case, F, Q, When
from django.db.models.functions import Lower, Now

from reviews import limits
from reviews.models.base import (
    REFERENCE,
    Record,
    at_most_one,
    exactly_one,
    nobody,
    text_list,
    uuid_list,
)
from reviews.models.people import Agent, Company, Person
from reviews.models.waits import Awaited, WaitReason
from reviews.principals import Principal, PrincipalPair


class Status(models.TextChoices):
    BACKLOG = "backlog"
    TODO = "todo"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    BLOCKED = "blocked"
    DONE = "done"
    CANCELLED = "cancelled"


CLOSED = (Status.DONE, Status.CANCELLED)
OPEN = tuple(status for status in Status if status not in CLOSED)


class Priority(models.TextChoices):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class ReviewStatus(models.TextChoices):
    IDLE = "idle"
    PENDING = "pending"
    CHANGES_REQUESTED = "changes_requested"
    COMPLETED = "completed"


class Upset(models.TextChoices):
    """What can happen to work that is under review, or has been approved."""

    REVISED = "revised", "the revision changed"
    RETARGETED = "retargeted", "the target branch changed"
    RELINKED = "relinked", "another pull request was linked"
    DOCUMENT_CHANGED = "document_changed", "a submitted document changed"
    WITHDRAWN = "withdrawn", "an approval was withdrawn"
    OBJECTED = "objected", "a person who had approved asked for changes"
    CHANGE_DIFFERS = "change_differs", "the change is not what was first reported"
    RULE_MATCHED = "rule_matched", "a rule asks for a further stage"
    CHANGE_UNREAD = "change_unread", "a rule needs its paths, and the forge does not give them"
    CHECK_FAILED = "check_failed", "a check turned red"
    NOT_OPENED = "not_opened", "its pull request could not be opened"
    CLOSED_UNMERGED = "closed_unmerged", "its pull request was closed without a merge"
    MERGED_EARLY = "merged_early", "its pull request was merged before its stages had passed"
    MERGED_OTHER = "merged_other", "its pull request was merged at a commit that was not approved"


MERGED_AMISS = (Upset.MERGED_EARLY, Upset.MERGED_OTHER)


# Queries must use these very expressions for the indexes on them to apply.
URGENCY = Case(*(When(priority=priority, then=rank) for rank, priority in enumerate(Priority.values)))
UNASSESSED = Q(waiting_reason="") & ~Q(status__in=["done", "cancelled"])


def co_reviewed_by(user_id: UUID | None) -> Q:
    return Q(co_reviewer_ids__contains=[user_id]) & ~Q(co_reviewer_ids=[])


def _index_where_set(*columns: str) -> models.Index:
    condition = Q(**{f"{columns[0]}__isnull": False})
    return models.Index(fields=columns, condition=condition, name=f"issue_by_{columns[0]}")


class Issue(Record):
    company = models.ForeignKey(Company, models.PROTECT, related_name="issues", db_index=False)
    number = models.PositiveIntegerField()
    identifier = models.CharField(max_length=24)
    external_id = models.CharField(max_length=limits.OLD_ID_LENGTH, blank=True)  # its name in another tracker
    title = models.CharField(max_length=limits.TITLE_LENGTH)
    description = models.TextField(blank=True)
    status = models.CharField(max_length=12, choices=Status, default=Status.BACKLOG)
    priority = models.CharField(max_length=10, choices=Priority, default=Priority.MEDIUM)
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children", db_index=False)
    revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    workspace = models.CharField(max_length=limits.WORKSPACE_LENGTH, blank=True)
    workspace_from_run = models.BooleanField(default=False)
    labels = text_list()
    label_keys = text_list()  # as they are compared
    hold = models.ForeignKey("TreeHold", models.PROTECT, null=True, blank=True, related_name="held", db_index=False)

    assignee_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    assignee_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    creator_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    creator_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    responsible_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    # The agents and people who did the work, and so may never vote on it.
    author_ids = uuid_list()
    # The participants whom a stage cannot spare, kept here so that claim-next can pass the issue over in SQL.
    needed_reviewer_ids = uuid_list()
    # The people who set the revision, and the members who changed who hears an escalation, or how soon one comes.
    reviser_ids = uuid_list()
    arranger_ids = uuid_list()

    updated_at = models.DateTimeField(db_default=Now())
    started_at = models.DateTimeField(null=True, blank=True)
    completed_at = models.DateTimeField(null=True, blank=True)
    cancelled_at = models.DateTimeField(null=True, blank=True)
    imported_at = models.DateTimeField(null=True, blank=True)
    # It is closed because another tracker says so, and has passed no stage here.
    closed_by_import = models.BooleanField(default=False)

    # The policy's own settings. Its stages are the `Stage` rows that have a position.
    policy_mode = models.CharField(max_length=10, default="normal")
    max_review_rounds = models.PositiveSmallIntegerField(null=True, blank=True)

    # The latest submission.
    review_status = models.CharField(max_length=20, choices=ReviewStatus, blank=True)
    submission = models.PositiveIntegerField(default=0)
    submitter_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    submitter_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    review_instructions = models.TextField(blank=True)
    reviewed_revision = models.CharField(max_length=limits.REVISION_LENGTH, blank=True)
    frozen_stage_ids = uuid_list()
    passed_stage_ids = uuid_list()
    escalated_stage_ids = uuid_list()
    # The approvals that count now, oldest first. Any other has been withdrawn, or has lapsed.
    standing_vote_ids = uuid_list()
    last_decision_id = models.UUIDField(null=True, blank=True)
    last_decision_outcome = models.CharField(max_length=20, blank=True)
    # These two save most writes a query.
    has_findings = models.BooleanField(default=False)
    has_recoveries = models.BooleanField(default=False)
    # Requests for changes by agents in a row, and the furthest stage that made one of them.
    rounds = models.PositiveSmallIntegerField(default=0)
    objecting_stage_index = models.PositiveSmallIntegerField(default=0)

    # The stage in hand: the pending one, or the one that requested changes.
    stage = models.ForeignKey("Stage", null=True, blank=True, **REFERENCE)
    opening = models.ForeignKey("Opening", null=True, blank=True, **REFERENCE)
    opened_at = models.DateTimeField(null=True, blank=True)
    pinned_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    pinned_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    # The people, besides whoever is pinned, who can still fill a seat. Kept here so that their queues can use an index.
    co_reviewer_ids = uuid_list()
    escalated = models.BooleanField(default=False)
    deadline_at = models.DateTimeField(null=True, blank=True)

    # Counted claims since the issue last moved; see reviews/locks/attempts.py.
    attempts = models.PositiveSmallIntegerField(default=0)
    attempts_exhausted = models.BooleanField(default=False)
    backoff_seconds = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, blank=True)
    # Counted claims since a submission, a decision or a person's help, whatever else they did.
    turns = models.PositiveSmallIntegerField(default=0)
    outage_since = models.DateTimeField(null=True, blank=True)
    outage_lasted = models.BooleanField(default=False)
    # Whose attempts ran out, while the issue is with a person for that reason.
    failed_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)

    # See reviews/waits/. An open issue with no reason has yet to be looked at.
    waiting_reason = models.CharField(max_length=30, choices=WaitReason, blank=True)
    waiting_since = models.DateTimeField(null=True, blank=True)
    waiting_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    waiting_detail = models.TextField(blank=True)
    awaits = models.CharField(max_length=10, choices=Awaited, blank=True)
    open_question_ids = uuid_list()

    # Something happened that this person should look at; see reviews/stages/flags.py.
    flagged_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    flag_reason = models.CharField(max_length=30, choices=Upset, blank=True)
    flagged_at = models.DateTimeField(null=True, blank=True)

    assignee = PrincipalPair()
    creator = PrincipalPair()
    submitter = PrincipalPair()
    pinned = PrincipalPair()

    class Meta:
        indexes = [
            models.Index(fields=["company", "status", "number"], name="issue_by_status"),
            models.Index(fields=["company", "updated_at"], name="issue_by_update"),
            models.Index("assignee_agent", "status", URGENCY, "number", name="issue_by_assignee_agent"),
            models.Index(
                "company", URGENCY, "number", condition=Q(status="todo") & nobody("assignee"), name="issue_in_pool"
            ),
            models.Index(
                "pinned_agent",
                URGENCY,
                "opened_at",
                condition=Q(pinned_agent__isnull=False),
                name="issue_by_pinned_agent",
            ),
            models.Index(fields=["company", "opened_at"], condition=Q(escalated=True), name="issue_escalated"),
            _index_where_set("pinned_user", "opened_at"),
            _index_where_set("assignee_user", "status"),
            _index_where_set("flagged_user", "flagged_at"),
            _index_where_set("waiting_user", "waiting_reason", "waiting_since"),
            models.Index(
                fields=["waiting_reason", "company"], condition=Q(waiting_user__isnull=False), name="issue_by_wait"
            ),
            models.Index(fields=["company"], condition=UNASSESSED, name="issue_unassessed"),
            _index_where_set("parent"),
            _index_where_set("hold"),
            models.Index(fields=["company", "workspace"], condition=~Q(workspace=""), name="issue_by_workspace"),
            _index_where_set("deadline_at"),
            _index_where_set("retry_at"),
            _index_where_set("outage_since"),
            GinIndex(fields=["co_reviewer_ids"], condition=~Q(co_reviewer_ids=[]), name="issue_by_co_reviewer"),
            models.Index("company", Lower("revision"), condition=~Q(revision=""), name="issue_by_revision"),
            GinIndex(fields=["label_keys"], condition=~Q(label_keys=[]), name="issue_by_label"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["company", "number"], name="issue_number_once"),
            models.UniqueConstraint(fields=["identifier"], name="issue_identifier_once"),
            models.CheckConstraint(condition=at_most_one("assignee"), name="issue_has_one_assignee"),
            models.CheckConstraint(condition=~Q(parent=F("id")), name="issue_is_not_its_own_parent"),
            models.CheckConstraint(
                name="issue_in_review_has_a_pin_or_a_deadline",
                condition=(
                    Q(status="in_review", review_status="pending", stage__isnull=False, opening__isnull=False)
                    & (exactly_one("pinned") | (nobody("pinned") & Q(deadline_at__isnull=False)))
                )
                | (~Q(status="in_review") & ~Q(review_status="pending") & Q(opening__isnull=True) & nobody("pinned")),
            ),
            models.CheckConstraint(
                name="issue_done_has_passed_its_stages",
                condition=~Q(status="done") | Q(passed_stage_ids__contains=F("frozen_stage_ids")),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.identifier} {self.title}"

    @property
    def taker(self) -> Principal | None:
        """Whose turn it is: the reviewer's, or outside review the assignee's."""
        return self.pinned if self.status == Status.IN_REVIEW else self.assignee


class Blocker(models.Model):
    """`issue` cannot be started until `blocked_by` is done."""

    issue = models.ForeignKey(Issue, models.PROTECT, related_name="blockers", db_index=False)
    blocked_by = models.ForeignKey(Issue, models.PROTECT, related_name="blocking")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issue", "blocked_by"], name="blocker_once"),
            models.CheckConstraint(condition=~Q(issue=F("blocked_by")), name="issue_does_not_block_itself"),
        ]

    def __str__(self) -> str:
        return f"{self.issue_id} waits for {self.blocked_by_id}"
