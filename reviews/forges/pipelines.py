"""On GitLab a status is a job of one pipeline, so each new pipeline of a head needs it again."""

from dataclasses import asdict

from django.db.models import Q

from reviews.core import outbox
from reviews.forges.effects import Effect, Result
from reviews.forges.events import Pipeline, PipelineRun
from reviews.models.forges import ForgeThread, WebhookSource

MAX_PIPELINES = 10


def remember(thread: ForgeThread, pipeline: Pipeline) -> None:
    if asdict(pipeline) not in thread.pipelines:
        thread.pipelines = sorted([*thread.pipelines, asdict(pipeline)], key=lambda each: each["id"])[-MAX_PIPELINES:]


def take_run(source: WebhookSource, run: PipelineRun) -> Effect:
    pipeline = run.pipeline
    if run.number:
        about = Q(repository=run.target_repository, key__endswith=f"!{run.number}")
    else:
        in_project = Q(source_repository=pipeline.repository) | Q(source_repository="", repository=pipeline.repository)
        about = in_project & Q(head=pipeline.commit, branch__in=("", run.branch))
    threads = ForgeThread.objects.filter(about, company_id=source.company_id, source__provider=source.provider)
    issue_id = None
    for thread in threads.exclude(issue=None).select_for_update(no_key=True, of=["self"]).order_by("id"):
        issue_id = thread.issue_id
        if asdict(pipeline) in thread.pipelines:
            continue
        # A trial merge does not say which head it holds. The status job asks the forge.
        if pipeline.commit == thread.head:
            remember(thread, pipeline)
            thread.save(update_fields=["pipelines"])
        outbox.queue_status(thread.id)
    if issue_id is None:
        return Effect(Result.UNLINKED, "The pipeline belongs to no linked merge request.")
    return Effect(Result.NOTED, "The pipeline gets the merge request's status.", issue_id)
