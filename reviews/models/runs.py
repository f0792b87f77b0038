"""Runs, their logs, and the recoveries that lost runs leave behind."""

from datetime import datetime

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.models.base import REFERENCE, Record, exactly_one, uuid_list
from reviews.models.people import Agent, ApiKey, Company, Person
from reviews.principals import PrincipalPair


class RunStatus(models.TextChoices):
    RUNNING = "running"
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"


class ProcessState(models.TextChoices):
    LAUNCH_INTENDED = "launch_intended"
    STARTED = "started"
    COMPLETED = "completed"
    CANCELLED_CLEANLY = "cancelled_cleanly"
    UNCERTAIN = "uncertain"
    CONFIRMED_GONE = "confirmed_gone"


def live_run(path: str = "") -> Q:
    """`Run.is_live` as a filter, on runs or on the relation that `path` names ("run__")."""
    return Q(**{f"{path}status": RunStatus.RUNNING, f"{path}lease_expires_at__gt": Now()})


AWAITS_CLEANUP = Q(cleanup="delete", cleanup_state="waiting", finished_at__isnull=False) & ~Q(workspace="")


class Run(Record):
    class Cleanup(models.TextChoices):
        KEEP = "keep"
        DELETE = "delete"

    class CleanupState(models.TextChoices):
        WAITING = "waiting"
        DISPATCHED = "dispatched"
        DELETED = "deleted"
        FAILED = "failed"
        SKIPPED = "skipped"

    company = models.ForeignKey(Company, **REFERENCE)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    key = models.ForeignKey(ApiKey, **REFERENCE)
    token_hash = models.BinaryField(unique=True)
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.RUNNING)
    lease_seconds = models.PositiveIntegerField()
    # In no index, so that renewing a lease rewrites no index entry.
    lease_expires_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)
    result = models.JSONField(null=True, blank=True)
    # It could not work, for a reason that is no issue's fault, such as a rate limit.
    outage = models.BooleanField(default=False)
    spent_attempt = models.BooleanField(default=False)
    # The issues that it has lost other than by its own act.
    lost_issue_ids = uuid_list()
    resumptions = models.PositiveIntegerField(default=0)
    # The sum of its `UsageReport`s, as the API shows it.
    usage = models.JSONField(null=True, blank=True)

    process_state = models.CharField(max_length=20, choices=ProcessState, blank=True)
    process_host = models.CharField(max_length=255, blank=True)
    process_pid = models.PositiveIntegerField(null=True, blank=True)

    cancel_request_id = models.UUIDField(null=True, blank=True)
    cancel_requested_at = models.DateTimeField(null=True, blank=True)
    cancel_deadline = models.DateTimeField(null=True, blank=True)
    cancel_acknowledged_at = models.DateTimeField(null=True, blank=True)

    workspace = models.CharField(max_length=limits.WORKSPACE_LENGTH, blank=True)
    cleanup = models.CharField(max_length=10, choices=Cleanup, default=Cleanup.KEEP)
    cleanup_state = models.CharField(max_length=12, choices=CleanupState, default=CleanupState.WAITING)
    # A yield raises it, and so supersedes any attempt in hand.
    cleanup_attempt = models.PositiveIntegerField(default=0)
    delete_cleanup_dispatched_at = models.DateTimeField(null=True, blank=True)

    # The database's time when the row was read, set by the queries that ask for it.
    now: datetime

    class Meta:
        indexes = [
            models.Index(fields=["company", "-created_at"], name="run_by_company"),
            models.Index(fields=["agent", "-created_at"], name="run_by_agent"),
            models.Index(fields=["company"], condition=Q(status="running"), name="run_running"),
            models.Index(fields=["finished_at"], condition=Q(finished_at__isnull=False), name="run_finished"),
            models.Index(fields=["company", "workspace"], condition=~Q(workspace=""), name="run_by_workspace"),
            models.Index(fields=["finished_at"], condition=AWAITS_CLEANUP, name="run_awaiting_cleanup"),
        ]

    def __str__(self) -> str:
        return str(self.id)[:8]

    def is_live(self, now: datetime) -> bool:
        return self.status == RunStatus.RUNNING and self.lease_expires_at > now

    def status_at(self, now: datetime) -> str:
        """A lapse takes effect at once, whether or not it has been written down."""
        return RunStatus.TIMED_OUT if self.status == RunStatus.RUNNING and not self.is_live(now) else self.status


class LogChunk(models.Model):
    """Part of a run's output. Positions count the characters of all of it, kept or not."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="log_chunks", db_index=False)
    start = models.PositiveBigIntegerField()
    end = models.PositiveBigIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "start"], name="log_chunk_once")]

    def __str__(self) -> str:
        return f"Log from {self.start} to {self.end}"


class Recovery(Record):
    """An issue that a run held when it was lost, and whose process may still be at work."""

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"

    company = models.ForeignKey(Company, **REFERENCE)
    issue = models.ForeignKey("Issue", models.PROTECT, related_name="recoveries")
    run = models.ForeignKey(Run, models.CASCADE, related_name="recoveries")
    opening = models.ForeignKey("Opening", null=True, blank=True, **REFERENCE)
    owner_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    owner_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    needs_confirmation = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    resolution = models.CharField(max_length=20, blank=True)
    resolved_at = models.DateTimeField(null=True, blank=True)

    owner = PrincipalPair()

    class Meta:
        verbose_name_plural = "recoveries"
        indexes = [models.Index(fields=["company", "created_at"], condition=Q(status="open"), name="recovery_open")]
        constraints = [
            models.UniqueConstraint(fields=["issue", "run"], name="recovery_once"),
            models.CheckConstraint(condition=exactly_one("owner"), name="recovery_has_one_owner"),
        ]

    def __str__(self) -> str:
        return f"Recovery of run {str(self.run_id)[:8]}"
