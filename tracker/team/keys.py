"""The keys of a team's agents: a file for each, outside the repository."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_state_path

from tracker.client.environment import variable
from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client, Json
from tracker.client.verbs import is_company
from tracker.server.data import private_file
from tracker.workspaces.git import Git


class Keys:
    def __init__(self, url: str, repository: Path) -> None:
        self._url, self._repository = url, repository.resolve()
        self.directory = user_state_path("baton") / "keys" / re.sub(r"[^\w.-]+", "_", url)
        if self.directory.resolve().is_relative_to(repository.resolve()):
            raise ClientError(f"Keys would be kept inside the repository, in {self.directory}. Set XDG_STATE_HOME.")

    def stored(self, company_id: str, name: str) -> tuple[Client, Json] | None:
        """Only one that the server still takes, with whose it is."""
        try:
            return self._working(self._file(company_id, name).read_text(errors="replace").strip())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ClientError(f"Cannot read the key of {name}: {error}") from None

    def prepare(self, company_id: str) -> None:
        """Before the server is asked for keys, which it shows once."""
        try:
            for directory in self.directory.parent, self.directory, self.directory / company_id:
                directory.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ClientError(f"Cannot keep keys in {self.directory}: {error.strerror}.") from None

    def require_same_repository(self, company_id: str) -> None:
        """Any author takes any of a company's issues, so a second repository's would do them in the wrong place."""
        note, git = self._repository_note(company_id), Git(self._repository)
        if not note.exists():
            return
        first_commit, _, path = os.fsdecode(note.read_bytes()).partition(" ")
        is_clone = git.commit_of(first_commit) or git.ask("rev-parse", "--is-shallow-repository") != "false"
        if not is_clone and Path(path) != self._repository:
            raise ClientError(
                f"This company's issues are for the repository in {path}. Add another company in the desk, and name it"
                f" with --company or BATON_COMPANY_ID. To move this one here instead, remove {note}."
            )

    def note_repository(self, company_id: str) -> None:
        note = self._repository_note(company_id)
        if not note.exists() and (
            first := Git(self._repository).ask("rev-list", "--first-parent", "--max-parents=0", "HEAD")
        ):
            with private_file(note) as draft:
                draft.write_bytes(os.fsencode(f"{first} {self._repository}"))

    def _repository_note(self, company_id: str) -> Path:
        return self.directory / f"{company_id}.repository"

    def store(self, company_id: str, name: str, token: str) -> None:
        try:
            with private_file(self._file(company_id, name)) as draft:
                draft.write_text(f"{token}\n")
        except OSError as error:
            raise ClientError(f"The team was applied, but a key could not be kept: {error}. Apply it again.") from None

    def for_agents(self, names: list[str], company: str | None) -> dict[str, Client]:
        """Those at hand, with no admin to ask: in BATON_AGENT_KEY, which may hold several, or else stored."""
        given = [self._working(token) for token in (variable("BATON_AGENT_KEY") or "").replace(",", " ").split()]
        if None in given:
            raise ClientError("BATON_AGENT_KEY holds something that is not an agent's key at this server.")
        found = {}
        for name in names:
            stored = (self.stored(each.name, name) for each in self.directory.glob("*") if each.is_dir())
            keys = [key for key in given if key and key[1]["name"].casefold() == name.casefold()] or [
                key for key in stored if key and _is_in(key[1], company)
            ]
            if len({me["id"] for _, me in keys}) > 1:
                raise ClientError(f"Several companies have an agent {name}. Name one with --company.")
            if keys:
                self.require_same_repository(keys[0][1]["companies"][0]["id"])
                found[name] = keys[0][0]
        return found

    def _file(self, company_id: str, name: str) -> Path:
        return self.directory / company_id / quote(name.casefold(), safe="")[:250]

    def _working(self, token: str) -> tuple[Client, Json] | None:
        if not re.fullmatch("[!-~]+", token):
            return None
        client = Client(self._url, token)
        try:
            me = client.get("/me")
        except Refused as refusal:
            if refusal.status != 401:
                raise
            return None
        return (client, me) if me["type"] == "agent" and not me["runId"] else None


def _is_in(me: Json, company: str | None) -> bool:
    return not company or is_company(company, me["companies"][0])
