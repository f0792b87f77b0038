"""Setting a new password by a link, which is mailed to the person or passed on by an admin."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.db.models import Q
from procrastinate.contrib.django import app

from reviews.actors import Actor
from reviews.core import authority, events
from reviews.models import Person
from reviews.queues import MAIL
from reviews.refusals import Code, Refusal
from reviews.staffing import logins


@dataclass(frozen=True)
class Reset:
    person: Person
    # None if the person asked for it by mail.
    maker: Person | None = None

    @property
    def tokens(self) -> PasswordResetTokenGenerator:
        """Django's token is void once the password, the address or the last login changes."""
        generator = PasswordResetTokenGenerator()
        generator.key_salt += f":{self.maker.id if self.maker else ''}"
        return generator

    def new_token(self) -> str:
        return f"{self.person.id.hex}.{self.maker.id.hex if self.maker else ''}.{self.tokens.make_token(self.person)}"


def ask_by_mail(name: str) -> None:
    """Only the job looks the name up, so neither an answer nor its speed tells whether there is such a login."""
    app.configure_task("mail.reset", queue=MAIL, lock=f"reset:{name.casefold()}").defer(name=name)


def resettable(name: str) -> list[Person]:
    """By username or address. A login without a password is not given one on the word of a mailbox."""
    named = Q(username=Person.normalize_username(name)) | Q(email__iexact=name)
    return [
        each for each in Person.objects.filter(named, is_active=True).exclude(email="") if each.has_usable_password()
    ]


@transaction.atomic
def make_link(actor: Actor, person: Person) -> str:
    """Returns its token."""
    person = logins.lock_active(person)
    authority.require_login_manager(actor, person)
    events.record_for_person(actor, "member.reset_link_made", person.id)
    return Reset(person, Person.objects.get(id__in=[actor.user_id])).new_token()


def find(token: str) -> Reset:
    """An admin's link works only while they could make it again."""
    try:
        person_id, maker_id, proof = token.split(".")
        people = Person.objects.filter(is_active=True)
        reset = Reset(people.get(id=UUID(person_id)), people.get(id=UUID(maker_id)) if maker_id else None)
        if reset.maker:
            authority.require_login_manager(Actor.for_person(reset.maker), reset.person)
        if reset.tokens.check_token(reset.person, proof):
            return reset
    except (ValueError, Person.DoesNotExist, Refusal):
        pass
    raise Refusal(Code.NOT_FOUND, "This link is used, expired or no longer valid. Ask for another.")


@transaction.atomic
def reset_password(token: str, password: str, *, end_other_ways_in: bool) -> Person:
    logins.lock()
    reset = find(token)
    person, actor = reset.person, Actor.for_person(reset.person)
    logins.give_password(person, password)
    person.reset_mailed_at = None
    person.save(update_fields=["password", "reset_mailed_at"])
    if end_other_ways_in:
        logins.end_other_ways_in(actor, person)
    events.record_for_person(actor, "member.password_changed", person.id, linkBy=reset.maker and reset.maker.id)
    return person
