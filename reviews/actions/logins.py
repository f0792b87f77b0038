"""Changing a login's e-mail address and password."""

from django.db import transaction

from reviews.actors import Actor
from reviews.core import authority, events
from reviews.models import Person
from reviews.staffing import logins


@transaction.atomic
def set_email(actor: Actor, person: Person, email: str, *, own: str | None = None) -> None:
    """Reset links go to it, so a session gives `own`, the actor's present password."""
    authority.require_self(actor, person.id)
    if own is not None:
        logins.require_own_password(actor, own)
    person.email = email
    person.save(update_fields=["email"])
    events.record_for_person(actor, "member.email_changed", person.id)


def set_password(actor: Actor, person: Person, password: str, *, own: str) -> None:
    """`own` is the actor's present password."""
    authority.require_self(actor, person.id)
    logins.require_own_password(actor, own)
    logins.give_password(person, password)
    with transaction.atomic():
        logins.lock_active(person)
        person.save(update_fields=["password"])
        events.record_for_person(actor, "member.password_changed", person.id)
