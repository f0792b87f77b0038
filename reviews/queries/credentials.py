"""From a bearer token to whoever holds it."""

from dataclasses import dataclass

from django.db.models import BooleanField, ExpressionWrapper, Q

from reviews import tokens
from reviews.actors import Actor
from reviews.models import ApiKey, Role, Run
from reviews.principals import Principal


@dataclass(frozen=True)
class Credential:
    actor: Actor
    # A run whose key was revoked may still report on itself, but reads nothing else.
    revoked: bool = False


def identify(token: str, arrived: float | None = None) -> Credential | None:
    token_hash = tokens.hash_token(token)
    if token.startswith(tokens.RUN_PREFIX):
        revoked = ExpressionWrapper(Q(key__revoked_at__isnull=False), output_field=BooleanField())
        runs = Run.objects.filter(token_hash=token_hash).values_list("id", "agent_id", "company_id", revoked)
        for run_id, agent_id, company_id, is_revoked in runs:
            actor = Actor(Principal.agent(agent_id), {company_id: Role.MEMBER}, run_id=run_id, arrived=arrived)
            return Credential(actor, is_revoked)
        return None

    keys = ApiKey.objects.filter(token_hash=token_hash, revoked_at=None).exclude(owner_user__is_active=False)
    rows = keys.values_list(
        "id",
        "owner_agent_id",
        "owner_agent__company_id",
        "owner_user_id",
        "owner_user__is_superuser",
        "owner_user__memberships__company_id",
        "owner_user__memberships__role",
    )
    for key_id, agent_id, agent_company_id, user_id, is_superuser, _, _ in rows:
        roles = {agent_company_id: Role.MEMBER} if agent_id else {row[-2]: row[-1] for row in rows if row[-2]}
        principal = Principal.either(agent_id, user_id)
        return Credential(Actor(principal, roles, key_id=key_id, is_instance_admin=bool(is_superuser), arrived=arrived))
    return None
