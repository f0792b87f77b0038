"""The tools that change nothing."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from tracker.client import sentences
from tracker.client.http import Json
from tracker.client.tools.registrar import Registrar
from tracker.client.verbs import Status, Verbs


def in_brief(issue: Json, names: sentences.Names) -> Json:
    """What it takes to choose among issues, less whatever is empty."""
    facts = {
        **{name: issue[name] for name in ("identifier", "title", "status", "priority", "labels")},
        "assignee": sentences.who(issue, "assignee", names, ""),
        "waitingFor": issue["status"] != "backlog" and issue["waitingFor"] and issue["waitingFor"]["reason"],
    }
    return {name: value for name, value in facts.items() if value}


def add_to(tool: Registrar, verbs: Callable[[], Verbs]) -> None:
    @tool(reads=True)
    def inbox() -> object:
        """The work and the reviews that wait for you, each with `why`."""
        return verbs().inbox()

    @tool(reads=True)
    def find_issues(
        statuses: tuple[Status, ...] = (),
        assignee: str | None = None,
        search: str | None = None,
        labels: tuple[str, ...] = (),
        parent: str | None = None,
        limit: Annotated[int, Field(ge=1, le=500)] = 50,
        offset: int = 0,
    ) -> object:
        """List issues in brief, newest first. Prefer it to list_issues, which is many times as long.

        `assignee` is a name or "me". If there are more, pass the reply's nextOffset as `offset`.
        """
        caller = verbs()
        issues = caller.list_issues(
            statuses=statuses,
            assignee=assignee,
            search=search,
            labels=labels,
            parent=parent,
            limit=limit + 1,
            offset=offset,
        )
        names = caller.names(caller.company_id)
        return {
            "issues": [in_brief(issue, names) for issue in issues[:limit]],
            "nextOffset": offset + limit if len(issues) > limit else None,
        }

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
        """An issue with its stages, decisions, comments, questions, open findings, checks, links, children and runs."""
        return verbs().show_issue(issue, comments)

    @tool(reads=True)
    def show_change(issue: str, revision: str | None = None) -> object:
        """The paths and the diff of an issue's revision. If reportedBy is "author", nobody has confirmed them."""
        return verbs().change(issue, revision)

    @tool(reads=True)
    def list_findings(issue: str, resolved_too: bool = False) -> object:
        """What reviewers have found, with the replies. An open blocking finding keeps its stage from passing."""
        return verbs().findings(issue, resolved_too=resolved_too)

    @tool(reads=True)
    def status(limit: int = 20) -> object:
        """What is running, what waits for whom and why, and what is stuck."""
        return verbs().status(limit)
