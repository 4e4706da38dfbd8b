"""Adds to each row of a table its patient's cells from a second table, which has one row for each patient."""

from collections.abc import Collection, Iterator
from sys import intern

from cds_service.chart.facts import quoted
from cds_service.tables import cells
from cds_service.tables.columns import Column, name_key, named
from cds_service.tables.formats import Records
from cds_service.tables.sheet import Sheet

_IDS_LISTED = 5


class Join:
    """`columns` are those of both tables. A name that both have is also `visits.NAME` and `patients.NAME`."""

    def __init__(self, visits: Sheet, patients: Sheet, id_names: Collection[str]) -> None:
        self._visits, self.patients = visits, patients
        self.visits_id, self._patients_id = _id_column(visits, id_names), _id_column(patients, id_names)
        self.patients_id = self._patients_id._replace(position=visits.width + self._patients_id.position)
        self.columns = list(visits.columns)
        self.twins: dict[int, Column] = {}  # by the position of the visits' column of that name
        self._must_agree: dict[Column, Column] = {}
        for own in patients.columns:
            if own != self._patients_id:
                self._add(own._replace(position=visits.width + own.position))
        self.notes: list[str] = []  # of the last whole pass
        self.unseen: list[str] = []  # the ids that only the second table has, as that pass found

    def _add(self, column: Column) -> None:
        for clash in named(self._visits.columns, column.name)[:1]:
            self.columns[self._visits.columns.index(clash)] = clash._replace(heading=f"visits.{clash.name}")
            column = column._replace(heading=f"patients.{column.name}", name=f"patients.{column.name}")
            self.twins[clash.position] = column
        self.columns.append(column)

    def will_read(self, column: Column, asked_as: str) -> None:
        """A column that is asked for by a name that both tables have must say the same in both."""
        if column.position in self.twins and name_key(asked_as) != name_key(column.heading):
            self._must_agree[column] = self.twins[column.position]

    def rows(self, visits: Records, patients: Records) -> Records:
        by_id, notes = self._by_id(patients)
        nothing, unlisted, matched = [""] * self.patients.width, dict[str, None](), set[str]()
        for number, record in visits:
            patient = record[self.visits_id.position]
            if patient in by_id:
                matched.add(patient)
            elif not _is_empty(patient):
                unlisted[patient] = None
            record += by_id[patient][1] if patient in by_id else nothing
            for column, twin in self._must_agree.items():
                self._reconcile(number, record, column, twin)
            yield number, record
        if unlisted and not matched:
            ours, theirs = _some(unlisted), _some(by_id) or "none"
            raise self._visits.error(f"none of its ids ({ours}) is among those of {self.patients.source} ({theirs})")
        self.unseen = [patient for patient in by_id if patient not in matched]
        self.notes = [*notes, *self._unmatched(unlisted, self.unseen)]

    def _by_id(self, patients: Records) -> tuple[dict[str, tuple[int, list[str]]], list[str]]:
        """Each patient's row number and cells, and notes on the rows that were passed over."""
        by_id: dict[str, tuple[int, list[str]]] = {}
        passed_over: dict[str, list[str]] = {"name no patient": [], "repeat an earlier one exactly": []}
        for number, record in patients:
            if _is_empty(patient := record[self._patients_id.position]):
                passed_over["name no patient"].append(str(number))
            elif patient not in by_id:
                by_id[patient] = number, list(map(intern, record))
            elif record == by_id[patient][1]:
                passed_over["repeat an earlier one exactly"].append(str(number))
            else:
                cause = f"{quoted(patient)} is also in row {by_id[patient][0]}; give one row for each patient"
                raise self.patients.error(cause, number)
        return by_id, [
            f"Rows of {self.patients.source} that {why}: {len(rows):,}, first in row {rows[0]}."
            for why, rows in passed_over.items()
            if rows
        ]

    def _reconcile(self, number: int, record: list[str], column: Column, twin: Column) -> None:
        ours, theirs = record[column.position], record[twin.position]
        if _is_empty(theirs):
            return
        if column.unit != twin.unit or not (_is_empty(ours) or _say_the_same(ours, theirs)):
            raise self._visits.error(
                f"{column.name} is {quoted(f'{ours} {column.unit}'.strip())} here, but "
                f"{quoted(f'{theirs} {twin.unit}'.strip())} in {self.patients.source}; correct one, or choose with "
                f"--column NAME={column.heading} or --column NAME={twin.heading}",
                number,
            )
        if _is_empty(ours):
            record[column.position] = theirs

    def _unmatched(self, unlisted: Collection[str], unseen: Collection[str]) -> Iterator[str]:
        visits, patients = self._visits.source, self.patients.source
        if unlisted:
            yield f"Patients with no row in {patients}, so without its cells: {len(unlisted):,} ({_some(unlisted)})."
        if unseen:
            yield f"Patients of {patients} with no row in {visits}, left out: {len(unseen):,} ({_some(unseen)})."
        if both := [column.name for column in self._must_agree]:
            yield f"Columns in both tables, which agree and fill each other's empty cells: {_some(both)}."


def _id_column(sheet: Sheet, names: Collection[str]) -> Column:
    for name in names:
        if found := named(sheet.columns, name):
            return found[0]
    raise sheet.error("there is no column patient to join the tables by; map one with --column patient=HEADING")


def _is_empty(text: str) -> bool:
    return text.lower() in cells.EMPTY


def _say_the_same(one: str, other: str) -> bool:
    numbers = set(cells.number_readings(one).values()) & set(cells.number_readings(other).values())
    return bool(numbers) or one.casefold() == other.casefold()


def _some(names: Collection[str]) -> str:
    listed = ", ".join(map(quoted, list(names)[:_IDS_LISTED]))
    return f"{listed} and more" if len(names) > _IDS_LISTED else listed
