"""A company's agents and people, and what they are doing."""

from collections.abc import Sequence

from tracker.client.errors import ClientError
from tracker.client.http import Json, issue_path
from tracker.client.verbs.session import Session, is_one_of


class Staffing(Session):
    def add_agent(
        self, name: str, role: str | None = None, reports_to: str | None = None, on_lost_run: str | None = None
    ) -> Json:
        """The new agent, with its first key as `token`."""
        _require_usable(name)
        if any(kind == "agent" and is_one_of(name, *aliases) for kind, aliases in self.everyone):
            raise ClientError(f"There is already an agent called {name!r}. Choose another name.")
        manager = reports_to and self._agent_id(reports_to)
        agent = self.client.post(
            f"{self._company_path}/agents", name=name, role=role, reportsTo=manager, onLostRun=on_lost_run
        )
        self._forget_names()
        return {**agent, "token": self.client.post(f"/agents/{agent['id']}/keys", name="first key")["token"]}

    def agents(self, *, retired_too: bool = False) -> list[Json]:
        return [
            each for each in self.client.get_all(f"{self._company_path}/agents") if retired_too or not each["retiredAt"]
        ]

    def pause_agent(self, name: str) -> Json:
        """Its runs are cancelled, and reviews pass it over."""
        return dict(self.client.post(f"/agents/{self._agent_id(name)}/pause"))

    def resume_agent(self, name: str) -> Json:
        return dict(self.client.post(f"/agents/{self._agent_id(name)}/resume"))

    def add_member(
        self,
        username: str,
        *,
        role: str = "member",
        email: str | None = None,
        password: str | None = None,
        existing: bool = False,
        key: bool = False,
    ) -> Json:
        """With `key`, the reply has a first key as `token`. A name that is taken needs `existing`."""
        _require_usable(username)
        path = f"{self._company_path}/members"
        member = dict(
            self.client.post(path, username=username, role=role, email=email, password=password, existingLogin=existing)
        )
        self._forget_names()
        if key:
            member["token"] = self.client.post(f"{path}/{member['userId']}/keys", name="first key")["token"]
        return member

    def runs(
        self, issue: str | None = None, *, agent: str | None = None, statuses: Sequence[str] = (), limit: int = 20
    ) -> list[Json]:
        """Newest first, each with the identifiers of the `issues` that it has claimed."""
        if issue is None:
            filters = {"agentId": agent and self._agent_id(agent), "status": ",".join(statuses) or None}
            runs = self.client.get(f"{self._company_path}/heartbeat-runs", limit=limit, **filters)
        else:
            id = agent and self._within(self.issue(issue)["companyId"])._agent_id(agent)
            runs = [
                run
                for run in self.client.get_all(f"{issue_path(issue)}/runs", byClaim=True)
                if (not id or run["agentId"] == id) and (not statuses or run["status"] in statuses)
            ][:limit]
        for run in runs:
            run["issues"] = [each["identifier"] for each in self.client.get(f"/heartbeat-runs/{run['id']}/issues")]
        return list(runs)

    def status(self, limit: int = 50) -> Json:
        return dict(self.client.get(f"{self._company_path}/status", limit=limit))

    def costs(self, by: str, since: str | None, limit: int) -> Json:
        return dict(self.client.get(f"{self._company_path}/costs", by=by, since=since, limit=limit))


def _require_usable(name: str) -> None:
    if name == "me":
        raise ClientError("'me' always means the caller. Choose another name.")
