"""What GitLab's API says of a merge request, and what it says of a pipeline there and in a webhook."""

from reviews.forges.events import Checked, Ignored, Pipeline, PipelineRun, PullRequestState, State
from tracker.webhooks.providers.diffs import ListedFile
from tracker.webhooks.providers.gitlab_checks import Job, reports_of
from tracker.webhooks.providers.shapes import Commit, Identified, Name, Number, Output, Shape, Text, Time

_STATES: dict[str, State] = {"closed": "closed", "merged": "merged"}


def state_of(spelling: str) -> State:
    return _STATES.get(spelling, "open")


class PipelineFields(Shape):
    id: Number
    sha: Commit
    ref: Text = ""
    source: Text = ""
    project_id: Name | None = None
    status: Text = ""
    url: Output = ""
    created_at: Time | None = None
    finished_at: Time | None = None


class Approval(Shape):
    user: Identified


class Approvals(Shape):
    approved_by: list[Approval]


class MergeRequestReference(Shape):
    iid: Number
    target_project_id: Name | None = None


class PipelinePayload(Shape):
    project: Identified
    object_attributes: PipelineFields
    merge_request: MergeRequestReference | None = None
    builds: list[Job] | None = None

    def as_event(self) -> PipelineRun | Ignored:
        run, request = self.object_attributes, self.merge_request
        if run.source == "parent_pipeline":
            return Ignored("A child pipeline takes no status.")
        pipeline = Pipeline(run.id, self.project.id, run.sha)
        jobs = self.builds or []
        reports = reports_of(run.id, run.status or "pending", jobs, run.url, run.finished_at or run.created_at)
        checked = Checked(run.sha, tuple(reports), self.project.id, self.project.id, is_partial=True)
        if request is None:
            return PipelineRun(pipeline, run.ref, checked=checked)
        return PipelineRun(pipeline, run.ref, request.iid, request.target_project_id or self.project.id, checked)


class DiffRefs(Shape):
    base_sha: Commit | None = None
    start_sha: Commit | None = None
    head_sha: Commit | None = None


class Diff(Shape):
    old_path: Output
    new_path: Output
    diff: Output = ""
    new_file: bool | None = None
    deleted_file: bool | None = None
    too_large: bool | None = None
    collapsed: bool | None = None

    def as_listed(self) -> ListedFile:
        old, new = "" if self.new_file else self.old_path, "" if self.deleted_file else self.new_path
        hunks = self.diff if self.diff.startswith("@@") else ""
        return ListedFile(old, new, hunks, is_withheld=bool(self.too_large or self.collapsed))


class TrialMerge(Shape):
    parent_ids: list[Commit]


class MergeRequestAnswer(Shape):
    sha: Commit
    state: Name
    target_branch: Text
    source_branch: Text = ""
    target_project_id: Name | None = None
    source_project_id: Name | None = None
    updated_at: Time | None = None
    head_pipeline: PipelineFields | None = None
    merged_at: Time | None = None
    detailed_merge_status: Text = ""
    has_conflicts: bool | None = None
    diff_refs: DiffRefs | None = None
    changes_count: Text = ""

    def as_state(self) -> PullRequestState:
        return PullRequestState(
            self.sha,
            self.target_branch,
            state_of(self.state),
            self.target_project_id or "",
            self.updated_at,
            self.source_branch,
            self.source_project_id or "",
            self._pipeline(),
            self.merged_at,
            base=(self.diff_refs and self.diff_refs.base_sha) or "",
            conflict="yes" if self.has_conflicts or self.detailed_merge_status in ("conflict", "need_rebase") else "no",
        )

    def _pipeline(self) -> Pipeline | None:
        """Just after a push, GitLab still names the pipeline of the commit before. A trial merge has its own commit."""
        run = self.head_pipeline
        if run is None or not (run.sha == self.sha or run.ref.endswith(("/merge", "/train"))):
            return None
        project = run.project_id or self.source_project_id
        return Pipeline(run.id, project, run.sha) if project else None
