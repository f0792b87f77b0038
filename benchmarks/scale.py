"""How latency grows with the number of issues: python -m benchmarks.scale [--sizes N...] [--plot FILE]

One server for each size, with default settings and all of its issues in one company. The servers are asked in turn,
one request at a time, so that whatever else the machine does falls on all alike.
"""

import argparse
import random
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import httpx
from rich.progress import track

from benchmarks.seeding import Company
from tests.live import LiveServer

WARM_UP = 20
SEARCHES = {"rare word": "quokka", "path": "billing/tax.py", "Chinese": "支付超时", "common": "flaky"}


def requests_for(company, samples):
    """What to time, by name. Each write goes to another issue, drawn from the whole table."""
    server, (_, dev), (_, qa) = company.server, company.run(company.dev), company.run(company.qa)
    with server.connect() as db:
        # Those at the head of the queue are left for claim-next.
        todo, reviews = (
            random.Random(1).sample([row[0] for row in db.execute(query, [agent])][samples:], samples)
            for query, agent in (
                (
                    "SELECT id FROM reviews_issue WHERE status = 'todo' AND assignee_agent_id = %s ORDER BY number",
                    company.dev,
                ),
                ("SELECT id FROM reviews_issue WHERE pinned_agent_id = %s ORDER BY number", company.qa),
            )
        )
    browser = httpx.Client(base_url=server.url, trust_env=False, timeout=60)
    browser.get("/admin/login/")
    login = {name: server.credentials[name] for name in ("username", "password")}
    browser.post("/admin/login/", data={**login, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    def search(text):
        reply = dev.get(f"{company.url}/issues", params={"q": text, "limit": 20})
        assert len(reply.json()) == 20, (text, reply.text[:300])
        return reply

    return {
        "checkout": lambda: dev.post(f"/issues/{todo.pop()}/checkout"),
        "decide": lambda: qa.post(
            f"/issues/{reviews.pop()}/decisions", json={"outcome": "approved", "comment": "Fine"}
        ),
        "inbox": lambda: dev.get("/agents/me/inbox-lite?limit=100"),
        "claim-next": lambda: dev.post("/agents/me/claim-next"),
        "list": lambda: dev.get(f"{company.url}/issues?status=todo&limit=100"),
        "admin queue": lambda: browser.get("/admin/"),
        "admin board": lambda: browser.get("/admin/board/"),
        **{f"search: {name}": partial(search, text) for name, text in SEARCHES.items()},
    }


def measure(sizes, samples):
    timings = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        requests = {}
        for size in sizes:
            company = Company(stack.enter_context(LiveServer()))
            company.fill(
                size, lambda step, size=size: print(f"{time.strftime('%X')} {size:,} issues: {step}", flush=True)
            )
            requests[size] = requests_for(company, samples + WARM_UP)
        for _ in track(range(samples + WARM_UP), "Measuring"):
            for name in requests[sizes[0]]:
                for size in sizes:
                    started = time.perf_counter()
                    reply = requests[size][name]()
                    timings[name][size].append((time.perf_counter() - started) * 1000)
                    assert reply.status_code in (200, 201), (name, reply.status_code, reply.text[:300])
    return {
        name: [statistics.quantiles(each[size][WARM_UP:], n=20)[-1] for size in sizes] for name, each in timings.items()
    }


def plot(sizes, p95s, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, values in p95s.items():
        axes.plot(sizes, values, marker="o", linestyle=":" if name.startswith("search") else "-", label=name)
    axes.set(xscale="log", xlabel="issues in one company", ylabel="p95 latency, ms", ylim=(0, None))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(file, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000], help="10,000 or more")
    parser.add_argument("--plot", help="write a chart to this file")
    options = parser.parse_args()
    p95s = measure(options.sizes, samples=130)
    print(f"{'p95, ms':18}", *(f"{size:>10,}" for size in options.sizes), f"{'growth':>8}")
    for name, values in p95s.items():
        print(f"{name:18}", *(f"{value:10.1f}" for value in values), f"{values[-1] / values[0]:8.2f}")
    if options.plot:
        plot(options.sizes, p95s, options.plot)
