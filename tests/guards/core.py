"""The guards of locks, reviews and forge verdicts, by the promise that each keeps."""

from tests.guards.guard import guard

OWNERSHIP, DECIDING, TRANSACTION = (
    "reviews/locks/ownership.py",
    "reviews/stages/voting.py",
    "reviews/issues/transaction.py",
)
FENCE = "tests/ownership/test_fence.py"
CONTROLS = "tests/ownership/test_negative_controls.py"
CHECKOUT = "tests/ownership/test_checkout.py"
CLAIMS = "tests/ownership/test_review_claims.py"
RACES = "tests/ownership/test_races.py"
DECIDERS = "tests/stages/test_deciders.py"
SUBMISSION = "tests/stages/test_submission.py"
ESCALATION = "tests/stages/test_escalation.py"
WITHDRAWALS = "tests/stages/test_withdrawals.py"
INTERESTS = "tests/stages/test_conflicts_of_interest.py"
HISTORIES = "tests/stages/test_state_machine.py"
COVERAGE, LOOKUPS = "tests/webhooks/test_coverage.py", "tests/webhooks/test_lookups.py"
RETRACTIONS, RENAMES = "tests/webhooks/test_retractions.py", "tests/webhooks/test_renames.py"
RECOVERIES = "tests/runs/test_recoveries.py"
OUTAGES = "tests/server/test_outages.py::test_losing_the_database_at_any_moment_is_a_503_and_a_retry_succeeds"
CASCADE_RACES = "tests/cascades/test_races.py"
ENTERING = f"{CASCADE_RACES}::test_entering_a_workspace_and_deleting_it_exclude_each_other"
TWO_EDITS = "tests/desk/test_forms.py::test_of_two_edits_to_stages_at_one_moment_the_second_is_refused"
SIBLING = f"{FENCE}::test_sibling_is_refused_and_changes_nothing"
CALL_FENCE = "ownership.assert_pending_review_run_ownership(write)"


GUARDS = {
    # 1. One holder
    "free-lock-in-update": guard(
        OWNERSHIP,
        " AND run_id IS NOT DISTINCT FROM %(instead_of)s",
        "",
        f"{RACES}::test_racing_checkouts_have_one_winner",
    ),
    "pin-in-update": guard(
        OWNERSHIP,
        "AND %(agent)s IN (issue.pinned_agent_id, issue.assignee_agent_id)",
        "",
        f"{CLAIMS}::test_update_itself_asserts_the_pin_and_the_stage[pin]",
        f"{CLAIMS}::test_only_the_pinned_participant_or_the_assignee_claims_a_review",
    ),
    "stage-in-update": guard(
        OWNERSHIP,
        "AND issue.opening_id = %(opening)s",
        "",
        f"{CLAIMS}::test_update_itself_asserts_the_pin_and_the_stage[stage]",
    ),
    "checkout-owner": guard(
        OWNERSHIP,
        "if write.actor.agent_id and not write.holds_lock:",
        "if False:",
        f"{CHECKOUT}::test_only_the_holder_writes_work_in_progress[edit]",
        f"{CHECKOUT}::test_only_the_holder_writes_work_in_progress[document]",
        f"{CHECKOUT}::test_only_the_holder_writes_work_in_progress[release]",
    ),
    "issue-row-lock": guard(
        TRANSACTION,
        "with_lock.select_for_update(no_key=True, skip_locked=skip_locked)",
        "with_lock",
        f"{RACES}::test_stand_in_who_waited_does_not_decide_the_next_stage",
        f"{RACES}::test_approval_that_waited_does_not_submit_returned_work",
    ),
    "unconfirmed-recovery": guard(
        "reviews/locks/recoveries.py",
        "        if recovery.needs_confirmation:",
        "        if False:",
        f"{RECOVERIES}::test_with_confirm_every_way_to_the_lock_is_refused",
    ),
    # 2. A run that is not live changes no issue
    "lease": guard(
        "reviews/core/liveness.py",
        "if not run.is_live(now):",
        "if False:",
        "tests/runs/test_runs.py::test_run_that_is_not_live_changes_nothing",
    ),
    "run-row-lock": guard(
        "reviews/core/liveness.py",
        ".select_for_update(no_key=True)",
        "",
        f"{RACES}::test_write_that_waited_sees_the_cancel",
        f"{RACES}::test_clock_is_read_after_the_wait",
        f"{RACES}::test_reaper_that_waited_sees_the_renewed_lease",
    ),
    "clock-after-lock": guard(
        "reviews/db/sql.py",
        'f"SELECT found.*, clock_timestamp() FROM ({self._plan[0]}) AS found"',
        'self._plan[0].replace(" FROM ", ", clock_timestamp() FROM ", 1)',
        f"{RACES}::test_clock_is_read_after_the_wait",
    ),
    "pause-lock": guard(
        "reviews/actions/runs.py",
        "Agent.objects.select_for_update(no_key=True)",
        "Agent.objects",
        f"{RACES}::test_run_opened_during_a_pause_does_not_outlive_it",
    ),
    "token-after-resume": guard(
        "reviews/core/liveness.py",
        "if actor.token_hash and actor.token_hash != bytes(run.token_hash):",
        "if False:",
        f"{CASCADE_RACES}::test_a_report_that_a_resume_overtakes_does_not_touch_the_new_process",
    ),
    # 3. The fence
    "fence": guard(OWNERSHIP, "and actor.run_id != holder.id", "and False", FENCE, passes=(CONTROLS,)),
    "fence-on-decisions": guard(
        DECIDING,
        CALL_FENCE,
        "pass",
        f"{SIBLING}[patch_approve]",
        f"{SIBLING}[decision_reject]",
        f"{SIBLING}[comment_approve]",
    ),
    "fence-on-patch": guard("reviews/issues/editing.py", CALL_FENCE, "pass", f"{SIBLING}[patch_same_status]"),
    "fence-on-release": guard("reviews/actions/checkout.py", CALL_FENCE, "pass", f"{SIBLING}[release]"),
    "fence-on-documents": guard("reviews/actions/documents.py", CALL_FENCE, "pass", f"{SIBLING}[document]"),
    "sibling-claim": guard(
        DECIDING,
        "ownership.assert_no_sibling_claimed_review(write)",
        "pass",
        f"{CLAIMS}::test_siblings_of_a_drifted_participant_are_kept_apart_by_the_claim",
    ),
    # 4. No over-fencing
    "only-the-assignee-is-fenced": guard(
        OWNERSHIP,
        "and actor.agent_id == issue.assignee_agent_id",
        "",
        f"{CONTROLS}::test_person_decides_past_the_lock",
        f"{CONTROLS}::test_manager_decides_past_the_lock",
        f"{CONTROLS}::test_delegated_peer_decides_past_the_lock",
        f"{CONTROLS}::test_drifted_participant_decides_past_the_assignees_lock",
    ),
    "only-the-assignees-lock-fences": guard(
        OWNERSHIP,
        "and holder.agent_id == issue.assignee_agent_id",
        "",
        f"{CONTROLS}::test_assignee_writes_documents_past_the_drifted_participants_lock",
    ),
    # 5. One decision per seat
    "spent-seat": guard(
        DECIDING,
        "if standing.seat and any(",
        "if False and any(",
        f"{DECIDERS}::test_nobody_fills_two_seats_and_no_seat_is_filled_twice",
    ),
    "bound-opening": guard(
        DECIDING,
        "if has_closed:",
        "if False:",
        "tests/stages/test_revisions.py::test_new_revision_restarts_a_pending_review",
        f"{RACES}::test_stand_in_who_waited_does_not_decide_the_next_stage",
        f"{DECIDERS}::test_request_that_queued_while_the_stage_opened_decides_nothing",
    ),
    "second-stage": guard(
        DECIDING, "if not named and given", "if False and given", f"{DECIDERS}::test_retry_never_passes_the_next_stage"
    ),
    "idempotency-lock": guard(
        "reviews/actions/idempotency.py",
        'db.lock_names(f"idempotency:{id}")',
        "pass",
        f"{RACES}::test_retry_that_arrives_before_the_first_has_committed_gets_its_reply",
    ),
    # 6. No bypass
    "self-review": guard(
        "reviews/core/authority.py",
        "if decider and decider.id in issue.author_ids:",
        "if False:",
        f"{SUBMISSION}::test_each_kind_of_work_makes_an_author",
        "tests/stages/test_state_machine.py",
    ),
    "protected-policy": guard(
        "reviews/stages/policy_edits.py",
        "new = policies.only_adding(old, new)",
        "pass",
        "tests/stages/test_policies.py::test_only_an_admin_removes_or_alters_a_stage",
    ),
    "understaffed-stage": guard(
        "reviews/stages/transitions.py",
        "rules.understaffed(voted_on, issue.author_ids)",
        "None",
        f"{SUBMISSION}::test_any_understaffed_stage_refuses_the_submission_whole",
    ),
    "new-revision": guard(
        "reviews/issues/editing.py",
        "transitions.restart(write, Upset.REVISED)",
        "pass",
        "tests/stages/test_revisions.py::test_new_revision_restarts_a_pending_review",
    ),
    "withdrawn-vote": guard(
        "reviews/stages/withdrawals.py",
        "transitions.take_back(write, votes)",
        "pass",
        f"{WITHDRAWALS}::test_withdrawn_approval_does_not_fill_the_quorum",
        f"{WITHDRAWALS}::test_passed_stage_opens_again_and_other_votes_stand",
        HISTORIES,
    ),
    "withdrawer": guard(
        "reviews/stages/withdrawals.py",
        "authority.may_withdraw(actor, issue, vote)",
        "True",
        f"{WITHDRAWALS}::test_only_the_voter_or_an_admin_withdraws",
    ),
    "fence-on-withdrawal": guard(
        "reviews/stages/withdrawals.py",
        CALL_FENCE,
        "pass",
        f"{WITHDRAWALS}::test_sibling_of_the_holder_is_fenced_from_withdrawing",
    ),
    "agent-withdraws-first": guard(
        DECIDING,
        "Outcome.CHANGES_REQUESTED and write.actor.user_id",
        "Outcome.CHANGES_REQUESTED",
        f"{WITHDRAWALS}::test_agent_must_withdraw_before_it_objects",
    ),
    "submitted-document": guard(
        "reviews/actions/documents.py",
        "if changes_the_work:",
        "if False:",
        "tests/stages/test_submitted_documents.py::test_reviewer_who_rewrites_the_plan_is_its_author",
        "tests/stages/test_submitted_documents.py::test_page_that_showed_the_old_plan_approves_nothing",
    ),
    "reviser-stands-in": guard(
        "reviews/core/authority.py",
        "if decider.id in issue.reviser_ids and stage.seats:",
        "if False:",
        f"{INTERESTS}::test_person_who_set_the_revision_neither_stands_in_nor_names_a_stand_in",
        HISTORIES,
    ),
    "chosen-judge": guard(
        "reviews/policy/rules.py",
        " | {*issue.reviser_ids, *issue.arranger_ids}",
        "",
        f"{INTERESTS}::test_stage_never_escalates_to_someone_who_arranged_it",
        HISTORIES,
    ),
    "contradiction": guard(
        DECIDING,
        "if ballot.reason.disagrees:",
        "if False:",
        "tests/stages/test_verdict_comments.py::test_decision_whose_comment_disagrees_is_refused_whole",
    ),
    "former-holder": guard(
        "reviews/core/authority.py",
        "decider.id in seat.former_ids",
        "False",
        "tests/stages/test_delegation.py::test_pinned_person_hands_on_and_cannot_then_stand_in",
    ),
    # 7. No silent stall
    "reap": guard(
        OWNERSHIP,
        "if holder and not holder.is_live(write.now):",
        "if False:",
        f"{CONTROLS}::test_sibling_decides_once_the_holder_is_gone[lapse]",
        f"{RECOVERIES}::test_lapse_is_noticed_with_nobody_asking",
    ),
    "escalation": guard(
        "reviews/actions/sweep.py",
        "        _unstall_review(write)",
        "",
        f"{ESCALATION}::test_paused_participants_are_passed_over_at_opening_and_mid_stage",
        f"{ESCALATION}::test_escalation_avoids_an_author_if_there_is_a_choice",
    ),
    "cycle-lock": guard(
        TRANSACTION, "if changes_graph:", "if False:", f"{RACES}::test_two_requests_cannot_close_a_cycle_together"
    ),
    "last-blocker-lock": guard(
        "reviews/issues/wakes.py",
        "db.lock_names(",
        "print(",
        f"{RACES}::test_last_two_blockers_closing_together_still_wake",
    ),
    # 8. Nothing acknowledged is lost
    "one-transaction": guard(
        TRANSACTION,
        "with transaction.atomic():",
        "with __import__('contextlib').nullcontext():",
        "tests/work/test_feed.py::test_change_is_undone_if_what_follows_it_cannot_be_written[jobs]",
    ),
    "numbering-after-commit": guard(
        "reviews/queries/feed.py",
        "SET position = numbered.position",
        "SET position = event.id",
        "tests/work/test_feed.py::test_event_that_commits_late_is_not_skipped",
    ),
    "lost-connection-is-an-outage": guard(
        "reviews/db/internals.py",
        "if self.needs_rollback and self.connection.closed:",
        "if False:",
        f"{OUTAGES}[checkout_refused_after_a_reap-without_a_word]",
    ),
    "stale-policy": guard("reviews/policy/policies.py", "if seen != current:", "if False:", TWO_EDITS),
    "source-lock": guard(
        "reviews/actions/deliveries.py",
        " FOR SHARE",
        "",
        "tests/webhooks/test_sources.py::test_a_delivery_and_the_deletion_of_its_source_take_turns",
    ),
    "journal-turn": guard(
        "reviews/workspaces/journaling.py",
        "id=journal_id, turn=turn, ",
        "id=journal_id, ",
        f"{CASCADE_RACES}::test_workers_that_get_the_same_job_make_one_call",
    ),
    "subtree-lock": guard(
        "reviews/cascades/subtree.py",
        "        lock_rows(unlocked)\n",
        "",
        f"{CASCADE_RACES}::test_a_write_just_before_a_cancel_is_caught_and_one_just_after_is_refused",
    ),
    "delete-fence": guard(
        "reviews/actions/yielding.py",
        "    _require_workspace_intact(run)\n",
        "",
        f"{CASCADE_RACES}::test_a_yield_and_the_delete_have_exactly_one_winner",
    ),
    "cleanup-attempt": guard(
        "reviews/workspaces/cleanup.py",
        "if (run.cleanup_attempt, run.cleanup_state) != (attempt, Run.CleanupState.WAITING):",
        "if False:",
        "tests/cascades/test_cleanup.py::test_a_superseded_attempt_marks_nothing",
    ),
    "workspace-lock": guard(
        "reviews/workspaces/occupancy.py",
        'db.lock_names(f"workspaces:{company_id}")',
        "pass",
        *(f"{ENTERING}[{way_in}]" for way_in in ("new run", "edit", "create")),
    ),
    # 9. Companies are sealed
    "sealed-lookups": guard(
        "reviews/queries/lookups.py",
        "if found and found[0].company_id in actor.roles:",
        "if found:",
        "tests/api/test_every_route.py::test_every_route_is_sealed_between_companies",
    ),
    # 10. An approval counts only for what was read
    "read-before-counting": guard(
        "reviews/forges/dispatch.py",
        "must_wait = threads.can_be_read(thread)",
        "must_wait = False",
        f"{LOOKUPS}::test_a_verdict_after_a_lost_push_does_not_pass_the_old_commit",
    ),
    "read-before-green": guard(
        "tracker/jobs/forges.py",
        "if turns_green or forge_named",
        "if forge_named",
        f"{LOOKUPS}::test_nothing_turns_green_on_old_news",
    ),
    "whole-commit-id": guard(
        "reviews/issues/abbreviations.py",
        "whole_revision(issue).lower() == commit.lower()",
        "same_commit(issue.revision, commit)",
        f"{COVERAGE}::test_an_abbreviation_that_was_approved_with_no_head_known_covers_no_commit",
    ),
    "new-target": guard(
        "reviews/forges/targets.py",
        "transitions.void_approvals(write, Upset.RETARGETED)",
        "pass",
        f"{COVERAGE}::test_a_new_target_restarts_the_review_once",
    ),
    "second-pull-request": guard(
        "reviews/forges/threads.py",
        "transitions.void_approvals(write, Upset.RELINKED)",
        "pass",
        f"{COVERAGE}::test_a_second_pull_request_at_the_same_commit_restarts_the_review",
    ),
    "readers-pull-request": guard(
        "tracker/webhooks/providers/hub_shapes.py",
        ' or head.ref.startswith("refs/pull/")',
        "",
        f"{COVERAGE}::test_a_readers_pull_request_on_gitea_neither_links_itself_nor_turns_green",
    ),
    "worst-status": guard(
        "reviews/forges/postings.py",
        "return min(postings,",
        "return max(postings,",
        "tests/webhooks/test_postings.py::test_a_commit_shows_the_worst_state_of_its_open_pull_requests",
    ),
    "retraction-remembered": guard(
        "reviews/forges/retractions.py",
        "if any(written_at <= each.up_to for each in remembered):",
        "if False:",
        f"{RETRACTIONS}::test_it_may_arrive_before_its_approval",
    ),
    "same-repository": guard(
        "reviews/forges/lookups.py",
        'if thread.repository_id and found.repository_id not in ("", thread.repository_id):',
        "if False:",
        f"{RENAMES}::test_an_answer_from_another_repository_is_not_believed",
    ),
    "forge-pause": guard(
        "tracker/webhooks/client.py",
        "await sync_to_async(pacing.pause)(row, wait)",
        "pass",
        "tests/webhooks/test_pacing.py::test_a_source_that_was_told_to_wait_makes_no_call_of_any_kind",
    ),
}
