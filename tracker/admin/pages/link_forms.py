"""Opening, linking and unlinking an issue's pull requests."""

from uuid import UUID

from django import forms

from reviews import limits
from reviews.actions import links
from reviews.actions.pull_requests import order_pull_request, sources_that_open
from reviews.actors import Actor
from reviews.models import CLOSED, Issue
from tracker.admin.forms import ActionForm, Done
from tracker.admin.pages.issue_forms import require_editable


class OpenPullRequest(ActionForm[Issue]):
    label = "Open a pull request"
    explanation = "Baton opens it on the forge, and links it. The branch must have been pushed."

    source = forms.ChoiceField(label="Forge")
    repository = forms.CharField(max_length=limits.REVISION_LENGTH, help_text="Such as acme/shop.")
    branch = forms.CharField(max_length=limits.REVISION_LENGTH)
    base = forms.CharField(
        max_length=limits.REVISION_LENGTH,
        required=False,
        label="Target branch",
        help_text="Left empty, the repository's default.",
    )

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.status not in CLOSED and bool(sources_that_open(issue.company_id))

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def prepare(self) -> None:
        self.offer("source", [(str(each.id), each.name) for each in sources_that_open(self.subject.company_id)])

    def perform(self) -> Done:
        order = {name: self.cleaned_data[name] for name in ("source", "repository", "branch", "base")}
        order_pull_request(self.actor, self.subject, **order)
        return Done("Baton is opening the pull request.")


class LinkPullRequest(ActionForm[Issue]):
    label = "Link a pull request"
    explanation = "Its pushes then set the revision, and its mapped reviewers decide by commenting on it."

    url = forms.CharField(max_length=limits.URL_LENGTH, label="Address")

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def perform(self) -> Done:
        links.link(self.actor, self.subject, self.cleaned_data["url"])
        return Done("The pull request is linked.")


class UnlinkPullRequest(ActionForm[Issue]):
    label = "Unlink"
    explanation = "Its comments and pushes then leave this issue alone."
    tone = "danger"

    link = forms.TypedChoiceField(coerce=UUID, label="Pull request")

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.links.exists()

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def prepare(self) -> None:
        self.offer("link", [(str(id), url) for id, url in self.subject.links.values_list("id", "url")])

    def perform(self) -> Done:
        links.unlink(self.actor, self.subject, self.cleaned_data["link"])
        return Done("The pull request is unlinked.")
