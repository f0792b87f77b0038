"""What every adapter provides."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import unquote_to_bytes

from reviews.forges.events import (
    CheckReport,
    ForgeEvent,
    Ignored,
    IssueState,
    Labelling,
    LineComment,
    PullRequestState,
    Push,
    Remark,
    Reviews,
    Unreadable,
)
from reviews.forges.urls import ThreadUrl
from reviews.policy.accounts import Account

if TYPE_CHECKING:
    from reviews.models.changes import Finding
    from reviews.models.forges import ForgeThread

Headers = Mapping[str, str]  # whose keys match in any letter case
Payload = dict[str, Any]

FORM_PREFIX = b"payload="
MAX_CHECKS = MAX_COMMENTS = MAX_LINE_COMMENTS = 1_000
EDIT = Ignored("Only new comments and reviews count; edits and deletions decide nothing.")


class Provider(ABC):
    event_headers: tuple[str, ...] = ()
    delivery_headers: tuple[str, ...]
    signature_help: str

    @abstractmethod
    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool: ...

    @abstractmethod
    def to_event(self, name: str, payload: Payload) -> ForgeEvent: ...

    def read(self, name: str, body: bytes) -> ForgeEvent:
        """The event in a delivery that is JSON, or a form with the JSON in `payload`."""
        try:
            payload = json.loads(form_payload(body) if body.startswith(FORM_PREFIX) else body)
        except RecursionError:
            raise Unreadable("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Unreadable(f"The body is not JSON: {error}") from None
        if not isinstance(payload, dict):
            raise Unreadable("The body is not a JSON object.")
        return self.to_event(name, payload)


@dataclass(frozen=True)
class ApiCall:
    url: str
    payload: Payload
    method: str = "POST"


@dataclass(frozen=True)
class Repository:
    forge_url: str
    name: str


class Reader(Protocol):
    """A forge's API, for whatever takes more than one call to read."""

    async def get(self, url: str) -> object: ...

    async def text(self, url: str, max_bytes: int) -> bytes: ...

    async def listing(self, url: str, most: int, under: str = "") -> list[object]:
        """Page after page, until there are `most` rows or no more. `under` is the key of a page's rows, if any."""

    async def listing_if_offered(self, url: str, most: int, under: str = "") -> list[object]:
        """Nothing, if the token may not read it."""


class Forge(Provider):
    """A provider that Baton can answer."""

    has_pipelines = False  # to one of which each status belongs
    # A page with fewer rows is the last. None if only an empty page is.
    page_size: int | None = 100

    @abstractmethod
    def authorization(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall: ...

    @abstractmethod
    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        """`status` has GitHub's fields: state, context, description and maybe target_url."""

    def status_calls(
        self, repository: Repository, thread: "ForgeThread", commit: str, status: Payload
    ) -> list[ApiCall]:
        """All that it takes for this pull request to show the status."""
        return [self.status_call(repository, commit, status)]

    @abstractmethod
    def pull_request_url(self, repository: Repository, thread: ThreadUrl) -> str: ...

    @abstractmethod
    def pull_request_state(self, answer: object) -> PullRequestState:
        """From the JSON at `pull_request_url`. Raises Unreadable."""

    @abstractmethod
    def reviews_url(self, pull_request_url: str, page: int) -> str: ...

    def is_last_page(self, answer: object) -> bool:
        return True

    @abstractmethod
    def reviews(self, pages: Sequence[object]) -> Reviews:
        """From the JSON at each `reviews_url`. Raises Unreadable."""

    @abstractmethod
    def repository_url(self, forge_url: str, repository_id: str) -> str: ...

    @abstractmethod
    def repository_name(self, answer: object) -> str:
        """From the JSON at `repository_url`. Raises Unreadable."""

    @abstractmethod
    def project_url(self, repository: Repository) -> str: ...

    def default_branch(self, answer: object) -> str:
        """From the JSON at `project_url`. Raises Unreadable."""
        if isinstance(answer, dict) and isinstance(branch := answer.get("default_branch"), str):
            return branch
        raise Unreadable("The repository has no default branch.")

    @abstractmethod
    def page_query(self, page: int) -> str: ...

    @abstractmethod
    async def checks(self, api: Reader, repository: Repository, pull: PullRequestState) -> list[CheckReport]:
        """Those of its head, oldest first."""

    @abstractmethod
    async def comments(self, api: Reader, pull_request_url: str, since: datetime) -> list[Remark]:
        """At least those that were written since then. An issue's address will do too."""

    def verdicts(self, pages: Sequence[object]) -> list[Remark]:
        """The reviews that approve or object, from the JSON at each `reviews_url`, if it says when they were given."""
        return []

    @abstractmethod
    async def change(self, api: Reader, pull_request_url: str, pull: PullRequestState) -> Account: ...

    async def line_comments(self, api: Reader, pull_request_url: str) -> list[LineComment]:
        """Oldest first. Only for a forge whose reviews have `has_line_comments`."""
        return []

    @abstractmethod
    async def line_comment_call(self, api: Reader, pull_request_url: str, finding: "Finding", text: str) -> ApiCall: ...

    @abstractmethod
    def merge_call(self, pull_request_url: str, commit: str, method: str) -> ApiCall:
        """One that the forge refuses unless the head is still `commit`."""

    @abstractmethod
    def opening_call(self, repository: Repository, *, branch: str, base: str, title: str, body: str) -> ApiCall: ...

    @abstractmethod
    def open_pull_requests_url(self, repository: Repository) -> str:
        """The last updated first."""

    @abstractmethod
    def as_opening(self, answer: object) -> Push:
        """From a row of that list, or the answer to `opening_call`. Raises Unreadable."""

    @abstractmethod
    def issue_state(self, answer: object) -> IssueState:
        """From the JSON of an issue, or the answer to `closing_call`. Raises Unreadable."""

    @abstractmethod
    def closing_call(self, issue_url: str) -> ApiCall: ...

    async def labellings(self, api: Reader, issue_url: str, since: datetime) -> list[Labelling]:
        """Only for a forge whose webhooks do not say which label was given."""
        return []

    def says_unchanged(self, refusal: bytes) -> bool:
        """Whether a call was refused only because the forge already shows what it asked for."""
        return False


def first_header(headers: Headers, names: tuple[str, ...]) -> str:
    return next((headers[name] for name in names if name in headers), "")


def form_payload(body: bytes) -> bytes:
    return unquote_to_bytes(body.removeprefix(FORM_PREFIX).partition(b"&")[0].replace(b"+", b" "))


def unused(name: str, action: object = None) -> Ignored:
    what = f"{name[:50]!r} ({action[:50]!r})" if isinstance(action, str) else repr(name[:50])
    return Ignored(f"Baton has no use for the event {what}.")
