"""How long the database waits for Baton, and Baton for the database. A server sets these; a command has none."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Self

# So that a database that is well says itself that a statement took too long, and the connection is kept.
REPLY_SECONDS = 0.5


@dataclass(frozen=True)
class Deadlines:
    """In seconds."""

    # For a row or a name that another transaction has locked.
    lock: float
    statement: float
    # Between two statements of a transaction. This is how long a frozen server keeps its locks.
    idle: float

    @property
    def answer(self) -> float:
        """After this, the database is frozen or the connection is lost."""
        return self.statement + REPLY_SECONDS

    def extended(self, seconds: float) -> Self:
        return replace(self, statement=self.statement + seconds, idle=self.idle + seconds)

    def settings(self) -> dict[str, str]:
        named = {
            "lock_timeout": self.lock,
            "statement_timeout": self.statement,
            "idle_in_transaction_session_timeout": self.idle,
            "tcp_user_timeout": self.idle,  # a server that freezes in the middle of a large result is not idle
        }
        return {name: f"{round(seconds * 1000)}ms" for name, seconds in named.items()}


_of_process: Deadlines | None = None
_of_thread: ContextVar[Deadlines | None] = ContextVar("deadlines", default=None)


def set_for_process(deadlines: Deadlines | None) -> None:
    """For connections that are opened from now on."""
    global _of_process
    _of_process = deadlines


def set_for_thread(deadlines: Deadlines) -> None:
    _of_thread.set(deadlines)


def current() -> Deadlines | None:
    return _of_thread.get() or _of_process
