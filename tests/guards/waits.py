"""The guards that keep work from stalling unseen, and two commands out of one worktree."""

from tests.guards.guard import guard

DEPENDENCIES, QUESTIONS = "tests/waits/test_dependencies.py", "tests/waits/test_questions.py"
HISTORIES = "tests/waits/test_state_machine.py::test_nothing_waits_unseen_in_random_histories"
RUNNER = "tests/runner/test_waiting.py"
TRANSACTION = "reviews/issues/transaction.py"
IN_TURN = f"{RUNNER}::test_a_command_enters_a_worktree_only_when_the_last_has_left_it"

GUARDS = {
    "reassess-others": guard(
        TRANSACTION,
        "reassess(dependencies.affected_by(write))",
        "pass",
        f"{DEPENDENCIES}::test_blocked_work_is_offered_when_its_last_blocker_is_done",
        HISTORIES,
    ),
    "recheck-busy-rows": guard(
        TRANSACTION,
        "assessment.leave_to_sweep(set(ids) - {issue.id for issue in free})",
        "pass",
        f"{DEPENDENCIES}::test_a_dependant_whose_row_is_busy_holds_nobody_up_and_is_not_forgotten",
    ),
    "lock-blockers": guard(
        TRANSACTION,
        "    if blocker_ids:",
        "    if False:",
        f"{DEPENDENCIES}::test_a_blocker_that_closes_as_it_is_added_is_not_waited_for",
    ),
    "child-cycle": guard(
        "reviews/queries/graph.py",
        " AND id NOT IN (SELECT id FROM held_up)",
        "",
        f"{DEPENDENCIES}::test_a_parent_does_not_wait_for_a_child_that_waits_for_it",
    ),
    "stuck-in-inbox": guard(
        "reviews/queries/work.py",
        "visible.filter(needs(me.id))",
        "visible.filter(flagged_user=me.id)",
        HISTORIES,
    ),
    "one-answer": guard(
        "reviews/waits/questions.py",
        "    if question.answered_at:",
        "    if False:",
        f"{QUESTIONS}::test_of_racing_answers_one_counts",
    ),
    "sibling-asks": guard(
        "reviews/waits/questions.py",
        "write.holder and not write.holds_lock",
        "False",
        f"{QUESTIONS}::test_only_whoever_has_the_turn_may_ask_and_a_sibling_is_kept_out",
    ),
    "issue-taken": guard(
        "tracker/runner/supervision.py",
        'issue["id"] in lease.lost_issue_ids',
        "False",
        f"{RUNNER}::test_a_command_is_stopped_when_its_issue_is_taken_but_not_when_it_hands_it_in",
    ),
    "worktree-turns": guard("tracker/workspaces/directory.py", "not try_to_lock(descriptor)", "False", IN_TURN),
    "worktree-outlives-runner": guard(
        "tracker/runner/attempt.py", ', "pass_fds": place.locks', "", f"{IN_TURN}[dies]", passes=(f"{IN_TURN}[lives]",)
    ),
}
