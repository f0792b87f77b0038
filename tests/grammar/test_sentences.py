"""A verdict is read to the end of its sentence, with its emoji."""

import textwrap

import pytest

from reviews.grammar.verdicts import Reading, read_verdict

TAKEN_BACK = [
    "/approve was my first thought, having read the change twice, but I really cannot approve it like this",
    "/approve the parser and the writer are in good shape and this can go in as soon as Kim has seen the migration",
    "/approve the change is small, e.g. the index, and I am happy with it provided the load test passes",
    "/lgtm for the docs and the tests and the new flag, but not for the migration",
    "/approve the code is neat and the tests are thorough. Still, do not merge this today",
    "/approve fine by me If the nightly run is green",
    "## Review: APPROVED for the most part and ready to go in unless the benchmark gets slower",
    "/approve ich habe mir alles angesehen und kann das so leider nicht freigeben",
]
STANDING = [
    "/approve the parser and the writer are in good shape, and I have no further concerns about the migration",
    "/approve Kim and I went through the whole change this morning and it does what the issue asks",
    "/approve ich habe mir alles angesehen und habe keine weiteren Anmerkungen dazu",
]


def wrappings(sentence):
    return {textwrap.fill(sentence, width) for width in range(25, len(sentence) + 1)}


@pytest.mark.parametrize("sentence", TAKEN_BACK)
def test_no_wrapping_hides_the_end_of_a_sentence(sentence):
    assert [text for text in wrappings(sentence) if read_verdict(text).outcome] == []


@pytest.mark.parametrize("sentence", STANDING)
def test_no_wrapping_spoils_an_approval(sentence):
    assert [text for text in wrappings(sentence) if not read_verdict(text).outcome] == []


@pytest.mark.parametrize(
    "text",
    [
        "I am afraid I cannot\n/approve",
        "I am not going to\n/approve this",
        "Das kann ich nicht\n/approve",
        "If the build is green, then\n/approve",
        "If the build is green\n/approve",
        "Lo siento, no puedo\n/approve",
        "Once that is fixed I will\n/approve",
        "/approve I would love to but I\ncan't",
        "/approve the change to\nThe Parser only if it builds",
        "/approve\nnot yet",
        "/approve\nActually, no.",
        "/approve\nnoch nicht",
        "/approve\nwenn die Tests grün sind",
        "/approve,\nbut not the migration",
        "/approve\nbut not the migration",
        "/approve\n:-1:",
        "/approve fine\n" + "and fine\n" * 200 + "unless it is slow",
        "/approve Fine.\n" + "It is fine.\n" * 200 + "Do not merge.",
        "kind: review\ndecision: approved\nif the build is green",
    ],
    ids=lambda text: text[:40],
)
def test_the_lines_around_an_approval_can_stop_it(text):
    assert read_verdict(text).outcome is None


@pytest.mark.parametrize(
    "text",
    [
        "/approve Good work.\nWhen the cache is cold it is slower, which is fine.",
        "/approve thanks\nThe old code hung if the queue was empty.",
        "/approve\nGuests cannot approve any more, as intended.",
        "/approve\nGut. Der alte Code hing, wenn die Liste leer war.",
        "## Review: APPROVED\nNo race is left, even if two workers start at once.",
        "## Review: APPROVED with nits\nRename the flag when you next touch it.",
        "I looked for a leak and could not find one\n/approve",
        "All good, so I will\n/approve",
        "If it gets slow, add an index\n/approve",
        "Всё хорошо, тесты не падают\n/approve",
        "/approve looks good\nTested when offline too",
        "/approve\nDon't forget to merge the docs too.",
        "Nothing left to do\n/approve",
    ],
)
def test_a_separate_sentence_is_only_a_remark(text):
    assert read_verdict(text) == Reading("approved")


@pytest.mark.parametrize(
    "emoji", ["👎", "👎🏽", ":-1:", ":thumbsdown::skin-tone-3:", ":X:", ":no_entry_sign:", "🙅‍♀️", "🛑", "✖️", "⏳", "❓"]
)
def test_an_emoji_can_stop_an_approval(emoji):
    for text in f"/approve {emoji}", f"/lgtm nice try {emoji}", f"## Review: {emoji} APPROVED", f"/approve{emoji}":
        assert read_verdict(text).outcome is None, text


@pytest.mark.parametrize("emoji", ["👍", ":+1:", ":tada:", ":white_check_mark:", "🚀", ":shipit:", ":)"])
def test_a_glad_emoji_does_not(emoji):
    assert read_verdict(f"/approve {emoji}") == Reading("approved")
