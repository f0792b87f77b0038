"""How often each promise was put to the test. A trial in which nothing collided would prove nothing."""

from collections import Counter

from benchmarks.faults.checker.isolation import sweep_delays
from benchmarks.faults.checker.locks import FENCED
from benchmarks.faults.checker.replay import Replay


def collisions(replay: Replay) -> dict[str, int]:
    operations, steps = replay.history.operations, replay.steps
    codes = Counter(op.reply.get("code") for op in operations)
    grounds = Counter(decision["grounds"] for step in steps for decision in step.decisions)
    actions = Counter(event["action"] for step in steps for event in step.events)
    results = Counter(delivery["result"] for delivery in replay.history.deliveries.values())
    forge = Counter(entry["what"] for entry in replay.history.forge_log)
    return {
        "locks granted": actions["issue.checked_out"],
        "refused: locked": codes["issue_locked"],
        "refused: run not live": codes["run_not_live"],
        "refused: fenced": codes[FENCED],
        "refused: stage changed": codes["stage_changed"],
        "refused: already decided": codes["already_decided"],
        "refused: own work": codes["self_review"],
        "refused: policy protected": codes["policy_protected"],
        "refused: tree held": codes["tree_held"],
        "refused: needs recovery": codes["needs_recovery"],
        "refused: other company": sum(op.kind == "foreign" for op in operations),
        **{f"decided as {name}": grounds[name] for name in ("participant", "manager", "mention", "human", "override")},
        "decided past another agent's lock": sum(
            bool(step.decisions and step.rival and step.rival["agent_id"] != step.actor) for step in steps
        ),
        "approvals withdrawn": actions["issue.approval_withdrawn"],
        "decided by webhook": results["decided"],
        "webhooks fenced": results["fenced"],
        "checks failed": actions["issue.stage_failed"],
        "merged by Baton": forge["merge"],
        "pushes that raced a merge": forge["race"],
        "issues done": actions["issue.completed"],
        "dead locks freed unasked": sum(bool(step.holder and step.locks and not step.actor) for step in steps),
        "stages escalated": actions["issue.escalated"],
        "runs resumed": sum(op.kind == "resume run" and op.acknowledged for op in operations),
        "bystander's heartbeats": sum(op.kind == "heartbeat" and op.acknowledged for op in replay.history.probes),
        "bystander's lapses and deadlines": len(list(sweep_delays(replay))),
        "replies replayed": sum(op.is_replayable and sum(a.succeeded for a in op.attempts) > 1 for op in operations),
    }
