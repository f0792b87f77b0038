"""The guards that keep a leaver out, a login with its owner, and a successor from their own work."""

from tests.guards.guard import guard

LEAVING, RESETS = "tests/people/test_leaving.py::test_", "tests/people/test_resets.py::test_"
SUCCESSORS, SIGN_ON = "tests/people/test_successors.py::test_", "tests/people/test_sign_on.py::test_"

GUARDS = {
    "leaver-sessions": guard(
        "reviews/staffing/logins.py",
        "    give_password(person, None)\n",
        "",
        f"{LEAVING}deactivation_ends_sessions_whoever_switches_the_login_on_again",
    ),
    "leaver-keys": guard(
        "reviews/staffing/logins.py",
        "keys.update(revoked_at=Now())",
        "pass",
        f"{LEAVING}removal_from_the_last_company_ends_everything_for_good",
    ),
    "login-reuse": guard(
        "reviews/staffing/admission.py",
        "if doubt and not confirmed:",
        "if False:",
        f"{LEAVING}removal_from_one_company_leaves_the_others",
    ),
    "reset-rechecked": guard(
        "reviews/actions/resets.py",
        "authority.require_login_manager(Actor.for_person(reset.maker), reset.person)",
        "pass",
        f"{RESETS}a_link_that_is_used_as_the_person_joins_another_company",
    ),
    "sign-on-issuer": guard(
        "reviews/actions/sign_ons.py",
        "sign_ons__issuer=account.issuer, ",
        "",
        f"{SIGN_ON}only_the_issuer_and_the_subject_name_a_login",
    ),
    "successor-own-work": guard(
        "reviews/stages/seats.py",
        "if is_at_work or to.id in rules.unfit_to_judge(issue, ()):",
        "if False:",
        f"{SUCCESSORS}whoever_set_the_revision_gets_no_seat",
    ),
    "former-identity": guard(
        "reviews/queries/checks.py",
        " | Q(Exists(former))",
        "",
        f"{SUCCESSORS}a_retired_authors_check_result_still_does_not_count",
    ),
}
