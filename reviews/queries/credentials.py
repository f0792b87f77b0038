"""From a bearer token to whoever holds it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.db.models.functions import Now

from reviews import tokens
from reviews.actors import Actor
from reviews.db.sql import Slot, compiled
from reviews.models import ApiKey, Role, Run
from reviews.principals import Principal

# A key's use is written down this often at most.
USE_IS_NEWS = Q(last_used_at=None) | Q(last_used_at__lt=Now() - timedelta(minutes=5))


@dataclass(frozen=True)
class Credential:
    actor: Actor
    # A run whose key was revoked may still report on itself, but reads nothing else.
    revoked: bool = False
    use_is_news: bool = False


@compiled
def _run_with(token_hash: Slot) -> QuerySet[Run, Any]:
    return Run.objects.filter(token_hash=token_hash).values_list("id", "agent_id", "company_id", "key__revoked_at")


@compiled
def _key_with(token_hash: Slot) -> QuerySet[ApiKey, Any]:
    """One row for each of a person's companies."""
    keys = ApiKey.objects.filter(token_hash=token_hash, revoked_at=None).exclude(owner_user__is_active=False)
    return keys.annotate(is_news=ExpressionWrapper(USE_IS_NEWS, BooleanField())).values_list(
        "id",
        "owner_agent_id",
        "owner_agent__company_id",
        "owner_user_id",
        "owner_user__is_superuser",
        "is_news",
        "owner_user__memberships__company_id",
        "owner_user__memberships__role",
    )


def identify(token: str, arrived: float | None = None) -> Credential | None:
    token_hash = tokens.hash_token(token)
    if token.startswith(tokens.RUN_PREFIX):
        for run_id, agent_id, company_id, revoked_at in _run_with.rows(token_hash):
            roles = {company_id: Role.MEMBER.value}
            actor = Actor(Principal.agent(agent_id), roles, run_id=run_id, token_hash=token_hash, arrived=arrived)
            return Credential(actor, revoked=revoked_at is not None)
        return None

    rows = _key_with.rows(token_hash)
    for key_id, agent_id, agent_company_id, user_id, is_superuser, is_news, _, _ in rows:
        roles = {agent_company_id: Role.MEMBER} if agent_id else {row[-2]: row[-1] for row in rows if row[-2]}
        principal = Principal.either(agent_id, user_id)
        actor = Actor(principal, roles, key_id=key_id, is_instance_admin=bool(is_superuser), arrived=arrived)
        return Credential(actor, use_is_news=is_news)
    return None
