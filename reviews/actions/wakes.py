"""Waking an agent by hand, and putting aside a wake that needs no answer."""

from reviews.actors import Actor
from reviews.issues.transaction import writing
from reviews.models import Agent, Issue, WakeReason
from reviews.refusals import not_found


def wake_agent(actor: Actor, agent: Agent, seen: Issue) -> None:
    if agent.company_id != seen.company_id:
        raise not_found("issue")
    with writing(actor, seen, despite_tree_hold=True) as write:
        write.wake(agent.id, WakeReason.ON_DEMAND)
        write.record("issue.wake_requested", agentId=agent.id)


def dismiss_wakes(actor: Actor, seen: Issue) -> None:
    with writing(actor, seen, despite_tree_hold=True) as write:
        write.answers_wakes = True
