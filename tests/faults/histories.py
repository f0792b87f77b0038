"""Small made-up histories. Each method adds what a correct Baton would have committed and replied."""

from datetime import UTC, datetime

from benchmarks.faults.checker import violations
from benchmarks.faults.checker.replay import Replay
from benchmarks.faults.history import Attempt, Commit, History, Operation

PRINCIPALS = {
    **dict.fromkeys(("dev", "qa", "ops", "boss", "bystander"), ("agent", "acme")),
    "ann": ("user", "acme"),
    "admin": ("user", "acme"),
    "rival": ("user", "other"),
}
NEW_ISSUE = {
    **dict.fromkeys(["stage_id", "opening_id", "deadline_at", "hold_id"]),
    **dict.fromkeys(["assignee_agent_id", "assignee_user_id", "pinned_agent_id", "pinned_user_id"]),
    "id": "issue",
    "company_id": "acme",
    "title": "",
    "status": "todo",
    "revision": "",
    "submission": 0,
    "escalated": False,
}
NO_STAGE = {"stage_id": None, "opening_id": None, "pinned_agent_id": None, "pinned_user_id": None}


class Story:
    """One issue with one stage, whose participants are qa and ops. A run is named for its agent: `qa-1`."""

    def __init__(self, approvals_needed=1, stand_ins=True):
        stage = {
            "type": "review",
            "approvals_needed": approvals_needed,
            "stand_ins": stand_ins,
            "participants": ["qa", "ops"],
        }
        self.history = History(
            principals={
                name: {"type": kind, "company": company, "role": name, "manager": "boss"}
                for name, (kind, company) in PRINCIPALS.items()
            },
            stages={"stage": {"issue_id": "issue", **stage}},
        )
        self.now, self.epoch, self.issue, self.runs, self.details = 100.0, 0, NEW_ISSUE, {}, {}
        self.commit("admin", "issue.created", issue=[self.issue])

    def actor(self, by):
        name = by and by.partition("-")[0]
        return {f"actor_{PRINCIPALS[name][0]}_id": name} if name else {}

    def commit(self, by, *actions, **rows):
        self.now += 1
        stamp = {"issue_id": "issue", "created_at": self.now, "run_id": by if by in self.runs else None}
        stamp["details"] = self.details
        rows["event"] = [
            {"public_id": f"{action} {self.now}", "action": action, **stamp, **self.actor(by)} for action in actions
        ]
        self.history.commits.append(Commit(self.now - 0.1, self.now, rows))
        self.history.announced |= {row["public_id"] for row in rows["event"] if row["action"] == "issue.decided"}

    def told(self, by, kind, status=200, reply=None, **facts):
        attempts = facts.pop("attempts", [Attempt(self.now - 0.2, self.now + 0.2, status)])
        actor, run = by.partition("-")[0], by if by in self.runs else None
        self.history.operations.append(Operation(kind, actor, attempts, status, reply or {}, run, "issue", **facts))

    def run(self, id, lease=1000, **changes):
        new = {"id": id, "agent_id": id.partition("-")[0], "status": "running", "finished_at": None}
        self.runs[id] = (
            self.runs.get(id) or new | {"lease_seconds": lease, "lease_expires_at": self.now + lease}
        ) | changes
        self.commit(None, run=[self.runs[id]])
        return id

    def changed(self, **changes):
        self.issue = self.issue | changes
        return [self.issue]

    def lock(self, run):
        self.epoch += bool(run)
        return [{"issue_id": "issue", "run_id": run, "epoch": self.epoch}]

    def shown(self):
        updated = datetime.fromtimestamp(self.now, UTC).isoformat()
        return {"id": "issue", "status": self.issue["status"], "lockEpoch": self.epoch, "updatedAt": updated}

    def checkout(self, run):
        starts = {"status": "in_progress", "assignee_agent_id": self.runs[run]["agent_id"]}
        issue = self.changed(**starts) if self.issue["status"] == "todo" else []
        self.commit(run, "issue.checked_out", issue=issue, lock=self.lock(run))
        self.told(run, "checkout", reply=self.shown())

    def comment(self, by, body):
        self.commit(by, "issue.comment_added", comment=[{"issue_id": "issue", "body": body}])

    def submit(self):
        self.checkout(self.run("dev-1"))
        review = {"status": "in_review", "submission": 1, "stage_id": "stage", "opening_id": "opening"}
        issue = self.changed(**review, assignee_agent_id="qa", pinned_agent_id="qa")
        self.commit("dev-1", "issue.submitted", issue=issue, lock=self.lock(None))
        return self

    def approve(self, by, seat="qa", *, passes=True, body="", instead_of=None, **facts):
        decision = {"id": f"decision {self.now}", "issue_id": "issue", "opening_id": "opening", "stage_id": "stage"}
        decision |= {
            "outcome": "approved",
            "grounds": "participant",
            "seat": seat,
            "revision": self.issue["revision"],
            **self.actor(by),
            **facts,
        }
        rows = {"decision": [decision], "comment": [{"issue_id": "issue", "body": body}]}
        if passes:
            rows |= {"issue": self.changed(status="done", **NO_STAGE), "lock": self.lock(None)}
        self.commit(by, "issue.decided", "issue.comment_added", *self._withdrawal(instead_of), **rows)
        return decision["id"]

    def withdraw(self, by, decision):
        self.commit(by, *self._withdrawal(decision))

    def _withdrawal(self, decision):
        self.details = {"decisionId": decision}
        return ["issue.approval_withdrawn"] if decision else []

    def on_forge(self, what, commit="a", **facts):
        self.now += 1
        self.history.forge_log.append({"at": self.now, "what": what, "commit": commit, "issue": "issue", **facts})

    def cancel(self):
        self.commit("ann", "issue.cancelled", issue=self.changed(status="cancelled", **NO_STAGE), lock=self.lock(None))

    def violations(self):
        return violations(Replay(self.history))

    def broke(self, check, words):
        """Whether this check, and no other, objects once the issue is closed."""
        if self.issue["status"] != "done":
            self.cancel()
        found = self.violations()
        assert list(found) == [check], found
        return any(words in violation for violation in found[check])
