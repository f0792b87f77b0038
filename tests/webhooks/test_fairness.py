"""A company's slow servers, and the backlog behind them, hold up nobody else's jobs."""

import asyncio
import itertools
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews import db
from reviews.actions import subscriptions
from reviews.actors import SYSTEM
from reviews.core import events, outbound, outbox
from reviews.core.shares import Shares, ShareUsedUp
from reviews.models.forges import WebhookSource
from tests.cast import Team
from tests.live import eventually
from tests.webhooks.live_team import LiveTeam
from tests.webhooks.receiver import Receiver, reply
from tests.webhooks.senders import GitHub
from tests.webhooks.test_subscriptions import subscribe
from tests.webhooks.wiring import Source, run_jobs
from tracker.jobs import PATIENT
from tracker.server import lanes
from tracker.webhooks import client


class Silent(ExitStack):
    """A port that takes connections and says nothing."""

    def __init__(self):
        super().__init__()
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1000))
        self.listener.setblocking(False)
        self.port, self._count = self.listener.getsockname()[1], 0
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def calls(self):
        """How many connections it has had."""
        try:
            while True:
                self.enter_context(self.listener.accept()[0])
                self._count += 1
        except BlockingIOError:
            return self._count


def open_pull_requests(team, forge_url, count):
    """Each makes Baton call the forge, and mail its reviewer."""
    fields = {"provider": "github", "name": "Forge", "forgeUrl": forge_url, "forgeToken": "token"}
    source = team.post(f"{team.url}/webhook-sources", **fields)
    for number in range(count):
        issue = team.issue()
        team.submit(issue)
        maker = GitHub(issue)
        maker.url += str(number)
        body = maker.opened(f"{number + 1:040}").body
        headers = maker.headers("pull_request", body, source["secret"])
        team.admin.post(team.server.url + source["path"], content=body, headers=headers).raise_for_status()


def end_runs(team, hook_url, count):
    """Each makes Baton call the workspace hook."""
    team.admin.patch(team.url, json={"workspaceHookUrl": hook_url}).raise_for_status()
    key = team.enter_context(team.server.client(team.post(f"/agents/{team.dev_id}/keys")["token"]))
    for number in range(count):
        run = (
            key.post("/agents/me/runs", json={"workspace": f"w{number}", "cleanup": "delete"}).raise_for_status().json()
        )
        headers = {"Authorization": f"Bearer {run['token']}"}
        key.post(
            f"/heartbeat-runs/{run['id']}/finish", json={"status": "succeeded"}, headers=headers
        ).raise_for_status()


@pytest.mark.slow
def test_silent_servers_of_every_kind_leave_another_company_served(start_server):
    with Silent() as receivers, Silent() as forge, Silent() as hook, Silent() as smtp, Receiver() as healthy:
        env = {"BATON_EMAIL_HOST": "127.0.0.1", "BATON_EMAIL_PORT": str(smtp.port), "BATON_DELIVERY_CONCURRENCY": "12"}
        env |= {"BATON_CLEANUP_GRACE_SECONDS": "0", "BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS": "600"}
        server = start_server("--workers", "1", env=env)
        with LiveTeam(server) as stuck, LiveTeam(server) as other, server.connect() as sql:
            sql.execute("UPDATE reviews_person SET email = 'admin@example.com'")
            end_runs(stuck, hook.url, 45)
            eventually(lambda: sql.execute("SELECT FROM reviews_journal").rowcount == 45)
            other.post(f"{other.url}/webhook-subscriptions", url=f"{healthy.url}/events", events=["issue.created"])
            for _ in range(50):
                stuck.post(f"{stuck.url}/webhook-subscriptions", url=receivers.url, events=["issue.created"])
            open_pull_requests(stuck, forge.url, 14)
            eventually(lambda: receivers.calls >= 50 and forge.calls >= 10 and hook.calls and smtp.calls)

            open_pull_requests(other, f"{healthy.url}/forge", 1)
            end_runs(other, f"{healthy.url}/hook", 1)
            eventually(lambda: {call.path.split("/")[1] for call in healthy.calls} == {"events", "forge", "hook"})
            mailing = sql.execute("SELECT FROM procrastinate_jobs WHERE task_name = 'mail.send' AND status = 'doing'")
            assert hook.calls == 4 and mailing.rowcount <= 4
        server.kill()  # a graceful stop would wait for the calls


def test_a_backlog_is_one_job_for_each_write_and_then_none(team):
    other = Team()
    with Receiver(*100 * [500]) as refusing:
        for _ in range(3):
            subscribe(team, refusing.url)
        subscribe(other, refusing.url)
        team.issue(), team.issue(), other.issue()
        assert ProcrastinateJob.objects.count() == 3
        assert len(subscriptions.with_due_deliveries(team.company.id)) == 3
        assert [job.args["company_id"] for job in ProcrastinateJob.objects.all()] == [str(other.company.id)]
        for _ in range(2):
            outbox.queue_company_sending([team.company.id])
            run_jobs()
    assert (len(refusing.calls), ProcrastinateJob.objects.count()) == (7, 2)  # a retry for each company


def test_a_refused_backlog_is_paced_and_its_companys_other_receiver_is_not(team, monkeypatch):
    def take(handler):
        reply(handler, 200)
        if len(healthy.calls) == 30 and not refused_meanwhile:  # time passes only now
            refused_meanwhile.append(len(refusing.calls))
            clock.monotonic = itertools.count(101).__next__

    clock, refused_meanwhile = SimpleNamespace(monotonic=lambda: 100), []
    monkeypatch.setattr("tracker.jobs.subscriptions.time", clock)
    with Receiver(*100 * [500]) as refusing, Receiver(respond=take) as healthy:
        subscribe(team, refusing.url), subscribe(team, healthy.url)
        events.publish([events.event(SYSTEM, "issue.created", team.company) for _ in range(30)])
        run_jobs()
    assert refused_meanwhile[0] <= 2 and len({call.headers["webhook-id"] for call in refusing.calls}) == 30


def test_a_worker_that_is_stopping_leaves_the_backlog_to_the_next(team, monkeypatch):
    monkeypatch.setattr(lanes, "stopping", threading.Event())
    with Receiver(respond=lambda handler: (lanes.stopping.set(), reply(handler, 200))) as receiver:
        subscribe(team, receiver.url)
        team.issue(), team.issue()
        run_jobs()
        assert len(receiver.calls) == 1
        lanes.stopping.clear()
        run_jobs(even_later=True)
    assert len({call.headers["webhook-id"] for call in receiver.calls}) == 2


def test_a_job_of_an_earlier_release_sends(team):
    with Receiver() as receiver:
        made = subscribe(team, receiver.url)
        team.issue()
        outbox.drop_queued_sending(team.company.id)
        for id in (str(uuid4()), made["id"]):
            app.configure_task("subscriptions.send", queue="deliveries").defer(subscription_id=id)
        run_jobs()
    assert len(receiver.calls) == 1


def test_many_slow_forges_share_their_companys_room(team):
    released = threading.Event()

    async def call_all(sources):
        calls = [asyncio.create_task(client.get(each, each.forge_url)) for each in sources for _ in range(7)]
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED, timeout=10)
        released.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    with Receiver(read=lambda handler: released.wait(30) and reply(handler, 200)) as slow:
        slow.server.socket.listen(100)
        for _ in range(3):
            Source(team, forgeUrl=slow.url, forgeToken="token")
        answers = async_to_sync(call_all)(list(WebhookSource.objects.all()))
    assert [type(answer) for answer in answers if answer] == [client.NotNow]


def test_those_who_are_turned_away_come_back_one_by_one(monkeypatch):
    monkeypatch.setattr("reviews.core.shares.time", SimpleNamespace(monotonic=lambda: 100))
    shares, busy, waits = Shares(1), uuid4(), []
    with shares.take(busy), shares.take(uuid4()):
        for _ in range(3):
            with pytest.raises(ShareUsedUp) as refusal, shares.take(busy):
                pass
            waits.append(refusal.value.wait.total_seconds())
    with shares.take(busy):
        assert waits == [1, 1.1, 1.2]


def test_what_is_retried_or_put_off_goes_behind_fresh_work(team):
    outbox.queue_lookup(uuid4(), db.now())
    outbox.queue_reply(uuid4(), uuid4(), "", db.now())
    outbox.queue_lookup(uuid4())
    *later, fresh = ProcrastinateJob.objects.order_by("id")
    retry = PATIENT.get_retry_decision(exception=OSError(), job=fresh.procrastinate_job)
    assert retry.retry_at and max(each.priority for each in (*later, retry)) < fresh.priority


def test_names_that_never_resolve_delay_no_other_lookup(monkeypatch):
    released, resolve = threading.Event(), socket.getaddrinfo

    def stall(host, *arguments, **options):
        if host == b"slow.test":
            released.wait(60)
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    async def call_all(url):
        await asyncio.gather(
            *(outbound.send("http://slow.test/", b"", {}, 0.2) for _ in range(100)), return_exceptions=True
        )
        return await outbound.send(url, b"{}", {})

    monkeypatch.setattr(socket, "getaddrinfo", stall)
    with Receiver() as receiver, ExitStack() as stack:
        stack.callback(released.set)
        assert asyncio.run(call_all(receiver.url)).ok
