"""Baton's own overhead, from a new issue to its merge, with commands that take no time: python -m benchmarks.team"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from tests.live import LiveServer, eventually
from tests.team.project import AGENTS, Project

STEPS = ["created", *(does for does, _ in AGENTS.values()), "done"]
# The first issue meets a server that has just started. Of the others, the slowest is shown.
HEADINGS = "median", "first", "others", "target"
ALONE_SECONDS, HAND_OVER_SECONDS = 3, 0.3


def start(project):
    stamp = 'echo "$BATON_ISSUE {} $(date +%s.%N)" >> "$OUT/times"'
    scripts = {name: f"{script}; {stamp.format(does)}" for name, (does, script) in AGENTS.items()}
    project.set_up("tests", "reader", "lander", **scripts)
    team = project.start("up")
    eventually(lambda: project.log.count("Waiting for work") == len(AGENTS))
    return team


def await_done(project, issues, pause):
    while project.get(f"{project.path}/issues?status=todo,in_progress,in_review,blocked&limit=1"):
        assert "failed" not in project.log, project.log[-2000:]
        time.sleep(pause)
    assert set(issues) <= set(project.git("ls-tree", "--name-only", "main").split())


def times_of(project, issues):
    """For each issue, when each step happened. The server's clock is this machine's."""
    times = defaultdict(dict)
    for issue, step, at in map(str.split, project.note("times").splitlines()):
        times[issue][step] = float(at)
    for issue in issues:
        row = project.read(issue)
        times[issue] |= {
            step: datetime.fromisoformat(row[field]).timestamp()
            for step, field in (("created", "createdAt"), ("done", "completedAt"))
        }
    return [times[issue] for issue in issues]


def one_by_one(project, count):
    issues = []
    for _ in range(count):
        issues.append(project.file())
        await_done(project, issues[-1:], 0.5)
    times = times_of(project, issues)
    spans = [*pairwise(STEPS), ("created", "done")]
    print(f"{f'{count} issues, one at a time, ms':32}" + "".join(f"{each:>8}" for each in HEADINGS))
    for first, second in spans:
        cold, *rest = (each[second] - each[first] for each in times)
        target = ALONE_SECONDS if (first, second) == spans[-1] else HAND_OVER_SECONDS
        figures = statistics.median([cold, *rest]), cold, max(rest), target
        print(f"{f'{first} to {second}':32}" + "".join(f"{1000 * each:8.0f}" for each in figures), flush=True)


def all_at_once(project, count):
    began = time.time()
    issues = [project.file() for _ in range(count)]
    await_done(project, issues, 1)
    took = max(each["done"] for each in times_of(project, issues)) - began
    print(f"{count} issues at once: {took:.1f} s, which is {1000 * took / count:.0f} ms for each")


def from_cold(project):
    issue, began = project.file(), time.time()
    project.up()
    print(f"`baton up --until-idle` with one issue, from start to exit: {time.time() - began:.1f} s")
    assert project.status(issue) == "done"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=100)
    count = parser.parse_args().issues
    with LiveServer() as live, tempfile.TemporaryDirectory() as home, closing(Project(live, Path(home))) as project:
        team = start(project)
        one_by_one(project, count)
        all_at_once(project, count)
        team.terminate()
        assert team.wait(30) == 0
        project.up()  # which prunes what is left
        from_cold(project)
