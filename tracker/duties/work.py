"""`does = "work"`: run the command in the issue's worktree, then commit, push and submit what it has made."""

import re

from tracker.client.text import one_line
from tracker.client.verbs import submitting_status
from tracker.duties import pull_requests
from tracker.duties.job import Job, failed, succeeded
from tracker.runner.supervision import Ending
from tracker.workspaces.branches import Branch, Published
from tracker.workspaces.errors import RefusedError

LONGEST_SUMMARY = 20_000


def work(job: Job) -> Ending:
    issue, repository, worktree = job.issue, job.repository, job.worktrees.worktree(job.issue)
    branch, published = Branch(worktree, repository), Published(worktree, repository) if repository.remote else None
    tip, theirs = repository.tip(), published.news() if published else None
    if published and theirs and not (issue["revision"] or repository.git.is_ancestor(theirs, tip)):
        raise RefusedError(f"The remote has a branch {published.name} that is not this issue's. Delete or rename it.")
    place = job.worktrees.enter_worktree(job.attempt, start_at=lambda: theirs or tip)
    author = _author(job)
    if theirs:
        branch.take_in(theirs, "what others have pushed", author)
    # A reviewer who has asked for changes should be shown those alone.
    if not job.briefing.is_sent_back or issue["executionState"]["currentStageType"] == "merge":
        branch.take_in(tip, str(repository.base), author)

    finish = job.launch(place, conflicts=branch.conflicts())
    if not finish.has_succeeded:
        return finish.ending
    summary = job.masked(finish.result.comment or (job.settings.preset and finish.text) or "")[:LONGEST_SUMMARY].strip()
    commit = branch.commit(f"{one_line(issue['title'])}\n\nBaton-Issue: {issue['identifier']}\n", author)
    change = repository.change(repository.tip(), commit)
    if not change.paths or _was_turned_down(job, commit):
        if summary:  # which may say why
            job.client.post(f"{job.path}/comments", body=summary)
        return failed("The command changed nothing.")
    branch.require_submodules_published(change.base)

    if published:
        # Before the push, whose webhook would otherwise set the revision in the pusher's name.
        job.client.patch(job.path, revision=commit)
        published.push(commit)
        pull_requests.ensure_open(job, published.name)
    job.report_change(commit, change)
    after = job.client.patch(job.path, status=submitting_status(issue), revision=commit, comment=summary or None)
    if after["status"] == "done":
        return succeeded(f"The issue has no stages, so it is done, and its work stays on {worktree.branch}.")
    return succeeded(f"Submitted {commit[:12]}.")


def _was_turned_down(job: Job, commit: str) -> bool:
    """Whether these very files have been sent back."""
    revision = (job.briefing.objection or job.issue)["revision"] if job.briefing.is_sent_back else None
    earlier = revision and re.fullmatch("[0-9a-f]+", revision) and job.repository.git.commit_of(revision)
    return bool(earlier) and job.repository.git.ask("diff-tree", "--quiet", str(earlier), commit) is not None


def _author(job: Job) -> str:
    name = job.briefing.name(job.run.opened["agentId"])
    return " ".join([*(re.findall(r"[\w-]+", name) or ["Agent"]), "<agent@baton.invalid>"])
