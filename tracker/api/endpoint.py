"""What every route does, in the order that its checks run: identity, existence, input, replay, then the action."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, TypeVar

from django.db import OperationalError
from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.views import APIView

from reviews.actions.idempotency import Answer, once
from reviews.actors import Actor
from reviews.db.contention import is_worth_another_wait
from reviews.queries.issues import Snapshot, find_issue
from reviews.queries.lookups import find_agent, find_company, find_recovery, find_run
from reviews.refusals import Code, Refusal, not_found
from tracker.api import identity, inputs, wire
from tracker.server.messages import Wait

Shape = TypeVar("Shape")
# A waiter asks again at least this often, in case a notification was lost.
LONGEST_SILENCE_SECONDS = 30
LOOKUPS: dict[str, Callable[[Actor, str], object]] = {
    "company": find_company,
    "issue": find_issue,
    "run": find_run,
    "recovery": find_recovery,
}


@dataclass(frozen=True)
class Reply(Generic[Shape]):
    """For a handler whose reply is more than its data."""

    data: Shape | None
    status: int | None = None
    wait: Wait | None = None
    holds_secret: bool = False


@dataclass(frozen=True)
class Operation:
    handler: Callable[..., Any]
    body: type[inputs.Body]
    query: type[inputs.Query] | None
    # The first is the usual one. A handler that returns None gives 204.
    statuses: tuple[int, ...]
    holds_secret: bool
    takes_agent_key: bool


def operation(
    *statuses: int,
    body: type[inputs.Body] = inputs.Body,
    query: type[inputs.Query] | None = None,
    holds_secret: bool = False,
    takes_agent_key: bool = False,
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """Make a method of an `Endpoint` a route.

    It is called with the objects that its path names, and with `body` and `query` if it declares them. Its docstring
    and return type go into the OpenAPI schema. A read may return an iterator, for a list that is sent as it is read.
    """

    def decorate(handler: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        spec = Operation(handler, body, query, statuses or (200,), holds_secret, takes_agent_key)

        @wraps(handler)
        def view(self: Endpoint, request: Request, **path: str) -> HttpResponseBase:
            try:
                return self.perform(spec, request, path)
            except OperationalError as error:
                # Only a key makes the whole request one transaction, which is safe to repeat.
                if not (self.idempotency_key and is_worth_another_wait(error)):
                    raise
            return self.perform(spec, request, path)

        vars(view)["operation"] = spec
        return view

    return decorate


class Endpoint(APIView):
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    actor: Actor
    client_request_id = ""
    idempotency_key = ""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """DRF's checks, with the throttles first, so that a flood costs no query. There is nothing to negotiate."""
        self.format_kwarg = None
        if not identity.is_replay(request):
            self.check_throttles(request)
        self.perform_authentication(request)
        self.check_permissions(request)
        if isinstance(request.user, identity.Caller):
            self.actor = request.user.actor

    def find(self, name: str, reference: str) -> object:
        """A path parameter as the handler gets it: an object in the caller's companies, or else the text."""
        if name == "agent":
            return find_agent(self.actor, reference, **inputs.read(inputs.AgentQuery, self.request.query_params))
        return LOOKUPS[name](self.actor, reference) if name in LOOKUPS else reference

    def perform(self, spec: Operation, request: Request, path: Mapping[str, str]) -> HttpResponseBase:
        writes = request.method not in ("GET", "HEAD")
        if writes and self.actor.agent_id and not self.actor.run_id and not spec.takes_agent_key:
            raise Refusal(Code.RUN_TOKEN_REQUIRED, "An agent's key only reads and opens runs. Use a run's token.")
        if any("\0" in value for value in path.values()):
            raise not_found("resource")
        arguments = {name: self.find(name, reference) for name, reference in path.items()}
        for found in arguments.values():
            if not isinstance(found, str):
                self.check_object_permissions(request, found.issue if isinstance(found, Snapshot) else found)
        if spec.query:
            arguments["query"] = inputs.read(spec.query, request.query_params)
        sent = {}
        if writes:
            sent = wire.read_object(request)
            body = inputs.read(spec.body, sent)
            self.idempotency_key = self._take_idempotency_key(request, body)
            if spec.body is not inputs.Body:
                arguments["body"] = body
        headers: dict[str, str] = {}

        def call() -> Reply[Any]:
            result = spec.handler(self, **arguments)
            reply = result if isinstance(result, Reply) else Reply(result)
            if reply.wait:
                headers["X-Baton-Wait"] = wire.encode(reply.wait).decode()
            if spec.holds_secret or reply.holds_secret:
                headers["Cache-Control"] = "no-store"
            return reply

        if key := self.idempotency_key:
            fingerprint = f"{request.method} {request.path} ".encode() + wire.encode(sent, sort_keys=True)
            done, replayed = once(self.actor, key, fingerprint, lambda: _answer(spec, call()))
            if replayed:
                headers["Idempotent-Replayed"] = "true"
        elif isinstance((reply := call()).data, Iterator):
            return wire.respond_with_list(reply.data, headers)
        else:
            done = _answer(spec, reply)
        return wire.respond(done.status, done.body, headers)

    def _take_idempotency_key(self, request: Request, body: dict[str, Any]) -> str:
        in_body, self.client_request_id = body.pop("idempotency_key", ""), body.pop("client_request_id", "")
        key: str = request.META.get("HTTP_IDEMPOTENCY_KEY") or in_body or self.client_request_id
        if len(key) > inputs.IDEMPOTENCY_KEY_LENGTH:
            raise Refusal(
                Code.INVALID_REQUEST, f"An Idempotency-Key has {inputs.IDEMPOTENCY_KEY_LENGTH} characters at most."
            )
        return key


def _answer(spec: Operation, reply: Reply[Any]) -> Answer:
    status = reply.status or (204 if reply.data is None else spec.statuses[0])
    content = b"" if status == 204 else wire.encode(reply.data)
    return Answer(status, content, storable=not (spec.holds_secret or reply.holds_secret or reply.wait))
