"""A job worker with a few jobs that report to the directory in PROBE_DIRECTORY. `baton manage shell` runs it."""

import os
import time
from pathlib import Path

from django.db import OperationalError, transaction
from procrastinate.contrib.django import app

from tracker.server import worker

reports = Path(os.environ["PROBE_DIRECTORY"])


@app.task(name="slow_delivery", queue="deliveries")
def slow_delivery(number):
    (reports / f"delivery {number} by {os.getpid()}").touch()
    while not (reports / "go on").exists():
        time.sleep(0.05)


@app.task(name="touch", queue="elsewhere")
def touch(name):
    (reports / name).touch()


@app.task(name="defer_twice")
def defer_twice():
    if not (reports / "met a stuck row").exists():
        (reports / "met a stuck row").touch()
        raise OperationalError("canceling statement due to lock timeout")
    with transaction.atomic():
        touch.defer(name="rolled back")
        transaction.set_rollback(True)
    touch.defer(name="committed")


for number in range(int(os.environ["PROBE_DELIVERIES"])):
    slow_delivery.defer(number=number)
defer_twice.defer()
worker.run()
