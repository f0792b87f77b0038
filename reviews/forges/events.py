"""The common events that each provider's adapter turns a delivery into."""

from dataclasses import dataclass
from datetime import datetime

from reviews.forges.urls import ThreadUrl
from reviews.verdicts import Outcome

NO_COMMIT = "0" * 40  # as git spells it


@dataclass(frozen=True)
class Sender:
    id: str
    is_bot: bool = False


@dataclass(frozen=True)
class Thread:
    """A pull request, merge request or forge issue, as one delivery describes it."""

    address: ThreadUrl
    repository: str  # as the forge's API names it
    title: str = ""
    branch: str = ""
    head: str = ""
    is_open: bool = True
    from_own_branch: bool = False  # known not to come from a fork, so its author may write to the repository


@dataclass(frozen=True)
class Remark:
    """A new comment or review."""

    id: str  # the same in every delivery of it
    about: Thread | str  # a string is an issue's id or identifier
    sender: Sender
    at: datetime | None  # when it was written; None if the forge does not say
    body: str
    outcome: Outcome | None = None  # the button pressed in a native review
    commit: str = ""  # the one reviewed


@dataclass(frozen=True)
class Push:
    """A pull request was opened at `about.head`, or moved there."""

    about: Thread
    sender: Sender
    at: datetime
    before: str = ""  # the commit that it replaced: blank if the forge does not say, and NO_COMMIT for an opening


@dataclass(frozen=True)
class Retitle:
    """A pull request's title may have changed, and with it the issue that it names."""

    about: Thread
    sender: Sender


@dataclass(frozen=True)
class Ping:
    pass


@dataclass(frozen=True)
class Ignored:
    reason: str


class Unreadable(Exception):
    """An authentic delivery holds no event."""


ForgeEvent = Remark | Push | Retitle | Ping | Ignored
