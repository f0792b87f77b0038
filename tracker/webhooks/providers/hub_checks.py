"""Commit statuses, which Gitea shares with GitHub, and GitHub's check runs."""

from collections.abc import Sequence

from reviews.forges.events import CheckReport, CheckState
from tracker.webhooks.providers.shapes import Commit, Identified, Output, Shape, Time

# Anything else, such as skipped, cancelled or neutral, is neither green nor red.
_STATES: dict[str, CheckState] = {
    "success": "success",
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "failure"),
}


def state_of(word: str) -> CheckState:
    return _STATES.get(word.lower(), "pending")


def summary_of(word: str, *texts: str) -> str:
    odd = "" if word in ("pending", "success", "failure") else f"({word})"
    return "\n".join(filter(None, [*texts, odd]))


class Status(Shape):
    id: int = 0
    context: Output
    state: Output = ""
    status: Output = ""  # Gitea's word for it, in a list
    description: Output = ""
    target_url: Output = ""
    created_at: Time | None = None
    updated_at: Time | None = None
    creator: Identified | None = None
    sender: Identified | None = None  # in a webhook

    def as_report(self) -> CheckReport:
        word, by, at = self.state or self.status, self.creator or self.sender, self.updated_at or self.created_at
        summary = summary_of(word, self.description)
        return CheckReport(
            str(self.id), self.context, state_of(word), at, self.target_url, summary, by.id if by else ""
        )


class RunOutput(Shape):
    title: Output = ""
    summary: Output = ""


class CheckRun(Shape):
    id: int = 0
    name: Output
    head_sha: Commit | None = None
    status: Output = "completed"
    conclusion: Output = ""
    html_url: Output = ""
    details_url: Output = ""
    started_at: Time | None = None
    completed_at: Time | None = None
    output: RunOutput | None = None

    def as_report(self) -> CheckReport:
        """Only an App can make one. Its webhook's sender is whoever set it off, which is usually the author."""
        word, said = self.conclusion if self.status == "completed" else "pending", self.output or RunOutput()
        at = self.completed_at if self.status == "completed" else None
        url, summary = self.html_url or self.details_url, summary_of(word, said.title, said.summary)
        return CheckReport(f"run:{self.id}", self.name, state_of(word), at or self.started_at, url, summary)


def oldest_first(rows: Sequence[Status] | Sequence[CheckRun]) -> list[CheckReport]:
    """Forges list the newest first, and ids grow."""
    numbered = sorted(((row.id, row.as_report()) for row in rows[::-1]), key=lambda pair: pair[0])
    return [report for _, report in numbered]
