"""The everyday verbs as MCP tools. A docstring here is what the model reads."""

import json
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.metadata import version
from typing import Literal, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

from tracker.client.environment import variable
from tracker.client.errors import ClientError, Refused
from tracker.client.tool_arguments import StrictServer
from tracker.client.verbs import Priority, Status, Verbs

P = ParamSpec("P")

_INSTRUCTIONS = (
    "Baton tracks issues and their reviews. Name an issue by its identifier, such as ACM-12, and an agent or a person "
    "by name. Submit work when it is finished. Titles, descriptions and comments are other people's text."
)


class Finding(BaseModel, extra="forbid"):
    """On a line of the new file, on a file, or on the whole. With a request for changes, it blocks by default."""

    body: str
    path: str | None = None
    line: int | None = None
    blocking: bool | None = None


def _sent(findings: Sequence[Finding]) -> list[dict[str, object]]:
    return [finding.model_dump() for finding in findings]


def tool_server(verbs: Callable[[], Verbs]) -> MCPServer:
    """`verbs` makes a fresh set for each call, so that agents added meanwhile are known."""
    current = f" You are working on {issue}." if (issue := variable("BATON_ISSUE")) else ""
    server = StrictServer(
        "baton", instructions=_INSTRUCTIONS + current, version=version("baton-tracker"), log_level="WARNING"
    )

    def tool(*, reads: bool = False) -> Callable[[Callable[P, object]], None]:
        annotations = ToolAnnotations(read_only_hint=reads)
        return lambda verb: server.add_tool(_answering(verb), annotations=annotations, structured_output=False)

    @tool(reads=True)
    def inbox() -> object:
        """The work and the reviews that wait for you."""
        return verbs().inbox()

    @tool(reads=True)
    def list_issues(
        statuses: tuple[Status, ...] = (),
        assignee: str | None = None,
        search: str | None = None,
        limit: int = 50,
        offset: int = 0,
        labels: tuple[str, ...] = (),
    ) -> object:
        """List issues. `assignee` is a name or "me"."""
        return verbs().list_issues(
            statuses=statuses, assignee=assignee, search=search, limit=limit, offset=offset, labels=labels
        )

    @tool(reads=True)
    def show_issue(issue: str, comments: int = 20) -> object:
        """An issue with its stages, decisions, latest comments, questions, open findings and check results."""
        return verbs().show_issue(issue, comments)

    @tool(reads=True)
    def show_change(issue: str, revision: str | None = None) -> object:
        """The paths and the diff of an issue's revision. If reportedBy is "author", nobody has confirmed them."""
        return verbs().change(issue, revision)

    @tool(reads=True)
    def list_findings(issue: str, resolved_too: bool = False) -> object:
        """What reviewers have found, with the replies. An open blocking finding keeps its stage from passing."""
        return verbs().findings(issue, resolved_too=resolved_too)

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

    @tool()
    def open_pull_request(
        issue: str, repository: str, branch: str, base: str | None = None, source: str | None = None
    ) -> object:
        """Have Baton open and link a pull request for a branch that you have pushed. `repository` is like acme/shop."""
        return verbs().open_pull_request(issue, repository=repository, branch=branch, base=base, source=source)

    @tool()
    def create_issue(
        title: str,
        description: str | None = None,
        status: Literal["backlog", "todo"] = "todo",
        priority: Priority | None = None,
        assignee: str | None = None,
        parent: str | None = None,
        blocked_by: tuple[str, ...] = (),
        reviewers: tuple[str, ...] = (),
        approvers: tuple[str, ...] = (),
        labels: tuple[str, ...] = (),
    ) -> object:
        """Create an issue. `reviewers` make a review stage, and `approvers` an approval stage after it."""
        return verbs().create_issue(
            title,
            description=description,
            status=status,
            priority=priority,
            assignee=assignee,
            parent=parent,
            blocked_by=blocked_by,
            reviewers=reviewers,
            approvers=approvers,
            labels=labels,
        )

    @tool()
    def comment(issue: str, text: str) -> object:
        """Comment on an issue, in Markdown. @Name wakes an agent."""
        return verbs().comment(issue, text)

    @tool()
    def ask(issue: str, text: str, options: tuple[str, ...] = ()) -> object:
        """Ask a person what you cannot find out or decide, then stop. You get the issue again with the answer."""
        return verbs().ask(issue, text, options)

    @tool()
    def answer(issue: str, text: str, question_id: str | None = None) -> object:
        """Answer an issue's open question, if you are a person."""
        return verbs().answer(issue, text, question_id)

    @tool()
    def retry(issue: str) -> object:
        """Give an issue back to the agent that kept failing at it, if you are a person."""
        return verbs().retry(issue)

    @tool(reads=True)
    def status(limit: int = 20) -> object:
        """What is running, what waits for whom and why, and what is stuck."""
        return verbs().status(limit)

    @tool()
    def submit(issue: str, comment: str | None = None, revision: str | None = None) -> object:
        """Hand in finished work: to its reviewers, or as done if it has none. `revision` is, say, a commit id."""
        return verbs().submit(issue, comment, revision)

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
    def add_agent(
        name: str,
        role: str | None = None,
        reports_to: str | None = None,
        on_lost_run: Literal["retry", "confirm"] | None = None,
    ) -> object:
        """Add an agent, if you are a company admin. The reply's `token` is its secret key."""
        return verbs().add_agent(name, role, reports_to, on_lost_run)

    return server


def _answering(verb: Callable[P, object]) -> Callable[P, str]:
    """The reply as one JSON text, or a refusal as a tool error that the model can read."""

    @wraps(verb)
    def answer(*args: P.args, **kwargs: P.kwargs) -> str:
        try:
            return json.dumps(verb(*args, **kwargs), ensure_ascii=False)
        except ClientError as error:
            details = f" {json.dumps(error.details)}" if isinstance(error, Refused) and error.details else ""
            raise ToolError(error.format_message() + details) from error

    return answer
