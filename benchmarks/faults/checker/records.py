"""The promises about what is kept, and who sees it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from benchmarks.faults.checker.locks import grants
from benchmarks.faults.checker.replay import Replay, who
from benchmarks.faults.history import ANNOUNCED, Operation

# What a webhook delivery is recorded as when its comment was stored.
STORED = ("decided", "commented")


def nothing_lost(replay: Replay) -> Iterator[str]:
    for check in (_texts, _replies, _grants, _events, _jobs):
        yield from check(replay)


def _texts(replay: Replay) -> Iterator[str]:
    for op in replay.history.operations:
        if not op.mark:
            continue
        steps, is_owed = replay.marked.get(op.mark, []), op.acknowledged
        if op.kind.endswith("webhook"):
            is_owed = replay.history.deliveries.get(op.reply.get("id"), {}).get("result") in STORED
        if len(steps) > 1:
            yield f"stored {len(steps)} times: {op}"
        elif is_owed and not steps:
            yield f"acknowledged, but not stored: {op}"
        elif op.refused and steps:
            yield f"refused, but stored: {op}"
        elif steps and (steps[0].actor, steps[0].run and steps[0].run["id"]) != (op.actor, op.run):
            yield f"stored under another name: {op}"
        elif steps and (verdict := op.reply.get("verdict")) and verdict["applied"] != steps[0].has_verdict:
            yield f"the reply was wrong about whether it decided: {op}"


def _replies(replay: Replay) -> Iterator[str]:
    """Whatever a reply showed of an issue or a run must be in the database."""
    states = defaultdict(set)
    for step in replay.steps:
        states[step.issue] |= {(_millisecond(event["created_at"]), step.after["status"]) for event in step.events}
    leases = {(run["id"], _millisecond(run["lease_expires_at"])) for c in replay.history.commits for run in c["run"]}
    decisions = {decision["id"] for step in replay.steps for decision in step.decisions}
    for op in replay.history.operations:
        if not op.acknowledged:
            continue
        reply = op.reply
        if "lockEpoch" in reply and (_told_time(op, "updatedAt"), reply["status"]) not in states[reply["id"]]:
            yield f"the issue was never as the reply showed it: {op}"
        if "leaseExpiresAt" in reply and (reply["id"], _told_time(op, "leaseExpiresAt")) not in leases:
            yield f"the run never had the lease that the reply showed: {op}"
        if (
            op.kind in ("finish run", "cancel run")
            and replay.runs.get(reply["id"], {}).get("status") != reply["status"]
        ):
            yield f"the run did not end as the reply said: {op}"
        if op.kind == "decide" and reply.keys() == {"id"} and reply["id"] not in decisions:
            yield f"the decision is gone: {op}"
        if op.is_replayable:
            first = next(attempt for attempt in op.attempts if attempt.succeeded)
            answered = [attempt for attempt in op.attempts if 200 <= attempt.status < 500]
            # Of two that race, the first may be refused and the second succeed.
            if any(a.digest != first.digest and (a.succeeded or a.began > first.began) for a in answered):
                yield f"one idempotency key got two replies: {op}"


def _millisecond(seconds: float) -> int:
    return round(seconds * 1_000_000) // 1000


def _told_time(op: Operation, name: str) -> int:
    return _millisecond(datetime.fromisoformat(op.reply[name]).timestamp())


def _grants(replay: Replay) -> Iterator[str]:
    granted = {(step.issue, lock["epoch"], lock["run_id"]) for step in replay.steps for lock in step.locks}
    for op in grants(replay):
        if (op.reply["id"], op.reply["lockEpoch"], op.run) not in granted:
            yield f"the lock was never granted: {op}"


def _events(replay: Replay) -> Iterator[str]:
    for step in replay.steps:
        logged = Counter(event["action"] for event in step.events)
        written = {
            "issue.decided": len(step.decisions),
            "issue.comment_added": len(step.comments),
            "issue.document_updated": len(step.commit["document"]),
            "issue.checked_out": sum(bool(lock["run_id"]) for lock in step.locks),
        }
        # A hold has one event, on the root of its tree.
        is_logged = logged or (step.changed("hold_id") and step.commit["event"])
        if not is_logged or any(logged[action] != count for action, count in written.items()):
            yield f"a change and its event did not commit together: {step}"


def _jobs(replay: Replay) -> Iterator[str]:
    history = replay.history
    for op in history.operations:
        is_accepted = op.kind.endswith("webhook") and op.acknowledged
        if is_accepted and not history.deliveries.get(op.reply["id"], {}).get("processed"):
            yield f"a webhook was accepted and never acted on: {op}"
    for id, delivery in history.deliveries.items():
        if delivery["result"] == "failed":
            yield f"Baton failed while acting on delivery {id}"
    owed = {event["public_id"] for step in replay.steps for event in step.events if event["action"] == ANNOUNCED}
    for id in owed - history.announced - history.late:
        yield f"event {id} never reached its subscriber"
    for id in history.announced - owed:
        yield f"the subscriber heard of event {id}, which is not in the database"


def sealed(replay: Replay) -> Iterator[str]:
    history = replay.history
    for op in history.operations:
        if op.kind == "foreign" and op.status != 404:
            yield f"another company's things did not answer 404: {op}"
        if op.kind.startswith("foreign") and op.mark in replay.marked:
            yield f"a request from another company was stored: {op}"
    for step in replay.steps:
        company = step.after["company_id"]
        involved = (step.actor, who(step.after, "assignee"), who(step.after, "pinned"))
        # The instance admin founded both companies, and has none of their own here.
        if any(history.principals[id]["company"] not in (company, None) for id in involved if id):
            yield f"someone from another company had a part in an issue: {step}"
    owners = {id: company for company, ids in history.feeds.items() for id in ids}
    for company, ids in history.followed.items():
        if any(owners.get(id, company) != company for id in ids):
            yield f"the feed of {company} showed another company's events"
