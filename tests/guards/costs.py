"""The guards that hold an agent to its budget, and count usage once."""

from tests.guards.guard import guard

BUDGETS, USAGE = "tests/costs/test_budgets.py", "tests/costs/test_usage.py"

GUARDS = {
    "budget": guard(
        "reviews/locks/ownership.py",
        "over_budget_until > %(now)s",
        "false",
        f"{BUDGETS}::test_no_other_way_takes_a_lock",
        passes=(f"{BUDGETS}::test_runs_at_work_finish",),
    ),
    "budget-agent-lock": guard(
        "reviews/costs/budgets.py",
        ".select_for_update(no_key=True)",
        "",
        f"{BUDGETS}::test_overlapping_changes_see_each_other",
    ),
    "budget-in-queue": guard(
        "reviews/queries/stalls.py",
        "        *_at_odds_with_budgets(spent, has_agent, has_taker),\n",
        "",
        f"{BUDGETS}::test_waiting_issue_goes_to_a_person_and_comes_back",
    ),
    "usage-once": guard(
        "reviews/costs/usage.py",
        "if Usage(report.model, report.input_tokens, report.output_tokens, report.cost_usd):",
        "if False:",
        f"{USAGE}::test_only_the_first_report_counts",
    ),
}
