"""GitLab's jobs as checks, and one more for a whole pipeline, which leaves Baton's own status out."""

from collections.abc import Sequence
from datetime import datetime

from reviews.forges.events import Checked, CheckReport, CheckState
from reviews.marks import STATUS_CONTEXT
from tracker.webhooks.providers.shapes import Commit, Identified, Name, Output, Shape, Text, Time

WHOLE = "pipeline"

_STATES: dict[str, CheckState] = {"success": "success", "failed": "failure"}


class Job(Shape):
    """In a pipeline's webhook, among its jobs, or among a commit's statuses."""

    id: int
    name: Output
    status: Text
    stage: Text = ""
    allow_failure: bool | None = None
    failure_reason: Output = ""
    web_url: Output = ""
    target_url: Output = ""
    created_at: Time | None = None
    started_at: Time | None = None
    finished_at: Time | None = None
    user: Identified | None = None
    author: Identified | None = None

    @property
    def at(self) -> datetime | None:
        return self.finished_at or self.started_at or self.created_at

    def as_report(self, url: str = "") -> CheckReport:
        """Any developer can post a status, which joins the stage `external`. A job's user only set it off."""
        by = (self.user or self.author) if self.stage == "external" else None
        said = self.failure_reason or ("" if self.status in _STATES else f"({self.status})")
        state, url = _STATES.get(self.status, "pending"), self.web_url or self.target_url or url
        return CheckReport(str(self.id), self.name, state, self.at, url, said, by.id if by else "")


class JobPayload(Shape):
    project_id: Name
    sha: Commit
    build_id: int
    build_name: Output
    build_status: Text
    build_stage: Text = ""
    build_failure_reason: Output = ""
    build_created_at: Time | None = None
    build_started_at: Time | None = None
    build_finished_at: Time | None = None
    user: Identified | None = None

    def as_event(self) -> Checked:
        job = Job.read({name.removeprefix("build_"): value for name, value in self})
        if job.status != "failed":  # it names a reason for every job
            job.failure_reason = ""
        reports = () if job.name == WHOLE else (job.as_report(),)
        return Checked(self.sha, reports, self.project_id, self.project_id, is_partial=job.finished_at is not None)


def reports_of(id: int, status: str, jobs: Sequence[Job], url: str, at: datetime | None) -> list[CheckReport]:
    """`status` is the pipeline's own, or blank if `jobs` are all that it has, triggers of other pipelines included."""
    latest = {job.name: job for job in sorted(jobs, key=lambda job: job.id)}  # a retry has a new id
    own = latest.pop(STATUS_CONTEXT, None)
    reports = [job.as_report(url) for job in latest.values() if job.name != WHOLE]
    required = [job for job in latest.values() if not job.allow_failure]
    failed = [job.name for job in required if job.status == "failed"]
    has_run = any(job.status == "success" and job.stage != "external" for job in latest.values())
    state: CheckState = "pending"
    if failed or (status == "failed" and not (own and own.status == "failed")):
        state = "failure"
    elif has_run and all(job.status == "success" for job in required) if not status else status == "success":
        state = "success" if has_run or not jobs else "pending"
    if not latest and own:  # GitLab made it to hold Baton's status
        return []
    moment = max((job.at for job in latest.values() if job.at), default=at)
    summary = f"Failed: {', '.join(failed)}" if failed else ""
    return [*reports, CheckReport(f"pipeline:{id}", WHOLE, state, moment, url, summary)]
