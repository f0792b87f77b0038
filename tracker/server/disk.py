"""Keeping the embedded database up, for reads, while its disk is full.

PostgreSQL stops when it cannot begin another file of its log, and then needs room for one to start again.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

RESERVE = 32 * 1024 * 1024  # two files of the log
LOW = RESERVE + 4 * 1024 * 1024

_watched: Path | None = None


def watch(data: Path) -> None:
    global _watched
    _watched = data


def is_full() -> bool:
    """The reserve counts as free, so that spending it lets no writes back in."""
    if _watched is None or (free := _free(_watched)) >= LOW:
        return False
    return free + _reserved(_watched) < LOW


def keep_reserve(data: Path) -> None:
    if sys.platform == "linux" and not _reserved(data) and _free(data) >= LOW:
        with suppress(OSError), (data / "reserve").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, RESERVE)


def spend_reserve(data: Path) -> None:
    if _free(data) < RESERVE:
        (data / "reserve").unlink(missing_ok=True)


def _reserved(data: Path) -> int:
    with suppress(FileNotFoundError):
        return (data / "reserve").stat().st_size
    return 0


def _free(path: Path) -> int:
    return shutil.disk_usage(path).free
