"""How soon `baton serve` is ready, and how much memory it idles in: python -m benchmarks.startup"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import click
import psutil

from tests.live import LiveServer
from tests.server.cast import Cast


def timed_start(server):
    began = time.monotonic()
    server.start()
    return time.monotonic() - began


def idle_mebibytes(server):
    time.sleep(5)
    return mebibytes(server)


def mebibytes(server):
    """Proportional set size, so that memory shared between processes counts once."""
    database = server.postgres.postmaster()
    serve = psutil.Process(server.process.pid)
    everything = {serve, *serve.children(recursive=True), database, *database.children()}
    total = 0
    for process in everything:
        with suppress(psutil.NoSuchProcess):  # such as autovacuum's
            total += process.memory_full_info().pss
    return total / 2**20


def use(server):
    """Opens every thread's database connection and runs the common paths in every web process."""

    def visit(_):
        cast = Cast(server)
        agent, key = cast.agent()
        cast.issue(assigneeAgentId=agent)
        cast.claim_next(cast.run(key), 0).raise_for_status()
        cast.admin.get(f"{server.url}/admin/login/").raise_for_status()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(visit, range(64)))


@click.command()
@click.option("--rounds", default=5, show_default=True)
def main(rounds):
    rows = []
    for number in range(1, rounds + 1):
        click.echo(f"Round {number} of {rounds}", err=True)
        server = LiveServer()
        try:
            first = timed_start(server)
            server.stop()
            restart = timed_start(server)
            idle = idle_mebibytes(server)
            use(server)
            rows.append((first, restart, idle, idle_mebibytes(server)))
        finally:
            server.close()
    names = ["First start, s", "Restart, s", "Idle, MiB", "Idle after use, MiB"]
    click.echo(f"{'':<20} {'median':>8} {'worst':>8}")
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        click.echo(f"{name:<20} {statistics.median(values):8.1f} {max(values):8.1f}")


if __name__ == "__main__":
    main()
