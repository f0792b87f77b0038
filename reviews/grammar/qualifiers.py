"""What the words after a verdict do to it: "/approve no concerns" stands, "/approve if CI passes" does not.

Approval is the risky outcome, so a doubt anywhere in its sentence stops it. The words after a request for changes are
a description of a fault, full of "not" and "when", so only their beginning can stop it.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto

from reviews.grammar import other_languages
from reviews.grammar.emoji import ASKING, REFUSING, WAITING, with_emoji
from reviews.grammar.vocabulary import ENGLISH, any_of, fold


class Doubt(Enum):
    NEGATED = auto()
    CONDITIONAL = auto()
    QUESTION = auto()
    BOTH = auto()
    TALKED_ABOUT = auto()


AGAINST = (Doubt.NEGATED, Doubt.CONDITIONAL, Doubt.BOTH)  # the writer does not want the work approved as it is

_CONDITION = any_of(ENGLISH.conditions)
_TIME = r"(?:when|whenever|after|upon)\b"
_WITHDRAWN = any_of(ENGLISH.withdrawals)
_CLAUSE_START = r"(?:^|[^\w\s'] ?|\b(?:but|and|or|then|now|actually|still) )"
_PROBLEM = any_of(ENGLISH.problems)

# Everyday phrases that use the words of a negation or a condition and are neither.
_HARMLESS = re.compile(
    rf"\b(?:no[ -](?:\w+ ){{0,2}}{_PROBLEM}(?: requested| required| needed)?"
    r"|(?:non|not|no|nothing|none)[ -]?(?:a |are |is )?block(?:ing|ers?)|not bad|no (?:need|longer|more|doubt)"
    r"|with no conditions?|(?:not a single|without) \w+|(?:the|an?) (?:if|pending)(?= \w)"
    r"|(?:if|when) you (?:like|want|wish|prefer|have time|get a chance)|even (?:if|when|after)"
    r"|(?:let me know|ping me|tell me|shout) (?:if|when|once)|once (?:again|more)|at once|after all(?=$|[^\w\s])"
    r"|after (?:a |my )?(?:careful |thorough |second |full )?(?:re-?)?(?:reading|reviewing|checking|look|review)"
    r"(?! by| from))\b"
)
# About the writer or the work: "guests cannot approve any more" is a remark.
_OUTRIGHT_REFUSAL = re.compile(
    r"(?:^|[^\w\s'] |\b(?:i|we|please|but|so|still|this|it)(?:'m|'re|'s)? )(?:(?:am|are|is|really|just|still) ){0,3}"
    r"(?:(?:do|can|will|would|should|must) ?)?(?:not|won't|isn't|can'?t|n'?t|unable to) "
    r"(?:(?:be|yet|really|going to|able to) ){0,2}(?:approv|lgtm|sign off|merg|ship|ready)"
    r"|\bjust kidding\b|\b(?:take (?:that|it|this) back|scratch that)\b|👎"
    r"|\b(?:this|it) is(?: not|n't) (?:good enough|acceptable|ok|okay)\b"
)
_APPROVAL_NEGATED = re.compile(
    r"^\W*+(?:cancel|no|not|nope|never|false|nah|later|tomorrow|maybe|wait (?:for|a)|hold|nothing$|nack)\b"
    r"|^\W*+(?<=-)1(?:$| (?!line|warn))|\bno[.!)]*+$"
    rf"|{_CLAUSE_START}(?:rejected|denied|declined|blocked|blocking|on hold|hold off"
    rf"|(?:{_WITHDRAWN}|no|nope|not|reject|deny|wait)(?: that| this| it)?(?=$| ?[^\w\s]))"
    r"|(?:\bnot|n't|\bcannot|\bdont|\bnever) (?:\w+ ){0,2}(?:approv|merg|ship|ready|lgtm|sign)"
    rf"|\bbut (?:not|wait)\b|\bnot (?:yet|really|now|until)\b|\bunable to approv|\bjk\b"
    r"|\b(?:absolutely|definitely|certainly|better|rather) not\W*$|\bchanged my mind\b|\bi (?:reject|disapprove)\b"
    r"|\b(?:i|we) (?:really |just )?(?:can ?not|can't|won't)(?=$| ?[^\w\s])|^\W*+(?:disapproved?|rejecting this)\b"
    rf"|[{REFUSING}]|{_OUTRIGHT_REFUSAL.pattern}"
)
_APPROVAL_CONDITIONAL = re.compile(
    rf"\b{_CONDITION}|^[^.!]*?\b{_TIME}|[.!] {_TIME}|\b(?:merge|ship|land)(?: it| this)? {_TIME}"
    r"|\bbefore (?:you |we |it is )?(?:merg|land|ship|releas|deploy)|\b(?:but|please|just)\b.{0,200}\bfirst\b"
    rf"|[{WAITING}]|^\W*+(?:only|should)\b|\bbut (?:\w+ ){{0,2}}(?:must|needs?)\b"
    r"|\bbut\b.{0,100}\bmust be fix|\bbut\W*+$"
    r"|\bwith (?:\w+ )?conditions?\b|\bexcept\b|\b(?:awaiting|waiting (?:for|on)|tentative(?:ly)?|provisional(?:ly)?)\b"
)
_APPROVAL_AND_CHANGES = re.compile(
    r"/(?:baton )?request-changes|/hold\b(?! cancel)|\bchanges?[ _](?:requested|required|needed)"
    r"|\bneeds (?:work|changes)|\brequest(?:ing)?[ -]changes"
)
_APPROVAL_TALKED_ABOUT = re.compile(
    r"^ (?:is|isn't|was|wasn't|does|doesn't|did|didn't|will|won't|would|means|command|to (?:approve|sign|accept|pass)"
    r"|can(?:'t|not)? be|should (?:be|only|not))\b|^ ?(?:or|vs)\b"
)
_QUESTION = re.compile(rf"^[^.!,;。、{ASKING}]*+[{ASKING}]|, (?:right|ok|okay|yes|maybe|i guess|i think)\?")

_CHANGES_DOUBTS = (
    (Doubt.QUESTION, re.compile(rf"^\W*?[{ASKING}]")),
    (Doubt.NEGATED, re.compile(rf"^\W*+(?:{_WITHDRAWN}|no|not|none|n/a|not (?:needed|really|yet|anymore))\W*+$")),
    (Doubt.CONDITIONAL, re.compile(rf"^[ ,(]*+(?:{_CONDITION}|{_TIME})")),
    (Doubt.BOTH, re.compile(r"^\W*+(?:(?:or|and)\W++)?(?:baton )?(?:approved?|lgtm)\W*+$")),
    (Doubt.TALKED_ABOUT, re.compile(r"^ (?:is (?:the|how|what|for)|means|command)\b")),
)
_APPROVAL_DOUBTS = (
    (Doubt.BOTH, _APPROVAL_AND_CHANGES),
    (Doubt.NEGATED, _APPROVAL_NEGATED),
    (Doubt.CONDITIONAL, _APPROVAL_CONDITIONAL),
    (Doubt.QUESTION, _QUESTION),
    (Doubt.TALKED_ABOUT, _APPROVAL_TALKED_ABOUT),
)
_CONDITION_GOES_ON = re.compile(
    rf"\W{{0,3}}(?:(?:but )?(?:{_CONDITION}|{_TIME})"
    r"|(?i:(?:but )?only (?:if|once|when|after)|provided|assuming|as long as|subject to|on condition)\b"
    r"|(?:If|Once|When|After|Unless|Pending|Until|As soon as) [^,:]{1,40}$|(?i:cancel)\W*$)"
)
_TAKES_BACK = re.compile(
    rf"[ :,(-]*+(?:cancel(?![\w(/-])|{_WITHDRAWN}(?: (?:my |the )?approval)?(?=\W*+$|[.,;:!)] | - | because))"
)
_NOT_TAKEN_BACK = re.compile(rf"\W*?[{ASKING}]|[ ,(]*+(?:if|unless|when|once|in case)\b| (?:is|means|does|would)\b")
_CLAUSE_END = re.compile(r"[,.!;。、]")
_NO = rf"(?:{_WITHDRAWN}|no|nope|nah|not|not (?:yet|really|now)|wait|hold off|on hold|rejected)"
_JUST_NO = re.compile(rf"[^\w{REFUSING}]*+(?:(?:(?:actually|sorry|but|wait)\W++)*{_NO}|[{REFUSING}]|(?<=-)1)\W*+$")
_NEGATION_ABOVE = re.compile(
    r"(?:n't|\b(?:do|will|can|would|could|should|must|may|shall|am|are) not|\bcannot|\bnever"
    r"|\b(?:unable|refuse|not|not (?:able|ready|going)|(?:not|n't) want) to)(?: yet)?$"
)
_SENTENCE_END = re.compile(r"[.!?。]")
_STARTS_WITH_CONDITION = re.compile(rf"(?:only |but )?(?:{_CONDITION}|when\b)")


def _prepared(words: str) -> str:
    return other_languages.without_harmless(_HARMLESS.sub("fine", with_emoji(fold(words))))


def doubt_about_approval(words: str) -> Doubt | None:
    """`words` follow the verdict, to the end of its line or sentence, with single spaces."""
    if not words:
        return None
    words = _prepared(words)
    if doubt := next((doubt for doubt, pattern in _APPROVAL_DOUBTS if pattern.search(words)), None):
        return doubt
    if other_languages.negates(words):
        return Doubt.NEGATED
    return Doubt.CONDITIONAL if other_languages.has_condition(words) else None


def takes_back(words: str) -> bool:
    """Whether the words after `/approve` withdraw an earlier approval, now and for certain."""
    words = fold(words)
    if withdrawal := _TAKES_BACK.match(words):
        return not _NOT_TAKEN_BACK.match(words, withdrawal.end())
    return not _QUESTION.match(words) and other_languages.is_only_withdrawal(words)


def doubt_about_changes(words: str) -> Doubt | None:
    if not words:
        return None
    words = fold(words)
    if doubt := next((doubt for doubt, pattern in _CHANGES_DOUBTS if pattern.search(words)), None):
        return doubt
    if other_languages.is_only_withdrawal(words):
        return Doubt.NEGATED
    return Doubt.CONDITIONAL if other_languages.starts_with_condition(words) else None


def doubt_from_below(lines: Sequence[str]) -> Doubt | None:
    """What the rest of an approval's paragraph does to it. Those are remarks, so only the plainest words stop it."""
    if not lines:
        return None
    if any(map(is_just_no, lines)) or _refuses(" ".join(lines)):
        return Doubt.NEGATED
    return Doubt.CONDITIONAL if continues_with_condition(lines[0]) else None


def doubt_from_above(line: str) -> Doubt | None:
    """What the line above an approval does to it, if the command is the end of that line's sentence."""
    sentence = _SENTENCE_END.split(_prepared(line))[-1].strip()
    if other_languages.ends_with_negation(sentence):
        return Doubt.NEGATED
    # "If it is slow, add an index" and "When run twice it holds" have had their main clauses.
    leads_on = sentence.endswith((",", " then", " will", "'ll", " can"))
    if not leads_on and ("," in sentence or not sentence.startswith(("if ", "unless ", "only "))):
        return None
    conditional = _STARTS_WITH_CONDITION.match(sentence) or other_languages.starts_with_condition(sentence)
    return Doubt.CONDITIONAL if conditional else None


def is_just_no(words: str) -> bool:
    words = _prepared(words)
    return bool(_JUST_NO.match(words)) or other_languages.is_only_negation(words)


def _refuses(words: str) -> bool:
    words = _prepared(words)
    return bool(_OUTRIGHT_REFUSAL.search(words)) or other_languages.refuses(words)


def negated_from_above(previous_line: str) -> bool:
    """Whether the line above is a sentence that was wrapped just before the command."""
    return bool(_NEGATION_ABOVE.search(fold(previous_line)))


def continues_with_condition(next_line: str) -> bool:
    """Whether the line below an approval is the rest of its sentence, as mail clients wrap it. Case matters here."""
    if _CONDITION_GOES_ON.match(next_line) and not _HARMLESS.match(next_line.lower()):
        return True
    return other_languages.has_condition(_CLAUSE_END.split(_prepared(next_line), maxsplit=1)[0])
