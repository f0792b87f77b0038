"""What runs have used."""

from django.db import models
from django.db.models import Q

from reviews import limits
from reviews.models.base import REFERENCE, dollars
from reviews.models.issues import Issue
from reviews.models.people import Agent, Company


class UsageReport(models.Model):
    """Kept for good, so it names its run without depending on it. A figure is null until it is reported."""

    company = models.ForeignKey(Company, **REFERENCE)
    agent = models.ForeignKey(Agent, **REFERENCE)
    issue = models.ForeignKey(Issue, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField()
    # A run that is resumed has a new process, which reports again.
    resumption = models.PositiveIntegerField()
    model = models.CharField(max_length=limits.MODEL_LENGTH, blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cost_usd = dollars()
    # When it was reported, or until then when the run first claimed an issue.
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["company", "created_at"], name="usage_by_company"),
            models.Index(fields=["agent", "created_at"], name="usage_by_agent"),
            models.Index(fields=["issue"], condition=Q(issue__isnull=False), name="usage_by_issue"),
        ]
        constraints = [models.UniqueConstraint(fields=["run_id", "resumption"], name="usage_once")]

    def __str__(self) -> str:
        return f"Usage of run {str(self.run_id)[:8]}"
