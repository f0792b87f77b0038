"""Sources of webhooks, and who their senders are."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import TypedDict, Unpack
from uuid import UUID

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from django.db import transaction
from django.db.models import Q

from reviews import db
from reviews.actors import Actor
from reviews.core import authority, events, outbound, outbox
from reviews.models import OPEN, Company
from reviews.models.forges import ForgeIdentity, WebhookSource
from reviews.policy import labels
from reviews.principals import Principal, columns
from reviews.queries.forge_issues import not_closed
from reviews.queries.people import deciders_among
from reviews.refusals import Refusal, invalid, not_found

ROTATION_GRACE_SECONDS = 86_400
MAX_GRACE_SECONDS = 30 * 86_400
MAX_TOKEN_LENGTH = 1000
MAX_KEY_LENGTH = 4000

_TOKEN = re.compile(r"[!-~]+")
_SIGNING_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


class SourceFields(TypedDict, total=False):
    name: str
    enabled: bool
    forge_url: str
    forge_token: str
    app_id: str
    app_key: str
    issue_label: str


@transaction.atomic
def create_source(actor: Actor, company: Company, *, provider: str, **fields: Unpack[SourceFields]) -> WebhookSource:
    """Show its `secret` once."""
    require_admin(actor, company.id)
    source = WebhookSource(company=company, provider=provider, secret=outbound.new_signing_secret())
    _set_fields(source, fields)
    source.save(force_insert=True)
    _record(actor, "created", source, provider=provider)
    return source


@transaction.atomic
def update_source(actor: Actor, source: WebhookSource, **fields: Unpack[SourceFields]) -> WebhookSource:
    source = _lock(actor, source)
    _set_fields(source, fields)
    source.save()
    _record(actor, "updated", source, enabled=source.enabled, forgeUrl=source.forge_url or None)
    if source.can_answer:
        source.threads.exclude(change_error="").update(change_error="")
        behind = source.threads.filter(
            Q(issue__status__in=OPEN) | Q(issue__flagged_user__isnull=False) | ~Q(status_error="")
        )
        for thread_id in behind.values_list("id", flat=True):
            outbox.queue_status(thread_id)
        for thread_id in not_closed().filter(source=source).values_list("id", flat=True):
            outbox.queue_closing(thread_id)
    for thread_id in source.threads.filter(held_deliveries__isnull=False).values_list("id", flat=True).distinct():
        outbox.queue_lookup(thread_id)
    return source


@transaction.atomic
def rotate_secret(
    actor: Actor, source: WebhookSource, *, grace_seconds: int = ROTATION_GRACE_SECONDS, secret: str = ""
) -> WebhookSource:
    """The old secret works on for the grace. `secret` is for a sender that makes its own, such as GitLab's signing."""
    source = _lock(actor, source)
    if secret and not _SIGNING_SECRET.fullmatch(secret):
        raise invalid("secret", "A secret is whsec_ and then 24 to 64 bytes in base64. Leave it out to have one made.")
    source.rotate(secret or outbound.new_signing_secret(), db.now() + timedelta(seconds=grace_seconds))
    source.save()
    _record(actor, "secret_rotated", source, graceSeconds=grace_seconds)
    return source


@transaction.atomic
def delete_source(actor: Actor, source: WebhookSource) -> None:
    """Its identities and deliveries go with it. Links and decisions stay."""
    source = _lock(actor, source)
    _record(actor, "deleted", source)
    source.deliveries.all().delete()  # first, as it waits for a job that may be adding a pull request to the source
    source.delete()


@transaction.atomic
def add_identity(
    actor: Actor, source: WebhookSource, *, external_id: str, owner: Principal, login: str = ""
) -> ForgeIdentity:
    """With no `login`, it takes that of the sender's latest delivery."""
    source = _lock(actor, source)
    if source.provider != WebhookSource.Provider.STANDARD and not re.fullmatch("[1-9][0-9]*", external_id):
        raise invalid("externalId", "Give the account's numeric id. A login name can pass to someone else.")
    if owner not in deciders_among(source.company_id, [owner]):
        raise invalid(f"{owner.type}Id", "Name one of this company's agents, members or admins.")
    named = source.deliveries.filter(sender=external_id).exclude(sender_login="").order_by("-created_at")
    login = login or named.values_list("sender_login", flat=True).first() or ""
    fields = {"login": login, **columns("owner", owner)}
    identity, created = source.identities.get_or_create(external_id=external_id, defaults=fields)
    if identity.owner != owner:
        raise invalid("externalId", f"{external_id} is mapped to someone else. Remove that identity first.")
    if created:
        _record(actor, "identity_added", source, externalId=external_id, owner=owner.as_json())
    return identity


@transaction.atomic
def remove_identity(actor: Actor, identity: ForgeIdentity) -> None:
    source = _lock(actor, identity.source)
    source.identities.filter(id=identity.id).delete()
    _record(actor, "identity_removed", source, externalId=identity.external_id)


def _set_fields(source: WebhookSource, fields: SourceFields) -> None:
    url = fields.get("forge_url", source.forge_url).rstrip("/")
    token = fields.get("forge_token", source.forge_token)
    app_id, app_key = fields.get("app_id", source.app_id).strip(), fields.get("app_key", source.app_key)
    if app_id or app_key:
        app_key = _checked_app(source, app_id, app_key, has_token=bool(token))
        if not url or (url != source.forge_url and "app_key" not in fields):
            raise invalid("appKey", "Give the forge's address with the App's key, also when the address changes.")
    if (url or token) and source.provider == WebhookSource.Provider.STANDARD:
        raise invalid("forgeToken", "A standard source has no forge to answer on.")
    if token and not _TOKEN.fullmatch(token):
        raise invalid("forgeToken", "A forge token is ASCII with no spaces or line breaks. Paste it again.")
    if token and not url:
        raise invalid("forgeUrl", "Give the forge's address with its token, such as https://github.com.")
    if url != source.forge_url:
        if token and "forge_token" not in fields:  # or any admin could have the stored one sent to them
            raise invalid("forgeToken", "Give the token again when the forge's address changes.")
        if url:
            outbound.require_callable("forgeUrl", url)
    source.name, source.enabled = fields.get("name", source.name), fields.get("enabled", source.enabled)
    source.issue_label = _checked_label(source, fields.get("issue_label", source.issue_label))
    if (url, token, app_id) != (source.forge_url, source.forge_token, source.app_id):
        source.paused_until, source.readable_repositories = None, []
    source.forge_url, source.forge_token, source.app_id, source.app_key = url, token, app_id, app_key


def _checked_label(source: WebhookSource, label: str) -> str:
    if not label.strip():
        return ""
    if source.provider == WebhookSource.Provider.STANDARD:
        raise invalid("issueLabel", "A standard source has no forge to take issues from.")
    try:
        return labels.cleaned([label])[0]
    except Refusal as refusal:
        raise invalid("issueLabel", refusal.message) from None


def _checked_app(source: WebhookSource, app_id: str, key: str, *, has_token: bool) -> str:
    if source.provider != WebhookSource.Provider.GITHUB or has_token:
        raise invalid("appId", "An App is for a GitHub source, in place of its forge token.")
    if not _TOKEN.fullmatch(app_id):
        raise invalid("appId", "Give the App's id or client id with its key. To remove the App, clear both.")
    pem = key.replace("\\n", "\n").strip("\ufeff").strip()  # as it is kept in a variable
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(load_pem_private_key(pem.encode(), None), RSAPrivateKey):
            return pem
    raise invalid("appKey", "The App's key is the whole text of the .pem file that GitHub gave you.")


def require_admin(actor: Actor, company_id: UUID) -> None:
    authority.require_admin(actor, company_id, "manage webhook sources")


def _lock(actor: Actor, source: WebhookSource) -> WebhookSource:
    require_admin(actor, source.company_id)
    for locked in WebhookSource.objects.select_for_update(no_key=True).filter(id=source.id):
        return locked
    raise not_found("webhook source")


def _record(actor: Actor, what: str, source: WebhookSource, **details: object) -> None:
    events.record(actor, f"webhook_source.{what}", source.company, sourceId=source.id, name=source.name, **details)
