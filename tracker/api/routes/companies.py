"""Companies, and who the caller is in them."""

from datetime import datetime
from typing import Any, NotRequired
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.companies import create_company, update_company
from reviews.models import Company, Person
from reviews.policy.policies import Policy
from reviews.queries.lookups import find_agent
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, Reply, operation
from tracker.api.policy_input import PolicyInput, RuleInput
from tracker.api.shapes.issues import PolicyShape, RuleShape, policy


class NewCompany(inputs.Body):
    ignored = ("budgetMonthlyCents",)

    name = inputs.Text(limits.NAME_LENGTH)
    issue_prefix = inputs.Text(10, required=False, allow_null=True)


class CompanyUpdate(inputs.Body):
    name = inputs.Text(limits.NAME_LENGTH, required=False)
    default_execution_policy = PolicyInput(required=False, allow_null=True, source="default_policy")
    review_rules = inputs.BoundedList(child=RuleInput(), max_length=limits.RULES, required=False, allow_null=True)
    workspace_hook_url = inputs.OptionalText(limits.URL_LENGTH)


class CompanyShape(TypedDict):
    id: UUID
    name: str
    issuePrefix: str
    defaultExecutionPolicy: PolicyShape | None
    reviewRules: list[RuleShape]
    workspaceHookUrl: str | None
    workspaceHookSecret: NotRequired[str]
    createdAt: datetime


class MyCompany(TypedDict):
    id: UUID
    name: str
    issuePrefix: str
    role: str


class Caller(TypedDict):
    type: str
    id: UUID
    name: str
    runId: UUID | None
    companies: list[MyCompany]


def shape(row: Company) -> CompanyShape:
    return {
        "id": row.id,
        "name": row.name,
        "issuePrefix": row.issue_prefix,
        "defaultExecutionPolicy": policy(row.default_policy),
        "reviewRules": row.review_rules,
        "workspaceHookUrl": row.workspace_hook_url or None,
        "createdAt": row.created_at,
    }


class Me(Endpoint):
    @operation()
    def get(self) -> Caller:
        """Say whose token this is."""
        actor = self.actor
        me = Person.objects.get(id=actor.user_id) if actor.user_id else find_agent(actor, "me")
        return {
            "type": me.principal.type,
            "id": me.id,
            "name": str(me),
            "runId": actor.run_id,
            "companies": [
                {"id": row.id, "name": row.name, "issuePrefix": row.issue_prefix, "role": actor.roles[row.id]}
                for row in Company.objects.filter(id__in=actor.company_ids).order_by("created_at")
            ],
        }


class Companies(Endpoint):
    @operation(query=inputs.Page)
    def get(self, query: dict[str, Any]) -> list[CompanyShape]:
        """List the caller's companies."""
        rows = Company.objects.filter(id__in=self.actor.company_ids).order_by("created_at")
        return [shape(row) for row in rows[inputs.page(query)]]

    @operation(201, body=NewCompany)
    def post(self, body: dict[str, Any]) -> CompanyShape:
        """Create a company. Takes an instance admin, who becomes its admin."""
        return shape(create_company(self.actor, **body))


class OneCompany(Endpoint):
    @operation()
    def get(self, company: Company) -> CompanyShape:
        """Read a company."""
        return shape(company)

    @operation(body=CompanyUpdate)
    def patch(self, company: Company, body: dict[str, Any]) -> Reply[CompanyShape]:
        """Change a company's settings. A new workspace hook address comes with its secret, once. Takes an admin."""
        if "default_policy" in body:
            body["default_policy"] = body["default_policy"] or Policy()
        if "review_rules" in body:
            body["review_rules"] = body["review_rules"] or []
        company, secret = update_company(self.actor, company, **body)
        if secret:
            return Reply({**shape(company), "workspaceHookSecret": secret}, holds_secret=True)
        return Reply(shape(company))


urlpatterns = [
    path("me", Me.as_view()),
    path("companies", Companies.as_view()),
    path("companies/<company>", OneCompany.as_view()),
]
