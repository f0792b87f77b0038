"""The guards that keep a runner from reviewing, submitting or landing the wrong thing."""

from tests.guards.guard import guard

MERGE, REVIEW, WORK = (f"tests/team/test_{name}.py" for name in ("merge", "review", "work"))
SERVER, KEEPING = "tests/landing/test_runners_merge.py", "tests/workspaces/test_keeping.py"
OWN_DESK = "tests/runner/test_worktrees.py::test_a_reviewer_gets_the_revision_and_not_the_authors_desk"
IN_DOUBT = f"{REVIEW}::test_when_in_doubt_nothing_is_approved"
TWO_RUNNERS = f"{MERGE}::test_two_runners_lose_no_commit_and_land_no_untested_tree"
HOLDER = f"{SERVER}::test_only_the_holder_merges_and_only_what_was_reviewed"

GUARDS = {
    "clean-checkout": guard(
        "tracker/runner/worktrees.py", 'if issue["status"] == "in_review" and issue["revision"]:', "if False:", OWN_DESK
    ),
    "git-variables": guard("tracker/runner/variables.py", '("OLDPWD", *LOCATING_VARIABLES)', '("OLDPWD",)', OWN_DESK),
    "no-keys": guard(
        "tracker/duties/job.py",
        "without_keys(os.environ | variables)",
        "os.environ | variables",
        f"{WORK}::test_a_question_usage_and_no_keys",
    ),
    "revision-is-a-commit": guard(
        "tracker/workspaces/repository.py",
        " and (not is_id or commit.startswith(revision.lower()))",
        "",
        f"{REVIEW}::test_without_the_revision_nothing_starts",
    ),
    "failed-reviewer": guard(
        "tracker/duties/review.py",
        'if not finish.has_succeeded and result.outcome != "changes_requested":',
        "if False:",
        IN_DOUBT,
    ),
    "confirm-change": guard(
        "tracker/duties/review.py",
        "job.confirm_change(change)",
        "pass",
        f"{REVIEW}::test_an_author_that_hides_a_path_meets_its_rule_all_the_same",
    ),
    "quoted-text": guard(
        "tracker/duties/prompts.py",
        'fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])',
        'fence = "```"',
        "tests/team/test_prompts.py::test_nothing_in_a_text_ends_its_fence",
    ),
    "conflict-markers": guard(
        "tracker/workspaces/branches.py",
        "if marked := self.unresolved():",
        "if marked := []:",
        f"{WORK}::test_a_conflict_comes_back_merged_and_no_marker_is_submitted",
    ),
    "untouched-conflicts": guard(
        "tracker/workspaces/branches.py",
        "if untouched := self._untouched_conflicts():",
        "if untouched := []:",
        f"{WORK}::test_a_conflict_with_no_markers_is_not_settled_by_doing_nothing",
    ),
    "nested-repository": guard(
        "tracker/workspaces/branches.py",
        "if strays := submodules.strays(git):",
        "if strays := []:",
        f"{WORK}::test_nothing_is_submitted_unless_the_command_succeeds_with_a_change",
    ),
    "one-repository": guard(
        "tracker/team/applying.py",
        "keys.require_same_repository(company_id)",
        "pass",
        "tests/team/test_apply.py::test_a_second_repository_does_not_take_the_companys_issues",
    ),
    "base-has-not-moved": guard(
        "tracker/workspaces/merging.py",
        "repository.push(merged, repository.base, instead_of=tip)",
        "repository.push(merged, repository.base, instead_of=repository.tip())",
        f"{TWO_RUNNERS}[remote]",
    ),
    "rewound-base": guard(
        "tracker/duties/merge.py",
        "if dropped := account and",
        "if dropped := False and",
        f"{MERGE}::test_what_the_base_has_dropped_does_not_come_back_unreviewed",
    ),
    "merge-once": guard(
        "tracker/duties/merge.py",
        "if repository.git.is_ancestor(commit, tip):",
        "if False:",
        f"{MERGE}::test_a_runner_killed_at_any_step_lands_the_issue_once_or_not_at_all[local]",
    ),
    "merge-protected": guard(
        "tracker/duties/merge.py",
        "while (asked_at := now()) >= self._due:",
        "while (asked_at := now()) < 0:",
        f"{MERGE}::test_an_approval_cannot_be_taken_back_while_the_base_moves",
    ),
    "uncommitted-work": guard(
        "tracker/workspaces/merging.py",
        '"--no-autostash", "--no-overwrite-ignore", ',
        "",
        f"{MERGE}::test_uncommitted_work_is_never_touched",
    ),
    "merger-holds-stage": guard("reviews/actions/merges.py", "if not write.holds_lock:", "if False:", HOLDER),
    "merge-target": guard("reviews/actions/merges.py", 'change.target not in ("", target)', "False", HOLDER),
    "objection-during-merge": guard(
        "reviews/stages/transitions.py",
        "if issue.stage_id != decision.stage_id:",
        "if False:",
        f"{SERVER}::test_nobody_is_told_that_they_stopped_a_merge_that_is_being_made",
    ),
    "team-at-once": guard(
        "reviews/actions/teams.py",
        "@transaction.atomic\ndef apply_team(",
        "def apply_team(",
        "tests/api/test_team.py::test_a_dry_run_and_a_late_mistake_change_nothing",
    ),
    "worktree-lock": guard(
        "tracker/workspaces/worktree.py",
        'if any((each / "locked").exists() for each in self._git_directories()):',
        "if False:",
        f"{KEEPING}::test_a_locked_worktree_is_left_alone",
    ),
    "submodule-work": guard(
        "tracker/workspaces/worktree.py",
        'submodules.save(git, self.repository.directory, self.ref(f"submodules/{label}"))',
        "pass",
        f"{KEEPING}::test_submodules_are_filled_and_their_work_outlives_the_worktree",
    ),
}
