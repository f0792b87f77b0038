"""Members of companies, and the logins behind them."""

from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse

from reviews import limits
from reviews.actions import resets, sign_ons
from reviews.actions.companies import add_member, set_member_role
from reviews.actions.departures import deactivate_login, require_may_deactivate
from reviews.actions.logins import set_email, set_password
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import ApiKey, Company, Membership, Person, Role
from reviews.queries.lookups import managed_companies
from tracker.admin import cells, listing
from tracker.admin.access import actor_of
from tracker.admin.account.shared import NewPassword, lift_lockout, password_field
from tracker.admin.base import Button, DeskAdmin, button
from tracker.admin.forms import ActionForm, Done, EditForm
from tracker.admin.pages.departures import RemoveMember
from tracker.admin.pages.invitations import ROLES, Invite
from tracker.admin.pages.keys import NewPersonKey
from tracker.admin.pickers import company_labels
from tracker.public_urls import reset_url


class NewMember(ActionForm[Company]):
    label = "Add a member"
    explanation = "You choose their username and password. To let them choose, invite them instead."

    username = forms.CharField(max_length=limits.USERNAME_LENGTH, widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=ROLES)
    email = forms.EmailField(max_length=limits.EMAIL_LENGTH, required=False, label="E-mail address")
    password = password_field(
        required=False, help_text="Without one, a new person cannot log in until you make them a reset link."
    )
    existing_login = forms.BooleanField(
        required=False,
        label="This person has a login here already",
        help_text="It keeps its password and address. A deactivated one comes back, with the password above.",
    )

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_instance_admin(actor, "add a member")

    def perform(self) -> Done:
        given = {name: self.cleaned_data[name] for name in ("username", "role", "email", "existing_login")}
        member = add_member(self.actor, self.subject, **given, password=self.cleaned_data["password"] or None)
        return Done(f"{member} is now in {self.subject}.", cells.url_of(member))


class ChangeRole(EditForm[Membership]):
    label = "Change role"

    role = forms.ChoiceField(choices=ROLES)

    @classmethod
    def authorize(cls, actor: Actor, member: Membership) -> None:
        authority.require_member_manager(actor, member.company_id)

    def prepare(self) -> None:
        self.initial = {"role": self.subject.role}

    def perform(self) -> Done:
        if role := self.changes().get("role"):
            set_member_role(self.actor, self.subject, role)
        return Done("Saved." if role else "Nothing was changed.")


class MakeResetLink(ActionForm[Membership]):
    label = "Make a reset link"
    explanation = "Whoever holds it can set this login's password, once, within a day. Give it to nobody else."

    @classmethod
    def authorize(cls, actor: Actor, member: Membership) -> None:
        authority.require_member_manager(actor, member.company_id)
        authority.require_login_manager(actor, member.user)

    def perform(self) -> Done:
        link = reset_url(resets.make_link(self.actor, self.subject.user))
        return Done(
            f"Pass this on to {self.subject}. Their password works until they use it.", secrets={"Reset link": link}
        )


class Deactivate(ActionForm[Person]):
    label = "Deactivate login"
    explanation = (
        "It leaves every company, and its sessions, keys, password, single sign-on and forge identities end for good. "
        "Each company's admins can then name a successor."
    )
    tone = "danger"

    @classmethod
    def applies(cls, person: Person) -> bool:
        return person.is_active

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        require_may_deactivate(actor, person)

    def perform(self) -> Done:
        deactivate_login(self.actor, self.subject)
        return Done(f"{self.subject} is deactivated.")


class Disconnect(ActionForm[Person]):
    label = "Disconnect single sign-on"
    explanation = "The account at the provider can no longer log in here. Sessions that are open go on."

    @classmethod
    def applies(cls, person: Person) -> bool:
        return person.sign_ons.exists()

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        sign_ons.require_may_disconnect(actor, person)

    def perform(self) -> Done:
        sign_ons.disconnect(self.actor, self.subject)
        return Done("Single sign-on is disconnected.")


class ChangeEmail(EditForm[Person]):
    label = "Change e-mail address"
    explanation = "Baton writes to it when something waits for this person, and sends reset links to it."

    email = forms.EmailField(max_length=limits.EMAIL_LENGTH, required=False, label="E-mail address")
    current = password_field("current-password", label="Your own current password")

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        authority.require_self(actor, person.id)

    def prepare(self) -> None:
        self.initial = {"email": self.subject.email}
        if not Person.objects.get(id__in=[self.actor.user_id]).has_usable_password():
            del self.fields["current"]

    def untouched(self) -> set[str]:
        return super().untouched() - {"current"}

    def perform(self) -> Done:
        if "email" not in self.changes():
            return Done("Nothing was changed.")
        set_email(self.actor, self.subject, self.cleaned_data["email"], own=self.cleaned_data.get("current"))
        return Done("Saved.")


class ChangePassword(NewPassword, ActionForm[Person]):
    label = "Change password"
    explanation = "Every other session of this login ends."
    field_order = ["current"]

    current = password_field("current-password", label="Your own current password")

    @classmethod
    def applies(cls, person: Person) -> bool:
        return person.is_active

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        authority.require_self(actor, person.id)

    def perform(self) -> Done:
        set_password(self.actor, self.subject, self.cleaned_data["password"], own=self.cleaned_data["current"])
        lift_lockout(self.subject)
        return Done("The password is changed.")


class MemberAdmin(DeskAdmin[Membership]):
    about = "The people in your companies, and what each may do."
    ordering = ("user__username", "id")
    search_fields = ("user__username",)
    related = ("user", "company")
    filters = (listing.by_choice("role", Role.choices),)
    columns = {
        "Member": lambda member: cells.link(member, cells.who(None, member.user)),
        "Role": lambda member: cells.pill(member.role),
        "Company": lambda member: member.company.name,
        "Joined": lambda member: cells.when(member.created_at),
    }
    add_form = NewMember
    action_forms = {"change": ChangeRole, "reset": MakeResetLink, "remove": RemoveMember}

    def companies(self, actor: Actor) -> QuerySet[Company]:
        return managed_companies(actor)

    def visible(self, actor: Actor) -> QuerySet[Membership]:
        return Membership.objects.filter(company__in=managed_companies(actor))

    def buttons(self, actor: Actor, row: Membership) -> list[Button]:
        own, page = super().buttons(actor, row), cells.url_of(row)
        offered = {name: form for name, form in PersonAdmin.action_forms.items() if form.applies(row.user)}
        # After deactivating, this page is gone.
        login = [
            button(actor, form, row.user, name, "" if form is Deactivate else page) for name, form in offered.items()
        ]
        return sorted([*(each for each in login if not each.why), *own], key=lambda each: each.tone == "danger")

    def list_buttons(self, actor: Actor) -> list[Button]:
        invite = Button(Invite.label, f"{cells.list_url(Membership)}invite/", tone="primary")
        may_invite = any(not each.why for each in self._invite_buttons(actor))
        logins = [Button("All logins", cells.list_url(Person))] if actor.is_instance_admin else []
        return [*logins, *(replace(each, tone="") for each in super().list_buttons(actor)), *[invite] * may_invite]

    def get_urls(self) -> list[URLPattern]:
        return [path("invite/", self.admin_site.admin_view(self.invite_view)), *super().get_urls()]

    def invite_view(self, request: HttpRequest) -> HttpResponse:
        options = self._invite_buttons(actor_of(request))
        if len(options) == 1:
            return HttpResponseRedirect(options[0].url)
        return self.render(request, "desk/which_company.html", title=Invite.label, options=options)

    def _invite_buttons(self, actor: Actor) -> list[Button]:
        labels = company_labels(companies := self.companies(actor))
        return [replace(button(actor, Invite, each, "invite"), label=labels[each.id]) for each in companies]


class PersonAdmin(DeskAdmin[Person]):
    company_path = "memberships__company"
    ordering = ("username",)
    search_fields = ("username", "email")
    columns = {
        "Person": lambda person: cells.link(person, cells.who(None, person)),
        "State": lambda person: cells.pill("active" if person.is_active else "deactivated"),
        "E-mail address": lambda person: person.email or "None, so no mail is sent",
        "Instance admin": lambda person: "Yes" if person.is_superuser else "",
        "Last login": lambda person: cells.when(person.last_login),
    }
    facts = {"Single sign-on": lambda person: ", ".join(person.sign_ons.values_list("issuer", flat=True))}
    action_forms: dict[str, type[ActionForm[Person]]] = {
        "email": ChangeEmail,
        "password": ChangePassword,
        "key": NewPersonKey,
        "disconnect": Disconnect,
        "deactivate": Deactivate,
    }

    def buttons(self, actor: Actor, row: Person) -> list[Button]:
        buttons = [each for each in super().buttons(actor, row) if not (each.why and each.label == Deactivate.label)]
        if settings.BATON_OIDC_ISSUER and row.id == actor.user_id and row.has_usable_password():
            buttons.append(Button("Connect single sign-on", reverse("account:connect")))
        return buttons

    def visible(self, actor: Actor) -> QuerySet[Person]:
        return Person.objects.all() if actor.is_instance_admin else Person.objects.filter(id__in=[actor.user_id])

    def sections(self, request: HttpRequest, row: Person) -> dict[str, Any]:
        companies = self.table(request, Membership, "Companies", Q(user=row))
        return {"tables": [companies, self.table(request, ApiKey, "Keys", Q(owner_user=row), without="Owner")]}
