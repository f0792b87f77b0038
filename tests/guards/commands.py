"""The guards that keep a person's login theirs, and closing from becoming a vote."""

from tests.guards.guard import guard

ENVIRONMENT, LOGIN = "tracker/client/environment.py", "tests/runner/test_login.py"

GUARDS = {
    "saved-key-address": guard(
        ENVIRONMENT, " and saved.url == url", "", f"{LOGIN}::test_a_saved_key_goes_to_no_other_address"
    ),
    "saved-key-in-a-run": guard(
        ENVIRONMENT,
        "if stored and not in_a_run():",
        "if True:",
        f"{LOGIN}::test_an_agent_never_gets_the_saved_login",
    ),
    "closing-is-no-vote": guard(
        "tracker/client/verbs/editing.py",
        '                expected={"status": found["status"]},\n',
        "",
        "tests/runner/test_editing_commands.py::test_closing_what_has_just_gone_into_review_is_no_vote",
    ),
    "override-takes-an-admin": guard(
        "reviews/actions/overriding.py",
        'authority.require_admin(actor, issue.company_id, "override a review")',
        "pass",
        "tests/stages/test_closing_by_override.py::test_only_an_admin_overrides",
    ),
    "labels-under-the-lock": guard(
        "reviews/actions/issues.py",
        "    only_talks = ",
        "    changes = Changes(labels=Issue.objects.get(id=seen.id).labels) | changes\n    only_talks = ",
        "tests/issues/test_partial_edits.py::test_a_label_edit_that_waited_keeps_the_rivals",
    ),
}
