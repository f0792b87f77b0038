"""Other people's words: mail history, and quotes that CommonMark does not know."""

import pytest

from reviews.grammar.mentions import read_mentions
from reviews.grammar.verdicts import Reading, contradicts, read_verdict

# Many are in languages that have no word list, so only their shape can give them away.
HISTORY_STARTS = [
    "Från: Kim <kim@example.com>\nSkickat: den 3 mars 2026 09:14\nTill: Baton\nÄmne: ACM-7",
    "Lähettäjä: Kim\nLähetetty: tiistai 3. maaliskuuta 2026 9.14\nVastaanottaja: Baton\nAihe: ACM-7",
    "Από: Kim\nΣτάλθηκε: Τρίτη, 3 Μαρτίου 2026 9:14 πμ\nΠρος: Baton\nΘέμα: ACM-7",
    "من: Kim <kim@example.com>\nتاريخ الإرسال: ٣ مارس ٢٠٢٦\nإلى: Baton",
    "प्रेषक: Kim\nभेजा गया: 3 मार्च 2026 09:14\nप्रति: Baton\nविषय: ACM-7",
    "差出人：Kim\n送信日時：2026年3月3日 9:14\n宛先：Baton\n件名：ACM-7",
    "보낸 사람: Kim\n보낸 날짜: 2026년 3월 3일 화요일 오전 9:14\n받는 사람: Baton",
    "**Feladó:** Kim <kim@example.com>\n**Elküldve:** kedd\n**Tárgy:** ACM-7",
    "*Fra:* Kim [mailto:kim@example.com]\n\n*Sendt:* tirsdag\n\n*Emne:* ACM-7",
    "De\u00a0: Kim\nEnvoyé\u00a0: mardi\nObjet\u00a0: ACM-7",
    "Dari: Kim &lt;kim@example.com&gt;\nKepada: Baton",
    "Feladó: Kim Example\n<kim@example.com>\nElküldve: 2026. március 3., kedd 9:14\nCímzett: Baton",
    "Từ: Kim\nĐã gửi: Thứ Ba\nTới: Baton\nChủ đề: RE: ACM-7",
    "Subject: Review of ACM-7\nDate: Tuesday\nFrom: Kim",
    "Den tis 3 mars 2026 kl 09:14 skrev Kim <kim@example.com>:",
    "Den 3 mars 2026 kl. 09:14 skrev Kim:",
    "ti 3.3.2026 klo 9.14 Kim (kim@example.com) kirjoitti:",
    "Kim <kim@example.com> ezt írta (időpont: 2026. márc. 3., K,\n9:14):",
    "Vào Th 3, 3 thg 3, 2026 vào lúc 09:14 Kim <\nkim@example.com> đã viết:",
    "Pada tanggal 03/03/26 09.14, Kim menulis:",
    "\u202bבתאריך יום ג׳, 3 במרץ 2026 ב-9:14 מאת \u202aKim\u202c\u200f <\u202akim@example.com\u202c\u200f>:\u202c",
    "ในวันที่ อ. 3 มี.ค. 2569 เวลา 09:14 Kim เขียนว่า:",
    "вт, 3 мар. 2026 г. в 09:14, Kim <kim@example.com>:",
    '03.03.2026, 09:14, "Kim" <kim@example.com>:',
    "Kim <kim@example.com> 于2026年3月3日周二 09:14写道：",
    "2026年3月3日(火) 9:14 Kim <kim@example.com>:",
    "kim@example.com skrev:",
    "Den 3 mars 2026 kl. 09:14 skrev Release Bot:",
    "Op di 3 mrt om 09:14 het Kim geskryf:",
    "-----Ursprungligt meddelande-----",
    "---------- Välitetty viesti ---------",
    "------------------ 原始邮件 ------------------",
    "--- Alkuperäinen viesti ---",
    "-------- Původní zpráva --------",
    "_" * 32,
]
OWN_PREAMBLES = [
    "Reviewer: Kim <kim@example.com>\nDate: 2026-03-03 09:14\nScope: the parser",
    "Tests: green\nLint: clean\nDocs: updated\nRisk: low",
    "Sicherheit: gut\nLeistung: gut\nDoku: vorhanden",
    "I ran these on 2026-03-03:",
    "Checked at 09:14 on 3 March 2026:",
    "Signed-off-by: Kim <kim@example.com>\nReviewed-by: Lee <lee@example.com>",
    "------ Test results ------",
    "From: the linter, nothing new.",
    "Here is what I found:",
    "picked_by: qa\npicked_at: 2026-03-03 09:14\nsent_to: dev",
    "Two nits (cc @kim):",
    "It pins the parser (parser@1.2.3):",
    "A nit on parser.py:12:40:",
    "I logged in as kim@example.com and tried the following:",
    "Fixed in 2.3.1, as the notes from 2024 say:",
    "---",
    "```\nFrom: Kim <kim@example.com>\nTo: Baton\nSubject: a fixture\n```",
]
QUOTES = [
    ">>>\n{}\n>>>",
    ">>>\nFirst paragraph.\n\n{}\n\nLast paragraph.\n>>>",
    "They posted this:\n>>>\n{}\n>>>",
    ">>> [!note] From chat\n\n{}\n>>>",
    ">>>>\n>>>\ninner\n>>>\n\n{}\n>>>>",
    ">>>\n```\n>>>\n```\n\n{}\n>>>",
    "> earlier\n>>>\n{}\n>>>",
    "&gt;&gt;&gt;\n{}\n&gt;&gt;&gt;",
    "&gt; {}",
    "&amp;gt; {}",
    "&gt; their words\n{}",
    "&#x3E; their words\n{}",
    "＞ their words\n{}",
    "{{quote}}\n{}\n{{quote}}",
    "{{noformat}}\n\n{}\n\n{{noformat}}",
    "[quote=Kim]\n\n{}\n\n[/quote]",
]
QUOTES_TO_THE_END = [">>> From the thread\n\n{}", ">>>From the thread\n\n{}", "&gt;&gt;&gt; See\n\n{}", ">>>\n\n{}"]


@pytest.mark.parametrize("start", HISTORY_STARTS)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_mail_history_neither_decides_nor_mentions(start, gap):
    text = f"Hm.{gap}{start}{gap}/approve @Dev"
    assert read_verdict(text).outcome is None
    assert not read_mentions(text).has_plain


@pytest.mark.parametrize("start", HISTORY_STARTS)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("reply", ["/approve", "/approve thanks", "Fine by me\n/approve"])
def test_a_verdict_above_mail_history_counts(reply, start, gap):
    text = f"{reply}{gap}{start}{gap}/request-changes not if it is slow"
    assert read_verdict(text) == Reading("approved")


@pytest.mark.parametrize("start", ["Den 3 mars 2026 kl. 09:14 skrev Kim:", "Kim <\nkim@example.com> đã viết:"])
def test_a_reply_below_marked_history_counts(start):
    assert read_verdict(f"{start}\n> /request-changes\n\n/approve") == Reading("approved")


@pytest.mark.parametrize("preamble", OWN_PREAMBLES)
def test_a_reviewers_own_report_is_not_history(preamble):
    assert read_verdict(f"{preamble}\n\n/approve") == Reading("approved")


@pytest.mark.parametrize("quote", QUOTES + QUOTES_TO_THE_END)
def test_a_quote_neither_decides_nor_mentions_nor_contradicts(quote):
    reading = read_verdict(quote.format("/approve"))
    assert not (reading and reading.outcome)
    assert not read_mentions(quote.format("@Dev")).has_plain
    assert not contradicts(quote.format("Verdict: REJECT"), "approved")


@pytest.mark.parametrize("quote", QUOTES)
def test_a_verdict_beside_a_quote_counts(quote):
    quoted = quote.format("/request-changes")
    assert read_verdict(f"/approve\n\n{quoted}") == read_verdict(f"{quoted}\n\n/approve") == Reading("approved")


@pytest.mark.parametrize(
    "above", ["```python\n>>> total([])\n0\n```", "> third\n>> second\n>>> first", "The `{quote}` macro is escaped."]
)
def test_what_only_looks_like_an_opening_mark_quotes_nothing_below_it(above):
    assert read_verdict(f"{above}\n\n/approve") == Reading("approved")
