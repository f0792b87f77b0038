"""The limit on all bodies that a process holds."""

import asyncio

import pytest

from tracker.server import bodies
from tracker.server.messages import Request

LARGE = bodies.SMALL_BODY * 4


class Sender:
    def __init__(self, held):
        self.request, self.chunks = Request({"method": "POST", "path": "/api/x", "headers": []}), asyncio.Queue()
        self.reading = asyncio.create_task(held.read(self.request, self.chunks.get))

    async def send(self, size, *, more=True):
        self.chunks.put_nowait({"type": "http.request", "body": b"x" * size, "more_body": more})
        await asyncio.sleep(0.001)
        return self

    async def status(self):
        try:
            await asyncio.wait_for(self.reading, 5)
        except bodies.Refused as refused:
            return refused.response.status
        return 200


@pytest.fixture(autouse=True)
def room_for_two(monkeypatch):
    monkeypatch.setattr(bodies, "ALL_BODIES_LIMIT", 2 * LARGE)


def test_a_stalled_body_makes_way_for_a_newer_one():
    async def play(held):
        oldest, older = [await Sender(held).send(LARGE) for _ in range(2)]
        newest = await Sender(held).send(LARGE, more=False)
        assert (await oldest.status(), await newest.status()) == (503, 200)
        assert await (await older.send(0, more=False)).status() == 200
        assert newest.request.body == older.request.body == b"x" * LARGE

    asyncio.run(play(bodies.Bodies()))


def test_bodies_count_until_they_are_answered_but_small_ones_never():
    async def play(held):
        first, _ = [await Sender(held).send(LARGE, more=False) for _ in range(2)]
        assert await (await Sender(held).send(LARGE, more=False)).status() == 503
        assert await (await Sender(held).send(bodies.SMALL_BODY, more=False)).status() == 200
        held.forget(first.request)
        assert await (await Sender(held).send(LARGE, more=False)).status() == 200

    asyncio.run(play(bodies.Bodies()))


@pytest.mark.parametrize("size", [1, LARGE])
def test_a_body_that_never_ends_times_out(monkeypatch, size):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.05)

    async def play(held):
        assert await (await Sender(held).send(size)).status() == 408

    asyncio.run(play(bodies.Bodies()))
