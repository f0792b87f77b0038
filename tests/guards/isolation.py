"""The guards that keep trouble where it is."""

from tests.guards.guard import guard

ADMISSION, DEADLINES = "tests/server/test_admission.py", "tests/server/test_deadlines.py"
STUCK_ROWS = "tests/work/test_stuck_rows.py"

GUARDS = {
    "row-gate": guard(
        "tracker/server/admission.py",
        "[self._gate(1, party, row[0].lower())]",
        "[]",
        f"{ADMISSION}::test_writes_to_one_issue_take_one_thread",
    ),
    "failure-at-any-gate": guard(
        "tracker/server/admission.py",
        "if ahead := _failure_ahead(gates, queued):",
        "if ahead := _failure_ahead([], queued):",
        f"{ADMISSION}::test_a_slow_failure_in_the_share_also_refuses_those_who_were_still_queued_for_their_row",
    ),
    "second-wait": guard(
        "tracker/api/endpoint.py",
        "if not (self.idempotency_key and is_worth_another_wait(error)):",
        "if True:",
        f"{DEADLINES}::test_a_write_waits_again_for_a_holder_that_is_only_slow[direct-lock]",
        f"{DEADLINES}::test_a_write_waits_again_for_a_holder_that_is_only_slow[direct-statement]",
    ),
    "second-wait-needs-key": guard(
        "tracker/api/endpoint.py",
        "self.idempotency_key and is_worth",
        "is_worth",
        f"{DEADLINES}::test_any_other_wait_is_the_last[direct-keyless]",
    ),
    "no-second-wait-when-stuck": guard(
        "reviews/db/contention.py",
        " and not sql.rows(_ANY_STUCK, [limits.lock / 2])",
        "",
        f"{DEADLINES}::test_any_other_wait_is_the_last[direct-silent]",
        f"{DEADLINES}::test_any_other_wait_is_the_last[direct-foreign]",
    ),
    "own-share": guard(
        "tracker/server/parties.py",
        " if named in own else f",
        " if named else f",
        f"{ADMISSION}::test_a_stranger_never_waits_behind_the_company_that_it_names",
    ),
    "company-share": guard(
        "tracker/server/admission.py",
        'gates.append(self._gate(self._share, party, "writes"))',
        "pass",
        f"{ADMISSION}::test_a_company_takes_only_its_share",
    ),
    "heartbeat-threads": guard(
        "tracker/server/admission.py",
        'Pool("heartbeat", HEARTBEAT_THREADS)',
        'Pool("heartbeat", HEARTBEAT_THREADS - 1)',
        f"{ADMISSION}::test_health_and_heartbeats_queue_behind_nothing_else",
    ),
    "all-bodies": guard(
        "tracker/server/bodies.py",
        "while self._total > ALL_BODIES_LIMIT:",
        "while False:",
        "tests/server/test_bodies.py::test_bodies_count_until_they_are_answered_but_small_ones_never",
    ),
    "session-limits": guard(
        "reviews/db/internals.py",
        "keeps_plans | (self._deadlines.settings() if self._deadlines else {})",
        "keeps_plans",
        f"{DEADLINES}::test_a_lock_is_not_waited_for_past_its_deadline[direct]",
        f"{DEADLINES}::test_a_frozen_server_loses_its_locks_and_commits_nothing[direct]",
    ),
    "pooled-limits": guard(
        "reviews/db/internals.py",
        "elif self._deadlines and self.connection.is_pooled:",
        "elif False:",
        f"{DEADLINES}::test_a_lock_is_not_waited_for_past_its_deadline[pooled]",
        f"{DEADLINES}::test_a_frozen_server_loses_its_locks_and_commits_nothing[pooled]",
    ),
    "followers-checked": guard(
        "tracker/api/followers.py",
        "    except (Refusal, Error):\n        return False",
        "    except (Refusal, Error):\n        return True",
        "tests/server/test_trouble.py::test_followers_wake_together_but_not_one_whose_key_was_revoked",
    ),
    "claim-passes-over": guard(
        "reviews/actions/checkout.py",
        "db.waiting_for_locks(PATIENCE_SECONDS)",
        "db.waiting_for_locks(60)",
        f"{STUCK_ROWS}::test_claim_next_finds_work_behind_a_page_of_stuck_rows",
    ),
    "sweep-in-turns": guard(
        "reviews/actions/sweep.py",
        "dead.order_by(in_turns)",
        'dead.order_by("locked_at")',
        f"{STUCK_ROWS}::test_one_companys_many_lapses_do_not_fill_the_round",
    ),
    "search-in-company": guard(
        "reviews/queries/search.py",
        "[companies, *map(_lexemes, terms)]",
        "map(_lexemes, terms)",
        "tests/issues/test_search.py::test_no_search_looks_at_another_companys_comments",
    ),
    "alive-while-stopping": guard(
        "tracker/server/worker.py",
        "            await _keep_alive(fetcher, workers)",
        "            pass",
        "tests/server/test_worker.py::test_a_job_that_outlasts_a_graceful_stop_is_not_given_to_another",
    ),
}
