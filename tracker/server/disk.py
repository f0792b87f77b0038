"""Keeping the embedded database up, for reads, while its disk is full.

PostgreSQL stops when it cannot begin another file of its log, and then needs room for one to start again.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

LOW = 8 * 1024 * 1024
RESERVE = 20 * 1024 * 1024  # a file of the log has 16 MiB

_watched: Path | None = None


def watch(data: Path) -> None:
    global _watched
    _watched = data


def is_full() -> bool:
    return _watched is not None and _free(_watched) < LOW


def keep_reserve(data: Path) -> None:
    reserve = data / "reserve"
    with suppress(OSError):
        if not reserve.exists() and _free(data) > 2 * RESERVE:
            with reserve.open("wb") as file:
                for _ in range(RESERVE >> 20):
                    file.write(os.urandom(1 << 20))  # a file system may store zeros in no room at all


def spend_reserve(data: Path) -> None:
    if _free(data) < RESERVE:
        (data / "reserve").unlink(missing_ok=True)


def _free(path: Path) -> int:
    return shutil.disk_usage(path).free
