"""The people in a company."""

from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.companies import add_member, remove_member, set_member_role
from reviews.models import Company, Membership, Role
from reviews.queries.lookups import by_id, managed_companies
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class MemberUpdate(inputs.Body):
    role = inputs.Choice(Role.values)


class NewMember(inputs.Body):
    username = inputs.Text(limits.USERNAME_LENGTH)
    role = inputs.Choice(Role.values, default=Role.MEMBER.value)
    email = inputs.OptionalText(limits.EMAIL_LENGTH)
    password = inputs.Text(
        limits.PASSWORD_LENGTH,
        required=False,
        help_text="For the admin site. An active login keeps its own, and refuses another.",
    )
    existing_login = serializers.BooleanField(
        required=False,
        help_text="True if the username must be taken, and false if it must not. "
        "True is needed for a login that is deactivated, was removed from this company, or has accepted an invitation.",
    )


class MemberPage(inputs.Page):
    email = inputs.Text(limits.EMAIL_LENGTH, required=False, help_text="Only those who have this address.")


class MemberShape(TypedDict):
    userId: UUID
    username: str
    role: str


def shape(row: Membership) -> MemberShape:
    return {"userId": row.user_id, "username": row.user.username, "role": row.role}


def find_member(company: Company, user: str) -> Membership:
    return by_id(company.memberships.select_related("user"), user, "member", column="user_id")


class MembersEndpoint(Endpoint):
    def find(self, name: str, reference: str) -> object:
        if name == "company":
            return by_id(managed_companies(self.actor), reference, "company")
        return super().find(name, reference)


class Members(MembersEndpoint):
    @operation(query=MemberPage)
    def get(self, company: Company, query: dict[str, Any]) -> list[MemberShape]:
        """List the company's people."""
        rows = company.memberships.select_related("user").order_by("created_at")
        if "email" in query:
            rows = rows.filter(user__email__iexact=query["email"])
        return [shape(row) for row in rows[inputs.page(query)]]

    @operation(201, body=NewMember)
    def post(self, company: Company, body: dict[str, Any]) -> MemberShape:
        """Add a person, creating their login if the name is new. Takes an instance admin."""
        return shape(add_member(self.actor, company, **body))


class OneMember(MembersEndpoint):
    @operation(body=MemberUpdate)
    def patch(self, company: Company, user: str, body: dict[str, Any]) -> MemberShape:
        """Change a person's role. Takes an admin."""
        return shape(set_member_role(self.actor, find_member(company, user), body["role"]))

    @operation()
    def delete(self, company: Company, user: str) -> None:
        """Take a person out of the company, and deactivate their login if it was their last. Takes an admin."""
        remove_member(self.actor, find_member(company, user))


urlpatterns = [
    path("companies/<company>/members", Members.as_view()),
    path("companies/<company>/members/<user>", OneMember.as_view()),
]
