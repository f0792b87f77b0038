"""Questions, offering an issue again, and what a company's issues wait for."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.waits import answer, ask, retry
from reviews.models import Company, Issue, Question
from reviews.queries.issues import Snapshot, find_snapshot
from reviews.queries.lookups import by_id
from reviews.queries.texts import each_in_full
from reviews.queries.waits import Section, overview
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.shapes import issues as shapes
from tracker.api.shapes.questions import QuestionShape
from tracker.api.shapes.questions import question as question_shape


class NewQuestion(inputs.Body):
    body = inputs.Text(limits.QUESTION_LENGTH)
    options = inputs.BoundedList(
        child=inputs.Text(limits.OPTION_LENGTH),
        max_length=limits.OPTIONS,
        required=False,
        help_text="Answers to suggest.",
    )


class NewAnswer(inputs.Body):
    body = inputs.Text(limits.QUESTION_LENGTH)


class StatusQuery(inputs.Query):
    limit = serializers.IntegerField(min_value=1, max_value=limits.PAGE, default=50, help_text="For each section.")


class StatusRow(shapes.IssueSummary):
    runId: UUID | None
    waitingFor: shapes.WaitShape | None


class SectionShape(TypedDict):
    count: int
    issues: list[StatusRow]


class StatusShape(TypedDict):
    companyId: UUID
    running: SectionShape
    waiting: SectionShape
    stuck: SectionShape
    backlog: int
    absentAgentIds: list[UUID]


class Questions(Endpoint):
    def find(self, name: str, reference: str) -> object:
        return find_snapshot(self.actor, reference).issue

    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[QuestionShape]:
        """List the issue's questions, oldest first."""
        return map(question_shape, each_in_full(issue.questions.all()[inputs.page(query)], "body", "answer", "options"))

    @operation(201, body=NewQuestion)
    def post(self, issue: Issue, body: dict[str, Any]) -> QuestionShape:
        """Ask the responsible person. That frees the lock, and the issue waits for the answer."""
        return question_shape(ask(self.actor, issue, **body))


class Answer(Endpoint):
    def find(self, name: str, reference: str) -> object:
        own = Question.objects.filter(issue__company__in=self.actor.company_ids)
        return by_id(own.select_related("issue"), reference, "question")

    @operation(body=NewAnswer)
    def post(self, question: Question, body: dict[str, Any]) -> QuestionShape:
        """Answer a question, which gives the issue back to whoever asked. Takes a person."""
        return question_shape(answer(self.actor, question, body["body"]))


class Retry(Endpoint):
    @operation()
    def post(self, issue: Issue) -> shapes.IssueShape:
        """Offer the issue to its agent again now, with all of its attempts. Takes a person."""
        return shapes.issue(retry(self.actor, issue))


def _row(snapshot: Snapshot) -> StatusRow:
    run_id = snapshot.holder.id if snapshot.holder else None
    return {**shapes.summary(snapshot.issue), "runId": run_id, "waitingFor": shapes.waiting_for(snapshot)}


def _section(section: Section) -> SectionShape:
    return {"count": section.count, "issues": [_row(each) for each in section.issues]}


class CompanyStatus(Endpoint):
    @operation(query=StatusQuery)
    def get(self, company: Company, query: dict[str, Any]) -> StatusShape:
        """Read what is running, what waits for whom and why, and what is stuck."""
        found = overview(company.id, query["limit"])
        return {
            "companyId": company.id,
            "running": _section(found.running),
            "waiting": _section(found.waiting),
            "stuck": _section(found.stuck),
            "backlog": found.backlog,
            "absentAgentIds": [agent.id for agent in found.absent],
        }


urlpatterns = [
    path("issues/<issue>/questions", Questions.as_view()),
    path("questions/<question>/answer", Answer.as_view()),
    path("issues/<issue>/retry", Retry.as_view()),
    path("companies/<company>/status", CompanyStatus.as_view()),
]
