"""What a person is told after acting on an issue. It goes by what happened, which may not be what they asked for."""

from urllib.parse import urlencode

from reviews.actions.issues import Updated
from reviews.actors import Actor
from reviews.core import authority
from reviews.grammar.verdicts import read_verdict
from reviews.issues.commenting import Verdict
from reviews.issues.editing import Changes
from reviews.models import Issue, Run, Status
from reviews.principals import Principal
from reviews.queries.history import names_in
from tracker.admin import cells
from tracker.admin.access import why_not
from tracker.admin.forms import Done, as_choice


def noted(said: str, *notes: str, url: str = "") -> Done:
    """Any note that is not empty makes it a warning."""
    return Done(" ".join(filter(None, (said, *notes))), url, is_warning=any(notes))


def of_filing(fields: Changes, now: Issue) -> Done:
    return noted(f"{now.identifier} is filed.", _other_status(fields, now), url=cells.url_of(now))


def of_edit(actor: Actor, before: Issue, changes: Changes, comment: str, now: Issue) -> Done:
    notes = [_other_status(changes, now)]
    may_restart = "status" not in changes and changes.keys() & {"revision", "labels", "parent_id"}
    if may_restart and before.opening_id not in (None, now.opening_id) and not now.standing_vote_ids:
        notes.append("The review has started again, with no approvals.")
    if (reading := read_verdict(comment)) and (reading.outcome or reading.withdraws or now.opening_id):
        notes.append("The verdict in your comment did not count: an edit decides nothing.")
    done = noted("Saved.", *notes)
    return _unless_review_stayed(actor, now, done) if "assignee_agent_id" in changes else done


def of_comment(verdict: Verdict | None) -> Done:
    return Done(verdict.reason, is_warning=not verdict.applied) if verdict else Done("Your comment is added.")


def of_reassignment(actor: Actor, updated: Updated) -> Done:
    now = updated.snapshot.issue
    name = _name(now, now.assignee)
    if not updated.changes:
        return _unless_review_stayed(actor, now, Done(f"The assignee was {name} already.", is_warning=True))
    if _has_drifted(now):
        return _unless_review_stayed(actor, now, Done(f"The assignee is now {name}."))
    return Done(f"The issue is reassigned to {name}." if now.assignee else "The issue is unassigned.")


def of_release(freed: Run | None) -> Done:
    """The issue's page goes on to say what the run can still do."""
    if freed:
        return noted(f"Run {freed} no longer holds the lock.", "It has not been stopped.")
    return Done("The lock was already free.", is_warning=True)


def _other_status(changes: Changes, now: Issue) -> str:
    asked = changes.get("status", now.status)
    if asked == now.status:
        return ""
    why = ": it has stages to pass first" if now.status == Status.IN_REVIEW else ""
    return f"It is {cells.words(now.status).lower()}, not {cells.words(asked).lower()}{why}."


def _has_drifted(issue: Issue) -> bool:
    return issue.opening_id is not None and issue.pinned != issue.assignee


def _unless_review_stayed(actor: Actor, now: Issue, done: Done) -> Done:
    """If the review has not followed the assignee, say so, and lead to the form that would move it."""
    if not _has_drifted(now):
        return done
    stayed = "The review has not moved" + (f": it waits for {_name(now, now.pinned)}." if now.pinned else ".")
    if why := why_not(authority.require_pinned_or_admin, actor, now):
        return noted(done.message, stayed, why)
    form = f"{cells.url_of(now, 'delegate')}?{urlencode({'to': as_choice(now.assignee)})}"
    return noted(done.message, stayed, "To move it, hand it on.", url=form if now.assignee else "")


def _name(issue: Issue, who: Principal | None) -> str:
    return names_in(issue.company_id).get(str(who.id), "a former member") if who else "nobody"
