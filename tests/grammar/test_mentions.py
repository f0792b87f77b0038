from uuid import UUID

import pytest

from reviews.grammar.markup import MAX_STEPS
from reviews.grammar.mentions import read_mentions

ID = UUID("7b0c2f0e-5a54-4c0e-9d53-0c6f1f1f7a11")
LINK = f"[@Dev](agent://{ID})"
SPOKEN = ["{}", "Ask {}, please.", "({})", "**{}**", "_{}_", "- {}", "# {}", "a | b\n-|-\n{} | c", "> old\n\n{}"]
NOT_SPOKEN = [
    "`{}`",
    "```\n{}\n```",
    "    {}",
    "> {}",
    "> old\n{}",
    "- > {}",
    "~~{}~~",
    "<!-- {} -->",
    "See <code>{}</code>",
    "<blockquote>\n\n{}\n\n</blockquote>",
    "On Monday, Kim wrote:\n{}",
    "-----Original Message-----\n\n{}",
]


@pytest.mark.parametrize("frame", SPOKEN)
def test_mention_counts(frame):
    assert read_mentions(frame.format(LINK)).linked_ids == {ID}
    assert read_mentions(frame.format("@Dev")).names("Dev")


@pytest.mark.parametrize("frame", NOT_SPOKEN)
def test_mention_in_code_or_a_quote_does_not(frame):
    assert read_mentions(frame.format(LINK)).linked_ids == set()
    assert not read_mentions(frame.format("@Dev")).has_plain


def test_a_link_is_not_also_a_plain_mention():
    assert not read_mentions(LINK).has_plain


@pytest.mark.parametrize(
    "text", [f"!{LINK}", f"\\{LINK}", f"[Dev](agent://{ID})", "[@Dev](agent://7)", f"[@Dev](https://a.example/{ID})"]
)
def test_other_links_name_no_id(text):
    assert read_mentions(text).linked_ids == set()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("@dEV.", "Dev"),
        ("@Dev's turn", "Dev"),
        ("cc @Qa,@Dev", "Dev"),
        ("@code\u00a0reviewer: look", "Code Reviewer"),
        ("@Code\r\nReviewer", "Code Reviewer"),
        ("@STRASSE", "Straße"),
        ("@C++ (bot) please", "C++ (bot)"),
        ("<p>@Dev</p>", "Dev"),
    ],
)
def test_plain_name(text, name):
    assert read_mentions(text).names(name)


@pytest.mark.parametrize(
    "text",
    [
        "kim@dev",
        "kim_@dev.example",
        "@Developer",
        "@Dev-Ops",
        "@dev_2",
        "@dev/tools",
        "https://a.example/@dev",
        "\\@Dev",
    ],
)
def test_not_this_name(text):
    assert not read_mentions(text).names("Dev")


def test_the_longest_known_name_wins():
    names = ["Code", "Code Reviewer"]
    assert [name for name in names if read_mentions("@Code Reviewer, look").names(name, names)] == ["Code Reviewer"]
    assert [name for name in names if read_mentions("@Code review it").names(name, names)] == ["Code"]


def test_mentions_before_the_limit_still_count():
    mentions = read_mentions("@Dev\n" + "\n" * MAX_STEPS + "@Qa")
    assert (mentions.names("Dev"), mentions.names("Qa")) == (True, False)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("麻烦@Qa看看日志", "Qa"),
        ("ログを@Qaさんが確認", "Qa"),
        ("확인은@Qa에게", "Qa"),
        ("ฝาก@Qaดูหน่อย", "Qa"),
        ("お願い\uff20Qa\uff0c確認", "Qa"),
        ("\uff20\uff31\uff41\uff0eok", "Qa"),
        ("wait\u2026@Qa", "Qa"),
        ("👉@Qa👀", "Qa"),
        ("@Qa.请看", "Qa"),
        ("麻烦**@Qa**看看", "Qa"),
        ("请@小王看看", "小王"),
        ("@小王review一下", "小王"),
        ("@小王@小李", "小王"),
        ("@小王@小李", "小李"),
        ("@ﾚﾋﾞｭｰさん", "レビュー"),
        ("@Rene\u0301 please", "René"),
    ],
)
def test_a_name_needs_no_spaces_around_it_in_a_script_that_has_none(text, name):
    assert read_mentions(text).names(name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("发给bob@Qa.com吧", "Qa"),
        ("张三@Qa.com", "Qa"),
        ("bob\uff20Qa", "Qa"),
        ("去@Qatar看", "Qa"),
        ("请@Qa_bot看", "Qa"),
        ("@Qaé", "Qa"),
        ("@Qa\u0331", "Qa"),
        ("请`@Qa`看", "Qa"),
        ("@小王_bot", "小王"),
        ("@สมัย", "สม"),
        ("@रामायण", "राम"),
    ],
)
def test_nor_is_a_part_of_a_word_or_an_address_a_mention_there(text, name):
    assert not read_mentions(text).names(name)


def test_the_longest_name_wins_with_no_space_after_it():
    names = ["测试", "测试员", "Qa", "Qa组"]
    for name in names:
        assert [each for each in names if read_mentions(f"请@{name}看看").names(each, names)] == [name]


def test_a_link_with_a_full_width_sign_wakes_but_names_no_stand_in():
    mentions = read_mentions(LINK.replace("@", "\uff20"))
    assert (mentions.names("Dev"), mentions.linked_ids) == (True, set())
