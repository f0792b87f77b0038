"""The guards that keep a slow or failing server's trouble with its company, and mail to those who need it."""

from tests.guards.guard import guard

FAIRNESS, MENDING, MAIL = "tests/webhooks/test_fairness.py", "tests/webhooks/test_mending.py", "tests/desk/test_mail.py"

GUARDS = {
    "company-forge-share": guard(
        "tracker/webhooks/client.py",
        ", _company_shares.take(source.company_id)",
        "",
        f"{FAIRNESS}::test_many_slow_forges_share_their_companys_room",
    ),
    "refused-backlog": guard(
        "tracker/jobs/subscriptions.py",
        "if (now := time.monotonic()) >= self.next_probe:",
        "if now := time.monotonic():",
        f"{FAIRNESS}::test_a_refused_backlog_is_paced_and_its_companys_other_receiver_is_not",
    ),
    "overtaken-attempt": guard(
        "reviews/actions/subscriptions.py",
        " or not this_attempt.exists()",
        "",
        f"{MENDING}::test_the_late_answer_of_a_former_address_changes_nothing",
    ),
    "old-secret-ends": guard(
        "reviews/models/signing.py",
        " and end > moment",
        "",
        f"{MENDING}::test_both_secrets_sign_until_the_old_one_ends",
    ),
    "mailed-once": guard(
        "tracker/jobs/mail.py",
        " and not _was_told(event, person)",
        "",
        f"{MAIL}::test_everyone_whose_vote_is_needed_is_told_once",
    ),
}
