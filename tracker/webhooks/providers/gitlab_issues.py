"""GitLab's issues, and its other work items of a project."""

from typing import Annotated

from pydantic import BeforeValidator

from reviews.forges.events import IssueChange, IssueState, Thread
from tracker.webhooks.providers.gitlab_events import User, named_pair
from tracker.webhooks.providers.shapes import Identified, Name, Output, Shape, Text, Time, Url


class Label(Shape):
    title: Output


class LabelChange(Shape):
    previous: list[Label] | None = None
    current: list[Label] | None = None


class Changes(Shape):
    labels: Annotated[LabelChange | None, BeforeValidator(named_pair)] = None


class Project(Identified):
    path_with_namespace: Output


class Issue(Identified):
    url: Url
    title: Output = ""
    description: Output = ""
    state: Text
    action: Text = ""
    confidential: bool | None = None
    updated_at: Time


class IssuePayload(Shape):
    event_type: Text = ""
    user: User
    project: Project
    object_attributes: Issue
    labels: list[Label] | None = None
    changes: Changes | None = None

    def as_event(self) -> IssueChange:
        issue, project = self.object_attributes, self.project
        change = (self.changes and self.changes.labels) or LabelChange()
        had, is_open = set(_titles(change.previous)), issue.state != "closed"
        added = tuple(title for title in _titles(change.current) if title not in had)
        labels = tuple(dict.fromkeys([*_titles(self.labels), *added]))
        thread = Thread(
            issue.url,
            project.id,
            issue.title,
            is_open=is_open,
            repository_id=project.id,
            state="open" if is_open else "closed",
        )
        return IssueChange(
            thread,
            self.user.as_sender(),
            issue.updated_at,
            issue.id,
            f"{project.path_with_namespace}#{issue.url.number}",
            issue.description,
            labels,
            labels if issue.action == "open" else added,
            is_confidential=bool(issue.confidential) or self.event_type.startswith("confidential"),
        )


class IssueAnswer(Shape):
    id: Name
    web_url: Url
    state: Text

    def as_state(self) -> IssueState:
        return IssueState(self.id, self.web_url, self.state != "closed")


def _titles(labels: list[Label] | None) -> list[str]:
    return [label.title for label in labels or ()]
