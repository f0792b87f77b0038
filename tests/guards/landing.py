"""The guards of check and merge stages, findings and rules."""

from tests.guards.guard import guard

CHECKS, MERGES = "tests/landing/test_checks.py", "tests/landing/test_merges.py"
FINDINGS, RULES = "tests/landing/test_findings.py", "tests/landing/test_rules.py"
RACED = f"{MERGES}::test_a_push_that_races_the_call_is_not_merged"
PROVIDERS, MERGING = "tracker/webhooks/providers", "reviews/forges/merging.py"

GUARDS = {
    "merge-head": guard(
        f"{PROVIDERS}/github.py",
        '"sha": commit, ',
        "",
        f"{RACED}[GitHub]",
        "tests/landing/test_state_machine.py::test_only_what_was_reviewed_lands_in_random_histories[GitHub]",
    ),
    "merge-head-gitlab": guard(f"{PROVIDERS}/gitlab.py", '"sha": commit, ', "", f"{RACED}[GitLab]"),
    "merge-head-gitea": guard(f"{PROVIDERS}/gitea.py", ', "head_commit_id": commit', "", f"{RACED}[Gitea]"),
    "merge-journal": guard(
        MERGING,
        " or (earlier and earlier.is_under_way(write.now))",
        "",
        f"{MERGES}::test_a_success_that_the_forge_does_not_bear_out_is_not_done",
    ),
    "merge-under-way": guard(
        "reviews/stages/kinds/merge.py",
        "call.is_under_way(write.now)",
        "False",
        f"{MERGES}::test_a_worker_that_dies_merges_once_and_nobody_is_told_that_they_stopped_it",
    ),
    "merge-reads-first": guard(
        "tracker/jobs/landing.py",
        "lookup = await lookups.look_up(thread, in_full=True)",
        "lookup = await lookups.look_up(thread, with_reviews=False)",
        f"{MERGES}::test_what_no_webhook_told_of_stops_the_merge[red]",
        f"{MERGES}::test_what_no_webhook_told_of_stops_the_merge[dismissal]",
    ),
    "unseen-target": guard(
        MERGING,
        "if is_late and",
        "if False and",
        f"{MERGES}::test_an_author_does_not_choose_the_target_after_the_approval[production-merges1]",
    ),
    "merged-commit": guard(
        "reviews/forges/endings.py",
        "thread.merged_head or head or thread.head",
        "thread.head",
        f"{MERGES}::test_without_a_token_the_webhook_says_which_commit_was_merged",
    ),
    "merge-read-back": guard(
        "reviews/forges/endings.py",
        "if not (thread.state == State.MERGED != thread.applied_state and threads.can_be_read(thread)):",
        "if True:",
        f"{MERGES}::test_a_persons_merge_counts_only_if_all_still_held[GitHub-red]",
    ),
    "lost-objection": guard(
        "reviews/forges/missed.py",
        "if reading and (reading.withdraws",
        "if False and (reading.withdraws",
        f"{MERGES}::test_what_no_webhook_told_of_stops_the_merge[cancel]",
    ),
    "merged-early": guard(
        "reviews/stages/kinds/merge.py",
        "if issue.flag_reason in MERGED_AMISS:",
        "if False:",
        f"{MERGES}::test_a_merge_before_the_review_is_not_done_until_a_person_has_seen_it",
    ),
    "no-vote-passes": guard(
        "reviews/stages/voting.py",
        "            require_may_approve(write)",
        "            pass",
        f"{MERGES}::test_done_means_merged_and_only_then_do_dependants_start",
        f"{CHECKS}::test_submitting_what_is_red_frees_the_lock_and_ends_with_a_person",
    ),
    "own-merge-takes-admin": guard(
        "reviews/stages/kinds/merge.py",
        "return terms.auto or position == 0",
        "return False",
        "tests/landing/test_policies.py::test_only_an_admin_has_baton_merge_or_shows_green_without_a_review",
    ),
    "check-commit": guard(
        "reviews/queries/checks.py",
        ", revision=revision_key(revision))",
        ")",
        f"{CHECKS}::test_only_green_for_each_name_on_this_commit_passes",
    ),
    "check-repository": guard(
        "reviews/queries/checks.py",
        " if repositories else",
        " if False else",
        f"{CHECKS}::test_only_green_for_each_name_on_this_commit_passes",
    ),
    "check-by-author": guard(
        "reviews/queries/checks.py",
        "by_author if by_authors else ~by_author",
        "Q()",
        f"{CHECKS}::test_an_authors_result_does_not_count",
    ),
    "check-turns-red": guard(
        "reviews/stages/kinds/check.py",
        "PASS if stage.seats or is_overridden else",
        "PASS if True else",
        f"{CHECKS}::test_a_check_that_turns_red_before_the_merge_sends_the_work_back",
        f"{CHECKS}::test_a_check_that_runs_again_interrupts_no_reviewer_but_holds_the_merge",
    ),
    "status-needs-green": guard(
        "reviews/forges/statuses.py",
        "if not has_green_checks(issue, commit):",
        "if False:",
        f"{CHECKS}::test_red_after_done_takes_the_status_off_green_and_tells_a_person_once",
    ),
    "status-needs-paths": guard(
        "reviews/forges/statuses.py",
        "if accounts.is_awaited(thread):",
        "if False:",
        f"{RULES}::test_nothing_is_green_or_merged_before_the_paths_are_known",
    ),
    "open-findings": guard(
        "reviews/stages/findings.py",
        "if passes and (",
        "if False and (",
        f"{FINDINGS}::test_a_blocking_finding_outlives_the_revision_until_it_is_named",
        f"{FINDINGS}::test_in_a_quorum_only_the_vote_that_would_pass_is_refused",
    ),
    "trusted-account": guard(
        "reviews/issues/changes.py",
        "if earlier and Reporter.values",
        "if False and Reporter.values",
        f"{RULES}::test_a_more_trusted_account_replaces_a_lesser_and_other_paths_restart_the_review",
        f"{RULES}::test_the_forge_gives_the_change_with_both_ends_of_a_rename",
    ),
    "rule-label": guard(
        "reviews/issues/labelling.py",
        "and not write.actor.is_admin_of(issue.company_id)",
        "and False",
        f"{RULES}::test_labels_pass_to_children_and_only_an_admin_removes_one_that_a_rule_uses",
    ),
}
