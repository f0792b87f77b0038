"""What an issue waits for, answering its questions, and offering it again."""

from typing import Any

from django import forms
from django.core.validators import MaxLengthValidator
from django.db.models import QuerySet
from django.http import QueryDict

from reviews import limits
from reviews.actions.waits import answer, retry
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Issue, Run, WaitReason
from reviews.models.waits import NEEDS_PERSON
from reviews.queries.issues import Snapshot
from reviews.queries.lookups import by_id
from reviews.queries.queue import CAP
from reviews.queries.waits import wait_in
from reviews.refusals import Refusal, invalid
from reviews.waits.handovers import RETRIED
from tracker.admin.forms import ActionForm, Done, Prose
from tracker.admin.markdown import Renderer
from tracker.admin.pages.issue_forms import require_editable
from tracker.admin.paging import paged
from tracker.wording import REMEDIES

RUNS_SHOWN = 5
# Other parts of the page tell of these.
SHOWN_ELSEWHERE = (WaitReason.RUN, WaitReason.REVIEW, WaitReason.ESCALATED, WaitReason.ON_HOLD, WaitReason.RECOVERY)


def context(snapshot: Snapshot, names: dict[str, str], render: Renderer, query: QueryDict) -> dict[str, Any]:
    issue, wait = snapshot.issue, wait_in(snapshot)
    questions = issue.questions.filter(id__in=issue.open_question_ids).select_related("asker_agent", "asker_user")
    runs = Run.objects.filter(claims__issue=issue).select_related("agent").defer("result")
    return {
        "wait": wait,
        "wait_for": wait and names.get(str(wait.user_id or wait.agent_id)),
        "wait_is_notable": wait and wait.reason not in SHOWN_ELSEWHERE and (wait.reason in NEEDS_PERSON or wait.detail),
        "remedy": wait and REMEDIES.get(wait.reason),
        "questions": [(each, render(each.body)) for each in questions],
        "runs": paged(runs.order_by("-claims__claimed_at"), RUNS_SHOWN, "runs", query),
    }


class AnswerQuestion(ActionForm[Issue]):
    label = "Answer"
    from_address = ("question",)

    question = forms.UUIDField(widget=forms.HiddenInput)
    option = forms.CharField(max_length=limits.OPTION_LENGTH, required=False, widget=forms.HiddenInput)
    body = Prose(rows=4, label="Your answer", validators=[MaxLengthValidator(limits.QUESTION_LENGTH)])

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return bool(issue.open_question_ids)

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        authority.require_person(actor, issue.company_id, "answer a question")

    def perform(self) -> Done:
        given = self.cleaned_data
        if not (text := "\n\n".join(part for part in (given["option"], given["body"]) if part.strip())):
            raise invalid("body", "Write an answer.")
        answer(self.actor, by_id(self.subject.questions.all(), given["question"], "question"), text)
        return Done("Your answer is sent.")


class Retry(ActionForm[Issue]):
    label = "Retry"
    explanation = "The issue stops waiting. An agent that failed at it gets it back, with all of its attempts."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.waiting_reason in RETRIED

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        require_editable(actor, issue)

    def perform(self) -> Done:
        wait = wait_in(retry(self.actor, self.subject))
        return Done(f"Retried: {wait.summary}." if wait else "Retried.")


class RetryAll(ActionForm[QuerySet[Issue]]):
    label = "Retry all"
    explanation = f"Each goes back to the agent that failed at it, with all of its attempts. At most {CAP} at a time."

    @classmethod
    def authorize(cls, actor: Actor, issues: QuerySet[Issue]) -> None:
        """They were handed to this person, and each retry asks again."""

    def perform(self) -> Done:
        issues, refused = list(self.subject.only("company", "opening", "identifier").order_by("number")[:CAP]), []
        for issue in issues:
            try:
                retry(self.actor, issue)
            except Refusal as refusal:
                refused.append(f" {issue.identifier}: {refusal.message}")
        said = f"{len(issues) - len(refused)} of {len(issues)} are on offer again.{''.join(refused[:5])}"
        return Done(said, is_warning=bool(refused))
