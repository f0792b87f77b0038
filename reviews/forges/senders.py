"""Who a mapped sender acts as."""

from reviews.actors import Actor
from reviews.models import Agent
from reviews.models.forges import ForgeIdentity
from reviews.refusals import Code, Refusal


def actor_of(identity: ForgeIdentity) -> Actor:
    if identity.owner_user:
        return Actor.for_person(identity.owner_user)
    if not identity.owner_agent or identity.owner_agent.status == Agent.Status.PAUSED:
        raise Refusal(Code.FORBIDDEN, "The agent is paused.")
    return Actor.for_agent(identity.owner_agent)
