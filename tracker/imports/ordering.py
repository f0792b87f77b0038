"""The order in which issues are made, and in which they are linked."""

import re
from collections.abc import Mapping, Sequence

from tracker.imports.records import Reading, Record

_NUMBERED = re.compile(r"(\D*)(\d{1,18})")


def oldest_first(reading: Reading) -> list[Record]:
    """By date if all have one, then by the number in the old id. Else as in the file."""
    records = reading.records
    if reading.kind == "baton":
        return records
    ids = [found for record in records if (found := _NUMBERED.fullmatch(record.external_id))]
    if len(ids) == len(records) and len({found[1] for found in ids}) == 1:
        records = [record for _, record in sorted(zip(ids, records, strict=True), key=lambda pair: int(pair[0][2]))]
    if all(record.created_at for record in records):
        return sorted(records, key=lambda record: record.created_at.timestamp() if record.created_at else 0)
    return records


def targets_first(targets: Mapping[str, Sequence[str]]) -> tuple[list[str], set[tuple[str, str]]]:
    """Each key after those that it names, and the links that had to be left out for that, since they close cycles.

    `graphlib` would start again for every cycle.
    """
    done: dict[str, None] = {}
    cyclic = set()
    for start in targets:
        path = {} if start in done else {start: iter(targets[start])}
        trail = list(path)
        while trail:
            target = next(path[key := trail[-1]], None)
            if target is None:
                done[trail.pop()] = None
                del path[key]
            elif target in path:
                cyclic.add((key, target))
            elif target in targets and target not in done:
                path[target] = iter(targets[target])
                trail.append(target)
    return list(done), cyclic
