"""The data directory: the secret key, the first login and, by default, the database.

Client commands import this for `credentials.json` and must start fast, so filelock is imported where it is used.
"""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

from tracker.server import env
from tracker.server.errors import OperatorError

SHARED_MEMORY = Path("/dev/shm")


class DataDirectory:
    """Names the directory's files. Nothing is created until `create` is called."""

    def __init__(self, path: Path | None = None) -> None:
        chosen = path or Path(env.text("BATON_DATA_DIR") or user_data_path("baton"))
        self.path = chosen.expanduser().resolve()
        self.credentials = self.path / "credentials.json"
        self.secret_key = self.path / "secret-key"
        # These files are mapped into memory, so on a full disk a write to them would kill the process.
        in_memory = SHARED_MEMORY / f"baton-metrics-{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}"
        self.metrics = in_memory if os.access(SHARED_MEMORY, os.W_OK) else self.path / "metrics"

    def create(self) -> None:
        from filelock import FileLock

        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path / "secret-key.lock"):
                if not self.secret_keys():
                    self.write_secret_keys([secrets.token_urlsafe(50)])
        except OSError as error:
            raise OperatorError(f"Cannot use {self.path} as the data directory: {error.strerror}.") from error

    def secret_keys(self) -> list[str]:
        """The current key, then older ones that still decrypt. Empty before the first start."""
        if configured := env.text("BATON_SECRET_KEY"):
            return [configured]
        return self.secret_key.read_text().split() if self.secret_key.exists() else []

    def write_secret_keys(self, keys: list[str]) -> None:
        with private_file(self.secret_key) as draft:
            draft.write_text("".join(f"{key}\n" for key in keys))

    def write_credentials(self, text: str) -> None:
        if self.credentials.exists() and self.credentials.read_text() != text:
            # They are another database's, and this may be the only copy.
            names = (self.path / f"credentials.previous{number or ''}.json" for number in count())
            self.credentials.replace(next(name for name in names if not name.exists()))
        with private_file(self.credentials) as draft:
            draft.write_text(text)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / "serve.lock")
        try:
            lock.acquire(timeout=1)  # the children of a killed server take a moment to follow it
        except Timeout:
            raise OperatorError(f"Another Baton is using {self.path}. Stop it, or choose another --data.") from None
        try:
            yield
        finally:
            lock.release()


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """Yields a file of mode 0600 to fill. It then takes the place of `path`, whole and durably, or not at all."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        yield draft
        os.fsync(descriptor)
        draft.replace(path)
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)
    with opened_directory(path.parent) as directory:
        os.fsync(directory)


@contextmanager
def opened_directory(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
