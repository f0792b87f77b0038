"""The event log, and the stored replies that make retries safe."""

import uuid

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews.models.base import REFERENCE
from reviews.models.issues import Issue
from reviews.models.people import Agent, Company, Person
from reviews.principals import PrincipalPair


class Event(models.Model):
    """Append-only, by a trigger that lets only `position` be set, once."""

    public_id = models.UUIDField(default=uuid.uuid4)
    company = models.ForeignKey(Company, **REFERENCE)
    # The place in the company's feed, given after commit; see reviews/queries/feed.py.
    position = models.PositiveBigIntegerField(null=True, blank=True)
    action = models.CharField(max_length=60)
    entity_type = models.CharField(max_length=30)
    entity_id = models.UUIDField()
    issue = models.ForeignKey(Issue, models.PROTECT, null=True, blank=True, related_name="events", db_index=False)
    # Neither is set when Baton itself acted.
    actor_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    actor_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField(null=True, blank=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    created_at = models.DateTimeField(db_default=Now())

    actor = PrincipalPair()

    class Meta:
        indexes = [
            models.Index(fields=["issue", "id"], condition=Q(issue__isnull=False), name="event_by_issue"),
            models.Index(fields=["entity_id"], condition=~Q(entity_type="issue"), name="event_by_entity"),
            models.Index(fields=["company", "id"], condition=Q(position__isnull=True), name="event_unplaced"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["company", "position"], condition=Q(position__isnull=False), name="event_position_once"
            )
        ]

    def __str__(self) -> str:
        return self.action


class StoredReply(models.Model):
    # A digest of the caller and its idempotency key.
    id = models.UUIDField(primary_key=True)
    request_digest = models.BinaryField()
    status = models.PositiveSmallIntegerField()
    body = models.BinaryField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return str(self.id)
