"""Search finds a word wherever it begins and ends, and only that word."""

import json
from urllib.parse import quote

import psycopg
import pytest
from django.db import connection

from reviews.limits import SEARCHED_TEXT_LENGTH
from reviews.models import Comment, Issue
from reviews.queries.search import search, search_comments
from tests.cast import ok
from tests.desk.visitors import Visitor, at
from tests.migrating import migrate_again

# A text, the searches that find it, and some that must not. Commas separate them.
CASES = [
    ("Mend checkout_flow.py", "checkout, flow, checkout_flow, checkout_flow.py, CheckoutFlow", "check, flow_checkout"),
    ("Wrong in src/billing/tax.py:12", "tax.py, billing/tax.py, tax.py:12, tax, src/billing", "tax.py:1, src/tax.py"),
    (r"C:\Users\kim\tax.py", r"tax.py, kim\tax.py, kim/tax.py, users", "ax.py"),
    ("The tax is wrong in b.py", "tax py, b.py, -tax.py wrong", "tax.py, a.py, tax -b.py"),
    ("OrderService.submit hangs", "OrderService, orderservice, service, orderservice.submit", "ServiceOrder, serv"),
    ("createOrderServiceImpl", "OrderService, order_service, impl", "OrderImpl"),
    ("orderservice on github", "OrderService, GitHub", "order"),
    ("parseHTTPResponse gives URLs", "http, response, HTTPResponse, urls", "ls"),
    ("isValid and toBase64String", "is_valid, isValid, base64, string", "was_valid"),
    ("The rate-limits of dry-run, --force", "rate-limit, limit, dry, dry-run, --force", "run-dry"),
    ("https://pay.example.com/v2/refunds?id=7&q=big%20sale", "example.com, refund, v2/refunds, sale", "example.org"),
    ("Mail kim.lee@example.com", "kim, lee@example.com, kim.lee@example.com", "kim@example.com"),
    ("a::b in std::vector", "a::b, vector, std::vector", "i::b"),
    ("Since v1.22.3 and python3.11", "1.22.3, v1.22, python, 3.11, python3.11", "1.2, 1.22.30, 22.1"),
    ("Commit 3e404fa1", "3e404fa1", "404"),
    ("List<OrderItem> in <dialog open>", "OrderItem, item, dialog, List<OrderItem>, <dialog>", "List<string>"),
    ("<script>leak()</script> <b>fish</b>&nbsp;chips", 'leak, script, nbsp, "fish chips"', '"chips fish"'),
    ("“Refund” isn’t Kim’s—ledger…audit", "refund, kim, Kim's, ledger, audit, isn't refund", "led"),
    ("🚀deploy✅done ⚠️risk Baton™ hy\u00adphen", "deploy, risk, baton, hyphen", "hy"),
    ("The on/off switch", "on/off, -off/on switch", "off/on"),
    (
        "修复订单支付超时的问题",
        "支付, 订单支付, 修, 题, 支付 问题, 退款 or 超时",
        "付支, 支付问题, 订单 -支付, 订单 -支付超时",
    ),
    ("支持付款，支，付", "支持, 付款, -支付 付款", "支付, 款支"),
    ("东京和京都", "东京, 京都, -东京都 东京", "东京都"),
    ("升级Redis到7版（timeout）：ＡＰＩ１２", "redis, 7, timeout, api12, 升级redis, Redis到7", "red, 升级timeout"),
    ("ログイン画面で猫がおちる", "ログイン, 画面, 猫, おちる, ﾛｸﾞｲﾝ", "ロク, 犬, ログアウト"),
    ("ｻｰﾊﾞｰが停止・𠮷野家", "サーバー, 停止, 𠮷野", "サーハ"),
    ("결제가 서버에서 실패, API를 확인", "결제, 서버, api, \u1100\u1167\u11af\u110c\u1166", "결과, 겨"),
    ("ระบบชำระ\u200bเงินล้มเหลวในRedis", "ชำระเงิน, ล้มเหลว, redis", "เงินสด, ลม"),
    ("ការទូទាត់បរាជ័យ ການຈ່າຍເງິນ ငွေပေးချေမှု", "ទូទាត់, ຈ່າຍ, ပေးချေ", "ເງິນສົດ"),
    ("भुगतान विफल। خطأ،الدفع", "भुगतान, विफल, الدفع", "भुग"),
    ("Cafe\u0301 résumé", "café, re\u0301sume\u0301, CAFÉ", "caf"),
    ("ÉCHEC ОШИБКА ΛΆΘΟΣ İPTAL Straße ĐƯỜNG", "échec, ошибка, λάθος, iptal, STRASSE, đường", "ошиб"),
    ("расчётНалога", "налога, расчётналога", "чёт"),
    (
        "The cache was stale after retries",
        'retry, "caches are stale", “cache was stale”, "the cache", cache - stale, x or stale, stale(cache), "stale',
        '"stale cache", “stale cache”, cache -stale, cache -"was stale", x or y, "the", or, ""',
    ),
]


def listed(team, text):
    return [row["id"] for row in team.admin.get(f"{team.url}/issues?q={quote(text)}")]


def test_each_kind_of_boundary_in_titles_descriptions_and_comments(team):
    titled, described, discussed = issues = [team.issue(title="Zzz") for _ in range(3)]
    comment = Comment.objects.create(issue_id=discussed, body="")
    wrong = []
    for text, hits, misses in CASES:
        Issue.objects.filter(id=titled).update(title=text)
        Issue.objects.filter(id=described).update(description=text)
        Comment.objects.filter(id=comment.id).update(body=text)
        for wanted in [*hits.split(", "), *misses.split(", ")]:
            found = {
                str(id) for id in search(Issue.objects.all(), wanted, [team.company.id]).values_list("id", flat=True)
            }
            if found != (set(issues) if wanted in hits.split(", ") else set()):
                wrong.append((text, wanted, len(found)))
    assert wrong == []


def test_a_name_does_not_run_from_the_title_into_the_description(team):
    issue = team.issue(title="Wrong tax", description="py files")
    assert [listed(team, text) for text in ("tax py", "tax.py")] == [[issue], []]


def test_the_end_of_a_long_text_is_found(team):
    paths = team.issue(description=" ".join(f"a/m{n}.py" for n in range(4000)) + " src/tax.py")
    chinese = team.issue(description="支付失败" * 12_000 + "支付超时")
    assert [listed(team, text) for text in ("tax.py", "支付超时")] == [[paths], [chinese]]


def spread(first, count):
    """So that few pairs of neighbours repeat."""
    return "".join(chr(first + (n * n // 7 + n) % count) for n in range(SEARCHED_TEXT_LENGTH))


HOSTILE = {
    "rare Chinese characters": "aB" + spread(0x20000, 42_000),
    "one word": "x" * SEARCHED_TEXT_LENGTH,
    "one name": "aB" * SEARCHED_TEXT_LENGTH,
    "accents": "a" + "\u0301" * 25_000 + "\u0316" * 25_000,
    "characters that expand": spread(0x3300, 88),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_no_text_makes_a_write_fail(team, kind):
    issue = team.issue(title="Odd text", description=HOSTILE[kind])
    ok(team.admin.say(issue, "Stranger still " + HOSTILE[kind]))
    assert listed(team, "odd") == listed(team, "stranger") == [issue]


@pytest.mark.parametrize("text", ["'", "\\", "a'b\\c:*", "%s %(x)s", "<-> !(", "\u0301", "\u200b", "😀", "or or -"])
def test_punctuation_in_a_search_is_no_syntax(team, text):
    team.issue()
    assert listed(team, text) == []


def test_an_identifier_is_found_in_full_width_and_inside_text(team):
    named = Issue.objects.get(id=team.issue())
    naming = team.issue(title=f"修复{named.identifier}的问题")
    wide = "".join(chr(ord(character) + 0xFEE0) for character in named.identifier)
    assert set(listed(team, named.identifier)) == set(listed(team, wide)) == {str(named.id), naming}


def test_rows_of_an_earlier_release_are_found(team):
    issue = team.issue(title="Mend checkout_flow.py")
    ok(team.admin.say(issue, "订单支付超时"))
    migrate_again("0019")
    assert listed(team, "checkout") == listed(team, "支付") == [issue]


def test_words_are_found_again_only_when_the_text_changes(team):
    issue = team.issue(title="Mend checkout_flow.py", description="Rounding")

    def place_of_words():
        with connection.cursor() as cursor:
            cursor.execute("SELECT ctid::text FROM reviews_issuewords WHERE issue_id = %s", [issue])
            return cursor.fetchall()

    before = place_of_words()
    ok(team.admin.edit(issue, title="Mend checkout_flow.py", status="cancelled"))
    assert place_of_words() == before != []
    ok(team.admin.edit(issue, title="Mend tax.py"))
    assert (listed(team, "checkout"), listed(team, "tax rounding")) == ([], [issue])
    ok(team.admin.edit(issue, description="Totals"))
    assert (listed(team, "rounding"), listed(team, "tax totals")) == ([], [issue])


def test_the_indexes_can_be_built_with_no_search_path_as_in_a_restore(team):
    ok(team.admin.say(issue := team.issue(), "OrderService 订单支付"))
    connection.check_constraints()
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL search_path = ''; REINDEX INDEX public.comment_words; RESET search_path")
    assert listed(team, "支付") == [issue]


def test_a_database_whose_locale_knows_only_ascii_finds_the_same_words(db):
    words = "SELECT reviews_words(t)::text, reviews_readings(t) FROM unnest(%s::text[]) AS t"
    texts = [[" ".join(case) for case in CASES]]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname ~ '^reviews_' AND provolatile = 'i'")
        functions = [row[0] for row in cursor.fetchall()]
        cursor.execute(words, texts)
        expected = cursor.fetchall()
    place, name = connection.get_connection_params(), f"{connection.settings_dict['NAME']}_c"
    with psycopg.connect(**place, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING UTF8 LOCALE_PROVIDER libc LOCALE 'C'")
        try:
            with psycopg.connect(**{**place, "dbname": name}) as other:
                other.execute(";".join(functions))
                assert other.execute("SELECT lower('É')").fetchone() == ("É",)
                assert other.execute(words, texts).fetchall() == expected
        finally:
            server.execute(f"DROP DATABASE {name}")


def test_the_desk_searches_alike(team):
    ok(team.admin.say(team.issue(title="Mend src/tax.py"), "订单支付超时"))
    admin = Visitor(team.admin)
    assert "Mend src/tax.py" in admin.open(f"{at('issue')}?q=tax.py")
    assert "订单支付超时" in admin.open(f"{at('comment')}?q={quote('支付')}")


def steps(plan):
    yield plan
    for inner in plan.get("Plans", []):
        yield from steps(inner)


def test_every_kind_of_search_uses_the_indexes(team):
    issue = team.issue(title=(rare := "OrderService in src/tax.py 支付超时"))
    ok(team.admin.say(issue, rare))
    usual = "The order in src/cart.py 支持付款"
    Issue.objects.bulk_create(
        Issue(company=team.company, number=n, identifier=f"X-{n}", title=usual) for n in range(100, 2100)
    )
    Comment.objects.bulk_create(Comment(issue_id=issue, body=usual) for _ in range(500))
    with connection.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('issue_words'), gin_clean_pending_list('comment_words')")
        cursor.execute("ANALYZE reviews_issue, reviews_issuewords, reviews_comment")
    for text in ("service", "OrderService", "src/tax.py", "支付", "超", "支付超时", "tax.py or 超时", "tax -cart.py"):
        plan = json.loads(search(Issue.objects.all(), text).explain(analyze=True, format="json"))[0]["Plan"]
        assert {step.get("Index Name") for step in steps(plan)} >= {"issue_words", "comment_words"}, text
        assert max(step["Actual Rows"] for step in steps(plan) if "_words" in step.get("Index Name", "")) < 10, text
        assert search_comments(Comment.objects.all(), text).count() == 1
