"""Giving a leaver's open issues and seats to a successor, by the rules that hold for one issue at a time."""

from reviews.actors import Actor
from reviews.core import liveness
from reviews.core.issue_write import IssueWrite
from reviews.issues import editing
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import lock_issues, writing
from reviews.models import OPEN, Company, Issue, Run, RunStatus, Status
from reviews.principals import Principal
from reviews.queries.references import issues_naming
from reviews.refusals import Refusal
from reviews.stages import seats


def hand_over(actor: Actor, company: Company, leaver: Principal, successor: Principal) -> list[str]:
    """Returns a sentence for each issue that still names the leaver."""
    issues = lock_issues(company.id, list(issues_naming(company.id, leaver).values_list("id", flat=True))).values()
    # Every run that this transaction will come to, now, so that they are locked in order.
    own_runs = Run.objects.filter(agent=leaver.id, status=RunStatus.RUNNING).values_list("id", flat=True)
    liveness.lock_runs([*own_runs, *(issue.lock.run_id for issue in issues)])
    in_order = sorted(issues, key=lambda issue: issue.number)
    problems = {issue.identifier: _pass_on(actor, issue, leaver, successor) for issue in in_order}
    return [f"{identifier}: {' '.join(dict.fromkeys(found))}" for identifier, found in problems.items() if found]


def _pass_on(actor: Actor, issue: Issue, leaver: Principal, successor: Principal) -> list[str]:
    if issue.status not in OPEN:
        return []
    if issue.hold_id:
        return ["It is on hold."]
    with writing(actor, issue) as write:
        problems = _pass_work(write, leaver, successor)
        if write.issue.responsible_user_id == leaver.id:
            editing.set_fields(write, {"responsible_user_id": successor.id})
        report_changes(write)
        problems += _pass_seats(write, leaver, successor)
    return problems


def _pass_work(write: IssueWrite, leaver: Principal, successor: Principal) -> list[str]:
    issue = write.issue
    if issue.assignee != leaver:
        return []
    if issue.status == Status.IN_REVIEW:
        issue.assignee = issue.pinned
    elif successor.id in issue.needed_reviewer_ids:
        return ["The successor must review this work, and so cannot do it."]
    else:
        editing.set_fields(write, {"assignee": successor})
    return []


def _pass_seats(write: IssueWrite, leaver: Principal, successor: Principal) -> list[str]:
    problems = []
    for stage in dict.fromkeys([*write.stages.frozen, *write.stages.policy]):
        try:
            seats.succeed(write, stage, leaver, successor)
        except Refusal as refusal:
            problems.append(refusal.message)
    return problems
