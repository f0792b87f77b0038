"""The waiting room's order and economy, with a scripted application in Django's place."""

import asyncio
import threading

import pytest

from tracker.server.messages import Request, Response, Wait
from tracker.server.waiting import EVERYONE, REMEMBERED_NOTIFICATIONS, WaitingRoom


class Scene:
    """`work[queue]` is how many requests of a queue will find something; `work["pool"]` is for any queue."""

    def __init__(self):
        self.room = WaitingRoom(self.replay, lambda notify: asyncio.sleep(3600), self.may_read)
        self.work, self.replayed, self.waits, self.hang_up = {}, [], {}, {}
        self.gate = threading.Event()
        self.gate.set()

    def replay(self, request):
        self.replayed.append(request.path)
        assert self.gate.wait(30)
        wait = self.waits[request.path]
        for source in (wait.queue, "pool"):
            if self.work.get(source):
                self.work[source] -= 1
                return Response(200)
        return Response(204, wait=wait)

    def may_read(self, request, company):
        return (request.path, company) != ("revoked", "acme")

    async def park(self, name, queue, *, seconds=30, retry=30, mark=None, drained=True, shared=None):
        wait = self.waits[name] = Wait(seconds, [f"work:{queue}", "pool"], retry, queue, drained, shared)
        self.hang_up[name] = asyncio.Event()
        request = Request({"method": "POST", "path": name, "headers": []})
        mark = self.room.mark() if mark is None else mark
        waiting = self.room.wait(request, Response(204, wait=wait), mark=mark, disconnected=self.hang_up[name].wait())
        task = asyncio.create_task(waiting)
        await asyncio.sleep(0)
        return task

    async def settle(self):
        async with asyncio.timeout(30):
            while self.room._tasks:
                await asyncio.sleep(0.005)

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.005)


def played(test):
    return lambda: asyncio.run(test(Scene()))


async def status(task):
    return (await asyncio.wait_for(task, 5)).status


@played
async def test_a_queue_is_served_longest_waiting_first_until_one_finds_nothing(scene):
    tasks = [await scene.park(f"a{number}", "a", drained=False) for number in range(50)]
    await scene.park("b", "b")
    scene.work["a"] = 2
    scene.room.notify("work:a")
    await scene.settle()
    assert scene.replayed == ["a0", "a1", "a2"]
    assert [await status(task) for task in tasks[:2]] == [200, 200]
    assert not tasks[2].done()


@played
async def test_a_pool_hint_stops_at_the_first_reply_that_says_drained(scene):
    await scene.park("ineligible", "first", drained=False)
    for number in range(50):
        await scene.park(f"agent{number}", f"queue{number}")
    scene.work["queue0"] = 1
    scene.room.notify("pool")
    await scene.settle()
    assert scene.replayed == ["ineligible", "agent0", "agent1"]


@played
async def test_polling_reaches_every_queue_though_the_pool_is_drained(scene):
    await scene.park("a", "a")
    last = await scene.park("b", "b")
    scene.work["b"] = 1
    scene.room.notify(EVERYONE)
    assert await status(last) == 200


@played
async def test_waiters_without_a_queue_are_all_replayed(scene):
    for number in range(5):
        await scene.park(f"feed{number}", None, drained=False)
    scene.room.notify("work:None")
    await scene.settle()
    assert len(scene.replayed) == 5


@pytest.mark.parametrize("later_hints", [0, REMEMBERED_NOTIFICATIONS + 1])
def test_a_hint_between_the_first_attempt_and_parking_is_not_lost(later_hints):
    async def play(scene):
        mark = scene.room.mark()
        scene.work["a"] = 1
        scene.room.notify("work:a")
        for _ in range(later_hints):
            scene.room.notify("elsewhere")
        assert await status(await scene.park("a", "a", mark=mark)) == 200

    played(play)()


@played
async def test_a_hint_during_a_replay_causes_another(scene):
    await scene.park("a", "a")
    scene.gate.clear()
    scene.room.notify("work:a")
    await scene.until(lambda: scene.replayed)
    for _ in range(10):
        scene.room.notify("work:a")
    scene.gate.set()
    await scene.settle()
    assert scene.replayed == ["a", "a"]


@played
async def test_a_waiter_that_hangs_up_while_in_line_is_not_replayed(scene):
    _, gone, last = [await scene.park(name, "a") for name in ("first", "gone", "last")]
    scene.work["a"] = 2
    scene.gate.clear()
    scene.room.notify("work:a")
    await scene.until(lambda: scene.replayed)
    scene.hang_up["gone"].set()
    assert await status(gone) == 204
    scene.gate.set()
    assert await status(last) == 200
    assert scene.replayed == ["first", "last"]


@played
async def test_a_claim_made_as_time_runs_out_is_still_delivered(scene):
    task = await scene.park("a", "a", seconds=0.3)
    scene.work["a"] = 1
    scene.gate.clear()
    scene.room.notify("work:a")
    await asyncio.sleep(0.5)
    scene.gate.set()
    assert await status(task) == 200


@played
async def test_a_waiter_is_replayed_at_its_retry_interval_without_any_hint(scene):
    task = await scene.park("a", "a", retry=0.01)
    await scene.until(lambda: len(scene.replayed) >= 3)
    scene.work["a"] = 1
    assert await status(task) == 200


@played
async def test_the_empty_reply_is_sent_when_time_is_up_and_nothing_is_left_behind(scene):
    assert await status(await scene.park("a", "a", seconds=0.05)) == 204
    assert scene.replayed == []
    assert scene.room._waiters == {}


@played
async def test_followers_share_one_reply_unless_they_may_no_longer_read(scene):
    tasks = {name: await scene.park(name, "feed", shared="acme") for name in ("first", "second", "revoked", "third")}
    scene.work["feed"] = 1
    scene.room.notify("work:feed")
    await scene.settle()
    assert [await status(tasks[name]) for name in ("first", "second", "third")] == [200] * 3
    assert scene.replayed == ["first", "revoked"]
    assert not tasks["revoked"].done()
