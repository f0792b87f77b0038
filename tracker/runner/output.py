"""Reading what a command prints: for the runner's own output, for the run's log, and to notice silence."""

import codecs
import os
import selectors
import subprocess
import threading
from collections.abc import Collection
from contextlib import suppress
from typing import IO

from tracker.client.text import WithoutEscapes
from tracker.runner.capture import Capture
from tracker.runner.lease import now
from tracker.runner.masking import Masker
from tracker.runner.processes import POLL_SECONDS
from tracker.runner.shipping import LogShipper

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
READ_BYTES = 65_536
# Enough for a full pipe. More can come only from a daemon that the command has left behind.
LAST_READS = 32
CLOSING_SECONDS = 5


class _Stream:
    def __init__(self, pipe: IO[bytes], echo: int | None, secrets: Collection[str], *, is_stdout: bool) -> None:
        self.pipe, self.is_stdout, self._echo = pipe, is_stdout, None if echo is None else os.dup(echo)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._text, self._masker = WithoutEscapes(), Masker(secrets)

    def as_log(self, data: bytes, *, final: bool) -> str:
        """Escapes go first, since a colour may lie inside a secret."""
        return self._masker.mask(self._text.take(self._decoder.decode(data, final), final=final), final=final)

    def echo(self, data: bytes) -> None:
        with suppress(OSError):  # whoever read the runner's output has gone
            while data and self._echo is not None:
                data = data[os.write(self._echo, data) :]

    def close(self) -> None:
        self.pipe.close()
        if self._echo is not None:
            os.close(self._echo)


class Output:
    def __init__(
        self,
        echoes: tuple[int | None, int | None],
        shipper: LogShipper | None,
        secrets: Collection[str],
        capture: Capture | None = None,
    ) -> None:
        """`echoes` are the file descriptors that get the command's standard output and error, unmasked."""
        self._echoes, self._shipper, self._secrets, self._capture = echoes, shipper, secrets, capture
        self._heard: float | None = None
        self._closing = False
        self._thread: threading.Thread | None = None

    def follow(self, process: subprocess.Popen[bytes]) -> None:
        pipes = zip((process.stdout, process.stderr), self._echoes, strict=True)
        streams = [_Stream(pipe, echo, self._secrets, is_stdout=pipe is process.stdout) for pipe, echo in pipes if pipe]
        self._heard = now()
        self._thread = threading.Thread(target=self._read, args=(streams,), daemon=True)
        self._thread.start()

    @property
    def silent_seconds(self) -> float:
        return 0 if self._heard is None else now() - self._heard

    def close(self) -> None:
        self._closing = True
        if self._thread:
            self._thread.join(CLOSING_SECONDS)

    def _read(self, streams: list[_Stream]) -> None:
        reads_left = LAST_READS
        with selectors.DefaultSelector() as selector:
            for stream in streams:
                selector.register(stream.pipe, selectors.EVENT_READ, stream)
            while selector.get_map() and reads_left:
                is_closing = self._closing
                ready = selector.select(0 if is_closing else POLL_SECONDS)
                if is_closing:
                    reads_left = reads_left - 1 if ready else 0
                for key, _ in ready:
                    if data := os.read(key.fd, READ_BYTES):
                        self._take(key.data, data)
                    else:
                        selector.unregister(key.fileobj)
        for stream in streams:
            self._take(stream, b"")
            stream.close()
        if self._capture:
            self._capture.is_finished = True

    def _take(self, stream: _Stream, data: bytes) -> None:
        """No data is the end."""
        self._heard = None  # while the echo holds the command up, it is not silent
        final = not data
        if self._capture and stream.is_stdout:
            data = self._capture.readable(data)
        text = stream.as_log(data, final=final) if self._shipper or self._capture else ""
        if self._shipper:
            self._shipper.write(text)
        if self._capture:
            self._capture.keep(text, is_stdout=stream.is_stdout)
        stream.echo(data)
        self._heard = now()
