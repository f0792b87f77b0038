"""Inviting people into a company."""

from typing import Any

from django import forms
from django.conf import settings
from django.utils.html import format_html

from reviews import limits
from reviews.actions import invitations
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Company, Role
from reviews.models.logins import Invitation
from tracker.admin import cells
from tracker.admin.base import Table, table_of
from tracker.admin.forms import ActionForm, Done
from tracker.public_urls import invitation_url

ROLES = [
    (Role.MEMBER.value, "Member: files issues, comments and decides"),
    (Role.ADMIN.value, "Admin: also overrides, and manages agents and settings"),
    (Role.VIEWER.value, "Viewer: reads, and changes nothing"),
]


class Invite(ActionForm[Company]):
    label = "Invite someone"
    explanation = "You get a link that works once, for a week. Whoever opens it makes a login, or joins with their own."

    role = forms.ChoiceField(choices=ROLES)
    email = forms.EmailField(max_length=limits.EMAIL_LENGTH, required=False, label="E-mail address")

    @classmethod
    def authorize(cls, actor: Actor, company: Company) -> None:
        authority.require_member_manager(actor, company.id)

    def prepare(self) -> None:
        self.fields["email"].help_text = (
            "Baton mails the link to it. Leave it empty to pass the link on yourself."
            if settings.EMAIL_HOST
            else "Only to say whom it is for. This server sends no mail, so pass the link on yourself."
        )

    def perform(self) -> Done:
        role, email = self.cleaned_data["role"], self.cleaned_data["email"]
        by_mail = bool(email and settings.EMAIL_HOST)
        invitation = invitations.invite(self.actor, self.subject, role=role, email=email, by_mail=by_mail)
        message = "Nothing was mailed. Pass this link on to the person whom you invite."
        if by_mail:
            message = f"Baton is mailing this link to {email}. The company's page says whether that worked."
        return Done(message, secrets={"Invitation link": invitation_url(invitations.token_of(invitation))})


class WithdrawInvitation(ActionForm[Invitation]):
    label = "Withdraw invitation"
    explanation = "Its link stops working at once."
    tone = "danger"

    @classmethod
    def authorize(cls, actor: Actor, invitation: Invitation) -> None:
        authority.require_member_manager(actor, invitation.company_id)

    def perform(self) -> Done:
        invitations.withdraw(self.actor, self.subject)
        return Done("The invitation is withdrawn.")


def _mail(invitation: Invitation) -> str:
    if invitation.mail_failed:
        return cells.pill("failed", "Mail failed")
    return cells.pill("delivered", "Mailed") if invitation.mailed_at else cells.pill("none", "Not mailed")


def open_invitations(company: Company) -> Table:
    columns: dict[str, Any] = {
        "For": str,
        "Role": lambda invitation: cells.pill(invitation.role),
        "Mail": _mail,
        "Invited by": lambda invitation: cells.who(None, invitation.invited_by),
        "Expires": lambda invitation: cells.when(invitation.expires_at),
        "Change": lambda each: format_html('<a href="{}">Withdraw</a>', cells.url_of(company, f"withdraw-{each.id}")),
    }
    return table_of(
        "Open invitations", columns, invitations.still_open().filter(company=company).order_by("-created_at")
    )
