"""`does = "review"` and `does = "check"`: run the command in a clean checkout of the revision, and decide by it."""

from pathlib import Path

from tracker.client.http import Json
from tracker.duties.job import Finish, Job, failed, succeeded, verbatim
from tracker.duties.results import Finding
from tracker.runner.attempt import Place
from tracker.runner.capture import WHOLE
from tracker.runner.supervision import Ending
from tracker.workspaces.errors import RefusedError

_WORDS = {"approved": "Approved.", "changes_requested": "Changes requested."}


def review(job: Job) -> Ending:
    finish = _launch(job, is_test=False)
    result = finish.result
    if not finish.has_succeeded and result.outcome != "changes_requested":
        return finish.ending
    if result.outcome:
        comment = (result.comment or "").strip() or _WORDS[result.outcome]
        job.decide(result.outcome, comment, findings=_findings(job, finish), resolves=result.resolves)
        return succeeded(_WORDS[result.outcome])
    if result.findings or result.resolves:
        return failed("The result has findings but no outcome, so nothing was decided.")
    if finish.text is None or len(finish.text) > WHOLE:
        return failed(f"The output is longer than {WHOLE:,} characters, so no verdict was read. Use the result file.")
    verdict = None
    if text := "\n\n".join(each.rstrip() for each in (result.comment, finish.text) if each and each.strip()):
        verdict = job.client.post(f"{job.path}/comments", body=job.masked(text), **job.guards)["verdict"]
    if verdict and verdict["applied"] and verdict["outcome"] in _WORDS:
        return succeeded(_WORDS[verdict["outcome"]])
    return failed(f"The reviewer gave no verdict. {verdict['reason'] if verdict else ''}".strip())


def check(job: Job) -> Ending:
    finish = _launch(job, is_test=True)
    if finish.has_passed:
        job.decide("approved", "The check passed.", resolves=finish.result.resolves)
        return succeeded("The check passed.")
    job.decide("changes_requested", failure(finish, "The check failed."), findings=_findings(job, finish))
    return succeeded("The check failed, and the work has gone back.")


def failure(finish: Finish, what: str) -> str:
    output = "\n".join(filter(None, [finish.end_of_output.rstrip(), finish.result.comment]))
    how = finish.ending.reason or f"Exit status {finish.ending.exit_status}."
    return f"{what} {how}\n\n{verbatim(output)}".rstrip()


def revision_of(job: Job) -> str:
    if not job.issue["revision"]:
        raise RefusedError("No revision was submitted, so there is nothing to check out, and nothing was started.")
    return job.repository.commit_for(job.issue["revision"])


def _launch(job: Job, *, is_test: bool) -> Finish:
    tip, commit = job.repository.tip(), revision_of(job)
    change = job.repository.change(tip, commit)
    job.confirm_change(change)
    facts = {} if is_test else job.briefing.change_facts(job.repository, commit, change, job.run.opened["agentId"])
    return job.launch(Place(job.scratch.check_out(commit)), is_test=is_test, **facts)


def _findings(job: Job, finish: Finish) -> list[Json]:
    return [_placed(each, job.scratch.worktree.path) for each in finish.result.findings or ()]


def _placed(finding: Finding, checkout: Path) -> Json:
    """Models write whole paths, and line 0 for none."""
    path = (finding.path or "").removeprefix(f"{checkout}/")
    line = finding.line if path and finding.line and finding.line > 0 else None
    return finding.model_dump() | {"path": path or None, "line": line}
