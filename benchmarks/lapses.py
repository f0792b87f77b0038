"""How long the sweep takes to notice many leases that lapse at once: python -m benchmarks.lapses"""

import time
from concurrent.futures import ThreadPoolExecutor

import click

from tests.live import LiveServer, eventually
from tests.server.cast import Cast, bearer, ok

LAPSE = "UPDATE reviews_run SET lease_expires_at = now() WHERE status = 'running'"
RUNNING = "SELECT FROM reviews_run WHERE status = 'running' LIMIT 1"
HELD = "SELECT FROM reviews_checkoutlock WHERE run_id IS NOT NULL LIMIT 1"


def hold_issues(cast, count):
    agent, key = cast.agent()

    def hold(_):
        issue, run = cast.issue(assigneeAgentId=agent), cast.run(key)
        ok(cast.admin.post(f"/issues/{issue['id']}/checkout", headers=bearer(run["token"])))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(hold, range(count)))


@click.command()
@click.option("--runs", default=500, show_default=True, type=click.IntRange(1, 5000))
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1, 20))
def main(runs, rounds):
    with LiveServer() as server, server.connect() as database:
        for _ in range(rounds):
            hold_issues(Cast(server), runs)
            database.execute(LAPSE)
            began = time.monotonic()
            eventually(lambda: not database.execute(RUNNING).rowcount, 120)
            ended = time.monotonic() - began
            eventually(lambda: not database.execute(HELD).rowcount, 120)
            freed = time.monotonic() - began
            click.echo(f"{runs} runs ended in {ended:.1f} s, and their issues were free in {freed:.1f} s")


if __name__ == "__main__":
    main()
