"""Which Patient records were merged into which, from `Patient.link`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from cds_service.chart.person import aliases_of, own_id, patient_id_in
from cds_service.chart.resources import Element, Record, current_versions, decoded


class _Linked(Element):
    link: Any = None
    birth_date: Any = None


class Merges:
    """What some Patient resources say about merging. Either record of a pair may be the one that says it."""

    def __init__(self, patients: Iterable[Record] = ()) -> None:
        self._replaced: defaultdict[str, set[str]] = defaultdict(set)
        self._successors: dict[str, str] = {}
        records = current_versions(list(patients))
        aliases = aliases_of(records)
        linked = [(own_id(record), decoded(record.json, _Linked) or _Linked()) for record in records]
        births = {patient_id: patient.birth_date for patient_id, patient in linked}
        for patient_id, patient in linked:
            for kind, reference in _links(patient):
                other = patient_id_in(reference, aliases)
                if other == patient_id:
                    continue
                # An absolute link may lead to another server, whose ids are other people's here.
                if "://" in reference and _born_apart(patient.birth_date, births.get(other)):
                    other = ""
                if kind == "replaced-by":
                    self._add(patient_id, other)
                elif kind == "replaces" and other and "/" not in other:
                    self._add(other, patient_id)

    def _add(self, retired: str, successor: str) -> None:
        self._replaced[successor].add(retired)
        self._successors[retired] = max(successor, self._successors.get(retired, ""))

    def pairs(self) -> list[tuple[str, str]]:
        """The id of each retired record, with that of a record which replaced it."""
        return [(old, successor) for successor, retired in self._replaced.items() for old in retired if successor]

    def successor(self, patient_id: str) -> str | None:
        """The id of the record that replaced this one: "" if the link names none, and None if it is not retired."""
        return self._successors.get(patient_id)

    def former_ids(self, patient_id: str) -> tuple[str, ...]:
        """The ids of the records that this one replaces, directly or through others."""
        found, waiting = {patient_id}, [patient_id]
        while waiting:
            new = self._replaced.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return tuple(sorted(found - {patient_id}))


def _born_apart(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def _links(patient: _Linked) -> list[tuple[str, str]]:
    """Each link's type and reference. The reference is "" where the link has none that can be read."""
    links = patient.link
    found = []
    for link in links if isinstance(links, list) else [links]:
        if isinstance(link, dict):
            other = link.get("other")
            reference = other.get("reference") if isinstance(other, dict) else None
            found.append((str(link.get("type")).strip(), reference if isinstance(reference, str) else ""))
    return found
