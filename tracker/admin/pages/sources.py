"""Webhooks in: their sources, who their senders are, and what each delivery did."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.db.models import BinaryField, Q, QuerySet
from django.db.models.functions import Substr
from django.http import HttpRequest
from django.utils import timezone

from reviews import limits
from reviews.actions import sources
from reviews.actions.deliveries import replay
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Company
from reviews.models.forges import EXTERNAL_ID_LENGTH, ForgeIdentity, IncomingDelivery, WebhookSource, sender_label
from reviews.models.signing import Signing
from tracker.admin import cells, listing
from tracker.admin.base import AdminsOnly, Button
from tracker.admin.forms import ActionForm, Done, EditForm, as_principal, decider_choices

SHOWN_BYTES = 50_000


def address_of(source: WebhookSource) -> str:
    return settings.BATON_PUBLIC_URL + source.path


def old_secrets_end(row: Signing) -> str:
    return cells.when(row.previous_secret_expires_at) if row.old_secret_at(timezone.now()) else ""


def _with_secret(message: str, source: WebhookSource) -> Done:
    return Done(message, cells.url_of(source), {"Payload URL": address_of(source), "Secret": source.secret})


def _secret_field(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(max_length=sources.MAX_TOKEN_LENGTH, required=False, widget=widget, **options)


class _KeyBox(forms.Textarea):
    def format_value(self, value: object) -> None:
        """A secret is not sent back, even with a form's errors."""


class SourceInputs(forms.Form):
    name = forms.CharField(max_length=limits.NAME_LENGTH)
    forge_url = forms.CharField(
        max_length=limits.URL_LENGTH,
        required=False,
        label="Forge address",
        help_text="Only with a token, such as https://github.com.",
    )
    forge_token = _secret_field(
        help_text="Optional. With one, Baton replies on pull requests and sets commit statuses."
    )
    app_id = forms.CharField(
        max_length=EXTERNAL_ID_LENGTH,
        required=False,
        label="GitHub App's id",
        help_text="With its key, in place of a token.",
    )
    app_key = forms.CharField(
        max_length=sources.MAX_KEY_LENGTH,
        required=False,
        widget=_KeyBox({"rows": 2, "autocomplete": "off", "spellcheck": "false"}),
        label="GitHub App's private key",
        help_text="The text of its .pem file.",
    )
    issue_label = forms.CharField(
        max_length=limits.NAME_LENGTH,
        required=False,
        help_text="Optional. A forge issue to which a mapped person gives this label becomes an issue here.",
    )


class NewSource(SourceInputs, ActionForm[Company]):
    label = "Add a source"
    field_order = ["provider"]

    provider = forms.ChoiceField(choices=WebhookSource.Provider.choices)

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        sources.require_admin(actor, company.id)

    def perform(self) -> Done:
        given = {name: self.cleaned_data[name] for name in ("provider", *SourceInputs.base_fields)}
        source = sources.create_source(self.actor, self.subject, **given)
        return _with_secret("Paste these into the sender's webhook settings, then map its people.", source)


class OnSource(ActionForm[WebhookSource]):
    @classmethod
    def authorize(cls, actor: Actor, source: WebhookSource) -> None:
        sources.require_admin(actor, source.company_id)


class EditSource(SourceInputs, OnSource, EditForm[WebhookSource]):
    forget_token = forms.BooleanField(required=False, label="Forget the stored token or App")
    enabled = forms.BooleanField(required=False)

    def prepare(self) -> None:
        shown = ("name", "forge_url", "app_id", "issue_label", "enabled")
        self.initial = {name: getattr(self.subject, name) for name in shown}
        if self.subject.forge_token or self.subject.app_key:
            self.fields[
                "app_key" if self.subject.app_key else "forge_token"
            ].help_text = "Leave it empty to keep the stored one."
        else:
            del self.fields["forget_token"]

    def perform(self) -> Done:
        changes = self.changes()
        if changes.pop("forget_token", False):
            changes = {"forge_token": "", "app_id": "", "app_key": ""} | changes
        if changes:
            sources.update_source(self.actor, self.subject, **changes)
        return Done("Saved." if changes else "Nothing was changed.")


class GraceInput(forms.Form):
    hours = forms.IntegerField(
        min_value=0,
        max_value=sources.MAX_GRACE_SECONDS // 3_600,
        initial=sources.ROTATION_GRACE_SECONDS // 3_600,
        label="Hours for which the old secret still works",
    )


class RotateSecret(GraceInput, OnSource):
    label = "Rotate secret"

    secret = _secret_field(label="New secret", help_text="Only if the sender makes its own. Otherwise leave it empty.")

    def perform(self) -> Done:
        grace, secret = self.cleaned_data["hours"] * 3_600, self.cleaned_data["secret"]
        source = sources.rotate_secret(self.actor, self.subject, grace_seconds=grace, secret=secret)
        return _with_secret("Paste the new secret into the sender's webhook settings.", source)


class DeleteSource(OnSource):
    label = "Delete source"
    explanation = "Its identities and deliveries go with it. Links and decisions stay."
    tone = "danger"

    def perform(self) -> Done:
        sources.delete_source(self.actor, self.subject)
        return Done(f"{self.subject} is deleted.", cells.list_url(WebhookSource))


class NewIdentity(OnSource):
    label = "Map a sender"
    explanation = "A sender decides nothing until it is mapped to a person or an agent."
    from_address = ("external_id", "login")

    external_id = forms.CharField(
        max_length=EXTERNAL_ID_LENGTH, label="Sender's id", help_text="On a forge, the account's number, not its name."
    )
    login = forms.CharField(
        max_length=EXTERNAL_ID_LENGTH,
        required=False,
        label="Login name",
        help_text="Optional, and only shown. The sender's deliveries keep it up to date.",
    )
    owner = forms.ChoiceField(label="Acts as")

    def prepare(self) -> None:
        self.offer("owner", [("", "Choose…"), *decider_choices(self.subject.company_id)])

    def perform(self) -> Done:
        owner = as_principal(self.cleaned_data["owner"])
        assert owner
        sender = {name: self.cleaned_data[name] for name in ("external_id", "login")}
        sources.add_identity(self.actor, self.subject, owner=owner, **sender)
        return Done("The sender is mapped. Replay a delivery to act on what they have already sent.")


class RemoveIdentity(ActionForm[ForgeIdentity]):
    label = "Remove identity"
    explanation = "What this sender writes then decides nothing."
    tone = "danger"

    @classmethod
    def authorize(cls, actor: Actor, identity: ForgeIdentity) -> None:
        OnSource.authorize(actor, identity.source)

    def perform(self) -> Done:
        sources.remove_identity(self.actor, self.subject)
        return Done("The identity is removed.", cells.url_of(self.subject.source))


class Replay(ActionForm[IncomingDelivery]):
    label = "Replay"
    explanation = "Baton acts on it again, as of when it was written. What has counted does not count twice."

    @classmethod
    def authorize(cls, actor: Actor, delivery: IncomingDelivery) -> None:
        authority.require_admin(actor, delivery.source.company_id, "replay a delivery")

    def perform(self) -> Done:
        replay(self.actor, self.subject)
        return Done("The delivery is queued again.")


class SourceAdmin(AdminsOnly[WebhookSource]):
    about = "A source lets people decide by commenting on a pull request, or from chat, mail or CI."
    ordering = ("name", "id")
    search_fields = ("name",)
    related = ("company",)
    filters = (listing.by_choice("provider", WebhookSource.Provider.choices),)
    columns = {
        "Source": lambda source: cells.link(source),
        "State": lambda source: cells.pill("active" if source.enabled else "disabled"),
        "Provider": lambda source: source.get_provider_display(),
        "Company": lambda source: source.company.name,
    }
    facts = {
        "Payload URL": lambda source: cells.mono(address_of(source)),
        "Answers on": lambda source: source.can_answer and source.forge_url,
        "Takes issues labelled": lambda source: source.issue_label,
        "The old secret ends": old_secrets_end,
    }
    add_form = NewSource
    action_forms = {"change": EditSource, "identity": NewIdentity, "rotate": RotateSecret, "delete": DeleteSource}

    def sections(self, request: HttpRequest, row: WebhookSource) -> dict[str, Any]:
        kinds = {"Identities": ForgeIdentity, "Latest deliveries": IncomingDelivery}
        return {"tables": [self.table(request, kind, title, Q(source=row), "Source") for title, kind in kinds.items()]}


class IdentityAdmin(AdminsOnly[ForgeIdentity]):
    company_path = "source__company"
    about = "Who each sender is in Baton. Map one on its source's page."
    ordering = ("login", "external_id", "id")
    search_fields = ("external_id", "login", "owner_user__username", "owner_agent__name")
    related = ("source", "owner_agent", "owner_user")
    columns = {
        "Sender": lambda identity: cells.link(identity),
        "Acts as": lambda identity: cells.who(identity.owner_agent, identity.owner_user),
        "Source": lambda identity: cells.link(identity.source),
    }
    action_forms = {"remove": RemoveIdentity}

    def title_of(self, row: ForgeIdentity) -> str:
        return f"Sender {row}"


class IncomingAdmin(AdminsOnly[IncomingDelivery]):
    company_path = "source__company"
    is_large = True
    about = "What each authentic delivery did, or why it did nothing."
    ordering = ("-created_at", "id")
    search_fields = ("issue__identifier__iexact", "sender__exact", "sender_login__iexact", "external_id__exact")
    search_help_text = "Issue, sender or delivery id"
    related = ("source", "issue")
    filters = (listing.by_choice("result", IncomingDelivery.Result.choices),)
    columns = {
        "Delivery": lambda delivery: cells.link(delivery, delivery.event or "delivery"),
        "Result": lambda delivery: cells.pill(delivery.result if delivery.processed_at else "waiting"),
        "Sender": lambda delivery: sender_label(delivery.sender, delivery.sender_login),
        "What happened": lambda delivery: delivery.detail,
        "Issue": lambda delivery: delivery.issue and cells.link(delivery.issue, delivery.issue.identifier),
        "Source": lambda delivery: cells.link(delivery.source),
        "Received": lambda delivery: cells.when(delivery.created_at),
    }
    facts = {
        "The sender's delivery id": lambda delivery: cells.mono(delivery.external_id),
        "Baton's reply failed": lambda delivery: delivery.reply_error,
    }
    action_forms = {"replay": Replay}

    def visible(self, actor: Actor) -> QuerySet[IncomingDelivery]:
        return super().visible(actor).defer("body", "issue__description", "issue__review_instructions")

    def title_of(self, row: IncomingDelivery) -> str:
        return f"Delivery from {row.source}"

    def buttons(self, actor: Actor, row: IncomingDelivery) -> list[Button]:
        query = urlencode({"external_id": row.sender, "login": row.sender_login, "next": cells.url_of(row)})
        map_sender = Button("Map this sender", f"{cells.url_of(row.source, 'identity')}?{query}", tone="primary")
        is_unmapped = row.result == IncomingDelivery.Result.UNMAPPED
        return [*([map_sender] if is_unmapped else []), *super().buttons(actor, row)]

    def sections(self, request: HttpRequest, row: IncomingDelivery) -> dict[str, Any]:
        start = Substr("body", 1, SHOWN_BYTES, output_field=BinaryField())
        body = bytes(IncomingDelivery.objects.filter(id=row.id).values_list(start, flat=True).first() or b"")
        title = "Start of the body" if len(body) == SHOWN_BYTES else "Body"
        return {"listings": {title: body.decode(errors="replace")}, "is_changing": not row.processed_at}
