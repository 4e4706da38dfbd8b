"""Which column of a table holds what, and in which unit. All that is assumed goes into the notes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cds_service.chart.facts import quoted
from cds_service.chart.mappings import Mappings
from cds_service.chart.units import NO_UNIT, TIMES_LIMIT
from cds_service.cohort.spread import Spread
from cds_service.tables.cells import number_readings
from cds_service.tables.lab_units import limit_heading, settle_units, with_stated_unit
from cds_service.tables.table import Column, Table

# What a table may say besides inputs and diagnoses, each with the headings that it goes by.
FIELDS = {
    "patient": ("patient", "patient-id", "id"),
    "date": ("date", "visit-date", "assessment-date"),
    "days": ("days", "visit-day"),
    "years": ("years",),
    "age": ("age", "age-at-visit"),
    "age-at-diagnosis": ("age-at-diagnosis",),
    "sex": ("sex", "gender"),
    "diagnosis": ("diagnosis",),
    "deceased": ("deceased",),
    "death-date": ("death-date", "date-of-death"),
}
_MOST_NAMES_LISTED = 12
_PATIENTS_WHOSE_MEDIAN_TELLS = 20  # fewer may all be very ill, so their median cannot contradict a stated unit


@dataclass
class Layout:
    table: Table
    mappings: Mappings
    fields: dict[str, Column]  # by the names in FIELDS
    inputs: dict[str, Column]  # by input id
    everyone: str | None  # the diagnosis that all patients have
    flags: dict[str, Column] = field(default_factory=dict)  # by diagnosis
    courses: dict[str, Column] = field(default_factory=dict)  # by disease
    limits: dict[str, Column] = field(default_factory=dict)  # of normal, by lab
    notes: list[str] = field(default_factory=list)
    units_are_sure: bool = False  # as in a table that we wrote ourselves

    def settle(self) -> None:
        """Gives each input its unit and each lab its column of limits, and refuses a column that would be misread."""
        table, specs = self.table, self.mappings.inputs
        if next(iter(table), None) is None:
            raise table.error("it has a header but no rows")
        for name, column in self.fields.items():
            if name in ("age", "age-at-diagnosis", "years", "days"):
                table.check_time_unit(column, "days" if name == "days" else "years")
        self._settle_labs()
        for input_id, column in self.inputs.items():
            spec = specs[input_id]
            if spec.kind == "quantity" and not column.unit and spec.unit != NO_UNIT:
                self.inputs[input_id] = column._replace(unit=spec.unit)
                self.notes.append(f"No unit is stated for {input_id}, so it is taken to be {spec.unit}.")
            if spec.one_and_zero and sum(1 if (row.text(column) or "").startswith("0") else -1 for row in table) > 0:
                one, zero = spec.one_and_zero
                raise table.error(
                    f"{column.name} is mostly 0, but 1 means {spec.answers[one].lower()}; write {one} or {zero}"
                )

    def _settle_labs(self) -> None:
        specs = self.mappings.inputs
        labs = {name: Counter[float]() for name in self.inputs if specs[name].kind == "lab"}
        columns = [(self.inputs[lab], counts, dict[str, float | None]()) for lab, counts in labs.items()]
        patients, ids = set[object](), self.fields.get("patient")
        for row in self.table if labs else ():
            if len(patients) < _PATIENTS_WHOSE_MEDIAN_TELLS:
                patients.add(row.text(ids) if ids else row.row_number)
            for column, counts, numbers in columns:
                if (cell := row.record[column.position]) not in numbers:
                    numbers[cell] = row.number(column) if number_readings(cell) else None
                if number := numbers[cell]:
                    counts[number] += 1
        stated = {lab: self.inputs[lab].unit for lab in labs}
        medians = {lab: Spread(counts).quantile(0.5) for lab, counts in labs.items() if counts}
        few = len(patients) < _PATIENTS_WHOSE_MEDIAN_TELLS
        units = settle_units(
            self.table, specs, medians, stated, self.notes.append if few or self.units_are_sure else None
        )
        for lab in labs:
            self.inputs[lab] = self.inputs[lab]._replace(unit=units.get(lab, stated[lab]))
            if limits := self.table.find(limit_heading(lab, specs[lab])):
                self.limits[lab] = limits
        if inferred := [f"{lab} in {unit}" for lab, unit in units.items() if not stated[lab]]:
            listed = ", ".join(inferred).replace(TIMES_LIMIT, "multiples of the limit of normal")
            self.notes.append(f"No unit is stated, so the medians decided: {listed}.")

    def account_for_columns(self, renamed: Iterable[str], units: Iterable[str], *also_read: Column) -> None:
        """Notes and skips the columns that nothing reads, and refuses a --column or --unit that has no effect."""
        groups = (self.fields, self.inputs, self.limits, self.flags, self.courses)
        read = {column.position for column in (*also_read, *(c for group in groups for c in group.values()))}
        inputs = {column.position for column in self.inputs.values()}
        for option, names, allowed in (("--column", renamed, read), ("--unit", units, inputs)):
            for name in names:
                if not (column := self.table.find(name)) or column.position not in allowed:
                    raise self.table.error(f"{option} {name}: no such column is read from this table")
        self.table.skip_other_columns()
        if unused := [quoted(column.heading) for column in self.table.columns if column.position not in read]:
            more = f" and {len(unused) - _MOST_NAMES_LISTED} more" if len(unused) > _MOST_NAMES_LISTED else ""
            self.notes.append(f"Columns not used: {', '.join(unused[:_MOST_NAMES_LISTED])}{more}. --column maps one.")


def find_fields(table: Table, names: Iterable[str]) -> dict[str, Column]:
    return {name: column for name in names if (column := table.find(*FIELDS[name]))}


def find_inputs(table: Table, mappings: Mappings, ids: Iterable[str], units: Mapping[str, str]) -> dict[str, Column]:
    """The columns of those inputs that the table has, by id or alias, each with its stated unit."""
    found = {}
    for input_id in ids:
        spec = mappings.inputs[input_id]
        if column := table.find(input_id, *spec.columns):
            found[input_id] = with_stated_unit(column, input_id, units)
        elif spec.kind == "lab":
            multiples = (limit_heading(input_id, spec, "x"), limit_heading(input_id, spec), f"{input_id}-ratio")
            if column := table.find(*multiples):
                found[input_id] = column._replace(unit=TIMES_LIMIT)
    return found
