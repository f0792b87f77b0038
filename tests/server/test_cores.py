import os
import sys

import psutil
import pytest

from tests.live import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores on Linux"),
]


@pytest.fixture
def two_cores():
    """Servers inherit them."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, two := sorted(every)[:2])
    yield two
    os.sched_setaffinity(0, every)


def cores_by_process(server):
    cores = {}
    for process in server.child("web").children():
        try:
            cores[process] = process.cpu_affinity()
        except psutil.NoSuchProcess:
            continue
    return cores


def test_each_web_process_has_a_core_and_its_successor_gets_the_same(two_cores, start_server):
    server = start_server("--no-jobs")
    one_each = [[core] for core in two_cores]
    eventually(lambda: sorted(cores_by_process(server).values()) == one_each)
    victim = max(placed := cores_by_process(server), key=placed.get)
    victim.kill()
    eventually(lambda: victim not in (now := cores_by_process(server)) and sorted(now.values()) == one_each)


@pytest.mark.parametrize(("workers", "env"), [("1", {}), ("2", {"BATON_PIN_WORKERS": "off"})])
def test_none_is_pinned_if_they_do_not_spread_evenly_or_the_operator_says_so(two_cores, start_server, workers, env):
    server = start_server("--no-jobs", "--workers", workers, env=env)
    assert list(cores_by_process(server).values()) == [two_cores] * int(workers)
