"""Making a company agree with a description of its team, all at once or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack
from uuid import UUID

from django.db import transaction

from reviews import db
from reviews.actions.agents import AgentFields, create_agent, update_agent
from reviews.actions.companies import CompanyFields, update_company
from reviews.actions.keys import create_agent_key
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Agent, Company
from reviews.policy.policies import Policy
from reviews.policy.review_rules import Rule
from reviews.refusals import Code, Refusal, not_found


@dataclass(frozen=True)
class Member:
    """The caller chooses a new agent's id, so that the same request's stages can name it."""

    id: UUID
    fields: AgentFields
    new_key_name: str = ""


@dataclass
class Applied:
    added: list[UUID] = field(default_factory=list)
    changed: list[UUID] = field(default_factory=list)
    tokens: dict[UUID, str] = field(default_factory=dict)
    policy_changed: bool = False
    rules_changed: bool = False


@transaction.atomic
def apply_team(
    actor: Actor,
    company: Company,
    members: Sequence[Member],
    *,
    dry_run: bool = False,
    **settings: Unpack[CompanyFields],
) -> Applied:
    """Agents that are not among the `members` stay as they are."""
    authority.require_admin(actor, company.id, "set its team up")
    db.lock_names(f"agents:{company.id}")
    applied = Applied()
    for member in members:
        agent = _agree(actor, company, member, applied)
        if member.new_key_name and not dry_run:
            applied.tokens[agent.id] = create_agent_key(actor, agent, name=member.new_key_name)[1]

    policy, rules = _stages_of(Company.objects.get(id=company.id))
    if settings.get("default_policy", policy) != policy or list(settings.get("review_rules", rules)) != rules:
        with transaction.atomic():
            after = _stages_of(update_company(actor, company, **settings)[0])
            applied.policy_changed, applied.rules_changed = after[0] != policy, after[1] != rules
            transaction.set_rollback(after == (policy, rules))  # they were only written differently
    transaction.set_rollback(dry_run)
    return applied


def _agree(actor: Actor, company: Company, member: Member, applied: Applied) -> Agent:
    agent = Agent.objects.filter(id=member.id).first()
    if agent and agent.company_id != company.id:
        raise not_found("agent", field="agents")
    if agent is None:
        if company.agents.filter(name__iexact=member.fields["name"]).exists():
            message = f"An agent called {member.fields['name']} has just been added. Try again."
            raise Refusal(Code.STAGE_CHANGED, message)
        applied.added.append(member.id)
        return create_agent(actor, company, id=member.id, **member.fields)
    authority.require_not_retired(agent)
    if any(getattr(agent, name) != value for name, value in member.fields.items()):
        applied.changed.append(agent.id)
        return update_agent(actor, agent, **member.fields)
    return agent


def _stages_of(company: Company) -> tuple[Policy, list[Rule]]:
    return Policy.from_json(company.default_policy), [Rule.from_json(rule) for rule in company.review_rules]
