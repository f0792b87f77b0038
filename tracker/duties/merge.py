"""`does = "merge"`: merge the revision into the base as it is now, test that, and move the base to it.

Nothing is journalled: whether the base holds the revision says whether a runner that died had got that far.
"""

from contextlib import suppress

from tracker.client.errors import ClientError, Refused
from tracker.client.text import one_line
from tracker.duties.job import Job, failed, succeeded, verbatim
from tracker.duties.review import failure, revision_of
from tracker.runner.attempt import Place
from tracker.runner.lease import now
from tracker.runner.supervision import Ending
from tracker.workspaces.errors import RefusedError
from tracker.workspaces.merging import ConflictError, merge_in, move_base

# Each try but the first means that somebody else has landed something.
TRIES = 100


def merge(job: Job) -> Ending:
    repository, commit = job.repository, revision_of(job)
    message, account = _message(job, commit), None
    for number in range(TRIES):
        tip = repository.tip()
        if repository.git.is_ancestor(commit, tip):
            _Protection(job, commit).renew()  # which refuses another branch than the one reviewed
            return _landed(job, f"{commit} is already in {repository.base}.")
        if number == 0:
            account = job.confirm_change(repository.change(tip, commit))
        if dropped := account and repository.dropped(account["base"] or "", commit, tip):
            why = "The base has dropped commits that this work is built on. Take their changes out of it."
            return _send_back(job, f"{why}\n\n{verbatim(dropped)}")
        try:
            merged = merge_in(job.scratch, tip, commit, message)
        except ConflictError as conflict:
            return _send_back(job, f"It conflicts with the base. These files do:\n\n{verbatim(str(conflict)[:10_000])}")
        if job.settings.command:
            finish = job.launch(Place(job.scratch.worktree.path), is_test=True)
            if not finish.has_passed:
                return _send_back(job, failure(finish, "Merged with the base, it fails the command."))
        if _land(job, commit, tip, merged):
            return _landed(job, f"Merged into {repository.base} as {merged}.")
    return failed(f"{repository.base} moved during each of {TRIES} tries.")


class _Protection:
    """While it lasts, the server lets nobody take an approval back."""

    def __init__(self, job: Job, commit: str) -> None:
        self._job, self._due = job, 0.0
        self._fields = {"openingId": job.guards["openingId"], "commit": commit, "target": job.repository.base}

    def renew(self) -> None:
        while (asked_at := now()) >= self._due:  # again, if the answer was so late that it proves nothing
            self._job.attempt.require_going_on()
            reply = self._job.run.client.request("PUT", f"{self._job.path}/merge", self._fields, keyed=False)
            self._due = asked_at + min(reply["protectedSeconds"], self._job.run.lease.seconds) / 3

    def give_up(self) -> None:
        with suppress(ClientError):  # it lapses by itself
            self._job.run.client.request("DELETE", f"{self._job.path}/merge")


def _land(job: Job, commit: str, tip: str, merged: str) -> bool:
    protection = _Protection(job, commit)
    protection.renew()
    try:
        if move_base(job.repository.watched(protection.renew), tip, merged):
            return True
    except RefusedError:
        protection.give_up()
        raise
    protection.give_up()
    return False


def _landed(job: Job, words: str) -> Ending:
    try:
        job.decide("approved", f"The merge is done.\n\n{verbatim(words)}")
    except Refused:
        if job.client.get(job.path)["status"] != "done":  # else its forge saw the merge first
            with suppress(ClientError):
                job.client.post(f"{job.path}/comments", body=f"The stage closed during the merge.\n\n{verbatim(words)}")
            raise
    return succeeded(words)


def _send_back(job: Job, why: str) -> Ending:
    job.decide("changes_requested", why)
    return succeeded(f"{why.partition('.')[0]}. The work has gone back.")


def _message(job: Job, commit: str) -> str:
    issue, standing = job.issue, job.issue["executionState"]["standingDecisionIds"]
    approvers = (job.briefing.name_of(each, "actor") for each in job.briefing.decisions if each["id"] in standing)
    lines = [
        f"Merge {issue['identifier']}: {one_line(issue['title'])}",
        "",
        f"Baton-Issue: {issue['identifier']}",
        f"Baton-Revision: {commit}",
        *(f"Approved-by: {one_line(name)}" for name in dict.fromkeys(approvers)),
    ]
    return "\n".join(lines) + "\n"
