"""Retiring an agent, deactivating a login, and naming a successor for whoever has left."""

from django.db import transaction
from django.db.models.functions import Now

from reviews import db
from reviews.actions.companies import remove_member
from reviews.actions.runs import UNENDED, stop_runs
from reviews.actors import Actor
from reviews.core import authority, events
from reviews.costs import budgets
from reviews.models import Agent, Company, Person
from reviews.principals import Principal
from reviews.queries.people import deciders_among
from reviews.refusals import Code, Refusal
from reviews.staffing import identities, logins, succession


@transaction.atomic
def retire_agent(actor: Actor, agent: Agent, successor: Principal | None = None) -> list[str]:
    """For good. Returns what could not be handed over. Retiring it again only hands over what still names it."""
    authority.require_admin(actor, agent.company_id, "retire an agent")
    db.lock_names(f"agents:{agent.company_id}")
    agent = budgets.lock_agent(agent.id)
    left = succession.hand_over(actor, agent.company, agent.principal, successor)
    if not agent.retired_at:
        Agent.objects.filter(id=agent.id).update(status=Agent.Status.PAUSED, retired_at=Now())
        keys = agent.keys.filter(revoked_at=None)
        for key in keys:
            events.record(actor, "agent.key_revoked", agent, keyId=key.id)
        keys.update(revoked_at=Now())
        identities.end(actor, agent.company, agent.principal)
        events.record(actor, "agent.retired", agent, successor=successor and successor.as_json())
        stop_runs(actor, agent.runs.filter(status__in=UNENDED).values_list("id", flat=True), reason="agent_retired")
    return left


@transaction.atomic
def succeed_person(actor: Actor, company: Company, person: Person, successor: Principal | None) -> list[str]:
    """For one who has been removed, or made a viewer."""
    authority.require_admin(actor, company.id, "name a successor")
    logins.lock()
    if deciders_among(company.id, [person.principal]):
        raise Refusal(Code.STATUS_MISMATCH, f"{person} is still a member. Name a successor when you remove them.")
    return succession.hand_over(actor, company, person.principal, successor)


def require_may_deactivate(actor: Actor, person: Person) -> None:
    if authority.require_instance_admin(actor, "deactivate a login") == person.id:
        raise Refusal(Code.FORBIDDEN, "You cannot deactivate your own login. Ask another instance admin.")


@transaction.atomic
def deactivate_login(actor: Actor, person: Person) -> None:
    """It leaves every company."""
    require_may_deactivate(actor, person)
    logins.lock_active(Person(id=actor.id))  # or two instance admins could deactivate each other
    logins.deactivate(actor, logins.lock_active(person))
    for member in person.memberships.select_related("company", "user"):
        try:
            remove_member(actor, member)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"{member.company}: {refusal.message}", **refusal.details) from None
