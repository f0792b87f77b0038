"""The promises about decisions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from benchmarks.faults.checker.replay import Replay, Step, who
from benchmarks.faults.history import Row


def one_decision_per_seat(replay: Replay) -> Iterator[str]:
    taken: dict[tuple[str, str, str | None], str] = {}
    second_thoughts = _second_thoughts(replay)
    for step in replay.steps:
        if step.withdrawn:
            taken = {place: id for place, id in taken.items() if id not in step.withdrawn}
        for decision in step.decisions:
            opening = decision["opening_id"]
            if decision["id"] in second_thoughts:
                continue
            if opening != step.before["opening_id"]:
                yield f"a decision was made in an opening that was not pending: {step}"
            if decision["grounds"] == "override":
                continue
            for role, id in (("seat", decision["seat"]), ("decider", who(decision, "actor"))):
                if (opening, role, id) in taken:
                    yield f"the {role} {id} has two decisions in one opening: {step}"
                taken[opening, role, id] = decision["id"]
    for op in replay.history.operations:
        decisions = [(step, decision) for step in replay.marked.get(op.mark, []) for decision in step.decisions]
        if len(decisions) > 1:
            yield f"one request made {len(decisions)} decisions: {op}"
        for step, decision in decisions:
            # One who has no say in the pending stage objects from the seat that they had in an earlier one.
            from_earlier = decision["id"] in second_thoughts and decision["stage_id"] != step.before["stage_id"]
            ends_the_named = from_earlier and op.opening == step.before["opening_id"]
            if op.opening and op.opening != decision["opening_id"] and not ends_the_named:
                yield f"a verdict decided another opening than it named: {op}"


def _second_thoughts(replay: Replay) -> set[str]:
    """The ids of objections by people who had approved. Each takes their approvals back, in whichever stage."""
    givers = {decision["id"]: who(decision, "actor") for step in replay.steps for decision in step.decisions}
    return {
        decision["id"]
        for step in replay.steps
        for decision in step.decisions
        if decision["outcome"] != "approved"
        and not replay.is_agent(person := who(decision, "actor"))
        and any(givers[id] == person for id in step.withdrawn)
    }


@dataclass(frozen=True)
class Approval:
    stage: str
    # None for an override.
    voter: str | None
    settles_alone: bool


@dataclass
class Review:
    """The checker's own account of one issue."""

    stages: dict[str, Row] = field(default_factory=dict)
    authors: set[str | None] = field(default_factory=set)
    # Those that stand for the present revision, by id.
    approvals: dict[str, Approval] = field(default_factory=dict)
    # In the pending opening: each comment with its author.
    comments: list[tuple[str | None, str]] = field(default_factory=list)

    def has_passed(self, stage: str, without: Collection[str | None] = ()) -> bool:
        given = [each for each in self.approvals.values() if each.stage == stage and each.voter not in without]
        voters = {each.voter for each in given}
        return any(each.settles_alone for each in given) or len(voters) >= self.stages[stage]["approvals_needed"]


def no_bypass(replay: Replay) -> Iterator[str]:
    reviews: dict[str, Review] = defaultdict(Review)
    for id, stage in replay.history.stages.items():
        if stage["participants"]:  # `landing` judges the others
            reviews[stage["issue_id"]].stages[id] = stage
    second_thoughts = _second_thoughts(replay)
    for step in replay.steps:
        review = reviews[step.issue]
        for id in step.withdrawn:
            review.approvals.pop(id, None)
        for decision in step.decisions:
            if decision["id"] not in second_thoughts and (objection := _objection(replay, review, step, decision)):
                yield f"{objection}: {step}"
            _count(review, step, decision)
        _follow(replay, review, step)
        if step.after["status"] == "done" != step.before.get("status"):
            if missing := [id for id in review.stages if not review.has_passed(id)]:
                yield f"done, with {len(missing)} of its stages not passed for this revision: {step}"
            elif not all(review.has_passed(id, without=review.authors - {None}) for id in review.stages):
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
    if decision["outcome"] != "approved":
        review.approvals = {id: each for id, each in review.approvals.items() if each.stage != stage}
    elif decision["grounds"] == "override":
        review.approvals[decision["id"]] = Approval(stage, None, settles_alone=True)
    else:
        settles_alone = step.before["escalated"] and decider == step.before["pinned_user_id"]
        review.approvals[decision["id"]] = Approval(stage, decider, settles_alone)


def _follow(replay: Replay, review: Review, step: Step) -> None:
    was, by_agent = step.before.get("status"), replay.is_agent(step.actor)
    if step.after["status"] == "in_progress" and who(step.after, "assignee") == step.actor:
        review.authors.add(step.actor)
    wrote = step.changed("revision") or (step.commit["document"] and was != "in_review")
    if step.after["submission"] != step.before.get("submission", 0) or (by_agent and wrote):
        review.authors.add(step.actor)
    if step.changed("revision") or (was in ("done", "cancelled") and step.changed("status")):
        review.approvals = {}
    review.comments += [(step.actor, comment["body"]) for comment in step.comments]
    if step.changed("opening_id"):
        review.comments = []
