from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from reviews.forges.events import NO_COMMIT
from reviews.forges.heads import Head, after_push
from reviews.forges.urls import parse_thread_url
from reviews.policy.commits import same_commit

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
SPELLINGS = {
    "github.com/acme/app#12": [
        "https://github.com/acme/app/pull/12",
        "https://github.com/acme/app/pull/12/",
        "https://github.com/acme/app/pull/12/files?w=1#diff-1",
        "HTTP://WWW.GitHub.com:80/Acme/App/PULL/12#issuecomment-5",
        " <github.com/acme/app/pull/12.diff>\n",
        "https://me:token@github.com/acme/app/issues/12",
    ],
    "gitlab.com/acme/team/app!12": [
        "https://gitlab.com/acme/team/app/-/merge_requests/12/diffs",
        "https://gitlab.com/acme/team/app/merge_requests/12#note_4",
    ],
    "gitlab.com/acme/team/app#12": [
        "https://gitlab.com/acme/team/app/-/issues/12",
        "https://gitlab.com/acme/team/app/-/work_items/12",
    ],
    "localhost:3000/git/acme/app#12": ["http://localhost:3000/git/acme/app/pulls/12/commits/abc"],
    "github.com/issues/3#12": ["https://github.com/issues/3/pull/12"],
    "gitlab.com/a/b/issues/3!12": ["https://gitlab.com/a/b/issues/3/-/merge_requests/12"],
}


@pytest.mark.parametrize(("key", "pasted"), [(key, url) for key, urls in SPELLINGS.items() for url in urls])
def test_every_spelling_of_a_url_has_one_key(key, pasted):
    parsed = parse_thread_url(pasted)
    assert parsed.key == parse_thread_url(parsed.url).key == key
    assert "token" not in parsed.url


@pytest.mark.parametrize(
    "pasted",
    [
        *("", "https://github.com/acme/app", "https://github.com/acme/app/pull/12x", "https://[/a/b/pull/1"),
        *("javascript://github.com/a/b/pull/1", "https://a\x00b/a/b/pull/1", "https://x:y/a/b/pull/1"),
        *("https://x/a/\ud800/pull/1", f"https://x/{'a' * 600}/b/pull/1", "https://x" + "/a" * 2000),
    ],
    ids=lambda url: ascii(url[:40]),
)
def test_other_text_is_refused(pasted):
    with pytest.raises(ValueError, match="URL"):
        parse_thread_url(pasted)


@pytest.mark.parametrize("gap", [0, 1], ids=["in one second", "a second apart"])
def test_pushes_in_any_order_never_go_back_and_end_at_the_last(gap):
    pushes = [
        (before, commit, NOON + timedelta(seconds=gap * n)) for n, (before, commit) in enumerate(["ab", "bc", "cd"])
    ]
    for arrivals in permutations([*pushes, *pushes[:2]]):
        head = Head()
        for before, commit, at in arrivals:
            earlier, head = head, after_push(head, before=before, commit=commit, at=at)
            assert head.commit >= earlier.commit
        assert head.commit == "d"


@pytest.mark.parametrize("before", ["a", "", "one whose push was lost"])
def test_a_push_follows_an_opening_of_the_same_second(before):
    for arrivals in permutations([(NO_COMMIT, "a"), (before, "b")]):
        head = Head()
        for replaced, commit in arrivals:
            head = after_push(head, before=replaced, commit=commit, at=NOON)
        assert head.commit == "b"


def test_without_an_order_arrival_decides_but_a_repeat_does_not():
    head = Head()
    for commit in "aba":
        head = after_push(head, before="", commit=commit, at=NOON)
    assert head.commit == "b"


def test_a_later_forced_push_may_return_to_an_old_commit():
    head = after_push(Head(), before="a", commit="b", at=NOON)
    assert after_push(head, before="b", commit="a", at=NOON + timedelta(seconds=1)).commit == "a"


def test_a_revision_may_abbreviate_its_commit():
    assert same_commit("ABCDEF1", "abcdef1234")
    assert not same_commit("abc", "abcdef1234")
