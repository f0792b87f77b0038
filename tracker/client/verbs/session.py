"""What every verb needs: who is calling, in which company, and whom a name means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Self

from tracker.client.environment import variable
from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client, Json, issue_path

_OVERRIDABLE = ("no_eligible_participant", "revision_required", "self_review", "not_a_decider")
_WITHOUT_A_COMMIT = "Closing submits it for review: use `baton issue submit --revision`, or drop it with --cancel."


class Session:
    def __init__(self, client: Client, company: str | None = None) -> None:
        self.client = client
        self._company = company or variable("BATON_COMPANY_ID")

    def issue(self, issue: str) -> Json:
        return dict(self.client.get(issue_path(issue)))

    @cached_property
    def me(self) -> Json:
        return dict(self.client.get("/me"))

    @cached_property
    def company_id(self) -> str:
        companies = self.me["companies"]
        wanted = self._company
        found = [company for company in companies if not wanted or is_company(wanted, company)]
        if len(found) != 1:
            known = ", ".join(f"{company['issuePrefix']} ({company['name']})" for company in companies) or "none"
            raise ClientError(f"Name one company with --company or BATON_COMPANY_ID. Yours are: {known}.")
        return str(found[0]["id"])

    def names(self, company_id: str) -> dict[str, str]:
        """Agents' and people's names by their ids."""
        return {aliases[0]: aliases[1] for _, aliases in self._within(company_id).everyone}

    def principal(self, name: str) -> Json:
        """Takes `me`, an id, a name or an address. `agent:` or `user:` in front settles a name that both have."""
        if name == "me":
            return _as_principal(self.me["type"], self.me["id"])
        found = [
            _as_principal(kind, aliases[0])
            for kind, aliases in self.everyone
            if is_one_of(name.removeprefix(f"{kind}:"), *aliases)
        ]
        if "@" in name and not name.startswith("agent:"):
            members = self.client.get(f"{self._company_path}/members", email=name.removeprefix("user:"))
            found += [one for each in members if (one := _as_principal("user", each["userId"])) not in found]
        if not found:
            raise ClientError(f"Nobody in this company is called {name!r}.")
        if len(found) > 1:
            choices = ", ".join(f"{one['type']}:{one[one['type'] + 'Id']}" for one in found)
            raise ClientError(f"{name!r} fits more than one. Write one of {choices}.")
        return found[0]

    @cached_property
    def everyone(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each one's kind, then their id, name and any other alias."""
        agents, members = (self.client.get_all(f"{self._company_path}/{kind}") for kind in ("agents", "members"))
        return [
            *(("agent", (agent["id"], agent["name"], agent["urlKey"])) for agent in agents),
            *(("user", (member["userId"], member["username"])) for member in members),
        ]

    def _forget_names(self) -> None:
        vars(self).pop("everyone", None)

    def _within(self, company_id: str) -> Self:
        """For a verb about an issue, whose company settles what names mean."""
        other = type(self)(self.client, company_id)
        other.company_id = company_id
        return other

    @contextmanager
    def _offering_override(self, issue: str, command: str = "close") -> Iterator[None]:
        """Tell an admin of the way past a refusal that an override would not meet."""
        try:
            yield
        except Refused as refusal:
            if refusal.code not in _OVERRIDABLE:
                raise
            other_ways = _WITHOUT_A_COMMIT if (command, refusal.code) == ("close", "revision_required") else ""
            advice = f"{other_ways} {self._override_advice(self.issue(issue), command)}"
            raise refusal.with_advice(advice.strip()) from None

    def _override_advice(self, issue: Json, command: str = "close") -> str:
        if not self._is_admin_of(issue["companyId"]):
            return ""
        words = f"baton issue {command} {issue['identifier']} --override"
        return f'As an admin, you can override, on the record: {words} "REASON"'

    def _is_admin_of(self, company_id: str) -> bool:
        roles = {company["id"]: company["role"] for company in self.me["companies"]}
        return bool(self.me["type"] == "user" and roles.get(company_id) == "admin")

    def _agent_id(self, name: str) -> str:
        return str(self.principal(name if name.startswith("agent:") else f"agent:{name}")["agentId"])

    def _assignee_fields(self, name: str | None) -> Json:
        principal = self.principal(name) if name else {}
        return {"assigneeAgentId": principal.get("agentId"), "assigneeUserId": principal.get("userId")}

    @property
    def _company_path(self) -> str:
        return f"/companies/{self.company_id}"

    @contextmanager
    def _writer(self) -> Iterator[Client]:
        """An agent key only reads, so it gets a run for the length of one write."""
        if self.me["type"] == "user" or self.me["runId"]:
            yield self.client
            return
        run = self.client.post("/agents/me/runs", leaseSeconds=60)
        writer = replace(self.client, token=run["token"])
        status = "failed"
        try:
            yield writer
            status = "succeeded"
        finally:
            with suppress(ClientError):  # it lapses by itself
                writer.post(f"/heartbeat-runs/{run['id']}/finish", status=status)


def is_company(word: str, company: Json) -> bool:
    return is_one_of(word, company["id"], company["name"], company["issuePrefix"])


def is_one_of(word: str, *aliases: str) -> bool:
    return word.casefold() in map(str.casefold, aliases)


def _as_principal(kind: str, id: str) -> Json:
    return {"type": kind, f"{kind}Id": id}
