"""The tools that hand work in, and review it."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from tracker.client.tools.registrar import Registrar
from tracker.client.verbs import Verbs


class Finding(BaseModel, extra="forbid"):
    """On a line of the new file, on a file, or on the whole. With a request for changes, it blocks by default."""

    body: str
    path: str | None = None
    line: int | None = None
    blocking: bool | None = None


def _sent(findings: Sequence[Finding]) -> list[dict[str, object]]:
    return [finding.model_dump() for finding in findings]


def add_to(tool: Registrar, verbs: Callable[[], Verbs]) -> None:
    @tool()
    def submit(issue: str, comment: str | None = None, revision: str | None = None) -> object:
        """Hand in finished work: to its reviewers, or as done if it has none. `revision` is, say, a commit id."""
        return verbs().submit(issue, comment, revision)

    @tool()
    def open_pull_request(
        issue: str, repository: str, branch: str, base: str | None = None, source: str | None = None
    ) -> object:
        """Have Baton open and link a pull request for a branch that you have pushed. `repository` is like acme/shop."""
        return verbs().open_pull_request(issue, repository=repository, branch=branch, base=base, source=source)

    @tool()
    def approve(
        issue: str,
        reason: str,
        opening_id: str | None = None,
        revision: str | None = None,
        findings: tuple[Finding, ...] = (),
        resolves: tuple[str, ...] = (),
    ) -> object:
        """Approve the pending stage. To approve only what you read, pass executionState.openingId as opening_id.

        It resolves your own findings. Name in `resolves` the ids of others' findings that have been dealt with.
        """
        return verbs().decide(issue, "approved", reason, opening_id, revision, _sent(findings), resolves)

    @tool()
    def request_changes(
        issue: str,
        reason: str,
        opening_id: str | None = None,
        revision: str | None = None,
        findings: tuple[Finding, ...] = (),
        resolves: tuple[str, ...] = (),
    ) -> object:
        """Send the work back to its author. Pass the executionState.openingId that you read as opening_id."""
        return verbs().decide(issue, "changes_requested", reason, opening_id, revision, _sent(findings), resolves)

    @tool()
    def add_finding(
        issue: str, text: str, path: str | None = None, line: int | None = None, blocking: bool = False
    ) -> object:
        """Raise a finding without deciding."""
        return verbs().add_finding(issue, {"body": text, "path": path, "line": line, "blocking": blocking})

    @tool()
    def reply_to_finding(finding: str, text: str) -> object:
        """Answer a finding, by its id. Only a reviewer's decision resolves it."""
        return verbs().reply(finding, text)
