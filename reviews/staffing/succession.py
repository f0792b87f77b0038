"""Taking a leaver out of a company's policy and rules, and putting a successor in their place. No quorum is lowered."""

from dataclasses import replace

from reviews.actors import Actor
from reviews.core import authority, details, events
from reviews.models import Company
from reviews.policy.policies import Policy, Seat, Terms
from reviews.policy.review_rules import Rule
from reviews.principals import Principal
from reviews.queries import references
from reviews.queries.people import deciders_among, managers_of
from reviews.refusals import Code, Refusal, invalid, not_found
from reviews.staffing import open_work
from reviews.stages.kinds import kind_of


def hand_over(actor: Actor, company: Company, leaver: Principal, successor: Principal | None) -> list[str]:
    """Returns a sentence for each thing that could not be handed over, and so still names the leaver."""
    if successor:
        _require_fit(actor, company, leaver, successor)
    if leaver.agent_id:
        _move_reports(actor, leaver, successor)
    company = Company.objects.select_for_update(no_key=True).get(id=company.id)
    _reseat_policies(actor, company, leaver, successor)
    why = "the successor cannot fill that seat" if successor else "it has no seat to spare"
    left = [f"{place}: {why}, so it will go to a person." for place in references.places_of(company, leaver)]
    return left + (open_work.hand_over(actor, company, leaver, successor) if successor else [])


def _require_fit(actor: Actor, company: Company, leaver: Principal, successor: Principal) -> None:
    authority.require_admin(actor, company.id, "name a successor")
    if successor == leaver:
        raise invalid("successor", "Choose somebody else as the successor.")
    if leaver.user_id and successor.agent_id:
        raise invalid("successor", "What a person approved and answered for goes to a person, not to an agent.")
    if not (can_act := deciders_among(company.id, [successor])):
        raise not_found("agent" if successor.agent_id else "member or admin", field="successor")
    if not can_act[successor]:
        message = "That agent is paused. Resume it, or choose another."
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, message, field="successor")


def _move_reports(actor: Actor, leaver: Principal, successor: Principal | None) -> None:
    """To the successor, or where that would close a cycle, to the leaver's own manager."""
    above = next((agent.id for agent in managers_of(leaver.id) if not agent.retired_at), None)
    heir = successor.agent_id if successor else None
    over_heir = {heir, *(agent.id for agent in managers_of(heir))} if heir else set()
    for agent in references.reports_of(leaver):
        agent.reports_to_id = heir if heir and agent.id not in over_heir else above
        agent.save(update_fields=["reports_to"])
        events.record(actor, "agent.updated", agent, **details.of_agent(agent))


def _reseat_policies(actor: Actor, company: Company, leaver: Principal, successor: Principal | None) -> None:
    def reseated(stages: tuple[Terms, ...]) -> tuple[Terms, ...]:
        return tuple(_reseated(stage, leaver, successor) for stage in stages)

    policy, rules = Policy.from_json(company.default_policy), [Rule.from_json(rule) for rule in company.review_rules]
    new_policy = replace(policy, stages=reseated(policy.stages))
    new_rules = [replace(rule, stages=reseated(rule.stages)) for rule in rules]
    if (new_policy, new_rules) != (policy, rules):
        company.default_policy = new_policy.as_json() if new_policy.stages else None
        company.review_rules = [rule.as_json() for rule in new_rules]
        company.save(update_fields=["default_policy", "review_rules"])
        events.record(actor, "company.updated", company, **details.of_company(company))


def _reseated(stage: Terms, leaver: Principal, successor: Principal | None) -> Terms:
    if Seat(leaver) not in stage.seats:
        return stage
    if successor and Seat(successor) not in stage.seats:
        taken = replace(stage, seats=tuple(Seat(successor) if seat.holder == leaver else seat for seat in stage.seats))
        if not kind_of(stage).problem_with(taken):
            return taken.with_ids()
    others = tuple(seat for seat in stage.seats if seat.holder != leaver)
    return replace(stage, seats=others) if len(others) >= stage.approvals_needed else stage
