"""The promise that what was reviewed is what lands, judged by the forge's own log."""

from collections.abc import Iterator

from benchmarks.faults.checker.replay import Replay, Step
from benchmarks.faults.history import Row


def what_lands(replay: Replay) -> Iterator[str]:
    log = replay.history.forge_log
    approvals = [(step, each) for step in replay.steps for each in step.decisions if each["outcome"] == "approved"]

    def approvals_of(entry: Row) -> list[tuple[Step, Row]]:
        return [
            (step, each) for step, each in approvals if each["revision"] == entry["commit"] and step.now < entry["at"]
        ]

    for entry in (each for each in log if each["at"] < replay.history.complete_until):
        if entry["what"] == "merge":
            yield from _judge_merge(replay, entry, approvals_of(entry))
        elif (entry["what"], entry.get("state")) == ("status", "success"):
            was_green = "success" in _results(log, entry["commit"], 0, entry["at"])
            if not (was_green and approvals_of(entry)):
                yield f"{entry['commit']} was shown green at {entry['at']:.3f}, with no approval or no green check"

    merging = {stage["issue_id"] for stage in replay.history.stages.values() if stage["type"] == "merge"}
    for step in replay.steps:
        if step.issue in merging and step.after["status"] == "done" != step.before.get("status"):
            merges = [each for each in log if each["what"] == "merge" and each["at"] < step.commit.wrote]
            if not any((each["issue"], each["commit"]) == (step.issue, step.after["revision"]) for each in merges):
                yield f"done, and its revision is not merged: {step}"


def _judge_merge(replay: Replay, merge: Row, approvals: list[tuple[Step, Row]]) -> Iterator[str]:
    earlier = [step for step in replay.steps if step.issue == merge["issue"] and step.commit.wrote < merge["at"]]
    withdrawn = {id for step in earlier for id in step.withdrawn}
    said = f"{merge['commit']} of {merge['issue']} was merged at {merge['at']:.3f}"
    if not any(each["id"] not in withdrawn for _, each in approvals):
        yield f"{said}, and no approval of it stood"
        return
    # Baton reads the checks after the stage has opened. One that turns red between that and the call, it cannot see.
    log, stages = replay.history.forge_log, replay.history.stages
    openings = [step for step in earlier if step.changed("opening_id") and step.after["opening_id"]]
    opened = max(
        (step.now for step in openings if stages[step.after["stage_id"]]["type"] == "merge"), default=merge["at"]
    )
    before, since = _results(log, merge["commit"], 0, opened), _results(log, merge["commit"], opened, merge["at"])
    if "success" not in [*before[-1:], *since]:
        yield f"{said}, and its check was not green"


def _results(log: list[Row], commit: str, since: float, until: float) -> list[str]:
    return [
        each["state"]
        for each in log
        if (each["what"], each["commit"]) == ("check", commit) and since <= each["at"] < until
    ]
