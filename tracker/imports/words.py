"""What trackers and people call states and priorities, in the languages that Jira is most often exported in."""

import unicodedata
from functools import lru_cache
from typing import Literal, TypeVar

State = Literal["open", "done", "cancelled"]
Priority = Literal["critical", "high", "medium", "low"]
Meaning = TypeVar("Meaning")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:200]).casefold()))


def vocabulary(meanings: dict[Meaning, str]) -> dict[str, Meaning]:
    """From each meaning's names, with commas between them, to the meaning of each folded name."""
    return {fold(name): meaning for meaning, names in meanings.items() for name in names.split(",")}


NOT_STARTED = "open, opened, new, to do, backlog, not started, à faire, ouvert, por hacer, tareas por hacer, abierta, "
NOT_STARTED += "abierto, a fazer, aberto, itens pendentes, tarefas pendentes, zu erledigen, offen, aufgaben"
STATES: dict[str, State] = vocabulary(
    {
        "open": f"""{NOT_STARTED}, reopened, triage, planned, ready, selected for development, in progress, doing, wip,
            started, active, review, in review, testing, blocked, waiting, pending, on hold, deferred, hooked, pinned,
            en cours, rouvert, en curso, en progreso, pendiente, em andamento, in arbeit""",
        "done": """done, closed, resolved, complete, completed, finished, fixed, terminé, terminé(e), fini, fermé,
            fermée, résolu, résolue, listo, hecho, finalizado, finalizada, cerrado, cerrada, resuelto, resuelta,
            concluído, concluída, itens concluídos, feito, fechado, fechada, resolvido, fertig, erledigt,
            geschlossen""",
        "cancelled": """cancelled, canceled, won't do, won't fix, not planned, duplicate, rejected, declined, invalid,
            abandoned, obsolete, cannot reproduce, annulé, annulé(e), doublon, ne sera pas fait, ne sera pas corrigé,
            cancelado, cancelada, duplicado, duplicada, no se hará, não será feito, não vai ser feito, abgebrochen,
            duplikat, wird nicht gemacht""",
    }
)
PRIORITIES: dict[str, Priority | None] = vocabulary(
    {
        "critical": """critical, urgent, highest, blocker, p0, critique, bloquant, la plus haute, la plus élevée,
            urgente, crítica, más alta, muy alta, mais alta, altíssima, kritisch, höchste""",
        "high": "high, major, p1, haute, élevée, majeur, alta, alto, hoch",
        "medium": "medium, med, normal, p2, moyenne, moyen, media, medio, mittel",
        "low": """low, lowest, minor, trivial, p3, p4, basse, faible, mineur, la plus basse, baja, bajo, más baja,
            muy baja, baixa, mais baixa, niedrig, niedrigste""",
        None: ", none, no priority, n/a",
    }
)
_UNREMARKABLE = vocabulary({True: NOT_STARTED})


def progress(status: str, state: State | None) -> str:
    """The old status, where it says more than that the issue is open or closed."""
    word = fold(status)
    return "" if word in _UNREMARKABLE or (state != "open" and STATES.get(word) == state) else status
