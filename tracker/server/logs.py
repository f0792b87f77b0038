"""One JSON object a line, with the id of the request that caused it."""

import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# Baton logs no header, query or body. This is for secrets that an exception's message happens to quote.
SECRET = re.compile(r"(?:Bearer |baton_key_|baton_run_|whsec_|password=)[^\s'\"]+|(?<=://)[^/\s@]+(?=@)")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _printable(record.getMessage()),
            "pid": record.process,
        }
        if identifier := request_id.get():
            entry["requestId"] = identifier
        if record.exc_info:
            entry["exception"] = _printable(self.formatException(record.exc_info))
        return orjson.dumps(entry | getattr(record, "fields", {})).decode()


def _printable(text: str) -> str:
    return SECRET.sub("[redacted]", text).encode(errors="backslashreplace").decode()
