"""A source wired to a team, and a stand-in for the worker."""

from datetime import UTC, datetime, timedelta
from inspect import iscoroutinefunction

from asgiref.sync import async_to_sync
from django.db import connection
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews.models.forges import IncomingDelivery
from tests import production
from tests.cast import ok
from tests.webhooks.senders import REVIEWER, GitHub


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def run_jobs(even_later=False):
    """Run this package's queued jobs, oldest first, as the worker would. Those scheduled for later stay.

    With `even_later`, their time has come, though not that of any which they schedule.
    """
    if even_later:
        with connection.cursor() as cursor:
            cursor.execute("UPDATE procrastinate_jobs SET scheduled_at = NULL")
    jobs = ProcrastinateJob.objects.filter(task_name__regex=r"^(forges|subscriptions)\.", scheduled_at=None)
    while job := jobs.order_by("id").first():
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM procrastinate_jobs WHERE id = %s", [job.id])
        task = app.tasks[job.task_name]
        assert job.queue_name == task.queue
        (async_to_sync(task.func) if iscoroutinefunction(task.func) else task.func)(**job.args)


class Source:
    """`sender` makes the messages. Its reviewer is mapped to `reviewer`, and its pull request linked to `issue`."""

    def __init__(self, team, sender=None, reviewer=None, issue=None, **fields):
        self.team, self.sender = team, sender or GitHub()
        made = ok(team.admin.post(f"{team.url}/webhook-sources", provider=self.sender.provider, name="Forge", **fields))
        self.id, self.path, self.secret = made["id"], made["path"], made["secret"]
        self.url = f"/webhook-sources/{self.id}"
        if reviewer:
            self.map(reviewer)
        if issue:
            self.link = ok(team.admin.post(f"/issues/{issue}/links", url=self.sender.url))

    def map(self, who, external_id=REVIEWER):
        owner = {name: id for name, id in who.participant.items() if name != "type"}
        return ok(self.team.admin.post(f"{self.url}/identities", externalId=str(external_id), **owner))

    def post(self, message, secret=None):
        headers = self.sender.headers(message.event, message.body, secret or self.secret)
        return production.send("POST", self.path, message.body, headers)

    def deliver(self, message):
        """Returns the result, and keeps the delivery as `last`."""
        return self._result_of(ok(self.post(message))["id"])

    def say(self, text, **options):
        return self.deliver(self.sender.comment(text, **options))

    def replay(self, delivery=None):
        id = (delivery or self.last).id
        ok(self.team.admin.post(f"{self.url}/deliveries/{id}/replay"))
        return self._result_of(id)

    def _result_of(self, id):
        run_jobs()
        self.last = IncomingDelivery.objects.get(id=id)
        return self.last.result
