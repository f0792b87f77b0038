"""Receivers of a company's events, and what is owed to each."""

from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits
from reviews.db.encryption import EncryptedTextField
from reviews.models.base import REFERENCE, Record
from reviews.models.events import Event
from reviews.models.people import Company
from reviews.models.signing import Signing

# A delivery whose last attempt failed, and which has more to come.
RETRYING = Q(state="pending", attempts__gt=0) & ~Q(last_error="")


class Subscription(Signing):
    company = models.ForeignKey(Company, models.PROTECT, related_name="subscriptions")
    name = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    url = EncryptedTextField()  # chat services put their token in it
    events = ArrayField(models.CharField(max_length=60), default=list, blank=True)  # patterns; none means all
    enabled = models.BooleanField(default=True)
    paused_until = models.DateTimeField(null=True, blank=True)  # at the receiver's request
    failing_since = models.DateTimeField(null=True, blank=True)  # it has taken nothing since this failure

    def __str__(self) -> str:
        return self.name or self.host

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc


class OutgoingDelivery(Record):
    """One event for one subscription. Its id is the `webhook-id` of every attempt."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="deliveries", db_index=False)
    event = models.ForeignKey(Event, **REFERENCE)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, blank=True, db_default=Now())
    last_attempt_at = models.DateTimeField(null=True, blank=True)
    last_status = models.PositiveSmallIntegerField(null=True, blank=True)
    last_error = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "outgoing deliveries"
        indexes = [
            models.Index(fields=["subscription", "created_at"], name="outgoing_by_subscription"),
            models.Index(fields=["subscription", "next_attempt_at"], condition=Q(state="pending"), name="outgoing_due"),
            models.Index(fields=["subscription"], condition=Q(state="failed"), name="outgoing_failed"),
            models.Index(fields=["subscription", "last_attempt_at"], condition=RETRYING, name="outgoing_retrying"),
            models.Index(fields=["created_at"], name="outgoing_by_age"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(state="pending", next_attempt_at__isnull=False)
                | (~Q(state="pending") & Q(next_attempt_at__isnull=True)),
                name="outgoing_is_due_only_while_pending",
            )
        ]

    def __str__(self) -> str:
        return str(self.id)
