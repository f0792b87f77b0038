"""A loopback HTTP endpoint that records what it is sent."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def reply(handler, status, body=None, headers=None):
    handler.send_response(status)
    for name, value in (headers or {}).items():
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(json.dumps(body).encode())


class Receiver:
    """Answers with each of `statuses` in turn, then with 200. `respond(handler)` replaces the whole reply.

    Only with `read(handler)` does it answer a GET.
    """

    def __init__(self, *statuses, respond=None, read=None, tls=None):
        self.calls = calls = []
        self.statuses = remaining = list(statuses)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                calls.append(Call(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
                with suppress(ConnectionError):
                    if respond:
                        respond(self)
                    else:
                        self.send_response(remaining.pop(0) if remaining else 200)
                        self.end_headers()

            def do_PUT(self):
                self.do_POST()

            def do_PATCH(self):
                self.do_POST()

            def do_GET(self):
                read(self) if read else self.send_error(501)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
