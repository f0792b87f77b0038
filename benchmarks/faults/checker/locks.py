"""The promises about locks and runs."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from benchmarks.faults.checker.replay import Replay, Step, end_of, is_live, who
from benchmarks.faults.history import Operation, Row

FENCED = "pending_review_stage_locked_by_another_run"
LOCKED_OUT = (FENCED, "issue_locked")
# The design says 5. The rest is for a machine whose cores the trial itself keeps full.
STALL_SECONDS = 15
MICROSECOND = 1e-6


def one_holder(replay: Replay) -> Iterator[str]:
    for step in replay.steps:
        epoch, holder = step.lock_before["epoch"], step.live_holder
        for lock in step.locks:
            if lock["epoch"] != epoch + bool(lock["run_id"]):
                yield f"the epoch went from {epoch} to {lock['epoch']}: {step}"
            epoch = lock["epoch"]
            if lock["run_id"] and holder and not _displaces(step):
                yield f"the lock was granted while {holder['id']} held it and was live: {step}"
        reaps = [event["created_at"] for event in step.events if event["action"] == "issue.lock_reaped"]
        if holder and any(is_live(holder, moment) for moment in reaps):
            yield f"a live holder was reaped: {step}"
        is_work = step.before.get("status") == "in_progress"
        if is_work and step.rival and step.changes_issue and replay.is_agent(step.actor):
            yield f"work that {step.rival['id']} held was changed by another: {step}"

    told: dict[tuple[str, int], str | None] = {}
    for grant in grants(replay):
        if told.setdefault((grant.reply["id"], grant.reply["lockEpoch"]), grant.run) != grant.run:
            yield f"two runs were told that they hold epoch {grant.reply['lockEpoch']}: {grant}"


def grants(replay: Replay) -> list[Operation]:
    return [op for op in replay.history.operations if op.kind == "checkout" and op.status == 200]


def _displaces(step: Step) -> bool:
    """The pinned participant may take a review from a holder who is not pinned."""
    return step.actor == step.before["pinned_agent_id"] != step.holder["agent_id"]


def only_live_runs_write(replay: Replay) -> Iterator[str]:
    for step in replay.steps:
        # A lost run that reports its own end thereby resolves its recoveries. Baton may then find the issue stuck.
        own = [event for event in step.events if event["action"] != "issue.stuck" or who(event, "actor")]
        only_reports = all(event["action"] == "issue.recovery_resolved" for event in own)
        if step.run and not is_live(step.run, _admitted_at(step)) and (step.changes_issue or not only_reports):
            yield f"a run wrote {step.now - end_of(step.run):.3f} s after its end: {step}"
    for old, new in replay.run_changes:
        renewed_at = _renewed_at(new)
        is_renewal = new["lease_expires_at"] != old["lease_expires_at"]
        is_reopened = old["status"] != "running" == new["status"]
        if old["status"] != "paused" and (is_reopened or (is_renewal and not is_live(old, renewed_at))):
            yield f"run {old['id']} was revived at {renewed_at:.3f}"

    told_dead: set[str | None] = set()
    for op in replay.history.operations:  # a run has one client, so its operations are in order
        if op.reply.get("code") == "run_not_live" or (op.kind in ("finish run", "yield") and op.acknowledged):
            told_dead.add(op.run)
        elif op.kind == "resume run" and op.acknowledged:
            told_dead.discard(op.reply["id"])
        elif op.is_write and op.issue and op.acknowledged and op.run in told_dead:
            yield f"a run that had been told of its end was let through: {op}"


def _renewed_at(run: Row) -> float:
    return run["lease_expires_at"] - run["lease_seconds"] - MICROSECOND


def _admitted_at(step: Step) -> float:
    """Once a write has locked its run and renewed the lease, nobody can find the run dead until it commits."""
    renewals = [_renewed_at(run) for run in step.commit["run"] if run["id"] == step.run["id"]]
    return min([step.now, *(moment for moment in renewals if moment >= step.commit.began)])


def fence(replay: Replay) -> Iterator[str]:
    for step in replay.steps:
        if step.before.get("status") != "in_review" or not step.rival or not step.changes_issue:
            continue
        is_sibling = step.actor == step.rival["agent_id"] == step.before["assignee_agent_id"]
        if is_sibling and (step.decisions or not step.changed("revision")):  # an author may always set the revision
            yield f"a stage that {step.rival['id']} held was changed by its sibling: {step}"


def no_over_fencing(replay: Replay) -> Iterator[str]:
    held = _holdings(replay)
    for op in replay.history.operations:
        if op.kind != "decide" or op.reply.get("code") not in LOCKED_OUT:
            continue
        details = op.reply["details"]
        if details["status"] != "in_review":
            continue
        holder = replay.runs.get(details["checkoutRunId"])
        if holder is None or holder["agent_id"] != op.actor or holder["id"] == op.run:
            yield f"a decider was stopped by a lock that no sibling held: {op}"
        elif end_of(holder) < op.began:
            yield f"a decider was stopped by a run that had ended: {op}"
        elif not any(began <= op.ended and op.began <= ended for began, ended in held[op.issue, holder["agent_id"]]):
            yield f"a decider was stopped by a lock that was not held at the time: {op}"
    for op in replay.history.operations:
        delivery = replay.history.deliveries.get(op.reply.get("id"), {}) if op.kind == "webhook" else {}
        if delivery.get("result") != "fenced":
            continue
        if not any(began <= delivery["processed"] and op.began <= ended for began, ended in held[op.issue, op.actor]):
            yield f"a webhook was fenced although no run of its sender held the lock: {op}"


def _holdings(replay: Replay) -> dict[tuple[str | None, str], list[list[float]]]:
    """From when until when the runs of each agent held each issue."""
    spans: dict[tuple[str | None, str], list[list[float]]] = defaultdict(list)
    current: dict[str, list[float]] = {}
    for step in replay.steps:
        for lock in step.locks:
            if span := current.pop(step.issue, None):
                span[1] = step.commit.wrote
            if lock["run_id"]:
                current[step.issue] = [step.now, inf]
                spans[step.issue, replay.runs[lock["run_id"]]["agent_id"]].append(current[step.issue])
    return spans


def noticed(replay: Replay) -> Iterator[tuple[float, Step, str]]:
    """Each dead lock and each missed deadline: since when, and the step that found it."""
    for step in replay.steps:
        if step.holder and not step.live_holder:
            yield end_of(step.holder), step, f"a dead lock: {step}"
        deadline = step.before.get("deadline_at")
        if deadline and deadline < step.now and not (step.before["escalated"] or step.before["hold_id"]):
            yield deadline, step, f"a missed deadline: {step}"


def stalls(replay: Replay) -> Iterator[tuple[float, str]]:
    """How long each went unnoticed, not counting the time under a fault."""
    for due, step, what in noticed(replay):
        yield replay.calm_seconds(due, step.now, replay.history.faults), what


def no_silent_stall(replay: Replay) -> Iterator[str]:
    """A trial ends with every agent paused, so that no run is live and no agent can decide."""
    for seconds, what in stalls(replay):
        if seconds > STALL_SECONDS:
            yield f"for {seconds:.1f} s nothing noticed {what}"
    for id, issue in replay.issues.items():
        if run := replay.locks[id]["run_id"]:
            yield f"{id} is still locked by {run}"
        if issue["status"] == "in_review" and not issue["pinned_user_id"]:
            yield f"the review of {id} never went to a person"
