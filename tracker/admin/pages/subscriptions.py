"""Webhooks out: subscriptions, and what is owed to each."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from reviews import limits
from reviews.actions import subscriptions
from reviews.actors import Actor
from reviews.core import event_names
from reviews.models import Company
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queries.subscriptions import IN_TROUBLE, with_health
from tracker.admin import cells, listing
from tracker.admin.base import AdminsOnly
from tracker.admin.forms import ActionForm, Choices, Done, EditForm
from tracker.admin.pages.sources import GraceInput, old_secrets_end

State = OutgoingDelivery.State
STATES = {
    "failing": ("With failed deliveries", IN_TROUBLE),
    "active": ("Active", Q(enabled=True)),
    "disabled": ("Disabled", Q(enabled=False)),
}


def _event_label(pattern: str) -> str:
    return pattern if event_names.is_known(pattern) else f"{pattern} (no such event)"


def event_choices(stored: Sequence[str] = ()) -> list[tuple[str, Choices]]:
    """By topic. Whatever else the API has stored is offered too, so that it can be seen and taken off."""
    others = [each for each in dict.fromkeys(stored) if each not in event_names.NAMES + event_names.WILDCARDS]
    topics = {"Others": others, "All of a kind": event_names.WILDCARDS, **event_names.BY_TOPIC}
    return [(topic, [(name, _event_label(name)) for name in names]) for topic, names in topics.items() if names]


def _health(subscription: Subscription) -> str:
    if vars(subscription)["last_error"]:
        return cells.pill("failed", "Failing")
    return cells.pill("failed", "Some failed") if vars(subscription)["has_failures"] else ""


def _queued(count: int) -> Done:
    return Done(f"{count:,} deliver{pluralize(count, 'y is,ies are')} queued again.")


class EventPicker(forms.CheckboxSelectMultiple):
    template_name = "desk/event_picker.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        groups = context["widget"]["optgroups"]
        topics = [(topic, options, sum(each["selected"] for each in options)) for topic, options, _ in groups]
        return {**context, "topics": topics}


class SubscriptionInputs(forms.Form):
    name = forms.CharField(max_length=limits.NAME_LENGTH, required=False, help_text="With none, its host is shown.")
    url = forms.CharField(max_length=limits.URL_LENGTH, label="Receiver's address")
    events = forms.MultipleChoiceField(
        choices=event_choices,
        widget=EventPicker,
        required=False,
        help_text=f"Tick up to {subscriptions.MAX_PATTERNS}, or none to get them all.",
    )

    def clean_events(self) -> list[str]:
        return list(dict.fromkeys(self.cleaned_data["events"]))


class NewSubscription(SubscriptionInputs, ActionForm[Company]):
    label = "Add a subscription"

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        subscriptions.require_admin(actor, company.id)

    def perform(self) -> Done:
        given = {name: self.cleaned_data[name] for name in SubscriptionInputs.base_fields}
        added = subscriptions.create_subscription(self.actor, self.subject, **given)
        return Done("The receiver checks each delivery with this.", cells.url_of(added), {"Secret": added.secret})


class OnSubscription(ActionForm[Subscription]):
    @classmethod
    def authorize(cls, actor: Actor, subscription: Subscription) -> None:
        subscriptions.require_admin(actor, subscription.company_id)


class EditSubscription(SubscriptionInputs, OnSubscription, EditForm[Subscription]):
    enabled = forms.BooleanField(required=False)

    def prepare(self) -> None:
        stored, choices = self.subject.events, event_choices(self.subject.events)
        cast(forms.ChoiceField, self.fields["events"]).choices = choices
        # In the order in which a browser sends them, or they would look changed.
        ticked = [name for _, group in choices for name, _ in group if name in stored]
        self.initial = {"name": self.subject.name, "events": ticked, "enabled": self.subject.enabled}
        # The address may hold the receiver's token, so it is not shown again.
        self.fields["url"].required = False
        self.fields["url"].help_text = f"Leave it empty to keep the present one, at {self.subject.host}."

    def perform(self) -> Done:
        if not (changes := self.changes()):
            return Done("Nothing was changed.")
        saved = subscriptions.update_subscription(self.actor, self.subject, **changes)
        is_moved = saved.url != self.subject.url and saved.deliveries.filter(state=State.PENDING).exists()
        return Done("Saved. What waited is being sent to the new address." if is_moved else "Saved.")


class RotateSubscriptionSecret(GraceInput, OnSubscription):
    label = "Rotate secret"
    explanation = "Until the old secret ends, each delivery is signed with both."

    def perform(self) -> Done:
        rotated = subscriptions.rotate_secret(
            self.actor, self.subject, grace_seconds=self.cleaned_data["hours"] * 3_600
        )
        return Done("Give the receiver its new secret.", cells.url_of(rotated), {"Secret": rotated.secret})


class SendNow(OnSubscription):
    label = "Send now"
    explanation = "For a receiver that has been mended. What waits is sent at once, with a new round of retries."

    @classmethod
    def applies(cls, subscription: Subscription) -> bool:
        return bool(vars(subscription)["last_error"])

    def perform(self) -> Done:
        return _queued(subscriptions.send_now(self.actor, self.subject))


class RedeliverFailed(OnSubscription):
    label = "Redeliver what failed"
    explanation = "Each failed delivery is sent again, with the same id and a new round of retries."

    @classmethod
    def applies(cls, subscription: Subscription) -> bool:
        return bool(vars(subscription)["has_failures"])

    def perform(self) -> Done:
        return _queued(subscriptions.redeliver(self.actor, self.subject))


class DeleteSubscription(OnSubscription):
    label = "Delete subscription"
    explanation = "What is still owed to it is dropped."
    tone = "danger"

    def perform(self) -> Done:
        subscriptions.delete_subscription(self.actor, self.subject)
        return Done("The subscription is deleted.", cells.list_url(Subscription))


class Redeliver(ActionForm[OutgoingDelivery]):
    label = "Redeliver"
    explanation = "It is sent again, with the same id and a new round of retries."

    @classmethod
    def authorize(cls, actor: Actor, delivery: OutgoingDelivery) -> None:
        OnSubscription.authorize(actor, delivery.subscription)

    def perform(self) -> Done:
        subscriptions.redeliver(self.actor, self.subject.subscription, self.subject.id)
        return Done("The delivery is queued again.")


class SubscriptionAdmin(AdminsOnly[Subscription]):
    about = "A subscription sends a company's events to your own server, as signed Standard Webhooks."
    ordering = ("created_at", "id")
    search_fields = ("name", "events")
    search_help_text = "Name or event"
    related = ("company",)
    filters = (listing.pick("state", lambda actor: STATES),)
    columns = {
        "Receiver": lambda subscription: cells.link(subscription),
        "State": lambda subscription: cells.pill("active" if subscription.enabled else "disabled"),
        "Deliveries": _health,
        "Events": lambda subscription: ", ".join(map(_event_label, subscription.events)) or "All",
        "Company": lambda subscription: subscription.company.name,
    }
    facts = {
        "Host": lambda subscription: cells.mono(subscription.host),
        "Last error": lambda subscription: vars(subscription)["last_error"],
        "Failing since": lambda subscription: cells.when(subscription.failing_since),
        "The old secret ends": old_secrets_end,
    }
    add_form = NewSubscription
    action_forms = {
        "change": EditSubscription,
        "send": SendNow,
        "redeliver": RedeliverFailed,
        "rotate": RotateSubscriptionSecret,
        "delete": DeleteSubscription,
    }

    def visible(self, actor: Actor) -> QuerySet[Subscription]:
        return with_health(super().visible(actor))

    def sections(self, request: HttpRequest, row: Subscription) -> dict[str, Any]:
        return {"tables": [self.table(request, OutgoingDelivery, "Latest deliveries", Q(subscription=row), "Receiver")]}


class OutgoingAdmin(AdminsOnly[OutgoingDelivery]):
    company_path = "subscription__company"
    is_large = True
    about = "Each event that was sent to a subscription, or is still owed to it."
    ordering = ("-created_at", "id")
    search_fields = ("event__action__exact",)
    search_help_text = "Event, such as issue.decided"
    related = ("subscription", "event")
    filters = (listing.by_choice("state", State.choices),)
    columns = {
        "Event": lambda delivery: cells.link(delivery, cells.mono(delivery.event.action)),
        "State": lambda delivery: cells.pill(delivery.state),
        "Last answer": lambda delivery: delivery.last_error or delivery.last_status,
        "Attempts": lambda delivery: delivery.attempts,
        "Receiver": lambda delivery: cells.link(delivery.subscription),
        "Queued": lambda delivery: cells.when(delivery.created_at),
    }
    facts = {
        "Last attempt": lambda delivery: cells.when(delivery.last_attempt_at),
        "Next attempt": lambda delivery: cells.when(delivery.next_attempt_at),
        "webhook-id": lambda delivery: cells.mono(delivery.id),
    }
    action_forms = {"redeliver": Redeliver}

    def visible(self, actor: Actor) -> QuerySet[OutgoingDelivery]:
        return super().visible(actor).defer("event__details")

    def title_of(self, row: OutgoingDelivery) -> str:
        return f"{row.event.action} to {row.subscription}"

    def sections(self, request: HttpRequest, row: OutgoingDelivery) -> dict[str, Any]:
        return {"is_changing": row.state == State.PENDING}
