"""What 1,000 long polls cost one server, and how fast one wakes: python -m benchmarks.waiters

A wake is timed from just before the write is sent, so it includes the write and overstates the time from its commit.
"""

import asyncio
import http.client
import io
import json
import resource
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import click

from tests.live import LiveServer, eventually
from tests.server.cast import Cast, metric, ok

WAIT_SECONDS = 60
SCENARIOS = ("one agent", "many agents, assigned work", "many agents, unassigned work", "event feed")


class Crowd:
    """Callers that wait again as soon as they are answered. Plain sockets, so that the client costs next to nothing."""

    def __init__(self, server):
        self.server = server
        self.woken = asyncio.Queue()

    async def claim(self, token):
        body = json.dumps({"waitSeconds": WAIT_SECONDS})
        await self._poll(token, lambda _: ("POST /api/agents/me/claim-next", body), None)

    async def follow(self, company, cursor, token):
        def request(events):
            return f"GET /api{company}/events?after={events[-1]['cursor']}&waitSeconds={WAIT_SECONDS}", ""

        await self._poll(token, request, [{"cursor": cursor}])

    async def _poll(self, token, request, last):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        with closing(writer):
            while True:
                line, body = request(last)
                writer.write(
                    f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
                    f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                status, _, head = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
                length = int(http.client.parse_headers(io.BytesIO(head)).get("Content-Length", 0))
                answer = json.loads(await reader.readexactly(length) or "null")
                assert status.split()[1] in (b"200", b"204"), answer
                if answer:
                    last = answer
                    self.woken.put_nowait(time.monotonic())


def runs_of(cast, agents, count):
    """`count` pairs of an agent's id and the token of one of its runs."""
    with ThreadPoolExecutor(8) as pool:
        hired = list(pool.map(lambda _: cast.agent(), range(agents)))
        return list(pool.map(lambda agent: (agent[0], cast.run(agent[1])["token"]), hired * (count // agents)))


def cost(server):
    workers = server.child("web").children()
    with server.connect() as database:
        query = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
        connections = database.execute(query).fetchone()[0]
    mebibytes = sum(worker.memory_full_info().pss for worker in workers) / 2**20
    return f"{sum(worker.num_threads() for worker in workers)} threads, {connections} connections, {mebibytes:.0f} MiB"


def read_times(cast, issue, count):
    return [cast.admin.get(f"/issues/{issue}").raise_for_status().elapsed.total_seconds() for _ in range(count)]


def spread(seconds):
    high = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return (
        f"median {statistics.median(seconds) * 1e3:.0f} ms, p95 {high * 1e3:.0f} ms, worst {max(seconds) * 1e3:.0f} ms"
    )


async def measure(server, scenario, count, wakes):
    click.secho(f"\n{count} waiters: {scenario}", bold=True)
    cast, crowd = Cast(server), Crowd(server)
    probe = cast.issue(status="backlog")["id"]
    if scenario == "event feed":
        tokens = [token for _, token in runs_of(cast, 1, count)]
        cursor = ok(cast.admin.get(f"{cast.path}/events?after={count}"))[-1]["cursor"]
        polls, assignees, woken_each = [crowd.follow(cast.path, cursor, token) for token in tokens], [None], count
        wakes = min(wakes, 5)
    else:
        runs = runs_of(cast, 1 if scenario == "one agent" else count, count)
        polls, woken_each = [crowd.claim(token) for _, token in runs], 1
        assignees = [None] if scenario == "many agents, unassigned work" else [agent for agent, _ in runs]
    click.echo(f"  with none waiting   {cost(server)}; a read takes {spread(read_times(cast, probe, 100))}")

    async def all_waiting(number):
        await asyncio.to_thread(eventually, lambda: metric(server, "baton_waiters") == number, 120)
        await asyncio.sleep(0.1)

    first, last, busy_reads, claims = [], [], [], []
    bystander = Cast(server)
    idle_run = bystander.run(bystander.agent()[1], leaseSeconds=3600)

    def claim_times():
        return [bystander.claim_next(idle_run, 0).raise_for_status().elapsed.total_seconds() for _ in range(10)]

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(poll) for poll in polls]
        await all_waiting(count)
        reads = await asyncio.to_thread(read_times, cast, probe, 100)
        click.echo(f"  with all waiting    {cost(server)}; a read takes {spread(reads)}")
        for number in range(wakes):
            await all_waiting(count)
            began = time.monotonic()
            await asyncio.to_thread(cast.issue, assigneeAgentId=assignees[number * 37 % len(assignees)])
            first.append(await crowd.woken.get() - began)
            claims += await asyncio.to_thread(claim_times)
            busy_reads += await asyncio.to_thread(read_times, cast, probe, 10)
            last.append(max([first[-1], *[await crowd.woken.get() - began for _ in range(woken_each - 1)]]))
        for task in tasks:
            task.cancel()
    click.echo(f"  first to wake       {spread(first)} ({wakes} writes)")
    if woken_each > 1:
        click.echo(f"  last to wake        {spread(last)}")
    click.echo(f"  a read just after   {spread(busy_reads)}")
    click.echo(f"  another's claim     {spread(claims)}; when all is quiet, {spread(claim_times())}")
    await all_waiting(0)


@click.command()
@click.option("--waiters", default=1000, show_default=True, type=click.IntRange(2, 5000))
@click.option("--wakes", default=40, show_default=True, type=click.IntRange(2, 1000))
@click.option("--only", "scenarios", multiple=True, type=click.Choice(SCENARIOS))
def main(waiters, wakes, scenarios):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (waiters + 500, hard))
    with LiveServer() as server:
        for scenario in scenarios or SCENARIOS:
            asyncio.run(measure(server, scenario, waiters, wakes))


if __name__ == "__main__":
    main()
