"""Refusals that are no verdict, withdrawals, and comments that disagree with the outcome sent beside them."""

import pytest

from reviews.grammar.markup import MAX_STEPS
from reviews.grammar.verdicts import Reading, contradicts, read_verdict

LABELLED_REFUSALS = [
    "Verdict: REJECT",
    "verdict: rejected",
    "**Verdict:** request changes",
    "**Verdict**: ❌ FAIL",
    "__VERDICT__ - NEEDS WORK",
    "### Final verdict: CHANGES_REQUESTED",
    "## Verdict\n\nREQUEST_CHANGES",
    "## Verdict\n**FAIL**",
    "Verdict:\nBlocked",
    "Verdict: `REJECT`",
    "❌ Verdict: do not merge",
    "Verdict: no",
    "Verdict: BLOCK MERGE",
    "Verdict - reject with comments",
    "Verdict: approve once the leak is fixed",
    "Recommendation: Revise",
    "Decision: REJECT",
    "Review result: FAIL",
    "## Review: REQUEST CHANGES",
    "Urteil: abgelehnt",
    "结论：不通过",
]
OTHER_REFUSALS = [
    "/request-changes it leaks",
    "## Review: CHANGES REQUESTED",
    "### Review: CHANGES REQUESTED",
    "## Review: NOT APPROVED",
    "kind: review\ndecision: changes_requested",
    "kind: review\ndecision: rejected",
    "/request changes",
    "/reject",
    "Status: changes requested",
    "/hold",
    "/approve cancel",
    "/approve not yet",
    "/approve if CI passes",
    "/approve\n/request-changes",
    "- Verdict: REJECT",
    "| Verdict | REJECT |\n|---|---|",
    "Rejected.",
    "NACK",
    "Not approved: it loses rows.",
    "Changes requested: see the notes.",
    "It loses rows. I cannot approve this.",
    "It loses rows, so I\ncannot approve it yet.",
    "Requesting changes because the lock leaks.",
    "Please do not merge.",
    ":-1:",
    "Abgelehnt.",
    "我不同意。",
]
APPROVING_PROSE = [
    "",
    "No problems found",
    "nit: not blocking",
    "LGTM, no changes requested.",
    "Changes requested: none",
    "No changes needed.",
    "The changes requested last round are all in.",
    "Requested changes were made.",
    "Bad tokens are rejected. Good.",
    "Rejected requests are now logged.",
    "Tried three inputs:\n\n- empty: rejected\n- too long: rejected",
    "| Input | Result |\n|---|---|\n| empty | rejected |",
    "A user with no seat cannot approve.",
    "I could not find a fault. If it gets slow, add an index.",
    "Approved. Do not forget the changelog.",
    "Verdict: APPROVE",
    "Verdict: PASS, no blockers",
    "Verdict: no blocking issues",
    "Recommendation: block size could be larger",
    "Recommendation: reject empty names in a follow-up",
    "Status: failed runs are retried now",
    "Previous verdict: REJECT. All of it is fixed.",
    "> Verdict: REJECT\n\nFixed since.",
    "~~Verdict: REJECT~~",
    "```\n/request-changes\n```",
    "The commands are:\n\n- /approve\n- /request-changes",
    "/hold cancel",
    "/approve thanks",
    "Keine Einwände.",
    "没问题",
]
WITHDRAWALS = [
    "/approve cancel",
    "/lgtm CANCEL",
    "/baton approve cancel",
    "/approve cancel.",
    "/approve cancel - it loses rows when the queue is full",
    "/approve cancel until the leak is fixed",
    "/approve cancel\nI missed a race.",
    "I missed a race.\n\n**/approve cancel**",
    "/approve withdraw",
    "/approve revoked",
    "/approve (retracted)",
    "/approve отмена",
    "/approve 取消",
    "/unapprove",
    "/baton unapprove",
    "/remove-lgtm",
    "/remove-approve",
]
NOT_WITHDRAWALS = [
    "/approve",
    "/approve not yet",
    "/approve cancelled runs free their locks now",
    "/approve remove the dead flag some day",
    "/approve remove `tmp` some day",
    "/approve `cancel` works now",
    "/approve cancel?",
    "/approve cancel if the build fails",
    "/approve cancel is how you take it back",
    "/unapprove?",
    "Please do not\n/approve cancel",
    "/request-changes cancel",
    "/hold",
    "> /approve cancel",
    "`/approve cancel`",
    ">>>\n/approve cancel\n>>>",
    "On Tuesday, Kim wrote:\n/approve cancel",
    "Type /approve cancel to undo it.",
]


@pytest.mark.parametrize("text", LABELLED_REFUSALS)
def test_a_labelled_refusal_gets_a_hint(text):
    reading = read_verdict(f"It loses rows.\n\n{text}")
    assert reading.outcome is None
    assert "/request-changes" in reading.hint


@pytest.mark.parametrize("text", ["Result: FAIL", "**Status:** BLOCKED", "Verdict: hard to say"])
def test_what_may_be_a_refusal_gets_a_hint_and_contradicts_nothing(text):
    assert "/request-changes" in read_verdict(text).hint
    assert not contradicts(text, "approved")


@pytest.mark.parametrize("text", LABELLED_REFUSALS)
def test_nothing_is_approved_beside_a_labelled_refusal(text):
    assert read_verdict(f"/approve\n\n{text}").outcome is None
    assert read_verdict(f"{text}\n\n/request-changes").outcome == "changes_requested"


@pytest.mark.parametrize("text", LABELLED_REFUSALS + OTHER_REFUSALS)
def test_a_refusal_contradicts_an_approval(text):
    assert contradicts(text, "approved")


@pytest.mark.parametrize("text", APPROVING_PROSE)
def test_ordinary_prose_does_not_contradict_an_approval(text):
    assert not contradicts(text, "approved")
    assert read_verdict(f"/approve\n\n{text}").outcome == "approved"


@pytest.mark.parametrize(
    "text",
    [
        "/approve",
        "/approved",
        "### Review: APPROVED",
        "decision: approved",
        "Read it all.\n\n**Verdict:** APPROVE",
        "LGTM!",
        "Approved.",
    ],
)
def test_an_approval_contradicts_a_request_for_changes(text):
    assert contradicts(text, "changes_requested")


@pytest.mark.parametrize(
    "text",
    [
        *LABELLED_REFUSALS,
        "/request-changes",
        "/approve cancel",
        "/approve once the leak is fixed",
        "Looks good, but fix the leak",
        "Verdict: approve the idea, not this code",
        "LGTM except for the leak",
        "The parser: LGTM. The writer loses rows.",
        "> /approve\n\nToo early.",
    ],
)
def test_a_refusal_agrees_with_a_request_for_changes(text):
    assert not contradicts(text, "changes_requested")


def test_a_request_for_changes_cannot_hide_past_the_limits():
    assert contradicts("Read it." + "\n" * MAX_STEPS + "/request-changes", "approved")


def test_a_long_log_does_not_contradict_an_approval():
    assert not contradicts("All green.\n\n```\n" + "test_merge_changes passed\n" * MAX_STEPS + "```", "approved")


@pytest.mark.parametrize("text", WITHDRAWALS)
def test_withdrawal(text):
    reading = read_verdict(text)
    assert reading.withdraws
    assert reading.outcome is None
    assert contradicts(text, "approved")


@pytest.mark.parametrize("text", NOT_WITHDRAWALS)
def test_no_withdrawal(text):
    reading = read_verdict(text)
    assert not (reading and reading.withdraws)


@pytest.mark.parametrize("text", ["/approve cancel\n/lgtm", "/lgtm\n/approve cancel"])
def test_a_withdrawal_outweighs_an_approval(text):
    reading = read_verdict(text)
    assert (reading.outcome, reading.withdraws) == (None, True)


def test_a_request_for_changes_outweighs_a_withdrawal():
    assert read_verdict("/approve cancel\n/request-changes it leaks") == Reading("changes_requested")


@pytest.mark.parametrize("reason", ["no", "No.", "nein"])
def test_a_bare_no_may_be_the_reason_for_an_objection(reason):
    for text in f"/approve\n\n/request-changes {reason}", f"/request-changes {reason}\n\n/approve":
        assert read_verdict(text).outcome is None
