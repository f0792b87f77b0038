"""What follows `/approve`, in each language that has word lists. The sentences are model-written and model-labelled."""

import pytest

from reviews.grammar.verdicts import Reading, read_verdict
from reviews.grammar.vocabulary import LANGUAGES

# For each language: remarks that leave an approval standing, refusals, and conditions. A bar divides them.
REMARKS = {
    "en": (
        "thanks, it falls back cleanly | a non-trivial fix, well done | no notes | ok, no leaks"
        " | of course | we now refuse bad tokens | per se fine | see example.se",
        "on second thought, no | nope | I take that back | scratch that | this is not good enough | not until Monday",
        "so long as it builds | the moment CI is green | contingent on a rebase | but fix the test before merging",
    ),
    "de": (
        "sieht gut aus, danke | keine Einwände | nicht schlecht! | ich habe keine Fehler gefunden"
        " | passt so | kein Thema",
        "bitte nicht | nein | das kann ich so nicht freigeben | doch lieber nicht | NOCH NICHT | leider nicht",
        "wenn die Tests grün sind | sobald die CI durch ist | falls der Build klappt | aber erst nach dem Rebase",
    ),
    "es": (
        "buen trabajo, gracias | sí, se ve bien | no veo ningún problema | sin objeciones | no tengo comentarios",
        "todavia no | no lo apruebo | esto no funciona | mejor espera | de momento no | lo siento, no puedo",
        "si pasan las pruebas | cuando termine la CI | siempre que compile | solo si arreglas el test | si CI pasa",
    ),
    "fr": (
        "très bien, merci | pas de souci | rien à redire | pas mal du tout | pas d'objection"
        " | après relecture, ça va | c'est si propre",
        "pas tout de suite | non merci | je n'approuve pas | ça ne marche pas | ne pas fusionner | finalement non",
        "si la CI est verte | dès que le build passe | à condition de corriger le test | une fois le test corrigé",
    ),
    "it": (
        "ottimo lavoro, grazie | nessun problema | non ho obiezioni | non male | per me va bene",
        "non ancora | non approvo | non funziona | aspetta un attimo | per ora no | direi di no",
        "se i test passano | quando la CI è verde | a patto che compili | solo se correggi il test",
    ),
    "pt": (
        "ótimo trabalho, obrigado | sem problemas | não vi nenhum erro | tudo certo no meu teste"
        " | funciona no Linux | ficou bom",
        "ainda nao | não aprovo | isso não funciona | por enquanto não | melhor esperar",
        "se os testes passarem | assim que a CI terminar | desde que compile | depois de corrigir o teste",
    ),
    "nl": (
        "ziet er goed uit, bedankt | geen bezwaar | niet slecht | geen opmerkingen",
        "nog niet | nee | dit werkt niet | niet mergen",
        "als de tests slagen | zodra de build groen is | mits het compileert",
    ),
    "pl": (
        "wygląda dobrze, dzięki | nie mam uwag | bez zastrzeżeń | dobra robota",
        "jeszcze nie | nie | nie zatwierdzam | to nie działa",
        "jeśli testy przejdą | jesli CI przejdzie | pod warunkiem, że się buduje | po poprawkach",
    ),
    "ru": (
        "отлично, спасибо | замечаний нет | не вижу проблем | всё хорошо | неплохо | без замечаний",
        "пока нет | не одобряю | еще не готово | это не работает | не надо | отменяю",
        "если тесты пройдут | когда CI позеленеет | после исправления тестов | при условии, что соберётся",
    ),
    "uk": (
        "чудово, дякую | зауважень немає | не бачу проблем",
        "ще ні | не схвалюю | це не працює",
        "якщо тести пройдуть | коли збірка завершиться",
    ),
    "tr": (
        "eline sağlık, teşekkürler | sorun yok | fena değil | güzel olmuş",
        "henüz değil | hayır | HAYIR | onaylamıyorum | bu çalışmıyor",
        "testler geçerse | eğer derlenirse | CI yeşil olunca | düzeltmek şartıyla",
    ),
    "zh": (
        "看起来不错，谢谢 | 没问题 | 没有发现问题 | 辛苦了 | 沒有意見 | 写得很好",
        "还不行 | 不同意 | 先不要合并 | 暂时不能批准 | 不 | 测试没通过 | 别合并",
        "如果测试通过 | 等CI通过后再合并 | 测试通过的话 | 前提是能编译",
    ),
    "ja": (
        "ありがとうございます | 問題ありません | 問題ないです | 良さそうです | 特に指摘はありません | 問題なし",
        "まだです | 承認できません | いいえ | やっぱりやめます | マージしないでください | 動きません",
        "テストが通れば | CIが通ったら | 修正してから | 問題なければ | 問題がないなら",
    ),
    "ko": (
        "좋습니다, 감사합니다 | 문제 없습니다 | 수고하셨습니다 | 나쁘지 않네요",
        "아직 안 됩니다 | 아니요 | 승인할 수 없습니다 | 동작하지 않습니다",
        "테스트가 통과하면 | CI 통과 후 | 수정한다면",
    ),
}


def remarks(column):
    return [remark for row in REMARKS.values() for remark in row[column].split(" | ")]


def test_every_language_is_tried():
    assert REMARKS.keys() == LANGUAGES.keys()


@pytest.mark.parametrize("remark", remarks(0))
def test_a_friendly_remark_leaves_an_approval_standing(remark):
    for text in f"/approve {remark}", f"## Review: APPROVED - {remark}", f"/lgtm\n{remark}", f"{remark}\n/approve":
        assert read_verdict(text) == Reading("approved"), text


@pytest.mark.parametrize(
    ("why", "remark"), [("negated", r) for r in remarks(1)] + [("conditional", r) for r in remarks(2)]
)
def test_a_refusal_or_a_condition_stops_an_approval(why, remark):
    for text in f"/approve {remark}", f"## Review: APPROVED ({remark})":
        assert why in read_verdict(text).hint, text


@pytest.mark.parametrize("remark", remarks(1) + remarks(2))
def test_wrapping_does_not_hide_a_refusal_or_a_condition(remark):
    words = f"ACM-12, {remark}".split()
    for cut in range(1, len(words)):
        text = f"/approve {' '.join(words[:cut])}\n{' '.join(words[cut:])}"
        assert read_verdict(text).outcome is None, text


@pytest.mark.parametrize("words", ["nach dem Fix", "después de arreglarlo", "une fois corrigé", "после фикса", "否"])
def test_some_words_stop_an_approval_only_right_after_it(words):
    assert read_verdict(f"/approve {words}").outcome is None
    assert read_verdict(f"/approve 👍 ok {words}") == Reading("approved")


@pytest.mark.parametrize("text", ["/approve还不行", "/approve，如果测试通过", "/approve\u3000まだです"])
def test_no_ordinary_space_is_needed_before_the_words(text):
    assert read_verdict(text).outcome is None
    assert read_verdict(f"/lgtm\n\n{text}").outcome is None


@pytest.mark.parametrize(
    "fault", ["der Test läuft nicht", "no compila si falta la clave", "не работает, если очередь пуста", "测试没通过"]
)
def test_a_request_for_changes_may_describe_a_fault(fault):
    for text in f"/request-changes {fault}", f"{fault}\n/request-changes":
        assert read_verdict(text) == Reading("changes_requested"), text


@pytest.mark.parametrize("words", ["abbrechen", "отмена", "falls der Build rot ist", "si les tests échouent"])
def test_a_request_for_changes_can_be_cancelled_or_conditional(words):
    assert read_verdict(f"/request-changes {words}").outcome is None
