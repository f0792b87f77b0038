import json
from pathlib import Path

import pytest

from reviews.grammar import verdicts
from reviews.grammar.markup import MAX_STEPS
from reviews.grammar.verdicts import MAX_VERDICT_CHARACTERS, Reading, read_verdict

APPROVALS = [
    "/Approve",
    "   /baton  approve",
    "/baton lgtm",
    "/approve.",
    "/approve!",
    "/approve: tidy work",
    "/approve 🎉",
    "/approve\tchecked on staging",
    "**/approve**",
    "/approve no concerns",
    "/approve cancelled runs free their locks now",
    "/approve the pending state is handled",
    "## Review: APPROVED with no conditions",
    "/approve no changes requested",
    "/approve - no further comments from me",
    "/approve not blocking, but the name could be shorter",
    "/approve nothing stands out, and I did not find a leak",
    "/approve the cancel button works now",
    "/approve the rejected path is covered",
    "/approve rename it if you like",
    "/approve after reading the whole diff",
    "/approve Solid. It even holds when the cache is cold.",
    "/approve Nice. Could the follow-up add a metric?",
    "/approve see [the run](https://ci.example/1?if=2) and `make test`",
    "/approve\nIf the name bothers you, change it later.",
    "/approve\n\nonce upon a time this was slow",
    "/hold cancel\n/approve",
    "Read it twice.\r/approve\rThanks",
    "\u200b/approve\u200b",
    "/approve\u00a0fine by me",
    "##\u00a0Review: APPROVED",
    "/approve\n---\nSent from my phone",
    "/approve\n-- \nA signature",
    "- a nit\n- another\n\n/approve",
    "> is it ready?\n\n/approve",
    "> /request-changes\n\nFixed since.\n\n/approve",
    "~~/request-changes~~\n/approve",
    "<details><summary>Log</summary>\n\nall green\n\n</details>\n\n/approve",
    "<!-- from chat -->\n/approve",
    "/approve <!-- if you read this -->",
    "It returns List<String> now.<br>\n\n/approve",
    "Took ~5 ms, down from ~9.\n/approve",
    "/approve\n\nOn Tue, 3 Mar, Kim <kim@example.com> wrote:\n/request-changes",
    "/approve\n-----Original Message-----\n/request-changes",
    "On Tue, 3 Mar, Kim wrote:\n> Please take a look.\n\n/approve",
    "On line 9 you wrote:\n```\nx = 1\n```\n/approve",
    "```\n-----Original Message-----\n```\n/approve",
    "## review: approved ##",
    "## Review: APPROVED (non-blocking nits)",
    "## Review: APPROVED, no blockers",
    "## Review: ✅ **APPROVED**",
    "## Review: ACM-12 - APPROVED",
    "Review: APPROVED\n----------------",
    "## Review: notes\n\n/approve",
    "Decision: Approved\nKind: Review",
    "---\nkind: review\ndecision: approved\n---",
    "kind:\treview  \r\ndecision:approved",
]
CHANGE_REQUESTS = [
    "/baton request-changes",
    "/REQUEST-CHANGES: no tests",
    "/request-changes not safe when two workers start at once",
    "/request-changes it hangs if the queue is empty",
    "/request-changes why is the lock taken twice?",
    "/request-changes cancel leaves the lock behind",
    "/request-changes add a test and I will /approve",
    "/request-changes\n/hold",
    "## Review: NOT APPROVED\n\n/request-changes see above",
    "## Review: ❌ Changes requested (two blockers)",
    "## Review: ~~APPROVED~~ CHANGES REQUESTED",
    "decision: changes_requested\nkind: review",
]
NEAR_MISSES = {
    "does not count in code": [
        ">> /approve",
        "> > earlier\n/approve",
        "> - /lgtm",
        "1. /approve",
        "- [x] /approve",
        "- a nit\n/approve",
        "- a nit\n\n  /approve",
        "\t/approve",
        "```\n/approve",
        "````\n```\n/approve\n```\n````",
        "`one\n/approve\ntwo`",
        "~~/approve~~",
        "~~one\n/approve\ntwo~~",
        "~one\n/approve\ntwo~",
        "[/approve](https://example.com)",
        "[one\n/approve\ntwo](https://example.com)",
        '[one](https://example.com "\n/approve\n")',
        "![one\n/approve](x.png)",
        "| say |\n|---|\n| /approve |",
        "a | b\n--|--\n/approve",
        "<b>/approve</b>",
        "Type <kbd>\n/approve\n</kbd>",
        "Hidden <!--\n/approve\n-->",
        "<hr><!--\n\n/approve\n\n-->",
        "<BLOCKQUOTE>\n\n/approve",
        "<details><details>\n\n</details>\n\n/approve",
        "<example>\n\n/approve\n\n</example>",
        "Help <details>\n\n## Review: APPROVED",
        "Thanks.\n\nOn Tue, 3 Mar, Kim wrote:\n/approve",
        "On Tue, 3 Mar 2026 at 09:00, Kim <\nkim@example.com> wrote:\n\n/approve",
        "Am 03.03.2026 um 09:00 schrieb Kim <kim@example.com>:\n/approve",
        "Le 3 mars 2026, Kim a écrit\u00a0:\n\n/approve",
        "Will look.\n-----Original Message-----\n\n## Review: APPROVED",
        "Kim wrote:  \n/approve",
        "2026-03-03 9:00 GMT+01:00 Kim <kim@example.com>:\n\n/approve",
        "---------- Forwarded message ---------\n/approve",
        "Noted.\n\n________________\nFrom: Kim\nSent: Tuesday\n\n/approve",
    ],
    "negated": [
        "/approve cancel",
        "/lgtm CANCEL",
        "/approve not yet",
        "/approve no",
        "/approve but not the migration",
        "Please do not\n/approve",
        "/approve ... not!",
        "/approve but don\u2019t merge",
        "/approve (just kidding)",
        "/lgtm\n/approve cancel",
        "/approve\n/remove-lgtm\n/hold",
        "/request-changes cancel",
        "## Review: N\u200bOT APPROVED",
        "## Review: `NOT` APPROVED",
        "## Review: UNAPPROVED",
        "## Review: APPROVED (revoked)",
        "## Review: APPROVED but blocked on legal",
        "## Review: REJECTED\n\n/approve",
    ],
    "conditional": [
        "/approve, assuming the build is green",
        "/approve (pending security)",
        "/approve looks right, as long as nobody minds",
        "/approve when Kim agrees",
        "/approve\nOnce CI is green.",
        "## Review: APPROVED, but it needs a test",
        "/approve after the rebase",
        "/approve after review by Kim",
        "/approve Good. Merge after the release.",
        "/approve but fix the typo first",
        "/approve i\u200bf it builds",
        "/approve **unless** it is slow",
        "/approve\nonce the build is green",
        "/lgtm\n/approve if it builds",
        "/request-changes if the build fails",
        "## Review: APPROVED, subject to a load test",
        "## Review: CHANGES REQUESTED unless this is intended",
    ],
    "question": ["/lgtm ?", "/approve this one?", "/request-changes?", "## Review: APPROVED?"],
    "contradict": [
        "/approve /request-changes",
        "/approve /hold",
        "## Review: APPROVED / CHANGES REQUESTED",
        "## Review: CHANGES REQUESTED or APPROVED",
        "## Review: APPROVED\n\n### Review: CHANGES REQUESTED",
        "kind: review\ndecision: approved\ndecision: changes_requested",
        "kind: review\ndecision: rejected\n\n/approve",
    ],
    "remark about": ["/approve is what you type", "/approve does nothing here"],
    "spelt": [
        "/approves",
        "/approve-all",
        "/approve\u200bd",
        "/app\u200brove",
        "/ approve",
        "\\/approve",
        "/request changes",
        "/reject",
    ],
    "start of a line": ["Fine by me /approve", "~~No.~~ /approve"],
    "heading": ["# Review: APPROVED", "##Review: APPROVED", "Review: APPROVED", "## Review: nearly approved"],
    "`decision` line": ["decision: approved", "kind: review\ndecision: approved if it builds"],
    "ordinary words": ["lgtm!", "Looks good to me", "I approve", "+1", "👍", "Read it all. Approved."],
}
ORDINARY = [
    "",
    "Rebased on main.",
    "Who has to approve this?",
    "POST /api/approve returns 500",
    "The route /approve/all is gone",
    "Reply with `/lgtm` and it moves on.",
    "> LGTM\n\nThat was last week.",
    "Decision: use PostgreSQL",
    "## Review: first pass",
]


@pytest.mark.parametrize("text", APPROVALS)
def test_approval(text):
    assert read_verdict(text) == Reading("approved")


@pytest.mark.parametrize("text", CHANGE_REQUESTS)
def test_request_for_changes(text):
    assert read_verdict(text) == Reading("changes_requested")


@pytest.mark.parametrize(("why", "text"), [(why, text) for why, texts in NEAR_MISSES.items() for text in texts])
def test_near_miss_says_why(why, text):
    reading = read_verdict(text)
    assert reading.outcome is None
    assert why in reading.hint


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_comment(text):
    assert read_verdict(text) is None


def test_a_hint_posted_back_is_an_ordinary_comment():
    readings = [*vars(verdicts).values(), *verdicts._DOUBTS.values()]
    hints = {reading.hint for reading in readings if isinstance(reading, Reading)}
    assert len(hints) > 10
    assert {read_verdict(hint) for hint in hints} == {None}


@pytest.mark.parametrize("log", ["[" * 1_000_000, "```\n" + "passed\n" * 140_000 + "```"], ids=["brackets", "log"])
def test_whatever_follows_a_verdict_costs_it_nothing(log):
    assert read_verdict(f"/approve\n\n{log}") == Reading("approved")


@pytest.mark.parametrize(
    "text",
    [
        "/approve\n\n" + "\n" * MAX_STEPS + "/request-changes",
        "- - - - a\n" * (MAX_STEPS // 4) + "\n/approve",
        "[" * 5_000 + "\n/approve",
        "/approve " + "a" * MAX_VERDICT_CHARACTERS,
    ],
    ids=["lines", "blocks", "inline", "long line"],
)
def test_a_comment_past_the_limits_decides_nothing(text):
    reading = read_verdict(text)
    assert reading.outcome is None
    assert "too much markup" in reading.hint


def test_shared_examples():
    path = Path(__file__).parents[3] / "shared" / "comments.json"
    if not path.exists():
        pytest.skip("../shared/comments.json is not there")
    cases = json.loads(path.read_text())
    outcomes = {case["id"]: (read_verdict(case["body"]) or Reading(None)).outcome for case in cases}
    assert outcomes == {case["id"]: case["outcome"] for case in cases}
