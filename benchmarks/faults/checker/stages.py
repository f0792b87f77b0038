"""The promises about decisions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmarks.faults.checker.replay import Replay, Step, who
from benchmarks.faults.history import Row


def one_decision_per_seat(replay: Replay) -> Iterator[str]:
    taken: set[tuple[str, str, str | None]] = set()
    for step in replay.steps:
        for decision in step.decisions:
            opening = decision["opening_id"]
            if opening != step.before["opening_id"]:
                yield f"a decision was made in an opening that was not pending: {step}"
            if decision["grounds"] == "override":
                continue
            for role, id in (("seat", decision["seat"]), ("decider", who(decision, "actor"))):
                if (opening, role, id) in taken:
                    yield f"the {role} {id} has two decisions in one opening: {step}"
                taken.add((opening, role, id))
    for op in replay.history.operations:
        decisions = [decision for step in replay.marked.get(op.mark, []) for decision in step.decisions]
        if len(decisions) > 1:
            yield f"one request made {len(decisions)} decisions: {op}"
        if op.opening and any(decision["opening_id"] != op.opening for decision in decisions):
            yield f"a verdict decided another opening than it named: {op}"


@dataclass
class Review:
    """The checker's own account of one issue."""

    stages: dict[str, Row] = field(default_factory=dict)
    authors: set[str | None] = field(default_factory=set)
    # For the present revision: each stage that has passed, and by whose votes.
    passed: dict[str, set[str | None]] = field(default_factory=dict)
    # In the pending opening: who has approved, and each comment with its author.
    approvers: set[str | None] = field(default_factory=set)
    comments: list[tuple[str | None, str]] = field(default_factory=list)


def no_bypass(replay: Replay) -> Iterator[str]:
    reviews: dict[str, Review] = defaultdict(Review)
    for id, stage in replay.history.stages.items():
        reviews[stage["issue_id"]].stages[id] = stage
    for step in replay.steps:
        review = reviews[step.issue]
        for decision in step.decisions:
            if objection := _objection(replay, review, step, decision):
                yield f"{objection}: {step}"
            if decision["outcome"] == "approved":
                _count(review, step, decision)
        _follow(replay, review, step)
        if step.after["status"] == "done" != step.before.get("status"):
            if missing := review.stages.keys() - review.passed.keys():
                yield f"done, with {len(missing)} of its stages not passed for this revision: {step}"
            if any(voters & review.authors for voters in review.passed.values()):
                yield f"done, on the vote of someone who has since become an author: {step}"


def _objection(replay: Replay, review: Review, step: Step, decision: Row) -> str | None:
    decider, stage, pinned = who(decision, "actor"), review.stages[decision["stage_id"]], step.before["pinned_agent_id"]
    principals, is_agent = replay.history.principals, replay.is_agent(decider)
    if decision["grounds"] == "override":
        return None if principals[decider]["role"] == "admin" else "an override by someone who is not an admin"
    if decider in review.authors:
        return "an author voted on their own work"
    if is_agent and step.before["escalated"]:
        return "an agent decided a stage that had gone to a person"
    if decider in (*stage["participants"], step.before["pinned_user_id"]):
        return None if decision["seat"] == decider else "a participant filled another's seat"
    if not (pinned and stage["stand_ins"] and decision["seat"] == pinned):
        return "a stand-in filled a seat that was not open to one"
    # Here the owner of every recovery is the manager of all who review, or a person.
    inviters = {author for author, text in review.comments if f"(agent://{decider})" in text}
    is_invited = any(id == pinned or not (replay.is_agent(id) or id in review.authors) for id in inviters)
    if is_agent and not is_invited and decider != principals[pinned]["manager"]:
        return "an agent with no grounds decided"
    return None


def _count(review: Review, step: Step, decision: Row) -> None:
    decider, stage = who(decision, "actor"), decision["stage_id"]
    if decision["grounds"] == "override":
        review.passed[stage] = set()
        return
    review.approvers.add(decider)
    settles_alone = step.before["escalated"] and decider == step.before["pinned_user_id"]
    if settles_alone or len(review.approvers) >= review.stages[stage]["approvals_needed"]:
        review.passed[stage] = set(review.approvers)


def _follow(replay: Replay, review: Review, step: Step) -> None:
    was, by_agent = step.before.get("status"), replay.is_agent(step.actor)
    if step.after["status"] == "in_progress":
        review.authors.add(who(step.after, "assignee"))
    wrote = step.changed("revision") or (step.commit["document"] and was != "in_review")
    if step.after["submission"] != step.before.get("submission", 0) or (by_agent and wrote):
        review.authors.add(step.actor)
    if step.changed("revision") or (was in ("done", "cancelled") and step.changed("status")):
        review.passed = {}
    review.comments += [(step.actor, comment["body"]) for comment in step.comments]
    if step.changed("opening_id"):
        review.approvers, review.comments = set(), []
