"""The first start."""

import secrets
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction

from reviews import db
from reviews.actions.companies import create_company
from reviews.actions.keys import create_person_key
from reviews.actors import Actor
from reviews.models import Company, Person


@dataclass(frozen=True)
class Installation:
    username: str
    password: str = field(repr=False)
    token: str = field(repr=False)
    user_id: UUID
    company_id: UUID


@transaction.atomic
def ensure_installed() -> Installation | None:
    """Create the first company and its instance admin, unless there is a company already."""
    db.lock_names("installation")
    if Company.objects.exists():
        return None
    password = secrets.token_urlsafe(15)
    # `createsuperuser` may have got here first.
    taken = Person.objects.filter(username="admin").exists()
    person = Person.objects.create_superuser(f"admin-{secrets.token_hex(2)}" if taken else "admin", password=password)
    actor = Actor.for_person(person)
    company = create_company(actor, name="My company", issue_prefix="BAT")
    _, token = create_person_key(actor, person, name="First start")
    return Installation(person.username, password, token, person.id, company.id)
