"""The workspace hook's HTTP handler: check the signature, parse, call the directory, answer."""

import json
import logging
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from tracker.workspaces.directory import WorkspaceDirectory
from tracker.workspaces.errors import RefusedError, WorkspaceError

MAX_BODY_BYTES = 16 * 1024
logger = logging.getLogger(__name__)


def _field(call: dict[str, Any], name: str, kind: type, default: object = None) -> Any:
    value = default if call.get(name) is None else call[name]
    if type(value) is not kind:
        raise RefusedError(f"{name} must be {'a string' if kind is str else 'a whole number'}.")
    return value


def perform(directory: WorkspaceDirectory, call: object) -> str:
    """Carry out one call, and say what it was."""
    if not isinstance(call, dict):
        raise RefusedError("The body must be a JSON object.")
    action, name = _field(call, "action", str), _field(call, "workspace", str)
    snapshot, sequence = _field(call, "snapshotId", str, "default"), _field(call, "sequence", int, 0)
    match action:
        case "rollback":
            directory.rollback(name, snapshot, sequence)
        case "restore":
            directory.restore(name, snapshot, sequence)
        case "delete":
            directory.delete(name, _field(call, "runId", str, "") or None)
        case _:
            raise RefusedError("action must be rollback, restore or delete.")
    return f"{action} {name}: done"


class HookServer(ThreadingHTTPServer):
    daemon_threads = False  # closing the server lets the calls in progress finish

    def __init__(self, address: tuple[str, int], directory: WorkspaceDirectory, signer: Webhook) -> None:
        self.directory, self.signer = directory, signer
        super().__init__(address, _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: HookServer
    timeout = 10

    def do_POST(self) -> None:
        status, message = self._handle()
        logger.info("%d %s", status, message)
        body = json.dumps({"message" if status == HTTPStatus.OK else "error": message}).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            logger.info("The caller left before the answer.")

    def _handle(self) -> tuple[HTTPStatus, str]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length."
        if len(length) > len(str(MAX_BODY_BYTES)) or int(length) > MAX_BODY_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A call has at most {MAX_BODY_BYTES} bytes."
        try:
            call = self.server.signer.verify(self.rfile.read(int(length)), dict(self.headers))
        except (json.JSONDecodeError, RecursionError):
            return HTTPStatus.BAD_REQUEST, "The body must be JSON."
        except (WebhookVerificationError, ValueError):  # a malformed signature is a ValueError
            return HTTPStatus.UNAUTHORIZED, "The signature is wrong or too old. Check the secret and the clocks."
        try:
            return HTTPStatus.OK, perform(self.server.directory, call)
        except WorkspaceError as error:
            return error.status, str(error)

    def log_message(self, format: str, *args: object) -> None:
        """`do_POST` logs each call with its outcome."""
