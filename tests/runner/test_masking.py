import random

import pytest

from tracker.client.durations import seconds_in
from tracker.client.text import WithoutEscapes
from tracker.runner.masking import Masker, secrets_in
from tracker.runner.pacing import Pacing

ENVIRONMENT = {
    "OPENAI_API_KEY": "s3cr3t value/+",
    "LONGER_TOKEN": "s3cr3t value/+ and more",
    "db_password": 'pä"ssword',
    "SSH_PRIVATE_KEY": "-----BEGIN-----\r\nAAAAB3NzaC1yc2E\n-----END-----\n",
    "DATABASE_URL": "postgres://app:hunter%402@db/shop",
    "SSH_AUTH_SOCK": "/dev/null",
    "MAX_TOKENS": "100000",
    "KEYBOARD": "qwerty",
    "USE_AUTH": "true",
}
PRINTED = {
    "s3cr3t value/+, s3cr3t value/+ and more.": "***, ***.",
    "?key=s3cr3t%20value%2F%2B&": "?key=***&",
    '{"password": "p\\u00e4\\"ssword"} pä"ssword': '{"password": "***"} ***',
    "AAAAB3NzaC1yc2E\n": "***\n",
    "postgres://app:hunter%402@db/shop hunter@2": "postgres://app:***@db/shop ***",
    f"Bearer baton_run_{'x-' * 22} ghp_{'A1' * 18}\n": "Bearer *** ***\n",
    f"\x1b[32msk-{'a' * 20}\x1b[0m s3\x1b[01;31m\x1b[Kcr3t\x1b[m value/+": "*** ***",
    f'"x\\nsk-{"a" * 20}"': '"x\\n***"',
    "\x1b]0;title\x07a\r\n\x1b]8;;link\x1b\\b\x1b(B\x1b[?25l\x1b": "a\r\nb\x1b",
    "/dev/null 100000 qwerty true a-task-with-a-very-long-name s3cr3t": None,
}


@pytest.mark.parametrize("printed", PRINTED)
def test_secrets_are_masked_however_the_output_is_cut(printed):
    cutting = random.Random(1)
    for longest in 1, 3, 9, 1_000:
        masker, rest, masked = Masker(secrets_in(ENVIRONMENT)), printed, ""
        text = WithoutEscapes()
        while rest:
            size = cutting.randint(1, longest)
            masked, rest = masked + masker.mask(text.take(rest[:size])), rest[size:]
        assert masked + masker.mask(text.take("", final=True), final=True) == (PRINTED[printed] or printed)


def test_a_line_that_has_not_ended_is_not_held_back():
    assert Masker(secrets_in(ENVIRONMENT)).mask("Thinking...") == "Thinking..."


def test_lengths_of_time():
    assert list(map(seconds_in, ["90", "90s", " 1.5M ", "1h 30m", "2 d"])) == [90, 90, 90, 5_400, 172_800]
    for wrong in "", "0", "-1s", "1,5m", "5ms", "1h30", "soon", "1e9", "1..2":
        with pytest.raises(ValueError, match="not a length of time"):
            seconds_in(wrong)


def test_pauses_double_while_failures_spread_and_end_with_progress(monkeypatch):
    clock, pacing = [0], Pacing(100)
    monkeypatch.setattr("tracker.runner.pacing.now", lambda: clock[0])

    def later(pause):
        clock[0] += pause
        return pause

    assert [later(pacing.note_failure(issue)) for issue in "aabbc"] == [0, 0, 100, 200, 300]
    pacing.note_progress()
    assert [pacing.note_failure("d"), pacing.note_outage(), pacing.note_outage()] == [0, 100, 0]
    assert Pacing(0).note_outage() == 1
