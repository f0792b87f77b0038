"""Changing a login's e-mail address and password."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from reviews.actors import Actor
from reviews.core import authority, events
from reviews.models import Person
from reviews.refusals import Code, Refusal


@transaction.atomic
def set_email(actor: Actor, person: Person, email: str) -> None:
    authority.require_self(actor, person.id)
    person.email = email
    person.save(update_fields=["email"])
    events.record_for_person(actor, "member.email_changed", person.id)


def set_password(actor: Actor, person: Person, password: str, *, own: str) -> None:
    """`own` is the actor's present password, so that an unattended session cannot take a login over."""
    authority.require_self(actor, person.id)
    if not Person.objects.get(id__in=[actor.user_id]).check_password(own):
        raise Refusal(Code.FORBIDDEN, "That is not your current password.")
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Refusal(Code.INVALID_REQUEST, " ".join(error.messages)) from None
    person.set_password(password)
    with transaction.atomic():
        person.save(update_fields=["password"])
        events.record_for_person(actor, "member.password_changed", person.id)
