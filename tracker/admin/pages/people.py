"""Members of companies, and the logins behind them."""

from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from reviews import limits
from reviews.actions.companies import add_member, remove_member, set_member_role
from reviews.actions.logins import set_email, set_password
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import ApiKey, Company, Membership, Person, Role
from reviews.queries.lookups import managed_companies
from tracker.admin import cells, listing
from tracker.admin.base import Button, DeskAdmin, button
from tracker.admin.forms import ActionForm, Done, EditForm
from tracker.admin.pages.keys import NewPersonKey

ROLES = [
    (Role.MEMBER.value, "Member: files issues, comments and decides"),
    (Role.ADMIN.value, "Admin: also overrides, and manages agents and settings"),
    (Role.VIEWER.value, "Viewer: reads, and changes nothing"),
]


def password_field(autocomplete: str = "new-password", **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(max_length=limits.PASSWORD_LENGTH, strip=False, widget=widget, **options)


class NewMember(ActionForm[Company]):
    label = "Add a member"
    explanation = "A username that already has a login keeps its password and e-mail address."

    username = forms.CharField(max_length=limits.USERNAME_LENGTH, widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=ROLES)
    email = forms.EmailField(max_length=limits.EMAIL_LENGTH, required=False, label="E-mail address")
    password = password_field(required=False, help_text="Without one, a new person cannot log in here.")

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_instance_admin(actor, "add a member")

    def perform(self) -> Done:
        given = {name: self.cleaned_data[name] for name in ("username", "role", "email")}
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


class RemoveMember(ActionForm[Membership]):
    label = "Remove member"
    explanation = "They lose sight of this company, and the reviews that wait for them go to someone else."
    tone = "danger"

    @classmethod
    def authorize(cls, actor: Actor, member: Membership) -> None:
        authority.require_member_manager(actor, member.company_id)

    def perform(self) -> Done:
        remove_member(self.actor, self.subject)
        return Done(f"{self.subject} is no longer in {self.subject.company}.", cells.list_url(Membership))


class ChangeEmail(EditForm[Person]):
    label = "Change e-mail address"
    explanation = "Baton writes to it when a stage waits for this person, if the server has mail set up."

    email = forms.EmailField(max_length=limits.EMAIL_LENGTH, required=False, label="E-mail address")

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        authority.require_self(actor, person.id)

    def prepare(self) -> None:
        self.initial = {"email": self.subject.email}

    def perform(self) -> Done:
        if changes := self.changes():
            set_email(self.actor, self.subject, changes["email"])
        return Done("Saved." if changes else "Nothing was changed.")


class ChangePassword(ActionForm[Person]):
    label = "Change password"
    explanation = "Every other session of this login ends."

    current = password_field("current-password", label="Your own current password")
    password = password_field(label="New password")
    again = password_field(label="New password, again")

    @classmethod
    def authorize(cls, actor: Actor, person: Person) -> None:
        authority.require_self(actor, person.id)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")

    def perform(self) -> Done:
        set_password(self.actor, self.subject, self.cleaned_data["password"], own=self.cleaned_data["current"])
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
    action_forms = {"change": ChangeRole, "remove": RemoveMember}

    def companies(self, actor: Actor) -> QuerySet[Company]:
        return managed_companies(actor)

    def visible(self, actor: Actor) -> QuerySet[Membership]:
        return Membership.objects.filter(company__in=managed_companies(actor))

    def buttons(self, actor: Actor, row: Membership) -> list[Button]:
        own, page = super().buttons(actor, row), cells.url_of(row)
        login = [button(actor, form, row.user, name, page) for name, form in PersonAdmin.action_forms.items()]
        return [*(each for each in login if not each.why), *own]


class PersonAdmin(DeskAdmin[Person]):
    company_path = "memberships__company"
    ordering = ("username",)
    search_fields = ("username", "email")
    columns = {
        "Person": lambda person: cells.link(person, cells.who(None, person)),
        "E-mail address": lambda person: person.email or "None, so no mail is sent",
        "Instance admin": lambda person: "Yes" if person.is_superuser else "",
        "Last login": lambda person: cells.when(person.last_login),
    }
    action_forms: dict[str, type[ActionForm[Person]]] = {
        "email": ChangeEmail,
        "password": ChangePassword,
        "key": NewPersonKey,
    }

    def visible(self, actor: Actor) -> QuerySet[Person]:
        return Person.objects.all() if actor.is_instance_admin else Person.objects.filter(id__in=[actor.user_id])

    def sections(self, request: HttpRequest, row: Person) -> dict[str, Any]:
        companies = self.table(request, Membership, "Companies", Q(user=row))
        return {"tables": [companies, self.table(request, ApiKey, "Keys", Q(owner_user=row), without="Owner")]}
