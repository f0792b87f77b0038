"""The keys of agents and people."""

from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet

from reviews import limits
from reviews.actions.keys import create_agent_key, create_person_key, revoke_key
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Agent, ApiKey, Person
from tracker.admin import cells, listing
from tracker.admin.base import Button, DeskAdmin
from tracker.admin.forms import ActionForm, Done

STATES = {"active": ("Active", Q(revoked_at=None)), "revoked": ("Revoked", ~Q(revoked_at=None))}


class KeyInputs(forms.Form):
    name = forms.CharField(max_length=limits.NAME_LENGTH, initial="default", help_text="Say where it will be used.")


class NewAgentKey(KeyInputs, ActionForm[Agent]):
    label = "Make a key"
    explanation = "With its key, an agent reads and opens runs."

    @classmethod
    def applies(cls, agent: Agent) -> bool:
        return not agent.retired_at

    @classmethod
    def authorize(cls, actor: Actor, agent: Agent) -> None:
        authority.require_admin(actor, agent.company_id, "issue an agent's key")

    def perform(self) -> Done:
        _, token = create_agent_key(self.actor, self.subject, name=self.cleaned_data["name"])
        start = f"BATON_URL={settings.BATON_PUBLIC_URL} BATON_AGENT_KEY={token} baton work -- YOUR_COMMAND"
        return Done(f"{self.subject} has a new key.", secrets={"Key": token, "Put the agent to work": start})


class NewPersonKey(KeyInputs, ActionForm[Person]):
    label = "Make a key"
    explanation = "A person's key acts as them in the API, in all of their companies."

    @classmethod
    def applies(cls, person: Person) -> bool:
        return person.is_active

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        authority.require_self(actor, person.id)

    def perform(self) -> Done:
        _, token = create_person_key(self.actor, self.subject, name=self.cleaned_data["name"])
        return Done(f"{self.subject} has a new key.", secrets={"Key": token})


class RevokeKey(ActionForm[ApiKey]):
    label = "Revoke key"
    explanation = "It stops working at once, and the runs that it opened are cancelled. This cannot be undone."
    tone = "danger"

    @classmethod
    def applies(cls, key: ApiKey) -> bool:
        return key.revoked_at is None

    @classmethod
    def authorize(cls, actor: Actor, key: ApiKey) -> None:
        authority.require_key_manager(actor, key)

    def perform(self) -> Done:
        revoke_key(self.actor, self.subject)
        return Done("The key is revoked.")


class KeyAdmin(DeskAdmin[ApiKey]):
    company_path = "owner_agent__company"
    about = "A key is shown once, when it is made. Make an agent's key on the agent's page."
    ordering = ("-created_at", "id")
    search_fields = ("name", "prefix", "owner_agent__name", "owner_user__username")
    related = ("owner_agent", "owner_user")
    filters = (listing.pick("state", lambda actor: STATES),)
    columns = {
        "Key": lambda key: cells.link(key),
        "Starts with": lambda key: cells.mono(f"{key.prefix}…") if key.prefix else "Not recorded",
        "Owner": lambda key: cells.who(key.owner_agent, key.owner_user),
        "State": lambda key: cells.pill("revoked" if key.revoked_at else "active"),
        "Last used": lambda key: cells.when(key.last_used_at) or ("Never" if key.prefix else "Not recorded"),
        "Made": lambda key: cells.when(key.created_at),
    }
    facts = {"Revoked": lambda key: cells.when(key.revoked_at)}
    action_forms = {"revoke": RevokeKey}

    def visible(self, actor: Actor) -> QuerySet[ApiKey]:
        personal = Q(owner_user__isnull=False) if actor.is_instance_admin else Q(owner_user=actor.user_id)
        return ApiKey.objects.filter(personal | Q(owner_agent__company__in=actor.company_ids))

    def list_buttons(self, actor: Actor) -> list[Button]:
        return [Button("Make a key for yourself", cells.url_of(Person(id=actor.id), "key"), tone="primary")]
