"""The memory of a runner and of the server while a command prints a lot: python -m benchmarks.log_flood"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.startup import mebibytes
from tests.live import LiveServer
from tests.runner.team import Team

PRINTER = """
import sys, time
megabytes, seconds, piece = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3].encode()
block = piece * (1_000_000 // len(piece) + 1)
for _ in range(megabytes):
    sys.stdout.buffer.write(block)
    time.sleep(seconds / megabytes)
time.sleep(1)
"""
SHAPES = {"lines": "Compiling module 12 of 40\n", "one line": "x", "emoji": "🙂 ok\n", "secrets": "not-a-real-key\n"}


def peaks(team, megabytes, seconds, piece):
    team.issue()
    command = (sys.executable, "-c", PRINTER, str(megabytes), str(seconds), piece)
    options = {"stdout": subprocess.DEVNULL, "env": {"PROVIDER_KEY": "not-a-real-key"}}
    began, worker = time.monotonic(), team.start("work", "--until-idle", "--max-attempts", "1", *command, **options)
    runner = server = 0
    while worker.poll() is None:
        runner, server = max(runner, worker.memory_info().rss / 2**20), max(server, mebibytes(team.server))
        time.sleep(0.1)
    kept = team.get(f"/heartbeat-runs/{team.runs()[0]['id']}/log")["content"]
    assert worker.returncode == 0 and "not-a-real-key" not in kept and (kept or not megabytes), team.log
    return runner, server, time.monotonic() - began, len(kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    megabytes = parser.parse_args().megabytes
    with LiveServer() as live, tempfile.TemporaryDirectory() as home, closing(Team(live, Path(home))) as team:
        peaks(team, 0, 0, "x")
        cases = {"nothing": (0, 0, "x"), **{name: (megabytes, 0, piece) for name, piece in SHAPES.items()}}
        print(f"{'':16}{'runner MiB':>12}{'server MiB':>12}{'seconds':>9}{'kept':>11}")
        for name, case in (cases | {"lines, in 30 s": (megabytes, 30, SHAPES["lines"])}).items():
            print("{:16}{:12.0f}{:12.0f}{:9.1f}{:11,}".format(name, *peaks(team, *case)), flush=True)
