"""Asking a question, answering one, and offering an issue again."""

from collections.abc import Sequence

from reviews.actors import Actor
from reviews.core import authority
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import writing
from reviews.models import Issue, Question
from reviews.queries.issues import Snapshot
from reviews.stages import voting
from reviews.waits import assessment, handovers, questions


def ask(actor: Actor, seen: Issue, body: str, options: Sequence[str] = ()) -> Question:
    with writing(actor, seen) as write:
        if write.overtaken:
            raise voting.stage_changed(write)
        return questions.ask(write, body, options)


def answer(actor: Actor, seen: Question, body: str) -> Question:
    with writing(actor, seen.issue, despite_tree_hold=True) as write:
        question = write.issue.questions.get(id=seen.id)
        questions.answer(write, question, body)
    return question


def retry(actor: Actor, seen: Issue) -> Snapshot:
    with writing(actor, seen) as write:
        authority.require_person(actor, seen.company_id, "offer an issue again")
        write.reassess = True
        assessment.assess(write)
        handovers.retry(write)
        report_changes(write)
    return write.snapshot()
