"""The common events that each provider's adapter turns a delivery into."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reviews.forges.urls import ThreadUrl
from reviews.grammar.verdicts import Outcome

NO_COMMIT = "0" * 40  # as git spells it

State = Literal["open", "closed", "merged"]
CheckState = Literal["pending", "success", "failure"]


@dataclass(frozen=True)
class Sender:
    id: str
    is_bot: bool = False
    login: str = ""  # only for people to read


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
    repository_id: str = ""
    source_repository: str = ""  # given only where statuses go to the repository that has the branch
    # Given where the delivery holds the pull request itself, and not only its title.
    state: State = "open"
    target: str = ""
    updated_at: datetime | None = None
    merged_at: datetime | None = None


@dataclass(frozen=True)
class LineComment:
    id: str
    sender: Sender
    body: str
    path: str
    line: int | None
    commit: str = ""
    on_old_side: bool = False
    conversation: str = ""  # what it shares with the comment that it answers, if the forge says


@dataclass(frozen=True)
class LineRemark:
    """A new comment on a line of the diff."""

    about: Thread
    comment: LineComment

    @property
    def sender(self) -> Sender:
        return self.comment.sender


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
    on_line: LineComment | None = None  # GitLab's notes on a line are notes like any other
    has_line_comments: bool = False  # it may have some, which only the forge's API gives
    is_edited: bool = False  # in a list, which does not give what it first said


@dataclass(frozen=True)
class Push:
    """A pull request was opened at `about.head`, or moved there."""

    about: Thread
    sender: Sender
    at: datetime
    before: str = ""  # the commit that it replaced: blank if the forge does not say, and NO_COMMIT for an opening
    is_reopening: bool = False  # which says nothing of who wrote it


@dataclass(frozen=True)
class Retitle:
    """A pull request's title may have changed, and with it the issue that it names."""

    about: Thread
    sender: Sender
    is_retarget: bool = False  # the forge says that this edit changed the target branch


@dataclass(frozen=True)
class Closure:
    """A pull request was closed or merged."""

    about: Thread
    sender: Sender


@dataclass(frozen=True)
class Dismissed:
    """The forge no longer counts what a reviewer had approved by `at`."""

    id: str  # a review's, as its `Remark` has it, or else one of its own
    reviewer_id: str
    at: datetime | None  # None if the forge does not say


@dataclass(frozen=True)
class Dismissal:
    about: Thread
    dismissed: Dismissed

    @property
    def sender(self) -> Sender:
        """The reviewer, whoever did the dismissing."""
        return Sender(self.dismissed.reviewer_id)


@dataclass(frozen=True)
class Enqueued:
    """A merge queue has made `commit` by merging a pull request into `base`."""

    about: Thread
    sender: Sender
    commit: str
    base: str


@dataclass(frozen=True)
class Dequeued:
    about: Thread
    sender: Sender
    commit: str
    is_merged: bool


@dataclass(frozen=True)
class CheckReport:
    id: str  # the same in every delivery of it
    name: str
    state: CheckState
    at: datetime | None
    url: str = ""
    summary: str = ""
    sender_id: str = ""  # only if any account that may write could have sent it


@dataclass(frozen=True)
class Checked:
    """Results for one commit: of a forge's repository, or else of the issue that a standard source names."""

    commit: str
    reports: tuple[CheckReport, ...]
    repository: str = ""
    repository_id: str = ""
    issue: str = ""
    # It may have ended a pipeline. GitLab will not say so while Baton's own status is pending, so it must be asked.
    is_partial: bool = False


@dataclass(frozen=True)
class Pipeline:
    id: int
    repository: str
    commit: str


@dataclass(frozen=True)
class PipelineRun:
    """A pipeline has begun or changed. It is for a branch, or for the merge request `number`."""

    pipeline: Pipeline
    branch: str
    number: int | None = None
    target_repository: str = ""
    checked: Checked | None = None


@dataclass(frozen=True)
class PullRequestState:
    """A pull request, as the forge's API gives it."""

    head: str
    target: str
    state: State
    repository_id: str
    updated_at: datetime | None = None
    branch: str = ""
    source_repository: str = ""
    pipeline: Pipeline | None = None  # the one that decides whether it may merge
    merged_at: datetime | None = None
    base: str = ""  # the commit that its diff starts from
    default_branch: str = ""  # of its repository, if the forge says
    # Gitea says the same of a conflict as of a test for one that is still running.
    conflict: Literal["no", "maybe", "yes"] = "no"


@dataclass(frozen=True)
class Reviews:
    """What the forge's API says of a pull request's approvals: which are gone, or whose are left."""

    dismissed: tuple[Dismissed, ...] = ()
    approver_ids: frozenset[str] | None = None


@dataclass(frozen=True)
class IssueChange:
    """A forge issue was opened, closed or reopened, or its labels changed. Its text is as of `at`."""

    about: Thread
    sender: Sender
    at: datetime
    id: str  # the forge's own, which outlives a rename
    name: str  # such as acme/app#7
    body: str
    labels: tuple[str, ...]
    added: tuple[str, ...] | None  # the labels that the sender gave it; None if the forge does not say
    is_opening: bool = False
    is_confidential: bool = False


@dataclass(frozen=True)
class Labelling:
    """An entry of an issue's history: a label was put on."""

    label: str
    sender_id: str
    at: datetime


@dataclass(frozen=True)
class IssueState:
    """A forge issue, as the forge's API gives it."""

    id: str
    address: ThreadUrl
    is_open: bool
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ping:
    pass


@dataclass(frozen=True)
class Ignored:
    reason: str


class Unreadable(Exception):
    """An authentic delivery holds no event."""


ThreadEvent = Remark | LineRemark | Push | Retitle | Closure | Dismissal | Enqueued | Dequeued
ForgeEvent = ThreadEvent | IssueChange | Checked | PipelineRun | Ping | Ignored
