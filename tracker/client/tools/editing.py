"""The tools that create, change and close issues."""

from collections.abc import Callable
from typing import Literal

from tracker.client.http import Json
from tracker.client.tools.reading import in_brief
from tracker.client.tools.registrar import Registrar
from tracker.client.verbs import Priority, Verbs


def add_to(tool: Registrar, verbs: Callable[[], Verbs]) -> None:
    def changed(issue: Json) -> Json:
        warning = {"warning": issue["warning"]} if "warning" in issue else {}
        return in_brief(issue, verbs().names(issue["companyId"])) | warning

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
        keep_default: bool = False,
    ) -> object:
        """Create an issue. `reviewers` make a review stage, and `approvers` an approval stage after it.

        They go in front of the company's default policy. An admin's replace it, unless `keep_default`.
        """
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
            keep_default=keep_default,
        )

    @tool()
    def edit_issue(
        issue: str,
        title: str | None = None,
        description: str | None = None,
        priority: Priority | None = None,
        status: Literal["backlog", "todo", "blocked"] | None = None,
        parent: str | None = None,
        blocked_by: tuple[str, ...] = (),
        unblock: tuple[str, ...] = (),
    ) -> object:
        """Change only what you pass. "" removes a description or a parent. `blocked_by` adds blockers to the others."""
        return changed(
            verbs().edit_issue(
                issue,
                title=title,
                description=description,
                priority=priority,
                status=status,
                parent=parent,
                blocked_by=blocked_by,
                unblock=unblock,
            )
        )

    @tool()
    def assign_issue(issue: str, assignee: str) -> object:
        """Give an issue to an agent, a person or "me", or with "" to nobody. A pending review need not follow."""
        return changed(verbs().assign(issue, assignee or None))

    @tool()
    def label_issue(issue: str, add: tuple[str, ...] = (), remove: tuple[str, ...] = ()) -> object:
        """Add and remove labels. The others stay."""
        return changed(verbs().label(issue, add, remove))

    @tool()
    def close_issue(issue: str, comment: str | None = None, cancel: bool = False) -> object:
        """Close an issue as done, or cancel it. One with stages is only submitted for review: read `closed`."""
        found = verbs().close(issue, comment, cancel=cancel)
        return {"closed": "warning" not in found} | changed(found)

    @tool()
    def reopen_issue(issue: str, comment: str | None = None) -> object:
        """Put a closed issue back in todo, if you are a person."""
        return changed(verbs().reopen(issue, comment))

    @tool()
    def delegate_review(issue: str, to: str, comment: str | None = None) -> object:
        """Hand a pending review on, if you are the person whom it waits for, or an admin."""
        return changed(verbs().delegate(issue, to, comment))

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

    @tool()
    def add_agent(
        name: str,
        role: str | None = None,
        reports_to: str | None = None,
        on_lost_run: Literal["retry", "confirm"] | None = None,
    ) -> object:
        """Add an agent, if you are a company admin. The reply's `token` is its secret key."""
        return verbs().add_agent(name, role, reports_to, on_lost_run)
