"""What one company's trouble costs a server: python -m benchmarks.isolation [SCENARIO]...

Memory is read from /proc, so it needs Linux.
"""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from tests.live import LiveServer, eventually
from tests.server.cast import Cast, bearer, ok

LONG_TEXT = "A long log line.\n" * 61_000
COMMENTS = """
    INSERT INTO reviews_comment (id, issue_id, body, client_request_id)
    SELECT gen_random_uuid(), %s, repeat('The cache is stale again. ', 40) || n, '' FROM generate_series(1, %s) AS n
"""


def times(count, call):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(call, range(count)))


def timed(response):
    return f"{response.status_code} in {response.elapsed.total_seconds() * 1000:.0f} ms"


@contextmanager
def growth(server, what):
    """Of the web process's peak memory, over what it held before."""
    process = Path(f"/proc/{server.child('web').children()[0].pid}")

    def mebibytes(name):
        return int((process / "status").read_text().partition(name)[2].split()[0]) // 1024

    (process / "clear_refs").write_text("5")
    before = mebibytes("VmRSS:")
    yield
    click.echo(f"  {what}: {mebibytes('VmHWM:') - before} MiB more than {before}")


def stuck_row(server):
    cast, other = Cast(server), Cast(server)
    stuck, run = cast.issue()["id"], other.run(other.agent()[1])
    with server.connect() as database, database.transaction(), ThreadPoolExecutor(12) as pool:
        database.execute("SELECT FROM reviews_issue WHERE id = %s FOR UPDATE", [stuck])
        tries = [pool.submit(cast.admin.post, f"/issues/{stuck}/comments", json={"body": "Hi"}) for _ in range(12)]
        time.sleep(0.5)
        click.echo(f"  health: {timed(other.admin.get('/health'))}")
        beat = other.admin.post(f"/heartbeat-runs/{run['id']}/heartbeat", headers=bearer(run["token"]))
        click.echo(f"  a heartbeat: {timed(beat)}")
        slowest = max((each.result() for each in tries), key=lambda response: response.elapsed)
        click.echo(f"  the slowest of 12 writes to the row: {timed(slowest)}")


def frozen_database(server):
    cast, postmaster = Cast(server), server.postgres.postmaster()
    with ExitStack() as stack, ThreadPoolExecutor(40) as pool:
        for process in [postmaster, *postmaster.children()]:
            process.suspend()
            stack.callback(process.resume)
        asked = []
        for path in ["/health", f"{cast.path}/issues"] * 20:
            asked.append(pool.submit(cast.admin.get, path))
            time.sleep(0.2)
        answers = [each.result() for each in asked]
    assert {response.status_code for response in answers} == {503}
    click.echo(f"  the slowest of 40 requests over 8 s: {timed(max(answers, key=lambda response: response.elapsed))}")


def search(server):
    small, large = Cast(server), Cast(server)
    small.issue()
    for count in (0, 10_000, 90_000):
        with server.connect() as database:
            database.execute(COMMENTS, [large.issue()["id"], count])
        answers = [small.admin.get(f"{small.path}/issues?q=-flaky") for _ in range(5)]
        slowest = max(answers[1:], key=lambda response: response.elapsed)
        click.echo(f"  -flaky, after {count} more comments elsewhere: {timed(slowest)}")


def long_texts(server):
    cast = Cast(server)
    agent, key = cast.agent()
    issue, *_ = times(500, lambda _: cast.issue(description=LONG_TEXT, assigneeAgentId=agent)["id"])
    times(500, lambda _: ok(cast.admin.post(f"/issues/{issue}/comments", json={"body": LONG_TEXT})))
    after = ok(cast.admin.get(f"{cast.path}/events?after=900"))[-1]["cursor"]
    times(250, lambda number: ok(cast.admin.patch(f"/issues/{issue}", json={"description": f"{number}{LONG_TEXT}"})))
    for path in f"{cast.path}/issues", "/me/inbox", f"/issues/{issue}/comments", f"{cast.path}/events?after={after}":
        with growth(server, path.partition("?")[0].rpartition("/")[2]):
            with cast.admin.stream("GET", path, headers=bearer(key)) as response:
                size = sum(map(len, response.raise_for_status().iter_raw()))
            click.echo(f"  {size / 1e6:.1f} MB in {response.elapsed.total_seconds():.1f} s, for", nl=False)


def unfinished_bodies(server):
    head = b"POST /webhooks/none HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % (25 << 20)
    with growth(server, "30 bodies of 24 MiB"), ExitStack() as stack:
        for _ in range(30):
            with suppress(OSError):
                sender = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                sender.sendall(head + bytes(24 << 20))
        time.sleep(1)


def lapses(server):
    def hold(_):
        issue, run = cast.issue(assigneeAgentId=agent), cast.run(key)
        ok(cast.admin.post(f"/issues/{issue['id']}/checkout", headers=bearer(run["token"])))

    for _ in range(3):
        cast = Cast(server)
        agent, key = cast.agent()
        times(500, hold)
        with server.connect() as database:
            database.execute("UPDATE reviews_run SET lease_expires_at = now() WHERE status = 'running'")
            began, held = time.monotonic(), "SELECT FROM reviews_checkoutlock WHERE run_id IS NOT NULL LIMIT 1"
            eventually(lambda held=held: not database.execute(held).rowcount, 120)
        click.echo(f"  500 issues are free {time.monotonic() - began:.1f} s after their runs lapse")


SCENARIOS = {
    each.__name__: each for each in (stuck_row, frozen_database, search, unfinished_bodies, lapses, long_texts)
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
def main(names):
    for name in names or SCENARIOS:
        click.secho(name, bold=True)
        with LiveServer("--workers", "1") as server:
            SCENARIOS[name](server)


if __name__ == "__main__":
    main()
