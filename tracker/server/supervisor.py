"""Forks the server's processes from one that has loaded everything, and replaces any that dies."""

import gc
import logging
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
STOP_SECONDS = 10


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


class Supervisor:
    def __init__(self, roles: Mapping[str, Callable[[], None]]) -> None:
        self._roles = roles
        self._children: dict[str, BaseProcess] = {}
        self._born: dict[str, float] = {}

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
            if not child.is_alive() and time.monotonic() - self._born[name] > RESPAWN_SECONDS:
                logger.warning("The %s process ended with status %s; starting another", name, child.exitcode)
                self._spawn(name)

    def _spawn(self, name: str) -> None:
        connections.close_all()  # a child must not share this process's sockets
        child = multiprocessing.Process(target=_run, args=[self._roles[name]], name=name)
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


def _run(role: Callable[[], None]) -> None:
    os.setsid()  # the terminal's signals are for the supervisor, which stops things in order
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    follow_parent()
    role()
