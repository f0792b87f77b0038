"""Raising a finding, and replying to one."""

from django import forms
from django.core.validators import MaxLengthValidator

from reviews import limits
from reviews.actions.changes import add_finding, reply_to_finding
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Issue
from reviews.queries.lookups import by_id
from reviews.stages.findings import Draft
from tracker.admin import cells
from tracker.admin.forms import ActionForm, Done, Prose
from tracker.admin.pages.issue_forms import require_editable


def _text(label: str) -> Prose:
    return Prose(rows=4, required=True, label=label, validators=[MaxLengthValidator(limits.FINDING_LENGTH)])


class AddFinding(ActionForm[Issue]):
    label = "Add a finding"
    from_address = ("path", "line", "side", "revision")

    path = forms.CharField(max_length=limits.PATH_LENGTH, required=False, strip=False)
    line = forms.IntegerField(min_value=1, max_value=limits.LINE, required=False)
    side = forms.CharField(max_length=3, required=False, widget=forms.HiddenInput)
    revision = forms.CharField(max_length=limits.REVISION_LENGTH, required=False, widget=forms.HiddenInput)
    body = _text("Finding")
    blocking = forms.BooleanField(required=False, label="Its stage does not pass while it is open")

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def prepare(self) -> None:
        self.initial["revision"] = self.subject.revision

    def perform(self) -> Done:
        given = {name: self.cleaned_data[name] for name in ("body", "path", "line", "blocking", "revision")}
        draft = Draft.typed(on_old_side=self.cleaned_data["side"] == "old", **given)
        finding = add_finding(self.actor, self.subject, draft)
        return Done("The finding is added.", f"{cells.url_of(self.subject)}#finding-{finding.id}")


class ReplyToFinding(ActionForm[Issue]):
    label = "Reply"
    explanation = "A reply does not resolve the finding. A reviewer's approval does."
    from_address = ("finding",)

    finding = forms.UUIDField(widget=forms.HiddenInput)
    body = _text("Your reply")

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        authority.require_writer(actor, issue.company_id)

    def perform(self) -> Done:
        finding = by_id(self.subject.findings.all(), self.cleaned_data["finding"], "finding")
        reply_to_finding(self.actor, finding, self.cleaned_data["body"])
        return Done("Your reply is added.", f"{cells.url_of(self.subject)}#finding-{finding.id}")
