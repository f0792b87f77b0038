"""The people, agents and runs of a test, each calling the API in this process with its own token.

A call returns the response; `ok` gives its JSON and `refused` its error code. Issues are passed around as their ids.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, transaction
from django.db.models.functions import Now

from reviews import tokens
from reviews.actors import Actor
from reviews.models import Issue, Role, Run
from tests import production
from tests.factories import AgentFactory, CompanyFactory, KeyFactory, MembershipFactory
from tests.live import eventually

FENCE = "pending_review_stage_locked_by_another_run"
A_MOMENT_AGO = Now() - timedelta(milliseconds=1)


def ok(response):
    assert 200 <= response.status_code < 300, response.content.decode()
    return response.json() if response.content else None


def refused(response):
    assert 400 <= response.status_code < 500, response.content.decode()
    return response.json()["code"]


def outcome(response):
    """ "ok", or the error code."""
    return "ok" if response.status_code < 300 else refused(response)


def stage(*members, **terms):
    return {"type": "review", "participants": [member.participant for member in members], **terms}


def race(*calls):
    """Run the calls at once, each on a thread and a database connection of its own."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait(30)
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.result(60) for future in [threads.submit(run, call) for call in calls]]


def on_own_connection(call):
    try:
        return call()
    finally:
        connection.close()


def somebody_waits_for_us():
    """Not just for anyone: pg_locks also shows the tests that run alongside on the same PostgreSQL."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        )
        return cursor.fetchone()[0]


def overlapping(first, second):
    """Start `second` while `first` has done its work but not committed, and commit once it waits for a lock."""
    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            result = first()
            late = thread.submit(on_own_connection, second)
            eventually(lambda: late.done() or somebody_waits_for_us())
        return result, late.result(60)


class Caller:
    def __init__(self, token):
        self.token = token

    def send(self, method, path, body=None, **headers):
        """`body` is JSON data, or bytes to send as they are. Headers are named with underscores."""
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body, default=str)
        headers = {"Authorization": f"Bearer {self.token}", **{k.replace("_", "-"): v for k, v in headers.items()}}
        return production.send(method, f"/api{path}", data, headers)

    def get(self, path):
        return ok(self.send("GET", path))

    def post(self, path, /, **body):
        return self.send("POST", path, body)

    def edit(self, issue, **body):
        return self.send("PATCH", f"/issues/{issue}", body)

    def say(self, issue, text, **body):
        return self.post(f"/issues/{issue}/comments", body=text, **body)

    def submit(self, issue, **body):
        return self.edit(issue, status="done", **body)

    def approve(self, issue, **body):
        return self.post(f"/issues/{issue}/decisions", **{"outcome": "approved", "comment": "Looks right", **body})

    def reject(self, issue, **body):
        return self.approve(issue, **{"outcome": "changes_requested", "comment": "Needs a test", **body})

    def withdraw(self, issue, decision, **body):
        return self.post(f"/issues/{issue}/decisions/{decision}/withdraw", **body)

    def delegate(self, issue, to, **body):
        return self.post(f"/issues/{issue}/delegate", **{f"{to.participant['type']}Id": to.id}, **body)

    def checkout(self, issue, **body):
        return self.post(f"/issues/{issue}/checkout", **body)

    def release(self, issue):
        return self.post(f"/issues/{issue}/release")

    def write_document(self, issue, key="notes", **body):
        return self.send("PUT", f"/issues/{issue}/documents/{key}", {"body": "# Notes", **body})

    def ask(self, issue, text="Half up, or to even?", **body):
        return self.post(f"/issues/{issue}/questions", body=text, **body)

    def answer(self, question, text="To even"):
        return self.post(f"/questions/{question}/answer", body=text)

    def retry(self, issue):
        return self.post(f"/issues/{issue}/retry")

    def inbox(self):
        return {row["id"]: row for row in self.get("/me/inbox")}


class Member(Caller):
    def __init__(self, membership):
        super().__init__(tokens.new_token(tokens.KEY_PREFIX))
        self.membership, self.person, self.id = membership, membership.user, str(membership.user_id)
        self.participant = {"type": "user", "userId": self.id}
        KeyFactory(owner_user=self.person, token=self.token)

    @property
    def actor(self):
        return Actor.for_person(self.person)


class Bot(Caller):
    """An agent, calling with its key."""

    def __init__(self, agent):
        super().__init__(tokens.new_token(tokens.KEY_PREFIX))
        self.agent, self.id = agent, str(agent.id)
        self.participant = {"type": "agent", "agentId": self.id}
        self.link = f"[@{agent.name}](agent://{agent.id})"
        self.key = KeyFactory(owner_agent=agent, token=self.token)

    def run(self, **options):
        return Running(self, ok(self.post("/agents/me/runs", **options)))

    def is_offered(self, **body):
        """The id of what claim-next gives a new run, which keeps it."""
        claimed = ok(self.run().claim_next(**body))
        return claimed and claimed["id"]

    def fail(self, printing="", attempts=1, **report):
        """Take the next issue as a worker does, and end without moving it. Returns the run as it has ended."""
        run = self.run()
        assert ok(run.claim_next(maxAttempts=attempts, backoffSeconds=0))
        ok(run.post(f"{run.url}/log", content=printing))
        return ok(run.finish("failed", **{"result": {"exitCode": 1}, "settle": True, **report}))

    def take(self, issue, **options):
        """A new run that holds the issue."""
        run = self.run(**options)
        ok(run.checkout(issue))
        return run


class Running(Caller):
    def __init__(self, bot, opened):
        super().__init__(opened["token"])
        self.bot, self.id, self.url = bot, opened["id"], f"/heartbeat-runs/{opened['id']}"

    @property
    def row(self):
        return Run.objects.get(id=self.id)

    @property
    def actor(self):
        return Actor.for_agent(self.bot.agent, self.row.id)

    def lapse(self):
        """Let the lease run out, with nothing having noticed yet."""
        Run.objects.filter(id=self.id).update(lease_expires_at=A_MOMENT_AGO)

    def finish(self, status="succeeded", **body):
        return self.post(f"{self.url}/finish", status=status, **body)

    def claim_next(self, **body):
        return self.post("/agents/me/claim-next", **body)


class Team:
    def __init__(self):
        self.company = CompanyFactory()
        self.url = f"/companies/{self.company.id}"
        self.admin = self.member(Role.ADMIN)
        self.dev, self.qa = self.bot("Dev"), self.bot("Qa")

    def member(self, role=Role.MEMBER, **person):
        fields = {f"user__{name}": value for name, value in person.items()}
        return Member(MembershipFactory(company=self.company, role=role, **fields))

    def bot(self, name=None, manager=None, **fields):
        named = {"name": name} if name else {}
        return Bot(AgentFactory(company=self.company, reports_to=manager and manager.agent, **named, **fields))

    def issue(self, *stages, by=None, **fields):
        """A `todo` issue of `dev`'s, unless the fields say otherwise."""
        policy = {"executionPolicy": {"stages": stages}} if stages else {}
        fields = {"title": "Fix the cache", "status": "todo", "assigneeAgentId": self.dev.id, **policy, **fields}
        return ok((by or self.admin).post(f"{self.url}/issues", **fields))["id"]

    def review(self, *stages, **fields):
        """An issue that `dev` has submitted, to `qa` unless there are stages."""
        issue = self.issue(*(stages or [stage(self.qa)]), **fields)
        assert ok(self.dev.run().submit(issue))["status"] == "in_review"
        return issue

    def row(self, issue):
        return Issue.objects.get(id=issue)

    def read(self, issue):
        return self.admin.get(f"/issues/{issue}")

    def state(self, issue):
        return self.read(issue)["executionState"]

    def wait(self, issue):
        """Why the issue waits, and for whom."""
        wait = self.read(issue)["waitingFor"]
        return wait and (wait["reason"], wait["agentId"] or wait["userId"])

    def pinned(self, issue):
        participant = self.state(issue)["currentParticipant"]
        return participant and (participant["agentId"] or participant["userId"])

    def decisions(self, issue, field="outcome"):
        return [decision[field] for decision in self.admin.get(f"/issues/{issue}/decisions")]

    def actions(self, issue):
        """The actions of the issue's events, oldest first."""
        return [event["action"] for event in reversed(self.admin.get(f"/issues/{issue}/activity"))]
