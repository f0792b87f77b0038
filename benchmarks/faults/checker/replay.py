"""Plays the commits back, to give each write to an issue the state that it found and the state that it left."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf

from benchmarks.faults.history import MARK, Commit, Fault, History, Row

FREE: Row = {"run_id": None, "epoch": 0}


def who(row: Row, role: str) -> str | None:
    return row.get(f"{role}_agent_id") or row.get(f"{role}_user_id")


def end_of(run: Row) -> float:
    """When the run stopped being live, or will."""
    return min(run["lease_expires_at"], run["finished_at"] or inf)


def is_live(run: Row, now: float) -> bool:
    return run["status"] == "running" and run["lease_expires_at"] > now


@dataclass(slots=True)
class Step:
    """What one commit did to one issue."""

    commit: Commit
    now: float
    # Empty if the commit created the issue.
    before: Row
    after: Row
    lock_before: Row
    # Each state that the commit gave the lock.
    locks: list[Row]
    # Runs, as the commit found them: the lock's, whether live or not, and the one that acted.
    holder: Row | None
    run: Row | None
    actor: str | None
    events: list[Row]
    decisions: list[Row]
    comments: list[Row]

    @property
    def issue(self) -> str:
        return self.after["id"]

    @property
    def live_holder(self) -> Row | None:
        return self.holder if self.holder and is_live(self.holder, self.now) else None

    @property
    def rival(self) -> Row | None:
        """The live holder, if that is not who acted."""
        return self.live_holder if self.holder is not self.run else None

    @property
    def changes_issue(self) -> bool:
        """Anything more than a plain comment."""
        return bool(self.before != self.after or self.locks or self.decisions or self.commit["document"])

    @property
    def withdrawn(self) -> set[str]:
        """The ids of the approvals that it took back."""
        return {e["details"]["decisionId"] for e in self.events if e["action"] == "issue.approval_withdrawn"}

    @property
    def has_verdict(self) -> bool:
        return bool(self.decisions or self.withdrawn)

    def changed(self, column: str) -> bool:
        return bool(self.before) and self.before[column] != self.after[column]

    def __str__(self) -> str:
        actions = ", ".join(event["action"] for event in self.events)
        actor = self.run["id"] if self.run else self.actor or "Baton"
        return f"{actor} on {self.issue} at {self.now:.3f} ({actions})"


class Replay:
    def __init__(self, history: History) -> None:
        self.history = history
        self.steps: list[Step] = []
        # The latest of each, by id.
        self.issues: dict[str, Row] = {}
        self.locks: dict[str, Row] = {}
        self.runs: dict[str, Row] = {}
        # Each change to a run: what it was, and what it became.
        self.run_changes: list[tuple[Row, Row]] = []
        # The steps that stored each mark.
        self.marked: dict[str, list[Step]] = defaultdict(list)
        for commit in history.commits:
            self._play(commit)

    def _play(self, commit: Commit) -> None:
        touched = [row["id"] for row in commit["issue"]]
        touched += [row["issue_id"] for kind in ("lock", "event", "decision", "comment") for row in commit[kind]]
        for issue in dict.fromkeys(filter(None, touched)):
            step = self._step(commit, issue)
            self.steps.append(step)
            self.issues[issue] = step.after
            self.locks[issue] = [step.lock_before, *step.locks][-1]
            texts = [row["body"] for row in (*step.comments, *commit["document"])]
            texts += [step.after[name] for name in ("title", "revision") if step.after[name] != step.before.get(name)]
            for mark in set(MARK.findall(" ".join(texts))):
                self.marked[mark].append(step)
        for run in commit["run"]:
            if run["status"] == "paused":
                run = run | {"finished_at": commit.wrote}
            if run["id"] in self.runs:
                self.run_changes.append((self.runs[run["id"]], run))
            self.runs[run["id"]] = run

    def _step(self, commit: Commit, issue: str) -> Step:
        def own(kind: str) -> list[Row]:
            return [row for row in commit[kind] if row["id" if kind == "issue" else "issue_id"] == issue]

        before, lock, events = self.issues.get(issue, {}), self.locks.get(issue, FREE), own("event")
        acted = next((event for event in events if who(event, "actor")), {})
        return Step(
            commit,
            # Baton stamps events with the time at which it judged the leases. That cannot precede the transaction.
            now=max(commit.began, min((event["created_at"] for event in events), default=commit.wrote)),
            before=before,
            after=[before, *own("issue")][-1],
            lock_before=lock,
            locks=own("lock"),
            holder=self.runs.get(lock["run_id"]),
            run=self.runs.get(acted.get("run_id")),
            actor=who(acted, "actor"),
            events=events,
            decisions=own("decision"),
            comments=own("comment"),
        )

    def is_agent(self, principal: str | None) -> bool:
        return principal is not None and self.history.principals[principal]["type"] == "agent"

    def calm_seconds(self, began: float, ended: float, faults: list[Fault]) -> float:
        """The time between two moments during which none of these faults was in effect."""
        overlaps = (min(ended, fault.ended) - max(began, fault.began) for fault in faults)
        return ended - began - sum(overlap for overlap in overlaps if overlap > 0)
