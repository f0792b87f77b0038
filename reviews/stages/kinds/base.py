"""What a kind of stage can say. reviews/stages/transitions.py acts on it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from reviews.core.issue_write import IssueWrite
from reviews.models import Stage
from reviews.policy.policies import Terms
from reviews.principals import Principal


@dataclass(frozen=True)
class Ruling:
    """Where the facts leave a stage, whatever the votes. It is `stuck` when it needs a person."""

    step: Literal["wait", "pass", "fail", "stuck"]
    reason: str = ""
    # For the author or the person, in Markdown.
    output: str = ""


WAIT, PASS = Ruling("wait"), Ruling("pass")


class Kind(ABC):
    """The defaults are those of a stage that votes alone settle."""

    # The fields of `Terms` that only this kind has.
    own_terms: tuple[str, ...] = ()
    needs_participants = allows_stand_ins = True
    needs_revision = False
    # Even while it waits for a person.
    always_has_deadline = False
    # It comes last, and opens only while every other stage still holds.
    is_final = False

    @abstractmethod
    def problem_with(self, terms: Terms) -> str:
        """What is wrong with these terms, to follow "Stage 2", or nothing."""

    def needs_admin(self, terms: Terms, position: int) -> bool:
        """Whether adding it could let work through that would not have got through without it."""
        return False

    def why_not_approve(self, stage: Stage, decider: Principal | None) -> str:
        """For someone who may decide it, and so may send the work back."""
        return ""

    def waits_for(self, write: IssueWrite) -> Principal | None:
        """Whom to pin if it has no participants."""
        return None

    def judge(self, write: IssueWrite, stage: Stage) -> Ruling:
        """Asked when it opens, and whenever the facts may have changed."""
        return WAIT

    def judge_again(self, write: IssueWrite, stage: Stage) -> Ruling:
        """Asked of a stage that has passed."""
        return PASS

    def opened(self, write: IssueWrite) -> None:  # noqa: B027
        pass

    def closing(self, write: IssueWrite) -> None:  # noqa: B027
        """It may refuse."""

    def describe(self, stage: Stage | Terms) -> str:
        """What settles it, if not votes."""
        return ""


def verbatim(text: str) -> str:
    """Another system's words, as a block of Markdown in which nothing takes effect."""
    return "\n".join(f"    {line}" for line in text.splitlines())
