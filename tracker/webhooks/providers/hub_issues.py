"""Issues, as GitHub and Gitea send them."""

from dataclasses import replace

from reviews.forges.events import ForgeEvent, Ignored, IssueChange, IssueState, Labelling
from tracker.webhooks.providers.hub_shapes import Repo, User
from tracker.webhooks.providers.shapes import Name, Output, Shape, Text, Time, Url

ISSUE_ACTIONS = ("opened", "labeled", "label_updated", "label_cleared", "closed", "reopened")


class Label(Shape):
    name: Output


class FullIssue(Shape):
    id: Name
    html_url: Url
    title: Output = ""
    body: Output = ""
    state: Text
    labels: list[Label] | None = None
    updated_at: Time
    pull_request: object = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels or ())

    def as_state(self) -> IssueState:
        return IssueState(self.id, self.html_url, self.state == "open", self.label_names)


class Transfer(Shape):
    old_issue: object = None


class IssuePayload(Shape):
    action: Text
    repository: Repo
    issue: FullIssue
    sender: User
    label: Label | None = None
    changes: Transfer | None = None

    def as_event(self) -> ForgeEvent:
        issue = self.issue
        if issue.pull_request is not None or issue.html_url.is_pull_request:
            return Ignored("It is a pull request, which no label makes an issue of.")
        is_open = issue.state == "open"
        thread = self.repository.thread(issue.html_url)
        # When Gitea clears the labels, it lists those that there were.
        labels = () if self.action == "label_cleared" else issue.label_names
        added = self._added()
        return IssueChange(
            replace(thread, title=issue.title, is_open=is_open, state="open" if is_open else "closed"),
            self.sender.as_sender(),
            issue.updated_at,
            issue.id,
            f"{self.repository.full_name}#{issue.html_url.number}",
            issue.body,
            tuple(dict.fromkeys([*labels, *(added or ())])),
            added,
            is_opening=self.action == "opened",
        )

    def _added(self) -> tuple[str, ...] | None:
        if self.action in ("label_updated", "label_cleared"):
            return None
        if self.action == "opened" and not (self.changes and self.changes.old_issue):  # a transfer brings old labels
            return self.issue.label_names
        return (self.label.name,) if self.action == "labeled" and self.label else ()


class TimelineEntry(Shape):
    """Gitea's. Of a label, its body is 1 if it was put on."""

    type: Text = ""
    body: Output = ""
    user: User | None = None
    label: Label | None = None
    created_at: Time

    def as_labelling(self) -> Labelling | None:
        if self.type == "label" and self.body == "1" and self.user and self.label:
            return Labelling(self.label.name, self.user.as_sender().id, self.created_at)
        return None
