"""Companies, their settings and their members."""

import itertools
import re
from collections.abc import Sequence
from typing import TypedDict, Unpack

from django.db import transaction
from django.utils.text import slugify

from reviews import db
from reviews.actors import Actor
from reviews.core import authority, details, events, outbound
from reviews.models import Company, IssueCounter, Membership, Person, Role
from reviews.policy import policies, review_rules
from reviews.policy.policies import Policy
from reviews.policy.review_rules import Rule
from reviews.principals import Principal
from reviews.queries.people import deciding_members
from reviews.refusals import invalid, not_found
from reviews.staffing import admission, identities, logins, succession
from reviews.stages import policy_edits

PREFIX = re.compile(r"[A-Z][A-Z0-9]{0,9}")


class CompanyFields(TypedDict, total=False):
    name: str
    default_policy: Policy
    review_rules: Sequence[Rule]
    workspace_hook_url: str


@transaction.atomic
def create_company(actor: Actor, *, name: str, issue_prefix: str | None = None) -> Company:
    """Its creator becomes its admin."""
    admin_id = authority.require_instance_admin(actor, "create a company")
    db.lock_names("companies")
    company = Company.objects.create(name=name, issue_prefix=_free_prefix(name, issue_prefix))
    IssueCounter.objects.create(company=company)
    Membership.objects.create(company=company, user_id=admin_id, role=Role.ADMIN)
    events.record(actor, "company.created", company, name=name)
    return company


def _free_prefix(name: str, wanted: str | None) -> str:
    """An identifier names one issue in the whole installation, so no two companies share a prefix."""
    stem = wanted.upper() if wanted else re.sub("[^a-z]", "", slugify(name))[:3].upper() or "ISS"
    if not PREFIX.fullmatch(stem):
        raise invalid("issuePrefix", "An issue prefix is a letter and then up to nine letters or digits.")
    taken = set(Company.objects.filter(issue_prefix__startswith=stem).values_list("issue_prefix", flat=True))
    if wanted and stem in taken:
        raise invalid("issuePrefix", f"The issue prefix {stem} is taken. Choose another.")
    numbered = (f"{stem}{n}" for n in itertools.count(2))
    return next(prefix for prefix in itertools.chain([stem], numbered) if prefix not in taken)


@transaction.atomic
def update_company(
    actor: Actor,
    company: Company,
    *,
    seen_policy: Policy | None = None,
    seen_rules: Sequence[Rule] | None = None,
    **fields: Unpack[CompanyFields],
) -> tuple[Company, str | None]:
    """Returns the company and, if the workspace hook has a new address, the new secret that signs its calls."""
    authority.require_admin(actor, company.id, "change its settings")
    company = Company.objects.select_for_update(no_key=True).get(id=company.id)
    if seen_policy:
        policies.require_unchanged(seen_policy, Policy.from_json(company.default_policy))
    rules = [Rule.from_json(rule) for rule in company.review_rules]
    if seen_rules is not None and list(seen_rules) != rules:
        raise policies.changed_meanwhile()
    if list(fields.get("review_rules", rules)) != rules:
        _set_rules(company, fields["review_rules"], rules)
    company.name = fields.get("name", company.name)
    if "default_policy" in fields:
        _set_default_policy(company, fields["default_policy"])
    url, secret = fields.get("workspace_hook_url", company.workspace_hook_url), None
    if url != company.workspace_hook_url:
        if url:
            outbound.require_callable("workspaceHookUrl", url)
            secret = outbound.new_signing_secret()
        company.workspace_hook_url, company.workspace_hook_secret = url, secret or ""
    company.save()
    events.record(actor, "company.updated", company, **details.of_company(company))
    return company, secret


def _set_default_policy(company: Company, policy: Policy) -> None:
    if Policy.from_json(company.default_policy) == policy:
        return
    policy_edits.check_policy(company.id, policy)
    named = Policy(tuple(stage.with_ids() for stage in policy.stages), policy.max_review_rounds, policy.mode)
    company.default_policy = named.as_json() if policy.stages else None


def _set_rules(company: Company, wanted: Sequence[Rule], old: Sequence[Rule]) -> None:
    rules, listed = review_rules.cleaned(wanted), Policy(tuple(stage for rule in old for stage in rule.stages))
    for index, rule in enumerate(rules):
        with review_rules.blaming(index):
            policy_edits.check_policy(company.id, Policy(rule.stages), already_listed=listed)
    company.review_rules = [rule.as_json() for rule in rules]


@transaction.atomic
def add_member(
    actor: Actor,
    company: Company,
    *,
    username: str,
    role: str,
    email: str = "",
    password: str | None = None,
    existing_login: bool | None = None,
) -> Membership:
    """Add a person, creating their login if the name is new. `existing_login` says which of the two is meant."""
    authority.require_instance_admin(actor, "add a member")
    logins.lock()
    if person := Person.objects.filter(username=Person.normalize_username(username)).first():
        admission.reuse(actor, company, person, confirmed=existing_login, email=email, password=password)
    elif existing_login:
        raise invalid("username", f"There is no login {username}. Check its spelling, or add it as a new one.")
    else:
        person = logins.save_with(Person(username=username, email=email), password or None)
    return admission.admit(actor, company, person, role)


@transaction.atomic
def set_member_role(actor: Actor, member: Membership, role: str) -> Membership:
    _require_another_admin(actor, member, stays_admin=role == Role.ADMIN)
    member.role = role
    Membership.objects.filter(id=member.id).update(role=role)
    events.record(actor, "member.role_changed", member.company, userId=member.user_id, role=role)
    return member


@transaction.atomic
def remove_member(actor: Actor, member: Membership, successor: Principal | None = None) -> list[str]:
    """Returns what could not be handed over. The sweep passes the person over in stages still pinned to them."""
    _require_another_admin(actor, member, stays_admin=False)
    company, person = member.company, Person.objects.get(id=member.user_id)
    left = succession.hand_over(actor, company, person.principal, successor)
    identities.end(actor, company, person.principal)
    if is_last_tie(person):
        logins.deactivate(actor, person)
    Membership.objects.filter(id=member.id).delete()
    events.record(actor, "member.removed", company, userId=person.id, loginDeactivated=not person.is_active)
    return left


def is_last_tie(person: Person) -> bool:
    """Whether leaving a company leaves the login with no use."""
    return not person.is_superuser and person.memberships.count() == 1


def _require_another_admin(actor: Actor, member: Membership, stays_admin: bool) -> None:
    """A stage that nobody can decide must always have someone to go to."""
    authority.require_member_manager(actor, member.company_id)
    logins.lock()
    if not Membership.objects.filter(id=member.id).exists():
        raise not_found("member")
    others = deciding_members().filter(company_id=member.company_id, role=Role.ADMIN).exclude(id=member.id)
    if not stays_admin and not others.exists():
        raise invalid("role", "A company needs an admin. Make someone else one first.")
