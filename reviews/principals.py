"""An agent or a person, as one value."""

from dataclasses import dataclass
from typing import Any, Literal, Self
from uuid import UUID

from django.db.models import Model, Q


@dataclass(frozen=True, slots=True)
class Principal:
    type: Literal["agent", "user"]
    id: UUID

    @classmethod
    def agent(cls, id: UUID) -> Self:
        return cls("agent", id)

    @classmethod
    def user(cls, id: UUID) -> Self:
        return cls("user", id)

    @classmethod
    def either(cls, agent_id: UUID | None, user_id: UUID | None) -> Self | None:
        if agent_id:
            return cls.agent(agent_id)
        return cls.user(user_id) if user_id else None

    @property
    def agent_id(self) -> UUID | None:
        return self.id if self.type == "agent" else None

    @property
    def user_id(self) -> UUID | None:
        return self.id if self.type == "user" else None

    def is_in(self, role: str) -> Q:
        """A filter for rows whose `role` is this principal."""
        return Q(**{f"{role}_{self.type}_id": self.id})

    def as_json(self) -> dict[str, Any]:
        return {"type": self.type, "agentId": self.agent_id, "userId": self.user_id}


def columns(role: str, principal: Principal | None) -> dict[str, Any]:
    """The values of the foreign keys `<role>_agent` and `<role>_user`."""
    return {
        f"{role}_agent_id": principal.agent_id if principal else None,
        f"{role}_user_id": principal.user_id if principal else None,
    }


class PrincipalPair:
    """Reads and writes a model's two foreign keys for one role as one `Principal`."""

    def __set_name__(self, owner: type[Model], name: str) -> None:
        self.role = name
        self.agent_column, self.user_column = columns(name, None)

    def __get__(self, row: Model | None, owner: type[Model]) -> Principal | None:
        return Principal.either(getattr(row, self.agent_column), getattr(row, self.user_column)) if row else None

    def __set__(self, row: Model, principal: Principal | None) -> None:
        for column, value in columns(self.role, principal).items():
            setattr(row, column, value)
