"""Webhook sources, their identities and what they delivered. All of it takes an admin."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions import deliveries, sources
from reviews.models import Company
from reviews.models.forges import EXTERNAL_ID_LENGTH, ForgeIdentity, IncomingDelivery, WebhookSource
from reviews.principals import Principal
from reviews.queries.lookups import by_id
from reviews.refusals import invalid
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class SourceChanges(inputs.Body):
    name = inputs.Text(limits.NAME_LENGTH, required=False)
    enabled = serializers.BooleanField(required=False)
    forge_url = inputs.OptionalText(limits.URL_LENGTH, help_text="Such as https://github.com.")
    forge_token = inputs.OptionalText(sources.MAX_TOKEN_LENGTH, help_text="Lets Baton reply and set commit statuses.")
    app_id = inputs.OptionalText(EXTERNAL_ID_LENGTH, help_text="Of a GitHub App, in place of the token.")
    app_key = inputs.OptionalText(sources.MAX_KEY_LENGTH, help_text="The App's private key, as PEM.")
    issue_label = inputs.OptionalText(limits.NAME_LENGTH, help_text="Given by a mapped person, it makes a Baton issue.")


class NewSource(SourceChanges):
    name = inputs.Text(limits.NAME_LENGTH)
    provider = inputs.Choice(WebhookSource.Provider.values)


class SecretRotation(inputs.Body):
    grace_seconds = serializers.IntegerField(min_value=0, max_value=sources.MAX_GRACE_SECONDS, required=False)
    secret = inputs.OptionalText(sources.MAX_TOKEN_LENGTH, help_text="Only if the sender makes its own.")


class NewIdentity(inputs.Body):
    external_id = inputs.Text(EXTERNAL_ID_LENGTH, help_text="On a forge, the account's numeric id.")
    login = inputs.OptionalText(EXTERNAL_ID_LENGTH, help_text="Only shown. The sender's deliveries keep it up to date.")
    user_id = inputs.optional_id()
    agent_id = inputs.optional_id()


class IncomingQuery(inputs.Page):
    result = inputs.Choice(IncomingDelivery.Result.values, required=False)


class SourceShape(TypedDict):
    id: UUID
    companyId: UUID
    provider: str
    name: str
    path: str
    enabled: bool
    forgeUrl: str | None
    hasForgeToken: bool
    appId: str | None
    issueLabel: str | None
    createdAt: datetime


class SourceWithSecret(SourceShape):
    secret: str


class IdentityShape(TypedDict):
    id: UUID
    externalId: str
    login: str | None
    userId: UUID | None
    agentId: UUID | None


class IncomingShape(TypedDict):
    id: UUID
    event: str
    externalId: str
    result: str
    detail: str
    sender: str | None
    senderLogin: str | None
    issueId: UUID | None
    replyError: str | None
    createdAt: datetime
    processedAt: datetime | None


def shape(row: WebhookSource) -> SourceShape:
    return {
        "id": row.id,
        "companyId": row.company_id,
        "provider": row.provider,
        "name": row.name,
        "path": row.path,
        "enabled": row.enabled,
        "forgeUrl": row.forge_url or None,
        "hasForgeToken": bool(row.forge_token),
        "appId": row.app_id or None,
        "issueLabel": row.issue_label or None,
        "createdAt": row.created_at,
    }


def with_secret(row: WebhookSource) -> SourceWithSecret:
    return {**shape(row), "secret": row.secret}


def identity_shape(row: ForgeIdentity) -> IdentityShape:
    return {
        "id": row.id,
        "externalId": row.external_id,
        "login": row.login or None,
        "userId": row.owner_user_id,
        "agentId": row.owner_agent_id,
    }


def delivery_shape(row: IncomingDelivery) -> IncomingShape:
    return {
        "id": row.id,
        "event": row.event,
        "externalId": row.external_id,
        "result": row.result,
        "detail": row.detail,
        "sender": row.sender or None,
        "senderLogin": row.sender_login or None,
        "issueId": row.issue_id,
        "replyError": row.reply_error or None,
        "createdAt": row.created_at,
        "processedAt": row.processed_at,
    }


class Sources(Endpoint):
    @operation(query=inputs.Page)
    def get(self, company: Company, query: dict[str, Any]) -> list[SourceShape]:
        """List the company's webhook sources."""
        sources.require_admin(self.actor, company.id)
        return [shape(row) for row in company.webhook_sources.order_by("created_at")[inputs.page(query)]]

    @operation(201, body=NewSource, holds_secret=True)
    def post(self, company: Company, body: dict[str, Any]) -> SourceWithSecret:
        """Add a source. Deliveries are POSTed to its path. Its secret is shown once."""
        return with_secret(sources.create_source(self.actor, company, **body))


class SourceEndpoint(Endpoint):
    def find(self, name: str, reference: str) -> object:
        if name != "source":
            return super().find(name, reference)
        source = by_id(WebhookSource.objects.filter(company_id__in=self.actor.company_ids), reference, "webhook source")
        sources.require_admin(self.actor, source.company_id)
        return source


class Source(SourceEndpoint):
    @operation()
    def get(self, source: WebhookSource) -> SourceShape:
        """Read a source."""
        return shape(source)

    @operation(body=SourceChanges)
    def patch(self, source: WebhookSource, body: dict[str, Any]) -> SourceShape:
        """Rename or disable a source, or set its forge token or issue label."""
        return shape(sources.update_source(self.actor, source, **body))

    @operation()
    def delete(self, source: WebhookSource) -> None:
        """Delete a source, with its identities and deliveries."""
        sources.delete_source(self.actor, source)


class RotateSecret(SourceEndpoint):
    @operation(body=SecretRotation, holds_secret=True)
    def post(self, source: WebhookSource, body: dict[str, Any]) -> SourceWithSecret:
        """Give a source a new secret. The old one works on for the grace, a day by default."""
        return with_secret(sources.rotate_secret(self.actor, source, **body))


class Identities(SourceEndpoint):
    @operation(query=inputs.Page)
    def get(self, source: WebhookSource, query: dict[str, Any]) -> list[IdentityShape]:
        """List who the source's senders are."""
        return [identity_shape(row) for row in source.identities.order_by("created_at")[inputs.page(query)]]

    @operation(201, body=NewIdentity)
    def post(self, source: WebhookSource, body: dict[str, Any]) -> IdentityShape:
        """Map a sender to a person or an agent."""
        agent_id, user_id = body.get("agent_id"), body.get("user_id")
        owner = Principal.either(agent_id, user_id)
        if owner is None or (agent_id and user_id):
            raise invalid("userId", "Give either userId or agentId.")
        sender = {"external_id": body["external_id"], "login": body.get("login", "")}
        return identity_shape(sources.add_identity(self.actor, source, owner=owner, **sender))


class Identity(SourceEndpoint):
    @operation()
    def delete(self, source: WebhookSource, identity: str) -> None:
        """Unmap a sender."""
        sources.remove_identity(self.actor, by_id(source.identities.all(), identity, "identity"))


class IncomingDeliveries(SourceEndpoint):
    @operation(query=IncomingQuery)
    def get(self, source: WebhookSource, query: dict[str, Any]) -> list[IncomingShape]:
        """List what each delivery did, or why it did nothing, newest first."""
        rows = source.deliveries.defer("body").order_by("-created_at")
        rows = rows.filter(result=query["result"]) if "result" in query else rows
        return [delivery_shape(row) for row in rows[inputs.page(query)]]


class Replay(SourceEndpoint):
    @operation(202)
    def post(self, source: WebhookSource, delivery: str) -> IncomingShape:
        """Act on a delivery again, as of when it was written. Its processedAt is null until that is done."""
        row = by_id(source.deliveries.defer("body"), delivery, "delivery")
        deliveries.replay(self.actor, row)
        return delivery_shape(row)


urlpatterns = [
    path("companies/<company>/webhook-sources", Sources.as_view()),
    path("webhook-sources/<source>", Source.as_view()),
    path("webhook-sources/<source>/rotate-secret", RotateSecret.as_view()),
    path("webhook-sources/<source>/identities", Identities.as_view()),
    path("webhook-sources/<source>/identities/<identity>", Identity.as_view()),
    path("webhook-sources/<source>/deliveries", IncomingDeliveries.as_view()),
    path("webhook-sources/<source>/deliveries/<delivery>/replay", Replay.as_view()),
]
