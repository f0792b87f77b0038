"""Webhooks out: subscriptions, and what is owed to each."""

import re
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from reviews import limits
from reviews.actions import subscriptions
from reviews.actors import Actor
from reviews.models import Company
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from tracker.admin import cells, listing
from tracker.admin.base import AdminsOnly
from tracker.admin.forms import ActionForm, Done, EditForm

State = OutgoingDelivery.State
STATES = {
    "failing": ("With failed deliveries", Q(has_failures=True)),
    "active": ("Active", Q(enabled=True)),
    "disabled": ("Disabled", Q(enabled=False)),
}


class SubscriptionInputs(forms.Form):
    url = forms.CharField(max_length=limits.URL_LENGTH, label="Receiver's address")
    events = forms.CharField(
        max_length=4_000, required=False, help_text="Such as issue.decided, run.*. Leave it empty to get them all."
    )

    def clean_events(self) -> list[str]:
        return re.findall(r"[^\s,]+", self.cleaned_data["events"])


class NewSubscription(SubscriptionInputs, ActionForm[Company]):
    label = "Add a subscription"

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        subscriptions.require_admin(actor, company.id)

    def perform(self) -> Done:
        given = self.cleaned_data
        added = subscriptions.create_subscription(self.actor, self.subject, url=given["url"], events=given["events"])
        return Done("The receiver checks each delivery with this.", cells.url_of(added), {"Secret": added.secret})


class OnSubscription(ActionForm[Subscription]):
    @classmethod
    def authorize(cls, actor: Actor, subscription: Subscription) -> None:
        subscriptions.require_admin(actor, subscription.company_id)


class EditSubscription(SubscriptionInputs, OnSubscription, EditForm[Subscription]):
    enabled = forms.BooleanField(required=False)

    def prepare(self) -> None:
        self.initial = {"events": ", ".join(self.subject.events), "enabled": self.subject.enabled}
        # The address may hold the receiver's token, so it is not shown again.
        self.fields["url"].required = False
        self.fields["url"].help_text = f"Leave it empty to keep the present one, at {self.subject}."

    def perform(self) -> Done:
        if changes := self.changes():
            subscriptions.update_subscription(self.actor, self.subject, **changes)
        return Done("Saved." if changes else "Nothing was changed.")


class RedeliverFailed(OnSubscription):
    label = "Redeliver what failed"
    explanation = "Each failed delivery is sent again, with the same id and a new round of retries."

    @classmethod
    def applies(cls, subscription: Subscription) -> bool:
        return bool(vars(subscription)["has_failures"])

    def perform(self) -> Done:
        count = subscriptions.redeliver(self.actor, self.subject)
        return Done(f"{count:,} deliver{pluralize(count, 'y is,ies are')} queued again.")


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
    search_fields = ("events",)
    search_help_text = "Event"
    related = ("company",)
    filters = (listing.pick("state", lambda actor: STATES),)
    columns = {
        "Receiver": lambda subscription: cells.link(subscription),
        "State": lambda subscription: cells.pill("active" if subscription.enabled else "disabled"),
        "Deliveries": lambda subscription: (
            cells.pill("failed", "Some failed") if vars(subscription)["has_failures"] else ""
        ),
        "Events": lambda subscription: ", ".join(subscription.events) or "All",
        "Company": lambda subscription: subscription.company.name,
    }
    add_form = NewSubscription
    action_forms = {"change": EditSubscription, "redeliver": RedeliverFailed, "delete": DeleteSubscription}

    def visible(self, actor: Actor) -> QuerySet[Subscription]:
        failed = OutgoingDelivery.objects.filter(subscription=OuterRef("pk"), state=State.FAILED)
        return super().visible(actor).annotate(has_failures=Exists(failed))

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
