"""Issuing and revoking keys."""

import logging

from django.db import DatabaseError, transaction
from django.db.models.functions import Now

from reviews import tokens
from reviews.actions.runs import UNENDED, stop_runs
from reviews.actors import Actor
from reviews.core import authority, events
from reviews.costs import budgets
from reviews.models import Agent, ApiKey, Person
from reviews.principals import Principal, columns
from reviews.queries.credentials import USE_IS_NEWS
from reviews.staffing import logins

logger = logging.getLogger(__name__)


@transaction.atomic
def create_agent_key(actor: Actor, agent: Agent, *, name: str) -> tuple[ApiKey, str]:
    """Returns the key and its token, which is not stored."""
    authority.require_admin(actor, agent.company_id, "issue an agent's key")
    authority.require_not_retired(budgets.lock_agent(agent.id))
    key, token = _issue(agent.principal, name)
    events.record(actor, "agent.key_created", agent, keyId=key.id, name=name)
    return key, token


@transaction.atomic
def create_person_key(actor: Actor, person: Person, *, name: str) -> tuple[ApiKey, str]:
    """A person's key acts as them in all of their companies, so a company's admin cannot issue one."""
    authority.require_self(actor, person.id)
    key, token = _issue(logins.lock_active(person).principal, name)
    events.record_for_person(actor, "member.key_created", key.owner_user_id, keyId=key.id)
    return key, token


@transaction.atomic
def revoke_key(actor: Actor, key: ApiKey) -> None:
    """Revoking an agent's key cancels the runs that it opened."""
    authority.require_key_manager(actor, key)
    agent = Agent.objects.select_for_update(no_key=True).filter(keys=key).first()
    if not ApiKey.objects.filter(id=key.id, revoked_at=None).update(revoked_at=Now()):
        return
    if agent:
        events.record(actor, "agent.key_revoked", agent, keyId=key.id)
        opened = agent.runs.filter(key=key, status__in=UNENDED)
        stop_runs(actor, opened.values_list("id", flat=True), reason="key_revoked")
    else:
        events.record_for_person(actor, "member.key_revoked", key.owner_user_id, keyId=key.id)


def note_use(token: str) -> None:
    """It neither waits for the key's row nor fails the request, which may only want to read from a full disk."""
    due = ApiKey.objects.filter(USE_IS_NEWS, token_hash=tokens.hash_token(token))
    try:
        with transaction.atomic():
            free = due.select_for_update(no_key=True, skip_locked=True).values("id")
            ApiKey.objects.filter(id__in=free).update(last_used_at=Now(), prefix=tokens.prefix_of(token))
    except DatabaseError as error:
        logger.warning("A key's use could not be noted: %s", error)


def _issue(owner: Principal, name: str) -> tuple[ApiKey, str]:
    token = tokens.new_token(tokens.KEY_PREFIX)
    stored = {"token_hash": tokens.hash_token(token), "prefix": tokens.prefix_of(token)}
    return ApiKey.objects.create(**columns("owner", owner), name=name, **stored), token
