"""The client against a scripted server that loses replies and talks nonsense."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.live import free_port
from tracker.client.errors import ClientError, Refused, Unreachable
from tracker.client.http import Client

HANG_UP = None


@pytest.fixture
def answering():
    """`answering(*replies)` gives a client, and the list of the headers that it sends."""
    script, seen = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(self.headers)
            if reply := script.pop(0):
                self.send_response(reply[0])
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(reply[1].encode())

        do_GET = do_POST  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def start(*replies):
            script.extend(replies)
            return Client(f"http://127.0.0.1:{server.server_port}", "secret", patience=30), seen

        yield start
        server.shutdown()


def test_every_try_of_one_write_has_the_same_key_and_the_next_write_another(answering):
    client, seen = answering(HANG_UP, (503, ""), (201, '{"n": 1}'), (201, '{"n": 2}'))
    assert [client.post("/x", a=1), client.post("/x", a=1)] == [{"n": 1}, {"n": 2}]
    first, second, third, other = (headers["Idempotency-Key"] for headers in seen)
    assert first == second == third != other


def test_a_refusal_is_final_and_prints_no_escape(answering):
    client, seen = answering((409, json.dumps({"error": "No \x1b[2J.", "code": "issue_locked"})))
    with pytest.raises(Refused) as refusal:
        client.post("/x")
    assert (refusal.value.format_message(), len(seen)) == (r"No \x1b[2J. (409 issue_locked)", 1)


@pytest.mark.parametrize("reply", [(200, "<html>"), (404, "[]"), (302, "")])
def test_another_kind_of_server_is_named_as_such_and_no_redirect_is_followed(answering, reply):
    client, seen = answering(reply, (200, "{}"))
    with pytest.raises(ClientError, match="not as Baton does"):
        client.post("/x")
    assert len(seen) == 1


@pytest.mark.parametrize("body", ["<html>", '{"error": "Oops.", "code": "internal"}'])
def test_a_failure_of_the_server_is_no_refusal_and_points_to_its_log(answering, body):
    client, _ = answering((500, body))
    with pytest.raises(ClientError, match=r"failed with 500\. Look for the cause in its log"):
        client.post("/x")


def test_a_request_to_this_machine_goes_past_any_proxy(answering):
    client, _ = answering((200, '"direct"'))
    program = f"from tracker.client.http import Client; print(Client({client.url!r}, 'secret', 0).get('/me'))"
    proxied = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
    assert subprocess.check_output([sys.executable, "-c", program], env=proxied, text=True) == "direct\n"


def test_an_absent_server_is_given_up_on():
    with pytest.raises(Unreachable, match="Connection refused"):
        Client(f"http://127.0.0.1:{free_port()}", "secret", patience=0.3).get("/me")
