from hypothesis import given, settings
from hypothesis import strategies as st

from reviews.grammar.mentions import read_mentions
from reviews.grammar.verdicts import read_verdict

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
VERDICTS = ["/approve", "/request-changes", "## Review: APPROVED", "kind: review\ndecision: approved"]
MARKUP = [*"\n\r\t >-*_~`[]()<|#!&\\@:\0\ufeff\u200b\u00a0", "\n\n", "```", "~~", "<div>", "</div>", "<!--", "-->"]
WORDS = ["if", "not", "Kim wrote:", "@Dev", "|-|", "1. ", "[a]: b"]
markdown = st.lists(st.sampled_from(MARKUP + WORDS + VERDICTS) | st.text(max_size=3), max_size=25).map("".join)
verdict = st.sampled_from(VERDICTS)


def outcome(text):
    reading = read_verdict(text)
    return reading and reading.outcome


def lines(text):
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


@seeded
@given(markdown)
def test_any_text_gets_an_outcome_or_a_hint_or_neither(text):
    reading = read_verdict(text)
    assert reading is None or bool(reading.outcome) != bool(reading.hint)


@seeded
@given(markdown, verdict, st.sampled_from(["> ", ">> ", "    ", "- > "]))
def test_quoted_or_indented_text_never_decides_or_mentions(text, form, prefix):
    quoted = "\n".join(prefix + line for line in lines(f"{text}\n\n{form}\n\n@Dev"))
    assert outcome(quoted) is None
    assert not read_mentions(quoted).has_plain


@seeded
@given(markdown, verdict, st.sampled_from(["`" * 99, "-----Original Message-----", "<details>\n"]))
def test_nothing_decides_below_an_opener_that_is_never_closed(text, form, opener):
    assert outcome(f"{opener}\n{text}\n\n{form}") is None


@seeded
@given(markdown)
def test_nothing_below_a_request_for_changes_turns_it_into_an_approval(text):
    assert outcome(f"/request-changes\n\n{text}\n\n/approve") != "approved"


@seeded
@given(markdown, st.sampled_from(["\r\n", "\r"]))
def test_line_endings_and_a_byte_order_mark_change_nothing(text, ending):
    assert outcome("\ufeff" + ending.join(["Hello", "", *lines(text)])) == outcome(f"Hello\n\n{text}")
