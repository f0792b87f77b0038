"""Creating, reading, listing and updating issues."""

from collections.abc import Iterator
from typing import Any, cast
from uuid import UUID

import django_filters
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import path
from rest_framework import serializers

from reviews import limits
from reviews.actions.issues import Updated, create_issue, update_issue
from reviews.actions.overriding import close_by_override
from reviews.actors import Actor
from reviews.issues.editing import Changes
from reviews.models import Company, Issue, Participant, Priority, Status, WaitReason
from reviews.policy.policies import Policy
from reviews.queries import issues
from reviews.queries.graph import neighbours
from reviews.queries.issues import Snapshot
from reviews.queries.search import search
from reviews.queries.texts import with_texts
from reviews.refusals import invalid
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.filtering import AnyOf, Filters
from tracker.api.inputs import OptionalText, Text, optional_id
from tracker.api.policy_input import PolicyInput, label_list
from tracker.api.shapes import comments as comment_shapes
from tracker.api.shapes import documents as document_shapes
from tracker.api.shapes import issues as shapes


def blocker_list() -> inputs.BoundedList:
    return inputs.BoundedList(child=inputs.Id(), max_length=limits.BLOCKERS, required=False, source="blocked_by_ids")


class ReviewRequestInput(inputs.Input):
    instructions = Text(limits.TEXT_LENGTH)


class IssueFields(inputs.Body):
    ignored = ("workMode", "requestDepth", "allowDuplicate", "projectId", "goalId", "labelIds", "resume", "interrupt")

    title = Text(limits.TITLE_LENGTH, required=False)
    description = OptionalText(limits.TEXT_LENGTH)
    status = inputs.Choice(Status.values, required=False)
    priority = inputs.Choice(Priority.values, required=False)
    parent_id = optional_id()
    blocked_by_issue_ids = blocker_list()
    assignee_agent_id = optional_id()
    assignee_user_id = optional_id()
    responsible_user_id = optional_id()
    revision = Text(limits.REVISION_LENGTH, required=False, allow_null=True, help_text="Null leaves it as it is.")
    workspace = OptionalText(limits.WORKSPACE_LENGTH)
    labels = label_list()
    execution_policy = PolicyInput(required=False, allow_null=True, source="policy")
    review_request = ReviewRequestInput(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("assignee_agent_id") and attrs.get("assignee_user_id"):
            raise serializers.ValidationError("An issue has one assignee. Send assigneeAgentId or assigneeUserId.")
        if attrs.get("revision") is None:
            attrs.pop("revision", None)
        if "review_request" in attrs:
            attrs["review_instructions"] = (attrs.pop("review_request") or {}).get("instructions", "")
        return attrs


class NewIssue(IssueFields):
    title = Text(limits.TITLE_LENGTH)
    keep_default_policy = serializers.BooleanField(
        required=False, help_text="An admin's stages go in front of the default policy, and do not replace it."
    )


class ExpectedInput(inputs.Input):
    status = inputs.Choice(Status.values, required=False)
    blocked_by_issue_ids = blocker_list()


class IssueUpdate(IssueFields):
    comment = OptionalText(limits.TEXT_LENGTH)
    opening_id = optional_id()
    reopen = serializers.BooleanField(required=False)
    add_labels = label_list()
    remove_labels = label_list()
    expected = ExpectedInput(required=False, source="seen_fields", help_text="Refuse unless these are still so.")
    override = serializers.BooleanField(
        required=False, help_text="With the status `done` and a comment, an admin passes every stage that is left."
    )


class IssueFilters(Filters):
    status = AnyOf(choices=Status.choices)
    priority = AnyOf(choices=Priority.choices)
    assigneeAgentId = django_filters.UUIDFilter("assignee_agent_id")
    assigneeUserId = django_filters.UUIDFilter("assignee_user_id")
    parentId = django_filters.UUIDFilter("parent_id")
    participantAgentId = django_filters.UUIDFilter(method="reviewed_by", help_text="Listed in a stage of the policy.")
    label = django_filters.CharFilter(method="labelled", max_length=limits.URL_LENGTH, help_text="Any of these.")
    waitingFor = AnyOf(field_name="waiting_reason", choices=WaitReason.choices)
    updatedSince = django_filters.IsoDateTimeFilter("updated_at", "gte")
    q = django_filters.CharFilter(method="search", max_length=limits.TITLE_LENGTH, help_text="Words, or an identifier.")

    def reviewed_by(self, rows: QuerySet[Issue], name: str, agent_id: UUID) -> QuerySet[Issue]:
        seats = Participant.objects.filter(stage__issue=OuterRef("pk"), stage__position__isnull=False)
        return rows.filter(Exists(seats.filter(holder_agent_id=agent_id)))

    def labelled(self, rows: QuerySet[Issue], name: str, text: str) -> QuerySet[Issue]:
        return issues.labelled(rows, ",".join(self.data.getlist(name)).split(","))

    def search(self, rows: QuerySet[Issue], name: str, text: str) -> QuerySet[Issue]:
        return search(rows, text, [UUID(self.request.parser_context["kwargs"]["company"])])


class IssuePage(inputs.Page):
    sort_field = inputs.Choice(list(issues.SORT_COLUMNS), default="number")
    sort_dir = inputs.Choice(["asc", "desc"], default="desc")
    after_id = inputs.Id(required=False, help_text="Start after this issue, in the order asked for.")


class IssueDetail(shapes.IssueShape):
    ancestors: list[shapes.IssueSummary]
    blockedBy: list[shapes.IssueSummary]
    blocks: list[shapes.IssueSummary]
    documentSummaries: list[document_shapes.DocumentSummary]
    planDocument: document_shapes.DocumentShape | None
    project: None
    goal: None


class UpdatedIssue(shapes.IssueShape):
    comment: comment_shapes.NewCommentShape | None
    changes: dict[str, dict[str, Any]]


def _taken_from(body: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: body.pop(name) for name in names if name in body}


def _created(actor: Actor, company: Company, body: dict[str, Any]) -> shapes.IssueShape:
    options = _taken_from(body, "keep_default_policy")
    return shapes.issue(create_issue(actor, company, cast(Changes, body), **options))


class CompanyIssues(Endpoint):
    filterset_class = IssueFilters
    queryset = Issue.objects.none()

    @operation(query=IssuePage)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[shapes.IssueShape]:
        """List and search issues, newest first."""
        rows = issues.in_order(company, query["sort_field"], query["sort_dir"] == "desc", query.get("after_id"))
        rows = issues.with_holders(IssueFilters.narrow(rows, self.request)).defer(*issues.LONG_TEXTS)
        found = issues.snapshots(rows[inputs.page(query)])
        return map(shapes.issue, with_texts(found, lambda snapshot: snapshot.issue, *issues.LONG_TEXTS))

    @operation(201, body=NewIssue)
    def post(self, company: Company, body: dict[str, Any]) -> shapes.IssueShape:
        """Create an issue."""
        return _created(self.actor, company, body)


class Children(Endpoint):
    @operation(201, body=NewIssue)
    def post(self, issue: Issue, body: dict[str, Any]) -> shapes.IssueShape:
        """Create a child of the issue."""
        return _created(self.actor, issue.company, body | {"parent_id": issue.id})


class OneIssue(Endpoint):
    def find(self, name: str, reference: str) -> object:
        # A read gets all that it shows from the lookup itself.
        return (issues.find_issue if self.request.method == "PATCH" else issues.find_in_detail)(self.actor, reference)

    @operation()
    def get(self, issue: Snapshot) -> IssueDetail:
        """Read an issue, by its id or its identifier."""
        row = issue.issue
        blocked_by, blocks = neighbours(row.id) if vars(row)["has_neighbours"] else ([], [])
        documents = issues.document_summaries(row.id) if vars(row)["has_documents"] else []
        return {
            **shapes.issue(issue),
            "ancestors": shapes.ancestors(row),
            "blockedBy": [shapes.summary(other) for other in blocked_by],
            "blocks": [shapes.summary(other) for other in blocks],
            "documentSummaries": [document_shapes.summary(document) for document in documents],
            "planDocument": next((document_shapes.document(d) for d in documents if d.key == "plan"), None),
            "project": None,
            "goal": None,
        }

    @operation(body=IssueUpdate)
    def patch(self, issue: Issue, body: dict[str, Any]) -> UpdatedIssue:
        """Edit, submit, decide, cancel or reopen an issue.

        Outside review, `done` or `in_review` submits. Under review, `done` approves and any other open status requests
        changes; both need a `comment`.
        """
        options = _taken_from(body, "comment", "opening_id", "seen_fields")
        done = (self._override if body.pop("override", False) else self._update)(issue, body, options)
        comment = comment_shapes.new_comment(done.comment, issue.company_id, done.verdict) if done.comment else None
        return {**shapes.issue(done.snapshot), "comment": comment, "changes": done.changes}

    def _update(self, issue: Issue, body: dict[str, Any], options: dict[str, Any]) -> Updated:
        options |= _taken_from(body, "reopen", "add_labels", "remove_labels")
        if "policy" in body:
            body["policy"] = body["policy"] or Policy()
        return update_issue(self.actor, issue, cast(Changes, body), client_request_id=self.client_request_id, **options)

    def _override(self, issue: Issue, body: dict[str, Any], options: dict[str, Any]) -> Updated:
        if body != {"status": Status.DONE}:
            raise invalid("override", "An override goes with the status done and a comment, and with no edit.")
        return close_by_override(self.actor, issue, **options)


urlpatterns = [
    path("issues/<issue>", OneIssue.as_view()),
    path("companies/<company>/issues", CompanyIssues.as_view()),
    path("issues/<issue>/children", Children.as_view()),
]
