"""The guards that let only a mapped person's label make an issue, once, and close only what is done."""

from tests.guards.guard import guard

TAKING, HISTORY = "reviews/actions/forge_issues.py", "reviews/forges/label_history.py"
CALLS, DUE = "tracker/webhooks/forge_issues.py", "reviews/queries/forge_issues.py"
LABELLED, CLOSING = "tests/webhooks/test_labelled_issues.py", "tests/webhooks/test_closing_issues.py"
RACES = "tests/webhooks/test_forge_issue_races.py"

GUARDS = {
    "label-by-person": guard(
        TAKING,
        "if not identity.owner_user_id:",
        "if False:",
        f"{LABELLED}::test_only_a_mapped_person_who_may_write_makes_an_issue",
    ),
    "label-giver": guard(
        HISTORY,
        " and each.sender_id == change.sender.id",
        "",
        f"{LABELLED}::test_another_edit_does_not_adopt_a_strangers_label[Gitea]",
    ),
    "label-moment": guard(
        HISTORY,
        " and abs(each.at - change.at) <= SAME_MOMENT",
        "",
        f"{LABELLED}::test_gitea_takes_no_text_from_after_the_labelling",
    ),
    "label-list-believed": guard(
        HISTORY,
        " if last and is_comparable else",
        " if last else",
        f"{LABELLED}::test_gitea_without_a_token_takes_a_label_only_if_nothing_else_changed",
    ),
    "label-confidential": guard(
        TAKING,
        "if change.is_confidential:",
        "if False:",
        f"{LABELLED}::test_what_is_not_an_open_public_issue_is_not_taken",
    ),
    "label-once": guard(TAKING, "if thread.taken_as:", "if False:", f"{RACES}::test_sources_that_race_make_one_issue"),
    "label-and-import": guard(
        TAKING,
        "except IntegrityError:",
        "except KeyError:",
        f"{RACES}::test_a_label_that_races_an_import_finds_its_issue",
    ),
    "close-only-done": guard(
        DUE,
        ", issue__status=Status.DONE",
        "",
        f"{RACES}::test_work_that_is_reopened_during_the_calls_is_closed_only_when_it_is_done_again",
    ),
    "close-once": guard(
        DUE,
        '.exclude(closed_for=F("issue__completed_at"))',
        "",
        f"{CLOSING}::test_it_is_closed_with_a_link_once_its_review_has_passed",
    ),
    "close-comment-once": guard(
        CALLS,
        "comment.body.split() == text.split()",
        "False",
        f"{CLOSING}::test_a_retry_repeats_nothing_that_the_forge_took_without_saying_so",
    ),
    "close-same-issue": guard(
        CALLS,
        "(found.id, split_key(found.address.key).origin) != (thread.forge_id, split_key(thread.key).origin)",
        "False",
        f"{CLOSING}::test_another_issue_at_its_address_is_left_alone",
    ),
}
