"""The checker names each way in which trouble can spread, and excuses only what a fault explains."""

import pytest

from benchmarks.faults.history import BROKEN, TIMED_OUT, Attempt, Fault, Operation
from tests.faults.histories import Story

HELD = Fault("held issue", 100, 126, lifted=125, company="acme")
FROZEN_SERVER = Fault("frozen server", 100, 126, lifted=125, servers=(0,))
FROZEN_JOBS = Fault("frozen job worker", 100, 126, lifted=125)
FROZEN_DATABASE = Fault("frozen database", 100, 126, database_back=125, lifted=125)
CUT = Fault("cut sweeps", 100, 126, lifted=125)


@pytest.fixture
def story():
    return Story()


def under(fault):
    story = Story()
    story.history.faults += [fault] if fault else []
    return story


def probe(story, kind, attempt, run=None):
    story.history.probes.append(Operation(kind, "bystander", [attempt], attempt.status, run=run))


def answered(story, by, *attempts):
    """A write that succeeds in the end, after these attempts."""
    story.told(by, "comment", attempts=[*attempts, Attempt(200, 201, 200, server=1)])


class TestBystanders:
    def lapse(self, story, *, beating=True):
        run = story.run("bystander-1", lease=15)
        probe(story, "heartbeat", Attempt(100, 100.1, 200 if beating else BROKEN, server=0), run)
        story.run(run, status="timed_out")

    @pytest.mark.parametrize("fault", [None, HELD, CUT, Fault("server", 100, 126), Fault("postgresql", 80, 99, 90)])
    def test_a_lease_lost_while_the_database_is_there(self, fault):
        self.lapse(story := under(fault))
        assert story.broke("Bystanders keep their leases", "lost its lease at 116.000")

    def test_a_lease_lost_in_an_outage_is_excused(self):
        self.lapse(story := under(FROZEN_DATABASE))
        assert story.violations() == {}

    def test_a_run_that_never_got_a_heartbeat_through_is_not_judged(self, story):
        self.lapse(story, beating=False)
        assert story.violations() == {}

    @pytest.mark.parametrize("status", [500, 503])
    def test_a_heartbeat_that_fails_for_no_reason(self, story, status):
        probe(story, "heartbeat", Attempt(100, 101, status, server=0))
        assert story.broke("No server error", str(status))


@pytest.mark.parametrize(
    ("by", "attempt", "expected"),
    [
        ("ann", Attempt(110, 113, 503), []),
        ("ann", Attempt(120, 135, 503), []),
        ("rival", Attempt(110, 113, 503), ["No server error"]),
        ("ann", Attempt(128, 129, 503), ["No server error"]),
        ("ann", Attempt(110, 113, 500), ["No server error"]),
        ("ann", Attempt(110, 121, 503), ["A held row fails fast"]),
        ("ann", Attempt(101, 125.1, 200), ["A held row fails fast"]),
        ("rival", Attempt(101, 125.1, 200), ["A held row fails fast"]),
    ],
)
def test_a_held_row_fails_only_its_company_and_quickly(by, attempt, expected):
    answered(story := under(HELD), by, attempt)
    assert list(story.violations()) == expected


class TestTwin:
    @pytest.mark.parametrize(
        ("attempt", "expected"),
        [
            (Attempt(110, 114, 503, server=1), []),
            (Attempt(101, 125.1, 503, server=0), []),
            (Attempt(116, 118, 503, server=1), ["No server error"]),
            (Attempt(101, 120, 200, server=1), ["The twin serves"]),
            (Attempt(128, 129, 503, server=0), ["No server error"]),
        ],
    )
    def test_a_twin_that_takes_some_writes(self, attempt, expected):
        story = under(FROZEN_SERVER)
        answered(story, "ann", Attempt(101, 102, 200, server=1))
        answered(story, "ann", attempt)
        assert list(story.violations()) == expected

    def test_a_twin_that_takes_none(self):
        answered(story := under(FROZEN_SERVER), "ann", Attempt(101, 103, 503, server=1))
        assert story.broke("The twin serves", "25.0 s into")

    @pytest.mark.parametrize(("began", "expected"), [(114, []), (116, ["No server error"])])
    def test_the_locks_of_a_frozen_job_worker_go_as_soon(self, began, expected):
        answered(story := under(FROZEN_JOBS), "ann", Attempt(began, began + 2, 503, server=0))
        assert list(story.violations()) == expected


class TestHealth:
    @pytest.mark.parametrize(
        ("fault", "attempt", "words"),
        [
            (FROZEN_DATABASE, Attempt(101, 110, 503, server=0), "took 9.0 s"),
            (FROZEN_DATABASE, Attempt(115, 116, 200, server=0), "was 200 while the database was frozen"),
            (HELD, Attempt(101, 131, TIMED_OUT, server=0), "ended with -1"),
            (HELD, Attempt(101, 102, 503, server=0), "was 503 while the database was there"),
            (FROZEN_JOBS, Attempt(101, 110, 200, server=0), "took 9.0 s"),
            (Fault("server", 100, 110, servers=(0,)), Attempt(101, 102, BROKEN, server=1), "ended with 0"),
            (None, Attempt(101, 102, 500, server=0), "ended with 500"),
        ],
    )
    def test_a_live_server_that_does_not_say_how_it_is(self, fault, attempt, words):
        probe(story := under(fault), "health", attempt)
        assert story.broke("Health answers", words)

    @pytest.mark.parametrize(
        ("fault", "attempt"),
        [
            (FROZEN_DATABASE, Attempt(101, 106, 503, server=0)),
            (Fault("server", 100, 110, servers=(0,)), Attempt(101, 102, BROKEN, server=0)),
        ],
    )
    def test_what_a_fault_explains(self, fault, attempt):
        probe(story := under(fault), "health", attempt)
        assert story.violations() == {}


@pytest.mark.parametrize(
    ("fault", "bystander", "noticed", "expected"),
    [
        (CUT, "acme", 125, ["A stuck sweep is replaced"]),
        (FROZEN_JOBS, "acme", 125, ["A stuck sweep is replaced"]),
        (HELD, "acme", 125, ["A stuck sweep is replaced"]),
        (CUT, "acme", 120, []),
        (FROZEN_DATABASE, "acme", 125, []),
        (HELD, "other", 125, []),
    ],
)
def test_a_dead_lock_that_lies_through_a_hang(fault, bystander, noticed, expected):
    story = under(fault)
    story.history.bystander = bystander
    story.checkout(story.run("dev-1", lease=2.5))
    story.now = noticed
    story.commit(None, "issue.lock_reaped", lock=story.lock(None))
    assert list(story.violations()) == expected
