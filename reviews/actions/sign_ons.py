"""Single sign-on. An account at the provider gets a login by an invitation, or from that login's own session."""

import itertools
import re
from dataclasses import dataclass

from django.db import transaction

from reviews import limits
from reviews.actions import invitations
from reviews.actors import Actor
from reviews.core import authority, events
from reviews.models import Membership, Person
from reviews.refusals import Code, Refusal
from reviews.staffing import logins


@dataclass(frozen=True)
class Account:
    """As the provider has vouched for it. The name and the address only fill in a new login."""

    issuer: str
    subject: str
    username: str = ""
    verified_email: str = ""


def person_of(account: Account) -> Person:
    if not (person := _owner(account)):
        raise Refusal(
            Code.FORBIDDEN,
            "No login here belongs to that account. Open your invitation, or log in with your password and connect "
            "the account on your own page.",
        )
    if not person.is_active:
        raise Refusal(Code.FORBIDDEN, "This login is deactivated.")
    return person


@transaction.atomic
def join(token: str, account: Account) -> Membership:
    logins.lock()
    if person := _owner(account):
        return invitations.accept(token, person)
    username = _free_username(account.username)
    member = invitations.accept_as_newcomer(token, username=username, email=account.verified_email, password=None)
    connect(member.user, account)
    return member


@transaction.atomic
def connect(person: Person, account: Account) -> None:
    """The caller has proved both to be theirs. It replaces the login's earlier account at this provider."""
    if logins.lock_active(person).password != person.password:
        raise Refusal(Code.FORBIDDEN, "The password has just been changed. Log in again.")
    if _owner(account) not in (None, person):
        raise Refusal(Code.ALREADY_LINKED, "That account belongs to another login here. Disconnect it there first.")
    person.sign_ons.update_or_create(issuer=account.issuer, defaults={"subject": account.subject})
    events.record_for_person(Actor.for_person(person), "member.sign_on_connected", person.id)


def require_may_disconnect(actor: Actor, person: Person) -> None:
    authority.require_self(actor, person.id)
    if actor.user_id == person.id and not person.has_usable_password():
        raise Refusal(Code.FORBIDDEN, "You have no password, so single sign-on is your only way in.")


@transaction.atomic
def disconnect(actor: Actor, person: Person) -> None:
    require_may_disconnect(actor, person)
    if not person.sign_ons.all().delete()[0]:
        raise Refusal(Code.STATUS_MISMATCH, "No account is connected to this login.")
    events.record_for_person(actor, "member.sign_on_disconnected", person.id)


def _owner(account: Account) -> Person | None:
    return Person.objects.filter(sign_ons__issuer=account.issuer, sign_ons__subject=account.subject).first()


def _free_username(wanted: str) -> str:
    stem = re.sub(r"[^\w.@+-]", "", Person.normalize_username(wanted))[: limits.NAME_LENGTH] or "person"
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return next(name for name in names if not invitations.is_taken(name))
