"""Letting a person into a company. Callers have settled authority, and hold the lock on logins."""

from typing import Any

from reviews.actors import Actor
from reviews.core import events
from reviews.models import Company, Membership, Person
from reviews.models.logins import Invitation
from reviews.queries.references import removals_from
from reviews.refusals import invalid
from reviews.staffing import identities, logins


def admit(actor: Actor, company: Company, person: Person, role: str, **details: Any) -> Membership:
    require_outsider(company, person)
    identities.end(actor, company, person.principal)  # earlier releases let a leaver keep them
    member = Membership.objects.create(company=company, user=person, role=role)
    events.record(actor, "member.added", company, userId=person.id, role=role, **details)
    return member


def require_outsider(company: Company, person: Person) -> None:
    if member := company.memberships.filter(user=person).first():
        raise invalid("username", f"{person} is already in this company, as {member.role}.")


def reuse(
    actor: Actor, company: Company, person: Person, *, confirmed: bool | None, email: str, password: str | None
) -> None:
    """A name that is taken may be meant for somebody new. Unless `confirmed` is None, it is never assumed not to be."""
    require_outsider(company, person)
    doubt = _why_in_doubt(company, person) or ("exists already" if confirmed is False else "")
    if doubt and not confirmed:
        advice = "For somebody new, choose another username. For the same person, confirm the existing login."
        raise invalid("existingLogin", f"The login {person} {doubt}. {advice}")
    if not person.is_active:
        logins.deactivate(actor, person)  # `is_active` may have been cleared by hand, which ends nothing for good
        person.is_active, person.email = True, email or person.email
        logins.save_with(person, password or None)
    elif password and not person.check_password(password):
        message = f"The login {person} exists and keeps its password. Leave the password out, or choose another name."
        raise invalid("password", message)
    elif email and email.casefold() != person.email.casefold():
        message = f"The login {person} exists and keeps its address. Leave the address out, or choose another name."
        raise invalid("email", message)


def _why_in_doubt(company: Company, person: Person) -> str:
    if not person.is_active:
        return "is deactivated"
    if removals_from(company.id).filter(details__userId=str(person.id)).exists():
        return "was removed from this company"
    # Anyone with an invitation chooses their own name, and could choose a newcomer's.
    return "has joined by an invitation" if Invitation.objects.filter(accepted_by=person).exists() else ""
