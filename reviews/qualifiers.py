"""What the words after a verdict do to it: "/approve no concerns" stands, "/approve if CI passes" does not.

Approval is the risky outcome, so a doubt anywhere on its line stops it. The words after a request for changes are a
description of a fault, full of "not" and "when", so only their beginning can stop it.
"""

import re
from enum import Enum, auto


class Doubt(Enum):
    NEGATED = auto()
    CONDITIONAL = auto()
    QUESTION = auto()
    BOTH = auto()
    TALKED_ABOUT = auto()


_CONDITION = (
    r"(?:if|iff|once|unless|until|till|pending|provided|providing|assuming|conditional(?:ly)?|contingent|modulo"
    r"|(?:as|so) long as|as soon as|subject to|on (?:the )?condition|depend(?:s|ing) on|only (?:when|after|with)"
    r"|in case)\b"
)
_TIME = r"(?:when|whenever|after|upon)\b"
_WITHDRAWN = r"(?:cancel(?:l?ed)?|revoked?|retract(?:ed)?|withdrawn?|rescind(?:ed)?|undo|removed?|never ?mind)\b"
_CLAUSE_START = r"(?:^|[^\w\s'] ?|\b(?:but|and|or|then|now|actually|still) )"
_PROBLEM = (
    r"(?:concern|issue|problem|objection|blocker|comment|note|nit|change|complaint|finding|regression|question"
    r"|surprise|bug|error|failure|risk|remark|reservation|worrie|feedback|action)s?"
)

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
_APPROVAL_NEGATED = re.compile(
    r"^\W*+(?:cancel|no|not|nope|never|false|nah|later|tomorrow|maybe|wait (?:for|a)|hold|nothing$|(?<=-)1$)\b"
    rf"|{_CLAUSE_START}(?:rejected|denied|declined|blocked|blocking|on hold|hold off"
    rf"|(?:{_WITHDRAWN}|no|not|reject|deny|wait)(?: that| this| it)?(?=$| ?[^\w\s]))"
    r"|(?:\bnot|n't|\bcannot|\bdont|\bnever) (?:\w+ ){0,2}(?:approv|merg|ship|ready|lgtm|sign)"
    r"|\bbut (?:not|wait)\b|\bnot (?:yet|really|now)\b|\bjust kidding\b|\bjk\b|[❌🚫⛔👎]"
)
_APPROVAL_CONDITIONAL = re.compile(
    rf"\b{_CONDITION}|^[^.!]*?\b{_TIME}|[.!] {_TIME}|\b(?:merge|ship|land)(?: it| this)? {_TIME}"
    r"|\bbefore (?:you |we |it is )?(?:merg|land|ship|releas|deploy)|\b(?:but|please|just)\b.{0,200}\bfirst\b"
    r"|^\W*+(?:only|should)\b|\bbut (?:\w+ ){0,2}(?:must|needs?)\b"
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
_QUESTION = re.compile(r"^[^.!,;?\uff1f]*+[?\uff1f]|, (?:right|ok|okay|yes|maybe|i guess|i think)\?")

_CHANGES_DOUBTS = (
    (Doubt.QUESTION, re.compile(r"^\W*?[?\uff1f]")),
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
    r"|(?:If|Once|When|After|Unless|Pending) [^,:]{1,40}$|(?i:cancel)\W*$)"
)


def doubt_about_approval(words: str) -> Doubt | None:
    """`words` follow the verdict on its line, in lower case with single spaces."""
    words = _HARMLESS.sub("fine", words)
    return next((doubt for doubt, pattern in _APPROVAL_DOUBTS if pattern.search(words)), None)


def doubt_about_changes(words: str) -> Doubt | None:
    return next((doubt for doubt, pattern in _CHANGES_DOUBTS if pattern.search(words)), None)


def negated_from_above(previous_line: str) -> bool:
    """Whether the line above, in lower case, is a sentence that was wrapped just before the command."""
    return previous_line.endswith((" do not", " will not", " cannot", "n't", " never"))


def continues_with_condition(next_line: str) -> bool:
    """Whether the line below an approval is the rest of its sentence, as mail clients wrap it. Case matters here."""
    return bool(_CONDITION_GOES_ON.match(next_line)) and not _HARMLESS.match(next_line.lower())
