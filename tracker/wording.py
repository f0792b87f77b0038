"""Sentences that the desk and the mail share."""

from collections.abc import Mapping
from typing import Any

from reviews.models import Agent, Upset, WaitReason
from tracker.client.amounts import dollars

ESCALATIONS = {
    "deadline": "the deadline passed",
    "round_cap": "changes were requested too many times in a row",
    "no_participant_left": "no participant is left to decide",
    "attempts_exhausted": "its reviewer kept failing",
    "still_escalated": "the stage had already gone to a person",
    "no_pull_request": "it has no open pull request",
    "merge_refused": "Baton cannot merge it",
    **dict(Upset.choices),
}

# What the person whom an issue waits for can do about it.
REMEDIES: dict[str, str] = {
    WaitReason.QUESTION: "Answer it, and the work goes on.",
    WaitReason.ON_HOLD: "Resume it when the work may go on.",
    WaitReason.ESCALATED: "Decide it, or hand the review on.",
    WaitReason.ATTEMPTS_EXHAUSTED: "Mend the cause and retry, or give it to somebody else.",
    WaitReason.LONG_OUTAGE: "Check the agent's login and limits. Its worker keeps trying.",
    WaitReason.RECOVERY: "Make sure that the process is gone, and confirm the recovery.",
    WaitReason.BLOCKED: "Its comments may say why. Retry once it can go on.",
    WaitReason.BLOCKER_CANCELLED: "Take the blocker off its list, reopen the blocker, or cancel this too.",
    WaitReason.BLOCKER_IN_BACKLOG: "Move the blocker to todo, or take it off the list.",
    WaitReason.CHILDREN_IN_BACKLOG: "Move them to todo, or retry to go on without them.",
    WaitReason.AGENT_PAUSED: "Reassign the issue, or resume the agent unless it is retired.",
    WaitReason.OVER_BUDGET: "Raise the agent's budget, give the issue to another, or leave it until midnight UTC.",
    WaitReason.ASSIGNEE_LEFT: "Reassign it.",
    WaitReason.ASSIGNEE_MUST_REVIEW: "Reassign it, or add another reviewer.",
    WaitReason.UNASSIGNED: "Assign it, or leave it for any agent to take.",
    WaitReason.NO_AGENT: "Assign it, or add or resume an agent that is not needed to review it.",
}


def budget_words(agent: Agent) -> str:
    """Empty if it has none."""
    usd, tokens = agent.daily_budget_usd, agent.daily_budget_tokens
    return " or ".join([*([dollars(usd)] if usd else []), *([f"{tokens:,} tokens"] if tokens else [])])


def rule_words(rule: Mapping[str, Any]) -> str:
    """Of a `Stage.rule`."""
    name = (
        f"the rule “{rule['name']}”" if rule["name"] else f"the rule for {', '.join([*rule['labels'], *rule['paths']])}"
    )
    return f"{name}, because " + (f"of the label {rule['label']}" if rule["label"] else f"{rule['path']} changes")
