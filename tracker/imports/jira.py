"""Jira's CSV export, from Cloud or Data Center."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from tracker.imports.intake import Intake, Unreadable, describe, shown, someone
from tracker.imports.jira_markup import markdown
from tracker.imports.records import Record, Remark
from tracker.imports.table import Header, Row, Table, identifier
from tracker.imports.words import STATES, State, fold, progress, vocabulary

COLUMNS = vocabulary(
    {
        "title": "summary, résumé, resumen, resumo, zusammenfassung",
        "key": """issue key, work item key, key, clé de ticket, clave de incidencia, chave da item, chave do item,
            vorgangsschlüssel""",
        "id": "issue id, work item id, id de ticket, id de la incidencia, id da item, id do item, vorgangs-id",
        "description": "description, descripción, descrição, beschreibung",
        "status": "status, état, estado",
        "category": "status category, catégorie d'état, categoría de estado, categoria do status, statuskategorie",
        "resolution": "resolution, resolución, resolução, lösung",
        "priority": "priority, priorité, prioridad, prioridade, priorität",
        "labels": "labels, étiquettes, etiquetas, categorias, rótulos, stichwörter",
        "parent": "parent, parent id, principal, pai, übergeordnet",
        "parent key": "parent key, clé parent, clave principal, chave pai",
        "epic": "custom field (epic link), epic link",
        "comment": "comment, commentaire, comentario, comentar, kommentar",
        "created": "created, création, creada, creado, criado, erstellt",
        "updated": "updated, mise à jour, actualizada, actualizado, atualizado, atualizado(a), aktualisiert",
        "resolved": "resolved, résolu, resuelta, resuelto, resolvido, erledigt",
        "due": "due date, date d'échéance, fecha de vencimiento, data limite, data de entrega, fälligkeitsdatum",
        "assignee": "assignee, personne assignée, responsable, persona asignada, responsável, zugewiesene person",
        "assignee id": """assignee id, id de la personne assignée, id de la persona asignada, id do responsável,
            id der zugewiesenen person""",
        "reporter": "reporter, rapporteur, informador, relator, autor",
        "reporter id": "reporter id, id de rapporteur, id del informador, id do relator, autor-id",
        "creator": "creator, créateur, creador, criador, ersteller",
        "creator id": "creator id, id de créateur, id del creador, id do criador, ersteller-id",
        "watchers": "watchers, observateurs, observadores, beobachter",
        "watchers id": "watchers id, id des observateurs, id de observadores, id dos observadores, beobachter-id",
        "lead": "project lead, chef de projet",
        "lead id": "project lead id, id de responsable de projet",
        "Type": "issue type, work type, type de ticket, tipo de incidencia, tipo de item, vorgangstyp",
        "Sprint": "sprint",
        "Components": "components, component/s, composants, componentes, komponenten",
        "Fix versions": "fix versions, fix version/s, versions corrigées, versiones corregidas, versões corrigidas",
        "Affects versions": "affects versions, affects version/s, versions affectées, versiones afectadas",
        "Environment": "environment, environnement, entorno, ambiente, umgebung",
        "Estimate in seconds": "original estimate, estimation originale, estimación original, estimativa original",
        "attachment": "attachment, pièce jointe, adjunto, archivo adjunto, anexo, anhang",
    }
)
_DETAILS = ("Type", "Sprint", "Components", "Fix versions", "Affects versions", "Environment", "Estimate in seconds")
_SOURCES = {
    "description": ("description",),
    "state": ("status", "category", "resolution", "resolved"),
    "priority": ("priority",),
    "labels": ("labels",),
    "parent": ("parent", "parent key", "epic"),
    "creator": ("reporter", "creator"),
    "assignee": ("assignee",),
    "comments": ("comment",),
    "created_at": ("created",),
    "updated_at": ("updated",),
    "closed_at": ("resolved",),
}
_UNDATED = datetime.max.replace(tzinfo=UTC)
_KEY = re.compile(r"\w+-\d+")
_QUALIFIED = re.compile(r"([^()]+)\((.+)\)")  # such as "Custom field (Team)"
_INWARD = re.compile("inward|entrant|entrada|interno|eingehend")
_OUTWARD = re.compile("outward|sortant|saliente|salida|saida|externo|ausgehend")
_BLOCKS = re.compile("bloc|bloq")
_BOOKKEEPING = {"rank", "issuecolor", "development", "epiclink", "epiccolor", "epiccolour", "epicstatus"}
_UNRESOLVED = vocabulary({True: ", unresolved, non résolu, sin resolver, não resolvido, nicht erledigt"})


def recognises(headings: list[str]) -> bool:
    fields = {COLUMNS.get(fold(heading)) for heading in headings if fold(heading) != "key"}
    return {"title", "key"} <= fields or {"title", "id", "Type"} <= fields


class _Layout:
    """The columns whose headings a site makes up: links and custom fields."""

    def __init__(self, header: Header, intake: Intake) -> None:
        self.blocked_by: list[int] = []
        self.blocks: list[int] = []
        self.details: dict[str, list[int]] = {name: header.positions.get(name, []) for name in _DETAILS}
        for at, heading in enumerate(header.headings):
            if fold(heading) in COLUMNS or not (found := _QUALIFIED.fullmatch(heading)):
                continue
            kind, name = fold(found[1]), found[2]
            inward, outward = _INWARD.search(kind), _OUTWARD.search(kind)
            if (inward or outward) and _BLOCKS.match(fold(name)):
                (self.blocked_by if inward else self.blocks).append(at)
            elif inward or outward or fold(name) == "blocks":
                self.details.setdefault(heading, []).append(at)
                if fold(name) == "blocks":
                    intake.warn_once("file", f"{shown(heading)} does not say who blocks whom, and was kept as text.")
            elif fold(name) not in _BOOKKEEPING:
                self.details[name] = [*self.details.get(name, []), at]
        self.absent = header.lacks(_SOURCES) | (set() if self.blocked_by else {"blockers"})


def read(table: Table, intake: Intake) -> None:
    if not {"key", "id"} & {COLUMNS.get(fold(heading)) for heading in table.headings}:
        raise Unreadable('There is no "Issue key" column. Export it too, or read the file with --from csv.')
    rows = table.rows(COLUMNS, intake, dates=("created", "updated", "resolved", "due"), exact=True)
    names = dict(pair for row in rows for pair in _accounts(row))
    keys = {identifier(row.word("id")): _name(row) for row in rows}
    layout = cache(_Layout)
    blocking = []
    for row in rows:
        name, columns = _name(row), layout(row.header, intake)
        if not (_KEY.fullmatch(name) or name.isdecimal()):
            intake.skip(row.place, f"It has no issue key such as PAY-12{name and ', but ' + shown(name)}.")
            continue
        record = _record(row, columns, names, intake)
        _link(record, row, columns, keys, intake)
        intake.add(record)
        if record.title:
            blocking += [(record, keys.get(target, target)) for target in _targets(row, columns.blocks)]
    for record, target in blocking:
        intake.block(record, intake.key(target), target)


def _name(row: Row) -> str:
    return row.word("key") if "key" in row.header.positions else identifier(row.word("id"))


def _accounts(row: Row) -> Iterator[tuple[str, str]]:
    for role in ("assignee", "reporter", "creator", "watchers", "lead"):
        if accounts := row.texts(f"{role} id"):
            people = row.texts(role)
            if len(accounts) == len(people):
                yield from zip(map(str.strip, accounts), map(str.strip, people), strict=True)


def _record(row: Row, layout: _Layout, names: dict[str, str], intake: Intake) -> Record:
    name = _name(row)
    state = None if "state" in layout.absent else _state(row, intake)
    details = [
        ("Status", progress(row.word("status"), state)),
        ("Due", intake.day(row.word("due"))),
        *(
            (label, markdown(", ".join(values), names))
            for label, positions in layout.details.items()
            if positions and (values := [row.cells[at].strip() for at in positions if row.cells[at].strip()])
        ),
        *(("Attachment", " ".join(cell.split(";", 3)[-2:])) for cell in row.texts("attachment")),
    ]
    return Record(
        place=row.place,
        key=intake.key(name),
        vague=intake.is_vague(name),
        title=row.text("title"),
        external_id=name,
        description=describe(markdown(row.text("description"), names), details),
        state=state,
        priority=intake.priority(row.place, row.word("priority")),
        labels=[label for cell in row.texts("labels") for label in cell.replace(",", " ").split()],
        creator=someone(row.word("reporter") or row.word("creator")),
        assignee=None if fold(row.word("assignee")) == "unassigned" else someone(row.word("assignee")),
        comments=sorted(_remarks(row, names, intake), key=lambda remark: remark.created_at or _UNDATED),
        created_at=row.date("created", intake),
        updated_at=row.date("updated", intake),
        closed_at=row.date("resolved", intake),
        absent=layout.absent,
    )


def _state(row: Row, intake: Intake) -> State:
    """A status is a project's own word, so its category counts first."""
    status, resolution = row.word("status"), fold(row.word("resolution"))
    state = STATES.get(fold(row.word("category")))
    if not state:
        resolved = resolution not in _UNRESOLVED or row.word("resolved")
        state = intake.state(row.place, status or row.word("category"), otherwise="done" if resolved else "open")
    dropped = "cancelled" in (STATES.get(fold(status)), STATES.get(resolution))
    return "cancelled" if state == "done" and dropped else state


def _remarks(row: Row, names: dict[str, str], intake: Intake) -> Iterator[Remark]:
    seen: Counter[str] = Counter()
    for cell in row.texts("comment"):
        parts = cell.split(";", 2)
        if len(parts) < 3 or not re.match(r"\s*\d.{4,30}\d:\d\d", parts[0]):
            yield Remark(markdown(cell, names))
            continue
        date, account, text = parts[0].strip(), parts[1].strip(), parts[2]
        seen[stamp := f"{date};{account}"] += 1
        author = someone(names.get(account, account))
        yield Remark(markdown(text, names), author, intake.date(row.place, date), f"{stamp};{seen[stamp]}")


def _targets(row: Row, positions: list[int]) -> list[str]:
    return [identifier(name) for at in positions for name in row.cells[at].replace(", ", " ").split()]


def _link(record: Record, row: Row, layout: _Layout, keys: dict[str, str], intake: Intake) -> None:
    record.blockers = [intake.key(keys.get(name, name)) for name in _targets(row, layout.blocked_by)]
    if parent := row.word("parent key") or identifier(row.word("parent")) or row.word("epic"):
        if parent in keys or _KEY.fullmatch(parent):
            record.parent = intake.key(keys.get(parent, parent))
        else:
            record.absent |= {"parent"}
            intake.warn(
                row.place,
                f'Its parent, {shown(parent)}, is not an "Issue id" of this file, and was left out. '
                'Export the parent with it, or the "Parent key" column.',
            )
