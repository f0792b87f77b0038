"""Forks the server's processes from one that has loaded everything, and replaces any that dies or hangs."""

import gc
import logging
import mmap
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

from django.db import connections

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESPAWN_SECONDS = 1
STOP_SECONDS = 20  # longer than a job's call to another server may take
STUCK_SECONDS = 12
LONGEST_PAUSE = 1  # between two looks at a pulse. After more, the supervisor itself was frozen, and saw nothing.


class Stopped(BaseException):
    """Raised in the main thread by a signal to stop, so that every `finally` on the way out runs."""


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    def stop(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
        raise Stopped

    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, stop)
    with suppress(Stopped):
        yield


def follow_parent() -> None:
    """Ends this process when its parent is killed. An orphan would keep the port and the data directory."""

    def watch(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, args=[multiprocessing.parent_process()], name="parent", daemon=True).start()


class Pulse:
    """A child's sign of life, in memory that it shares with the supervisor. One that never beats is not watched."""

    def __init__(self) -> None:
        self._shared = mmap.mmap(-1, 1)
        self._looked = time.monotonic()
        self._silence: float | None = None

    def beat(self) -> None:
        self._shared[0] = 1

    def has_stopped(self) -> bool:
        before, self._looked = self._looked, time.monotonic()
        if self._shared[0]:
            self._shared[0], self._silence = 0, 0
        elif self._silence is not None:
            self._silence += min(self._looked - before, LONGEST_PAUSE)
        return (self._silence or 0) > STUCK_SECONDS


_own_pulse = Pulse()


def beat() -> None:
    """From the first call, this process is replaced if it stops calling."""
    _own_pulse.beat()


class Supervisor:
    def __init__(self, roles: Mapping[str, Callable[[], None]]) -> None:
        self._roles = roles
        self._children: dict[str, BaseProcess] = {}
        self._born: dict[str, float] = {}
        self._pulses: dict[str, Pulse] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        multiprocessing.set_start_method("fork", force=True)
        gc.collect()
        gc.freeze()  # a collection writes to every object, which would un-share the children's memory
        try:
            for name in self._roles:
                self._spawn(name)
            yield
        finally:
            self._stop()

    def respawn_dead(self) -> None:
        for name, child in list(self._children.items()):
            if self._pulses[name].has_stopped() and child.is_alive():
                logger.error("The %s process has been stuck for %s s; ending it", name, STUCK_SECONDS)
                child.kill()
            if not child.is_alive() and time.monotonic() - self._born[name] > RESPAWN_SECONDS:
                logger.warning("The %s process ended with status %s; starting another", name, child.exitcode)
                self._spawn(name)

    def _spawn(self, name: str) -> None:
        connections.close_all()  # a child must not share this process's sockets
        self._pulses[name] = Pulse()
        child = multiprocessing.Process(target=_run, args=[self._roles[name], self._pulses[name]], name=name)
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until the child is on record, and has its own handlers
        try:
            child.start()
            self._children[name], self._born[name] = child, time.monotonic()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        logger.info("Started the %s process", name, extra={"fields": {"role": name, "child": child.pid}})

    def _stop(self) -> None:
        for child in self._children.values():
            child.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self._children.values():
            child.join(max(0, deadline - time.monotonic()))
            child.kill()
            child.join()


def _run(role: Callable[[], None], pulse: Pulse) -> None:
    global _own_pulse
    _own_pulse = pulse
    os.setsid()  # the terminal's signals are for the supervisor, which stops things in order
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    follow_parent()
    role()
