"""All that the checker is given. Times are seconds on the one clock that the clients and the database share."""

import re
from dataclasses import dataclass, field
from math import inf
from typing import Any

Row = dict[str, Any]

# Every text that a client writes holds a mark of its own, by which it is found again.
MARK = re.compile(r"mark-\d+-\d+")
# Statuses of an attempt that got no reply.
BROKEN, TIMED_OUT = 0, -1
# The events that each company subscribes to.
ANNOUNCED = "issue.decided"


@dataclass(slots=True)
class Attempt:
    began: float
    ended: float
    status: int
    # A checksum of the reply's body.
    digest: int = 0
    # The place of the server that was asked. None if it raced on both, since the replies are then timed together.
    server: int | None = None
    # The body of a 503, which says why.
    cause: str = ""

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300


@dataclass(slots=True)
class Operation:
    """One request with all its retries, and what the client was told in the end."""

    kind: str
    actor: str
    attempts: list[Attempt]
    status: int
    reply: Row = field(default_factory=dict)
    run: str | None = None
    issue: str | None = None
    mark: str | None = None
    # The opening that a verdict named.
    opening: str | None = None
    is_write: bool = True
    is_replayable: bool = True

    @property
    def began(self) -> float:
        return self.attempts[0].began

    @property
    def ended(self) -> float:
        return self.attempts[-1].ended

    @property
    def acknowledged(self) -> bool:
        return 200 <= self.status < 300

    @property
    def refused(self) -> bool:
        return 400 <= self.status < 500

    def __str__(self) -> str:
        what = " ".join(filter(None, [self.kind, self.mark, self.issue and f"on {self.issue}"]))
        return f"{what} by {self.run or self.actor} at {self.began:.3f} ({self.status} {self.reply.get('code', 'ok')})"


@dataclass(slots=True)
class Commit:
    """The rows that one transaction wrote, by kind: issue, lock, run, event, comment, decision, document."""

    began: float
    # When it wrote its last row.
    wrote: float
    rows: dict[str, list[Row]]

    def __getitem__(self, kind: str) -> list[Row]:
        return self.rows.get(kind, [])


@dataclass(frozen=True)
class Fault:
    kind: str
    began: float
    # When every process was back and serving, or the wait for that was given up.
    ended: float
    # When the database answered again, if this fault took it away.
    database_back: float | None = None
    recovered: bool = True
    # When a freeze, a cut or a hold was ended. None for a kill.
    lifted: float | None = None
    # The places of the servers that had a web process killed or frozen.
    servers: tuple[int, ...] = ()
    # Whose row was held.
    company: str | None = None


@dataclass
class History:
    operations: list[Operation] = field(default_factory=list)
    # Requests that are tried once, with a short timeout: health checks, and the bystander's heartbeats.
    probes: list[Operation] = field(default_factory=list)
    # The company none of whose rows is ever held.
    bystander: str | None = None
    # In the order in which they held their row locks.
    commits: list[Commit] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # By id. Agents and people have `company`, `type`, `role` and `manager`.
    principals: dict[str, Row] = field(default_factory=dict)
    # By id: `issue_id`, `type`, `approvals_needed`, `stand_ins` and `participants`.
    stages: dict[str, Row] = field(default_factory=dict)
    # Incoming webhooks, by id: `result` and `processed`.
    deliveries: dict[str, Row] = field(default_factory=dict)
    # By company: the ids of the events that its follower was given, and of those stored, both in order.
    followed: dict[str, list[str]] = field(default_factory=dict)
    feeds: dict[str, list[str]] = field(default_factory=dict)
    # The ids of the events that reached the subscriber.
    announced: set[str] = field(default_factory=set)
    # The ids of the events that were committed once the followers' last reads had begun.
    late: set[str] = field(default_factory=set)
    # What happened on the forge: `at`, `what` (check, status, race or merge), `commit`, and `state` or `issue`.
    forge_log: list[Row] = field(default_factory=list)
    # The forge may have gone on while the database was read.
    complete_until: float = inf
    database_log: str = ""
    # The servers' log entries that hold an exception: `time` and `exception`.
    exceptions: list[Row] = field(default_factory=list)
