"""Finding and stopping a command's processes, without ever signalling a stranger."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import psutil

POLL_SECONDS = 0.05
KILL_SECONDS = 5  # how long SIGKILL may take before we admit that a process is still there


@dataclass(frozen=True)
class Identity:
    """What tells a process from a later one with the same pid."""

    pid: int
    birth: float
    host: str
    boot: str
    namespace: str

    @classmethod
    def of(cls, pid: int) -> "Identity":
        return cls(pid, _birth(pid), socket.gethostname(), _boot(), _namespace())


class Sighting(Enum):
    OURS = auto()
    GONE = auto()
    UNKNOWN = auto()


def look_for(leader: Identity, run_id: str) -> Sighting:
    """Whether the process group that `leader` began is still there."""
    if leader.host != socket.gethostname():
        return Sighting.UNKNOWN
    if leader.boot != _boot():
        return Sighting.GONE
    if leader.namespace != _namespace():
        return Sighting.UNKNOWN
    members = _session(leader.pid)
    if not members:
        return Sighting.GONE
    if any(_carries(member, run_id) for member in members):
        return Sighting.OURS
    try:
        # The kernel hands out a pid again only when no group or session is named after it.
        return Sighting.OURS if abs(_birth(leader.pid) - leader.birth) < 0.005 else Sighting.GONE
    except psutil.Error:
        return Sighting.UNKNOWN  # orphans, either of our command or of a later owner of its pid


def stop_group(leader: int, first_signal: int, out_of_time: Callable[[], bool]) -> bool:
    """Signal the leader's session and its descendants, and kill them when `out_of_time`. True once none is left."""
    known: set[psutil.Process] = set()

    def survivors() -> list[psutil.Process]:
        known.update(_session(leader))
        for parent in [process for process in known if _is_alive(process)]:
            with suppress(psutil.Error):
                known.update(parent.children(recursive=True))  # coding tools give their shells sessions of their own
        return [process for process in known if _is_alive(process)]

    alive = survivors()
    _signal(leader, alive, first_signal)
    _signal(leader, alive, signal.SIGCONT)  # a suspended process acts on no signal but SIGKILL
    while alive and not out_of_time():
        time.sleep(POLL_SECONDS)
        alive = survivors()
    give_up = time.monotonic() + KILL_SECONDS
    while alive and time.monotonic() < give_up:
        _signal(leader, alive, signal.SIGKILL)
        time.sleep(POLL_SECONDS)
        alive = survivors()
    return not alive


def _signal(leader: int, processes: list[psutil.Process], number: int) -> None:
    groups = {}
    for process in processes:
        with suppress(OSError):
            groups[process] = os.getpgid(process.pid)
    if leader in groups.values():  # in one call, which a process that keeps forking cannot outrun
        with suppress(OSError):
            os.killpg(leader, number)
    for process, group in groups.items():
        if group != leader:
            with suppress(psutil.Error):
                process.send_signal(number)


def _session(leader: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if pid and os.getsid(pid) == leader:
                members.append(psutil.Process(pid))
    return [member for member in members if _is_alive(member)]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _carries(process: psutil.Process, run_id: str) -> bool:
    try:
        return process.environ().get("BATON_RUN_ID") == run_id
    except psutil.Error:
        return False


def _birth(pid: int) -> float:
    born = psutil.Process(pid).create_time()
    # On Linux that time is the boot time plus an offset, and only the offset stays put when the clock is set.
    return round(born - psutil.boot_time(), 2) if sys.platform == "linux" else born


def _boot() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


def _namespace() -> str:
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""
