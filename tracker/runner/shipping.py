"""Sending a command's output to the server as it comes, in bounded memory however much comes."""

import logging
import threading
from dataclasses import replace

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client

log = logging.getLogger(__name__)

# In characters, as the server counts them: what it keeps of each end, and what it takes at once.
KEPT = 500_000
CHUNK = 100_000
INTERVAL_SECONDS = 0.25
# In a flood, the server would soon delete whatever it was sent.
FLOOD_INTERVAL_SECONDS = 3
CLOSING_SECONDS = 15


class LogShipper:
    """It never holds the command up: if the server falls behind, the middle of the output is dropped."""

    def __init__(self, client: Client, run_id: str) -> None:
        self._client, self._run_id = replace(client, timeout=10), run_id
        self._start = self._end = ""
        self._written = self._sent = 0
        self._turn = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._ship, daemon=True)
        self._thread.start()

    def write(self, text: str) -> None:
        text = text.replace("\0", "\N{REPLACEMENT CHARACTER}")
        with self._turn:
            self._start += text[: KEPT - len(self._start)]
            self._written += len(text)
            self._end = (self._end + text)[-min(KEPT, self._written - self._sent) :] if text else self._end

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSING_SECONDS)
        if self._sent < self._written:
            log.warning("The end of the log of run %s could not be sent.", self._run_id)

    def _ship(self) -> None:
        while True:
            is_flooded = self._sent >= KEPT and self._written - self._sent >= KEPT - CHUNK
            is_closing = self._closing.wait(FLOOD_INTERVAL_SECONDS if is_flooded else INTERVAL_SECONDS)
            try:
                if not self._send_next(patience=5 if is_closing else 0) and is_closing:
                    return
            except ClientError as error:
                if is_closing or isinstance(error, Refused):
                    return

    def _send_next(self, patience: float) -> bool:
        with self._turn:
            text, begins = (
                (self._start, 0) if self._sent < len(self._start) else (self._end, self._written - len(self._end))
            )
        offset = max(self._sent, begins)
        if content := text[offset - begins :][:CHUNK]:
            fields = {"offset": offset, "content": content}
            replace(self._client, patience=patience).request(
                "POST", f"/heartbeat-runs/{self._run_id}/log", fields, keyed=False
            )
            self._sent = offset + len(content)
        return bool(content)
