"""Finding the people that a file names among those of one company."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from reviews.actors import Actor
from reviews.models import Agent, Membership, Role
from reviews.principals import Principal


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold().removeprefix("@")


def shown(names: Sequence[str]) -> str:
    return " ".join(names[0].split()) if names else ""


class Directory:
    def __init__(self, actor: Actor, company_id: UUID) -> None:
        self._importer, self._by_admin = actor.principal, actor.is_admin_of(company_id)
        self._by_name: dict[str, set[Principal]] = defaultdict(set)
        self._workers: set[Principal] = set()
        for member in Membership.objects.filter(company=company_id).select_related("user"):
            user = member.user
            works = user.is_active and member.role != Role.VIEWER
            self._add(user.principal, works, user.username, user.email, user.get_full_name())
        for agent in Agent.objects.filter(company=company_id, retired_at=None):
            self._add(agent.principal, True, agent.name, agent.url_key)

    def _add(self, who: Principal, works: bool, *names: str) -> None:
        for name in filter(None, map(_folded, names)):
            self._by_name[name].add(who)
        if works:
            self._workers.add(who)

    def _only_match(self, names: Sequence[str]) -> Principal | None:
        found = {who for name in names for who in self._by_name.get(_folded(name), ())}
        return found.pop() if len(found) == 1 else None

    def assignee(self, names: Sequence[str]) -> tuple[Principal | None, str]:
        """Who gets the issue, or else the name to put in its text."""
        who = self._only_match(names)
        return (who, "") if who in self._workers else (None, shown(names))

    def author(self, names: Sequence[str]) -> tuple[Principal | None, str]:
        """Whose words they are in Baton, and the name to put in the text. Only an admin speaks for another."""
        who = self._only_match(names)
        if who and (self._by_admin or who == self._importer):
            return who, ""
        return self._importer, shown(names)
