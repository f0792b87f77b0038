"""Subscriptions to a company's events, and their deliveries. All of it takes an admin."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions import sources, subscriptions
from reviews.core import event_names
from reviews.models import Company
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queries.lookups import by_id
from reviews.queries.subscriptions import with_health
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class SubscriptionChanges(inputs.Body):
    name = inputs.OptionalText(limits.NAME_LENGTH)
    url = inputs.Text(limits.URL_LENGTH, required=False)
    events = inputs.BoundedList(
        child=inputs.Text(limits.NAME_LENGTH),
        max_length=subscriptions.MAX_PATTERNS,
        required=False,
        allow_null=True,
        help_text="Such as issue.decided or issue.*. None means all.",
    )
    enabled = serializers.BooleanField(required=False)


class NewSubscription(SubscriptionChanges):
    url = inputs.Text(limits.URL_LENGTH)


class SubscriptionRotation(inputs.Body):
    grace_seconds = serializers.IntegerField(min_value=0, max_value=sources.MAX_GRACE_SECONDS, required=False)


class Redelivery(inputs.Body):
    delivery_id = inputs.optional_id(help_text="Without it, every failed delivery is sent again.")


class OutgoingQuery(inputs.Page):
    state = inputs.Choice(OutgoingDelivery.State.values, required=False)


class SubscriptionShape(TypedDict):
    id: UUID
    companyId: UUID
    name: str | None
    url: str
    events: list[str]
    enabled: bool
    warnings: list[str]
    lastError: str | None
    failingSince: datetime | None
    createdAt: datetime


class SubscriptionWithSecret(SubscriptionShape):
    secret: str


class OutgoingShape(TypedDict):
    id: UUID
    eventId: UUID
    type: str
    state: str
    attempts: int
    lastStatus: int | None
    lastError: str | None
    lastAttemptAt: datetime | None
    nextAttemptAt: datetime | None
    createdAt: datetime


class Redelivered(TypedDict):
    queued: int


def shape(row: Subscription) -> SubscriptionShape:
    if "last_error" not in vars(row):
        row = with_health(Subscription.objects.all()).filter(id=row.id).first() or row
    return {
        "id": row.id,
        "companyId": row.company_id,
        "name": row.name or None,
        "url": row.url,
        "events": row.events,
        "enabled": row.enabled,
        "warnings": event_names.warnings_about(row.events),
        "lastError": vars(row).get("last_error"),
        "failingSince": row.failing_since,
        "createdAt": row.created_at,
    }


def delivery_shape(row: OutgoingDelivery) -> OutgoingShape:
    return {
        "id": row.id,
        "eventId": row.event.public_id,
        "type": row.event.action,
        "state": row.state,
        "attempts": row.attempts,
        "lastStatus": row.last_status,
        "lastError": row.last_error or None,
        "lastAttemptAt": row.last_attempt_at,
        "nextAttemptAt": row.next_attempt_at,
        "createdAt": row.created_at,
    }


class Subscriptions(Endpoint):
    @operation()
    def get(self, company: Company) -> list[SubscriptionShape]:
        """List the company's subscriptions."""
        subscriptions.require_admin(self.actor, company.id)
        return [shape(row) for row in with_health(company.subscriptions.order_by("created_at"))]

    @operation(201, body=NewSubscription, holds_secret=True)
    def post(self, company: Company, body: dict[str, Any]) -> SubscriptionWithSecret:
        """Have the company's events POSTed to a URL, as Standard Webhooks. The secret is shown once."""
        row = subscriptions.create_subscription(self.actor, company, **body)
        return {**shape(row), "secret": row.secret}


class SubscriptionEndpoint(Endpoint):
    def find(self, name: str, reference: str) -> object:
        row = by_id(Subscription.objects.filter(company_id__in=self.actor.company_ids), reference, name)
        subscriptions.require_admin(self.actor, row.company_id)
        return row


class OneSubscription(SubscriptionEndpoint):
    @operation()
    def get(self, subscription: Subscription) -> SubscriptionShape:
        """Read a subscription."""
        return shape(subscription)

    @operation(body=SubscriptionChanges)
    def patch(self, subscription: Subscription, body: dict[str, Any]) -> SubscriptionShape:
        """Change, disable or enable a subscription. What waits is sent to a new url at once."""
        return shape(subscriptions.update_subscription(self.actor, subscription, **body))

    @operation()
    def delete(self, subscription: Subscription) -> None:
        """Delete a subscription, with its deliveries."""
        subscriptions.delete_subscription(self.actor, subscription)


class OutgoingDeliveries(SubscriptionEndpoint):
    @operation(query=OutgoingQuery)
    def get(self, subscription: Subscription, query: dict[str, Any]) -> list[OutgoingShape]:
        """List a subscription's deliveries, newest first."""
        rows = subscription.deliveries.select_related("event").defer("event__details")
        rows = rows.order_by("-created_at", "-event_id")
        rows = rows.filter(state=query["state"]) if "state" in query else rows
        return [delivery_shape(row) for row in rows[inputs.page(query)]]


class Redeliver(SubscriptionEndpoint):
    @operation(202, body=Redelivery)
    def post(self, subscription: Subscription, body: dict[str, Any]) -> Redelivered:
        """Send one delivery again, or all that failed, with the same webhook-id."""
        return {"queued": subscriptions.redeliver(self.actor, subscription, **body)}


class SendNow(SubscriptionEndpoint):
    @operation(202)
    def post(self, subscription: Subscription) -> Redelivered:
        """Send every pending delivery at once, for a receiver that has been mended."""
        return {"queued": subscriptions.send_now(self.actor, subscription)}


class RotateSubscriptionSecret(SubscriptionEndpoint):
    @operation(body=SubscriptionRotation, holds_secret=True)
    def post(self, subscription: Subscription, body: dict[str, Any]) -> SubscriptionWithSecret:
        """Give a subscription a new secret. Deliveries are signed with both for the grace, a day by default."""
        row = subscriptions.rotate_secret(self.actor, subscription, **body)
        return {**shape(row), "secret": row.secret}


urlpatterns = [
    path("companies/<company>/webhook-subscriptions", Subscriptions.as_view()),
    path("webhook-subscriptions/<subscription>", OneSubscription.as_view()),
    path("webhook-subscriptions/<subscription>/deliveries", OutgoingDeliveries.as_view()),
    path("webhook-subscriptions/<subscription>/redeliver", Redeliver.as_view()),
    path("webhook-subscriptions/<subscription>/send-now", SendNow.as_view()),
    path("webhook-subscriptions/<subscription>/rotate-secret", RotateSubscriptionSecret.as_view()),
]
