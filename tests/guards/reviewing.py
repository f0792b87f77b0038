"""The guards that keep an edit from voting or overwriting, and a cascade to its preview."""

from tests.guards.guard import guard

UPDATE, EDITING = "reviews/actions/issues.py", "tests/desk/test_editing_an_issue.py"

GUARDS = {
    "edit-status-is-no-vote": guard(
        UPDATE, "editing.require_no_verdict(write, changes)", "pass", f"{EDITING}::test_a_status_is_never_a_vote"
    ),
    "edit-comment-is-no-vote": guard(
        UPDATE, "text and may_vote and", "text and", f"{EDITING}::test_a_comment_is_never_a_vote"
    ),
    "edit-against-page": guard(
        "tracker/admin/pages/issue_forms.py",
        "raise edit_conflict()",
        "pass",
        f"{EDITING}::test_no_field_is_overwritten_unseen",
    ),
    "edit-under-lock": guard(
        UPDATE,
        "editing.require_unchanged(write, seen_fields)",
        "pass",
        f"{EDITING}::test_of_two_edits_at_one_moment_the_second_is_shown_the_first",
        passes=(f"{EDITING}::test_a_second_try_keeps_their_other_edits_and_notices_a_third",),
    ),
    "cascade-as-previewed": guard(
        "reviews/actions/cascades.py",
        "fingerprint != plan.fingerprint",
        "False",
        "tests/cascades/test_previews.py::test_a_change_that_commits_while_the_cascade_waits_stops_it",
    ),
}
