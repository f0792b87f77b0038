"""An issue's lock, and who has claimed it. Only reviews/locks/ownership.py writes these."""

from django.db import models
from django.db.models import Q

from reviews.models.base import REFERENCE
from reviews.models.issues import Issue
from reviews.models.runs import Run
from reviews.models.stages import Opening


class CheckoutLock(models.Model):
    issue = models.OneToOneField(Issue, models.PROTECT, primary_key=True, related_name="lock")
    run = models.ForeignKey(Run, models.PROTECT, null=True, blank=True, related_name="locks", db_index=False)
    # The review that the lock was granted for; null for work.
    opening = models.ForeignKey(Opening, null=True, blank=True, **REFERENCE)
    # Grows with every grant: a fencing token for outside systems.
    epoch = models.PositiveBigIntegerField(default=0)
    locked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["run"], condition=Q(run__isnull=False), name="lock_held")]
        constraints = [
            models.CheckConstraint(
                condition=Q(run__isnull=False, locked_at__isnull=False, epoch__gt=0)
                | Q(run__isnull=True, locked_at__isnull=True, opening__isnull=True),
                name="lock_is_held_or_free",
            )
        ]

    def __str__(self) -> str:
        return f"Lock at epoch {self.epoch}"


class Claim(models.Model):
    """The last time that a run took an issue's lock. It outlives the lock, and binds the run's decisions."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="claims", db_index=False)
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="claims")
    opening = models.ForeignKey(Opening, null=True, blank=True, **REFERENCE)
    claimed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "issue"], name="claim_once")]

    def __str__(self) -> str:
        return f"Claim by run {str(self.run_id)[:8]}"
