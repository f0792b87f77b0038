"""The forge's own account of what a pull request changes."""

from reviews.actors import SYSTEM
from reviews.forges import threads
from reviews.issues import changes
from reviews.issues.transaction import writing
from reviews.models import OPEN, Status, Upset
from reviews.models.changes import Change, Reporter
from reviews.models.forges import ForgeThread
from reviews.policy.accounts import Account
from reviews.policy.commits import revision_key
from reviews.queries.stages import rules_of
from reviews.stages import flags


def is_missing(thread: ForgeThread) -> bool:
    """A merged pull request's is wanted too, while its issue may still be reviewed."""
    issue = thread.issue
    if not (issue and thread.head and threads.can_be_read(thread)) or thread.state == ForgeThread.State.CLOSED:
        return False
    is_open = thread.state == ForgeThread.State.OPEN
    known = Change.objects.filter(issue=issue, revision=revision_key(thread.head), reported_by=Reporter.FORGE)
    # Of two pull requests at one commit, with two targets, each would replace the other's for ever.
    if not issue.links.filter(head=thread.head).exclude(id=thread.id).exclude(state=ForgeThread.State.CLOSED).exists():
        start = {"target": thread.target, "base": thread.base if is_open else ""}
        known = known.filter(**{name: value for name, value in start.items() if value})
    return (issue.status in OPEN or (is_open and issue.status == Status.DONE)) and not known.exists()


def is_awaited(thread: ForgeThread) -> bool:
    """Whether a rule could still add a stage, once the forge has said which paths change."""
    source = thread.source
    is_readable = source and (thread.repository_id or thread.repository) in source.readable_repositories
    return bool(is_readable) and any(rule.paths for rule in rules_of(thread.company_id)) and is_missing(thread)


def take_account(thread: ForgeThread, account: Account) -> None:
    """Of a locked thread. One for a head or a target that it has left meanwhile is dropped."""
    if thread.issue and account.revision == thread.head and thread.target in ("", account.target):
        thread.base, thread.change_error = account.base, ""
        thread.save(update_fields=["base", "change_error"])
        with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
            if write.issue.flag_reason == Upset.CHANGE_UNREAD:
                flags.clear(write)
            changes.report(write, account, Reporter.FORGE)


def take_error(thread: ForgeThread, error: str) -> None:
    """If a rule waits for the change, a person is told, once for each head."""
    thread.change_error = error
    thread.save(update_fields=["change_error"])
    if thread.issue and is_awaited(thread):
        with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
            told = write.issue.events.filter(action="issue.flagged", details__cause=Upset.CHANGE_UNREAD)
            if not (
                write.issue.flag_reason or told.filter(created_at__gte=thread.moved_at or thread.created_at).exists()
            ):
                flags.flag(write, Upset.CHANGE_UNREAD)
