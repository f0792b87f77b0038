"""Inviting a person into a company, by a link that works once."""

from datetime import timedelta

from django.core import signing
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from procrastinate.contrib.django import app

from reviews import limits
from reviews.actors import Actor
from reviews.core import authority, events
from reviews.models import Company, Membership, Person, Role
from reviews.models.logins import Invitation
from reviews.queues import MAIL
from reviews.refusals import Code, Refusal, invalid
from reviews.staffing import admission, logins

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(actor: Actor, company: Company, *, role: str, email: str = "", by_mail: bool = False) -> Invitation:
    authority.require_member_manager(actor, company.id)
    logins.lock()
    if company.invitations.filter(created_at__gt=Now() - timedelta(days=1)).count() >= limits.INVITATIONS_A_DAY:
        raise Refusal(Code.RATE_LIMITED, f"A company may make {limits.INVITATIONS_A_DAY} invitations a day.")
    maker = Person.objects.get(id__in=[actor.user_id])
    invitation = Invitation.objects.create(
        company=company, role=role, email=email, invited_by=maker, expires_at=Now() + LIFETIME
    )
    events.record(actor, "member.invited", company, invitationId=invitation.id, role=role)
    if by_mail:
        app.configure_task("mail.invitation", queue=MAIL).defer(invitation_id=str(invitation.id))
    return invitation


@transaction.atomic
def withdraw(actor: Actor, invitation: Invitation) -> None:
    authority.require_member_manager(actor, invitation.company_id)
    logins.lock()
    if not Invitation.objects.filter(id=invitation.id, closed_at=None).update(closed_at=Now()):
        raise Refusal(Code.STATUS_MISMATCH, "This invitation has already been accepted or withdrawn.")
    events.record(actor, "member.invitation_withdrawn", invitation.company, invitationId=invitation.id)


def still_open() -> QuerySet[Invitation]:
    """Only while its maker could make it again, or a leaver could keep a way back in."""
    as_admin = Membership.objects.filter(company=OuterRef("company"), user=OuterRef("invited_by"), role=Role.ADMIN)
    may_invite = Q(Exists(as_admin)) | Q(invited_by__is_superuser=True)
    unused = Invitation.objects.filter(closed_at=None, expires_at__gt=Now())
    return unused.filter(may_invite, invited_by__is_active=True).select_related("company", "invited_by")


def token_of(invitation: Invitation) -> str:
    """Signed and not stored, so that neither a row nor a queued mail holds it."""
    return _signer().sign(invitation.id.hex)


def find(token: str) -> Invitation:
    try:
        return still_open().get(id=_signer().unsign(token))
    except (signing.BadSignature, Invitation.DoesNotExist):
        raise Refusal(Code.NOT_FOUND, "This invitation is used, withdrawn or expired. Ask for another.") from None


def _signer() -> signing.Signer:
    return signing.Signer(salt="baton.invitation", sep=".")


@transaction.atomic
def accept(token: str, person: Person) -> Membership:
    """With a login that the caller has proved to be theirs."""
    person = logins.lock_active(person)
    invitation = find(token)
    Invitation.objects.filter(id=invitation.id).update(closed_at=Now(), accepted_by=person)
    actor = Actor.for_person(person)
    return admission.admit(actor, invitation.company, person, invitation.role, invitationId=invitation.id)


@transaction.atomic
def accept_as_newcomer(token: str, *, username: str, email: str, password: str | None) -> Membership:
    logins.lock()
    find(token)  # first, so that nobody else learns which names are taken
    if is_taken(username):
        raise invalid("username", "That username is taken. Choose another, or if it is yours, log in first.")
    return accept(token, logins.save_with(Person(username=username, email=email), password))


def is_taken(username: str) -> bool:
    """In any case of letters, so that nobody passes for a colleague."""
    return Person.objects.filter(username__iexact=Person.normalize_username(username)).exists()
