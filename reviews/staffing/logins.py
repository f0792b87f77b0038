"""Making a login, and ending all that lets it in."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models.functions import Now

from reviews import db
from reviews.actors import Actor
from reviews.core import events
from reviews.models import Person
from reviews.refusals import Code, Refusal


def lock() -> None:
    """Logins and memberships change one at a time, so that nothing is given to a person as they leave."""
    db.lock_names("people")


def lock_active(person: Person) -> Person:
    """The person as they are now."""
    lock()
    person = Person.objects.get(id=person.id)
    if not person.is_active:
        raise Refusal(Code.FORBIDDEN, f"The login {person} is deactivated.")
    return person


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Refusal(Code.INVALID_REQUEST, " ".join(error.messages)) from None


def give_password(person: Person, password: str | None) -> None:
    """Once it is saved, every session and reset link of the login is void, also if there is no password."""
    if password is not None:
        with _refusing():
            validate_password(password, person)
    person.set_password(password)


def save_with(person: Person, password: str | None) -> Person:
    give_password(person, password)
    with _refusing():
        person.full_clean()
    person.save()
    return person


def require_own_password(actor: Actor, password: str) -> None:
    """So that an unattended session cannot take a login over."""
    if not Person.objects.get(id__in=[actor.user_id]).check_password(password):
        raise Refusal(Code.FORBIDDEN, "That is not your current password.")


def end_other_ways_in(actor: Actor, person: Person) -> None:
    """All but the password."""
    keys = person.keys.filter(revoked_at=None)
    for key in keys:
        events.record_for_person(actor, "member.key_revoked", person.id, keyId=key.id)
    keys.update(revoked_at=Now())
    person.sign_ons.all().delete()


def deactivate(actor: Actor, person: Person) -> None:
    """Nothing is only suspended, so nothing comes back with the login."""
    end_other_ways_in(actor, person)
    give_password(person, None)
    person.is_active = person.is_superuser = False
    person.save(update_fields=["password", "is_active", "is_superuser"])
