"""The guards that keep an import from getting round a review, or undoing work."""

from tests.guards.guard import guard

ARRIVAL, REPEATS = "tests/backlog/test_arrival.py", "tests/backlog/test_repeats.py"
ACTION, BATCH, MERGING = "reviews/actions/imports.py", "reviews/imports/batch.py", "reviews/imports/merging.py"
ONLY_AN_ADMIN = f"{REPEATS}::test_only_an_admin_closes_or_takes_off_a_rules_label"

GUARDS = {
    "import-closed-by-admin": guard(
        "reviews/imports/issues.py",
        "in CLOSED and not batch.by_admin",
        "in ()",
        f"{ARRIVAL}::test_closed_issues_arrive_marked_and_only_from_an_admin",
    ),
    "import-closing-by-admin": guard(MERGING, "elif not batch.by_admin:", "elif False:", ONLY_AN_ADMIN),
    "import-rule-label": guard(MERGING, "removed & batch.rule_labels", "set()", ONLY_AN_ADMIN),
    "import-own-words": guard(
        "reviews/imports/people.py",
        "(self._by_admin or who == self._importer)",
        "True",
        f"{ARRIVAL}::test_only_an_admin_speaks_for_another",
    ),
    "import-leaves-work": guard(
        BATCH,
        'if not vars(issue)["is_untouched"]:',
        "if False:",
        *(
            f"{REPEATS}::test_an_import_is_no_way_round_the_work_in_baton[{work}]"
            for work in ("claimed", "released", "submitted", "linked")
        ),
    ),
    "import-keeps-edits": guard(
        MERGING,
        "elif ours[name] != brought[name]:",
        "elif False:",
        f"{REPEATS}::test_each_side_keeps_what_only_it_has_changed",
    ),
    "import-mails-nobody": guard(
        BATCH,
        ' if event.action != "issue.stuck"',
        "",
        f"{ARRIVAL}::test_it_wakes_nobody_mails_nobody_and_stalls_nothing",
    ),
    "import-in-turn": guard(
        ACTION,
        'db.lock_names(f"import:{company.id}")',
        "pass",
        f"{REPEATS}::test_racing_imports_create_each_thing_once",
    ),
    "import-graph-lock": guard(
        ACTION, "lock_graph(company.id)", "pass", f"{REPEATS}::test_an_import_and_an_edit_close_no_cycle_together"
    ),
    "import-row-locks": guard(
        BATCH,
        "lock_with_blockers(self.company.id, [], [*ids, *also])",
        "pass",
        f"{REPEATS}::test_an_import_sees_a_claim_that_it_races",
    ),
}
