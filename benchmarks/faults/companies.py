"""The companies that the clients work in, and the subscriber that hears of their decisions."""

import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any

import httpx

from benchmarks.faults.caller import Login
from benchmarks.faults.forge import Forge
from benchmarks.faults.history import ANNOUNCED, Row

AGENTS = {"manager": 1, "author": 2, "reviewer": 3, "expert": 1, "absentee": 1}
PEOPLE = {"admin": 1, "member": 2}
BYSTANDERS = {"worker": 1, "expert": 1, "absentee": 1, "member": 1}


@dataclass
class Company:
    id: str
    forge: Forge
    # By role.
    logins: dict[str, list[Login]] = field(default_factory=dict)
    principals: dict[str, Row] = field(default_factory=dict)
    source: Row = field(default_factory=dict)
    forge_source: Row = field(default_factory=dict)
    # The few issues that everyone works on, each as some client last saw it.
    board: list[Row] = field(default_factory=list)
    # The runs opened lately.
    runs: list[str] = field(default_factory=list)
    followed: list[str] = field(default_factory=list)

    def seat(self, login: Login) -> Row:
        kind = self.principals[login.principal]["type"]
        return {"type": kind, f"{kind}Id": login.principal}

    def policy(self, random: Random) -> Row:
        first, second, third = map(self.seat, random.sample(self.logins["reviewer"], 3))
        author, member = (self.seat(random.choice(self.logins[role])) for role in ("author", "member"))
        stages = random.choice(
            [
                [{"participants": [first]}],
                [{"participants": [first, second, third], "approvalsNeeded": 2}],
                [{"participants": [first]}, {"participants": [first, second]}],
                [{"participants": [author, first, second], "approvalsNeeded": 2}, {"participants": [third, member]}],
                [{"participants": [first, second], "approvalsNeeded": 2, "standIns": False}],
                [{"participants": [first], "deadlineSeconds": 3}],
            ]
        )
        return {"stages": [{"type": "review", **stage} for stage in stages]}


def found_company(root: httpx.Client, name: str, roles: dict[str, int], subscriber_url: str, forge: Forge) -> Company:
    def post(path: str, **body: Any) -> Row:
        return root.post(path, json=body).raise_for_status().json()

    company = Company(post("/companies", name=name)["id"], forge)
    home = f"/companies/{company.id}"
    company.source = post(f"{home}/webhook-sources", provider="standard", name="chat")
    terms = {"provider": "github", "name": "forge", "forgeUrl": forge.url, "forgeToken": "token"}
    company.forge_source = post(f"{home}/webhook-sources", **terms)
    post(f"{home}/webhook-subscriptions", url=subscriber_url, events=[ANNOUNCED])
    founder = root.get(f"{home}/members").raise_for_status().json()[0]["userId"]
    company.principals[founder] = {"company": None, "type": "user", "role": "admin", "manager": None}

    for role, count in roles.items():
        for number in range(count):
            manager = company.logins["manager"][0].principal if role in ("author", "reviewer") else None
            if role not in PEOPLE:
                terms = {"reportsTo": manager, "onLostRun": "confirm" if number == 2 else "retry"}
                kind, id = "agent", post(f"{home}/agents", name=f"{role} {number}", **terms)["id"]
                token = post(f"/agents/{id}/keys", name="faults")["token"]
            else:
                kind, id = "user", post(f"{home}/members", username=f"{name}-{role}-{number}", role=role)["userId"]
                token = post(f"{home}/members/{id}/keys", name="faults")["token"]
            post(f"/webhook-sources/{company.source['id']}/identities", externalId=id, **{f"{kind}Id": id})
            company.logins.setdefault(role, []).append(Login(id, token))
            company.principals[id] = {"company": company.id, "type": kind, "role": role, "manager": manager}
    return company


class Subscriber(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Hearing)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.heard: set[str] = set()

    def handle_error(self, *_: object) -> None:
        """The sender was killed in mid-request. If it never sends the event again, the checker says so."""


class _Hearing(BaseHTTPRequestHandler):
    server: Subscriber

    def do_POST(self) -> None:
        self.server.heard.add(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]["id"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
