"""As much of GitHub as a merge needs. It writes down all that happens on it, for the checker."""

import json
import re
import secrets
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from threading import RLock

from benchmarks.faults.history import Row

# The share of calls to merge that a push gets in ahead of, and of merges whose answer is lost.
RACED, UNANSWERED = 0.5, 0.3
REPOSITORY = {"id": 1, "full_name": "acme/shop"}
AUTHOR, CI = {"id": 1}, {"id": 2}


def now() -> str:
    return datetime.now(UTC).isoformat()


class Forge(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, random: Random) -> None:
        super().__init__(("127.0.0.1", 0), _Answering)
        self.url, self.random, self.lock = f"http://127.0.0.1:{self.server_port}", random, RLock()
        self.pulls: list[Row] = []
        self.statuses: list[Row] = []
        self.log: list[Row] = []

    def handle_error(self, *_: object) -> None:
        """The caller was killed in mid-request."""

    def note(self, what: str, commit: str, **facts: object) -> None:
        self.log.append({"at": time.time(), "what": what, "commit": commit, **facts})

    def open(self, issue: Row) -> Row:
        with self.lock:
            pull = {"issue": issue["id"], "title": issue["identifier"], "state": "open", "merged": False}
            pull |= {"html_url": f"{self.url}/acme/shop/pull/{len(self.pulls) + 1}", "user": AUTHOR}
            pull["base"] = {"ref": "main", "repo": REPOSITORY}
            self.push(pull)
            self.pulls.append(pull)
            return pull

    def push(self, pull: Row) -> None:
        with self.lock:
            if not pull["merged"]:
                pull |= {
                    "head": {"ref": "topic", "sha": secrets.token_hex(20), "repo": REPOSITORY},
                    "updated_at": now(),
                }

    def report(self, pull: Row, state: str) -> Row:
        with self.lock:
            status = {"id": len(self.statuses) + 1, "sha": pull["head"]["sha"], "context": "tests", "state": state}
            self.statuses.append(status | {"created_at": now(), "creator": CI})
            self.note("check", status["sha"], state=state)
            return self.statuses[-1]

    def answer(self, method: str, path: str, body: Row) -> tuple[int, object]:
        route = path.partition("/repos/acme/shop")[2].partition("?")[0]
        if found := re.fullmatch(r"/statuses/(\w+)", route):
            self.note("status", found[1], state=body["state"])
            return 201, {}
        if found := re.fullmatch(r"/commits/(\w+)/statuses", route):
            return 200, [each for each in self.statuses if each["sha"] == found[1]]
        if found := re.fullmatch(r"/pulls/(\d+)(/merge)?", route):
            pull = self.pulls[int(found[1]) - 1]
            return self._merge(pull, body) if found[2] else (200, pull)
        if route == "/pulls":
            return 200, [pull for pull in self.pulls if not pull["merged"]][-50:]
        return (200, []) if method == "GET" else (201, {})

    def _merge(self, pull: Row, body: Row) -> tuple[int, object]:
        if pull["merged"]:
            return 405, {"message": "Pull Request is not mergeable"}
        if self.random.random() < RACED:
            self.push(pull)
            self.note("race", pull["head"]["sha"])
        if body.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
            return 409, {"message": "Head branch was modified."}
        self.note("merge", pull["head"]["sha"], issue=pull["issue"])
        pull |= {"state": "closed", "merged": True, "merged_at": now(), "updated_at": now()}
        return (504, {}) if self.random.random() < UNANSWERED else (200, {"merged": True})


class _Answering(BaseHTTPRequestHandler):
    server: Forge

    def do_GET(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        with self.server.lock:
            status, answer = self.server.answer(self.command, self.path, body)
            content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass
