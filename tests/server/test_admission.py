"""Who waits behind whom, with a scripted application in Django's place."""

import asyncio
import threading
from uuid import uuid4

import orjson

from reviews import tokens
from tracker.server import admission, parties
from tracker.server.admission import Admission
from tracker.server.messages import Request, Response

ACME, OTHER = "aaaaaaaa", "bbbbbbbb"


class Scene:
    def __init__(self):
        self.admission, self.started, self.freed = Admission(threads=3), [], threading.Event()

    def send(self, line, company=ACME, *, stuck=False, status=200, away=False, key=None):
        """As a run of the company, or with a key that turns out to be of those companies."""
        method, target = line.split()
        path, _, query = target.partition("?")
        headers = [(b"authorization", f"Bearer {key or f'baton_run_{company}{len(self.started)}'}".encode())]
        request = Request({"method": method, "path": path, "query_string": query.encode(), "headers": headers})

        def handle():
            self.started.append(line)
            assert not stuck or self.freed.wait(30)
            return Response(status, database_is_away=away, companies=company.split())

        return asyncio.create_task(self.admission.answer(request, handle))

    async def jam(self, lines, running, **options):
        """Sends requests that stay until they are freed, and waits until so many have a thread."""
        before = len(self.started)
        tasks = [self.send(line, stuck=True, **options) for line in lines]
        async with asyncio.timeout(10):
            while len(self.started) < before + running:
                await asyncio.sleep(0.001)
        return tasks

    async def is_served(self, line, company=ACME, **options):
        return (await asyncio.wait_for(self.send(line, company, **options), 5)).status == 200


def played(test):
    async def play(*arguments):
        scene = Scene()
        try:
            await test(scene, *arguments)
        finally:
            scene.freed.set()

    return lambda monkeypatch: asyncio.run(play(monkeypatch))


@played
async def test_writes_to_one_issue_take_one_thread(scene, monkeypatch):
    tasks = await scene.jam(["POST /api/issues/A-1/comments", "PATCH /api/issues/a-1"] * 6, running=1)
    assert await scene.is_served("POST /api/issues/A-2/comments")
    assert await scene.is_served("GET /api/issues/A-1")
    assert len(scene.started) == 3
    scene.freed.set()
    assert {response.status for response in await asyncio.gather(*tasks)} == {200}


@played
async def test_a_company_takes_only_its_share(scene, monkeypatch):
    await scene.jam([f"PATCH /api/issues/A-{number}" for number in range(20)], running=3)
    assert await scene.is_served("GET /api/me", key="a key")
    await scene.jam([f"POST /api/companies/{ACME}-1234/issues", "PATCH /api/issues/A-99"] * 10, running=0, key="a key")
    assert await scene.is_served("PATCH /api/issues/B-1", OTHER)
    assert await scene.is_served("GET /api/issues/A-1")
    assert len(scene.started) == 6


@played
async def test_a_stranger_never_waits_behind_the_company_that_it_names(scene, monkeypatch):
    await scene.jam([f"PATCH /api/issues/A-{number}" for number in range(5)], running=3)
    await scene.jam(["POST /api/heartbeat-runs/1/heartbeat"], running=1)
    for line in "PATCH /api/issues/A-1", f"POST /api/companies/{ACME}/issues", "POST /api/heartbeat-runs/1/heartbeat":
        for key in None, f"first used for {line}", "a key in use":
            assert await scene.is_served(line, OTHER, key=key)


@played
async def test_a_person_of_two_companies_takes_no_trouble_from_one_to_the_other(scene, monkeypatch):
    both = {"company": f"{ACME} {OTHER}", "key": "a key"}
    assert await scene.is_served("GET /api/me", **both)
    await scene.jam([f"PATCH /api/issues/B-{number}" for number in range(5)], running=3, **both)
    assert await scene.is_served("PATCH /api/issues/A-1")
    assert await scene.is_served(f"POST /api/companies/{ACME}/issues", **both)


@played
async def test_a_company_searches_one_at_a_time_and_its_followers_delay_no_claim(scene, monkeypatch):
    await scene.jam([f"GET /api/companies/{ACME}/issues?limit=1&q=-flaky"] * 12, running=1)
    await scene.jam([f"GET /api/companies/{ACME}/events"] * 12, running=1)
    assert await scene.is_served(f"GET /api/companies/{ACME}/issues")
    assert await scene.is_served("POST /api/agents/me/claim-next")
    assert await scene.is_served(f"GET /api/companies/{OTHER}/events", OTHER)
    assert len(scene.started) == 5


@played
async def test_health_and_heartbeats_queue_behind_nothing_else(scene, monkeypatch):
    for number in range(7):
        await scene.jam([f"POST /api/heartbeat-runs/{number}/log"], running=1, company=f"company{number}")
    await scene.jam([f"POST /api/heartbeat-runs/stuck{number}/heartbeat" for number in range(5)], running=2)
    assert await scene.is_served("GET /api/health")
    assert await scene.is_served("POST /api/heartbeat-runs/1/heartbeat", OTHER)


@played
async def test_those_behind_a_slow_failure_are_refused_without_a_turn(scene, monkeypatch):
    monkeypatch.setattr(admission, "FAILURE_SECONDS", 0)
    tasks = await scene.jam(["PATCH /api/issues/A-1"] * 5, running=1, status=503)
    scene.freed.set()
    _, *behind = await asyncio.gather(*tasks)
    assert [orjson.loads(response.body)["details"] for response in behind] == [{"cause": "busy"}] * 4
    assert len(scene.started) == 1
    assert await scene.is_served("PATCH /api/issues/A-1")


@played
async def test_a_slow_failure_in_the_share_also_refuses_those_who_were_still_queued_for_their_row(scene, monkeypatch):
    monkeypatch.setattr(admission, "FAILURE_SECONDS", 0)
    first, *behind = await scene.jam(["PATCH /api/issues/A-1"] * 3, running=1)
    assert (await scene.send("PATCH /api/issues/A-2", status=503)).status == 503
    later = scene.send("PATCH /api/issues/A-1")
    await asyncio.sleep(0.01)
    scene.freed.set()
    assert [response.status for response in await asyncio.gather(first, *behind, later)] == [200, 503, 503, 200]
    assert len(scene.started) == 3


async def status_behind_failures_of_others(scene, monkeypatch, *, away):
    monkeypatch.setattr(admission, "FAILURE_SECONDS", 0)
    for number in range(7):
        await scene.jam([f"PATCH /api/issues/{number}"], running=1, company=f"company{number}", status=503, away=away)
    bystander = scene.send("PATCH /api/issues/B-1", OTHER)
    await asyncio.sleep(0.01)
    scene.freed.set()
    return (await bystander).status


@played
async def test_another_companys_stuck_rows_refuse_nobody(scene, monkeypatch):
    assert await status_behind_failures_of_others(scene, monkeypatch, away=False) == 200


@played
async def test_a_frozen_database_refuses_everyone_who_has_waited(scene, monkeypatch):
    assert await status_behind_failures_of_others(scene, monkeypatch, away=True) == 503


@played
async def test_those_behind_a_quick_failure_get_their_turn(scene, monkeypatch):
    monkeypatch.setattr(admission, "FAILURE_SECONDS", 60)
    tasks = await scene.jam(["PATCH /api/issues/A-1"] * 5, running=1, status=503)
    scene.freed.set()
    await asyncio.gather(*tasks)
    assert len(scene.started) == 5


@played
async def test_nobody_queues_for_ever(scene, monkeypatch):
    monkeypatch.setattr(admission, "QUEUE_SECONDS", 0.05)
    first, second = await scene.jam(["PATCH /api/issues/A-1"] * 2, running=1)
    assert (await asyncio.wait_for(second, 5)).status == 503
    scene.freed.set()
    assert (await first).status == 200


def test_a_companys_runs_and_recent_keys_have_one_share(monkeypatch):
    monkeypatch.setattr(parties, "REMEMBERED_CALLERS", 2)
    company, known = uuid4(), parties.Parties()

    def request(token):
        headers = [(b"authorization", f"Bearer {token}".encode())]
        return Request({"method": "GET", "path": "/api/issues/A-1", "headers": headers})

    for key in "first", "second", "first", "third":
        known.learn(request(key), [company])
    share = known.of(request(tokens.new_run_token(company)))
    assert [key for key in ("first", "second", "third") if known.of(request(key)) == share] == ["first", "third"]
    assert known.of(request(tokens.new_run_token(uuid4()))) != share


@played
async def test_requests_that_come_one_by_one_use_one_thread(scene, monkeypatch):
    pool = admission.Pool("probe", 3)
    await asyncio.gather(*(pool.run(threading.get_ident) for _ in range(3)))
    assert len({await pool.run(threading.get_ident) for _ in range(20)}) == 1
