"""Promise 7, checked against the rows themselves and against what claim-next and the inboxes really give."""

from django.db import transaction
from django.utils import timezone

from reviews.actions.sweep import sweep
from reviews.models import CLOSED, Agent, Issue, live_run
from reviews.queries.work import inbox
from tests.cast import ok


def check_promise_7(team, people, claiming):
    """After a sweep, which is undone. The bots in `claiming` take all that they can, to show what is on offer."""
    with transaction.atomic():
        sweep()
        reasons = _check(team, people, claiming)
        transaction.set_rollback(True)
    return reasons


def _check(team, people, claiming):
    rows = Issue.objects.filter(company=team.company).exclude(status__in=CLOSED)
    issues = {issue.id: issue for issue in rows}
    held = set(rows.filter(live_run("lock__run__")).values_list("id", flat=True))
    agents = Agent.objects.filter(company=team.company, status="active")
    active = {agent.id for agent in agents}
    ready = {agent.id for agent in agents if not agent.is_over_budget(timezone.now())}
    waited_for = {str(issue.waiting_user_id) for issue in issues.values()}
    seen = {
        (person.person.id, row.snapshot.issue.id)
        for person in people
        if person.id in waited_for
        for row in inbox(person.actor, person.actor.principal)
    }
    offered = {id for id, issue in issues.items() if issue.waiting_reason in ("offered", "outage")}

    def can_move(issue, through=()):
        assert issue.id not in through, f"{issue} waits for itself"
        if issue.waiting_reason == "over_budget":
            takers = {issue.taker.id} if issue.taker else active - set(issue.needed_reviewer_ids)
            assert takers and takers <= active - ready, f"{issue} waits for a budget that is not spent"
        if issue.waiting_user_id:
            return (issue.waiting_user_id, issue.id) in seen
        match issue.waiting_reason:
            case "run":
                return issue.id in held
            case "offered" | "outage":
                return issue.taker.id in ready if issue.taker else bool(ready)
            case "back_off":
                return issue.retry_at is not None
            case "on_hold":
                return issue.hold_id and can_move(issue.parent, [*through, issue.id])
            case "blockers":
                others = [each.blocked_by for each in issue.blockers.exclude(blocked_by__status="done")]
                return others and all(can_move(each, [*through, issue.id]) for each in others)
            case "children":
                named = issue.children.filter(identifier__in=issue.waiting_detail.split(", ")).exclude(status="backlog")
                return named and all(can_move(each, [*through, issue.id]) for each in named)
        return False

    for issue in issues.values():
        assert issue.waiting_since
        assert issue.status == "backlog" or can_move(issue), f"promise 7: {issue} waits as {issue.waiting_reason!r}"
    if claiming:
        runs = [bot.run() for bot in claiming if bot.agent.id in active]
        taken = {each["id"] for run in runs for each in iter(lambda run=run: ok(run.claim_next()), None)}
        also = {str(id) for id, issue in issues.items() if issue.waiting_reason in ("unassigned", "long_outage")}
        displaced = {str(id) for id in held}
        assert taken - displaced == {*map(str, offered), *also}, "claim-next gives what is on offer, and nothing else"
    return {issue.waiting_reason for issue in issues.values()}
