"""Whoever has an issue's turn asks a person, and gets the turn back with the answer."""

from collections.abc import Sequence

from reviews import limits
from reviews.core import authority, comments
from reviews.core.issue_write import IssueWrite
from reviews.locks import attempts, ownership
from reviews.models import CLOSED, Question, Status, WaitReason, WakeReason
from reviews.principals import columns
from reviews.queries.people import person_in_charge
from reviews.refusals import Code, Refusal, invalid
from reviews.waits import dependencies


def ask(write: IssueWrite, body: str, options: Sequence[str]) -> Question:
    issue = write.issue
    _require_turn(write)
    if len(issue.open_question_ids) >= limits.OPEN_QUESTIONS:
        raise invalid("body", f"{limits.OPEN_QUESTIONS} questions are open on this issue. Wait for their answers.")
    asker = columns("asker", write.actor.principal)
    question = Question.objects.create(issue=issue, body=body, options=list(options), created_at=write.now, **asker)
    issue.open_question_ids.append(question.id)
    if write.holds_lock:
        write.record("issue.lock_freed", runId=write.actor.run_id, agentId=write.actor.agent_id)
        ownership.free(write)
    attempts.forget(issue)
    listed = "".join(f"\n- {' '.join(option.split())}" for option in options)
    comments.store(write, comments.Text.plain(f"Question: {body}\n{listed}".rstrip()))
    person = person_in_charge(issue, avoiding=[write.actor.user_id])
    write.record("issue.question_asked", questionId=question.id, participant=person.as_json())
    return question


def _require_turn(write: IssueWrite) -> None:
    issue = write.issue
    if issue.status in (Status.BACKLOG, *CLOSED):
        message = f"Nobody is at work on an issue that is {issue.status}. Ask in a comment."
        raise Refusal(Code.STATUS_MISMATCH, message, status=issue.status)
    if write.actor.principal != issue.taker:
        message = "Only the assignee, or under review the reviewer whose turn it is, can make an issue wait."
        raise Refusal(Code.FORBIDDEN, f"{message} Ask in a comment.")
    if write.actor.agent_id and write.holder and not write.holds_lock:
        ownership.assert_pending_review_run_ownership(write)
        raise ownership.locked_out(write)


def answer(write: IssueWrite, question: Question, body: str) -> None:
    """A question that has lapsed may still be answered, for the record."""
    issue = write.issue
    authority.require_person(write.actor, issue.company_id, "answer a question")
    if question.answered_at:
        raise Refusal(Code.ALREADY_ANSWERED, "This question has its answer. Add to it in a comment.")
    question.answer, question.answered_by_id, question.answered_at = body, write.actor.user_id, write.now
    question.save(update_fields=["answer", "answered_by", "answered_at"])
    comment = comments.store(write, comments.Text.plain(f"Answer: {body}"))
    write.record("issue.question_answered", questionId=question.id)
    if question.id not in issue.open_question_ids:
        return
    issue.open_question_ids.remove(question.id)
    if not issue.open_question_ids:
        _resume(write)
        write.wake(question.asker_agent_id, WakeReason.QUESTION_ANSWERED, comment_id=comment.id)


def _resume(write: IssueWrite) -> None:
    issue = write.issue
    if issue.deadline_at and issue.waiting_since and issue.waiting_reason == WaitReason.QUESTION:
        issue.deadline_at += write.now - issue.waiting_since  # the wait was not the reviewer's doing
    if not (issue.awaits or issue.failed_agent_id or issue.hold_id):
        dependencies.go_on(write)  # the asker may have set `blocked` as well


def lapse_if_moved(write: IssueWrite) -> None:
    """A question holds up its asker's turn, and nobody else's."""
    issue = write.issue
    if not issue.open_question_ids:
        return
    turn = ("pinned_agent_id", "pinned_user_id") if issue.opening_id else ("assignee_agent_id", "assignee_user_id")
    if issue.status in (Status.BACKLOG, *CLOSED) or write.changed("opening_id", "submission", *turn):
        issue.open_question_ids = []
