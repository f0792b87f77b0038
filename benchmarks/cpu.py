"""Where the CPU time of an issue's life goes: python -m benchmarks.cpu [--profile STEP]

Calls the API's handler in this process, one request at a time, and reads the CPU clocks of Python and of PostgreSQL.
Unlike a rate, these hardly move when the machine is busy.
"""

import argparse
import cProfile
import io
import json
import pstats
import time
from collections import Counter

import psutil

from benchmarks.scratch import django_on_scratch_database

STEPS = ("create", "checkout", "read", "comment", "submit", "approve", "no work")


def measure(issues, profiled):
    from django.db import connection

    from reviews.actions.installation import ensure_installed
    from tracker.server.handlers import FullHandler

    handler, first = FullHandler(), ensure_installed()
    backend = psutil.Process(connection.connection.info.backend_pid)
    python, postgres, profile = Counter(), Counter(), cProfile.Profile()

    def call(token, method, path, **body):
        data = json.dumps(body).encode() if method != "GET" else b""
        environ = {"REQUEST_METHOD": method, "PATH_INFO": f"/api{path}", "HTTP_AUTHORIZATION": f"Bearer {token}"}
        environ |= {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": len(data), "wsgi.input": io.BytesIO(data)}
        response = handler(environ, lambda *_: None)
        response.close()
        assert response.status_code < 300, response.content
        return json.loads(response.content or "null")

    def step(name, act, items):
        before = time.process_time(), sum(backend.cpu_times()[:2])
        if name == profiled:
            profile.enable()
        results = [act(item) for item in items]
        profile.disable()
        python[name], postgres[name] = time.process_time() - before[0], sum(backend.cpu_times()[:2]) - before[1]
        return results

    def agent(name):
        id = call(first.token, "POST", f"{company}/agents", name=name)["id"]
        key = call(first.token, "POST", f"/agents/{id}/keys")["token"]
        return id, call(key, "POST", "/agents/me/runs")["token"]

    company = f"/companies/{first.company_id}"
    (dev_id, dev), (qa_id, qa) = agent("Dev"), agent("Qa")
    policy = {"stages": [{"type": "review", "participants": [{"type": "agent", "agentId": qa_id}]}]}
    new = {"title": "Task", "assigneeAgentId": dev_id, "executionPolicy": policy}
    for count in 20, issues:
        made = step("create", lambda _: call(first.token, "POST", f"{company}/issues", **new), range(count))
        paths = [f"/issues/{issue['id']}" for issue in made]
        step("checkout", lambda path: call(dev, "POST", f"{path}/checkout"), paths)
        step("read", lambda path: call(dev, "GET", path), paths)
        step("comment", lambda path: call(dev, "POST", f"{path}/comments", body="Working on it"), paths)
        step("submit", lambda path: call(dev, "PATCH", path, status="done", comment="Ready"), paths)
        for path in paths:
            call(qa, "POST", f"{path}/checkout")
        step("approve", lambda path: call(qa, "PATCH", path, status="done", comment="Checked"), paths)
        step("no work", lambda _: call(qa, "POST", "/agents/me/claim-next", waitSeconds=1), paths)

    print(f"{'ms of CPU':10}{'Python':>8}{'PostgreSQL':>12}")
    for name in STEPS:
        print(f"{name:10}{python[name] / issues * 1000:8.2f}{postgres[name] / issues * 1000:12.2f}")
    if profiled:
        pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(70)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=200)
    parser.add_argument("--profile", choices=STEPS)
    options = parser.parse_args()
    with django_on_scratch_database():
        measure(options.issues, options.profile)
