"""Replacing a process that has stopped making progress."""

import subprocess
import sys

SCRIPT = """
import os, signal, time
from django.conf import settings
from tracker.server import supervisor

def stuck():
    supervisor.beat()
    os.kill(os.getpid(), signal.SIGSTOP)

def healthy():
    while True:
        supervisor.beat()
        time.sleep(0.01)

settings.configure()
supervisor.STUCK_SECONDS, supervisor.STOP_SECONDS = 0.5, 0
watching = supervisor.Supervisor({"stuck": stuck, "healthy": healthy, "unwatched": signal.pause})
with watching.running():
    for _ in range(150):
        watching.respawn_dead()
        time.sleep(0.01)
"""


def test_only_a_process_whose_pulse_has_stopped_is_replaced():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60, check=True)
    assert "The stuck process ended with status -9; starting another" in done.stderr
    assert "healthy" not in done.stderr and "unwatched" not in done.stderr
