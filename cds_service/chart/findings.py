"""Reads Conditions and Procedures: whether each counts, and from when."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import starmap
from typing import Any

import msgspec

from cds_service.chart.coding import codings
from cds_service.chart.context import Context
from cds_service.chart.dates import add_years, on_day, parse_when
from cds_service.chart.facts import Finding, quoted
from cds_service.chart.ranges import in_years
from cds_service.chart.resources import (
    UNREADABLE,
    Concept,
    Element,
    Extension,
    Period,
    Quantity,
    Range,
    Record,
    current_versions,
)

_ASSERTED_DATE = "http://hl7.org/fhir/StructureDefinition/condition-assertedDate"
_VOID = {"refuted", "entered-in-error"}
_UNCONFIRMED = {"provisional", "differential", "unconfirmed"}
_PAST = {"resolved", "inactive"}
_NOT_PERFORMED = {"preparation", "not-done", "on-hold", "stopped", "entered-in-error"}
_OLDEST_AGE = 130


class _Verification(Element):
    verification_status: Concept | None = None


class _Modifiable(Element):
    modifier_extension: Any = None


class _Condition(_Modifiable):
    clinical_status: Concept | None = None
    onset_date_time: str | None = None
    onset_period: Period | None = None
    onset_age: Quantity | None = None
    onset_range: Range | None = None
    onset_string: str | None = None
    recorded_date: str | None = None
    extension: list[Extension] = []


class _Procedure(_Modifiable):
    performed_date_time: str | None = None
    performed_period: Period | None = None


def read_findings(diagnosis: str, records: list[Record], context: Context, born: date | None) -> Iterator[Finding]:
    """The findings of records that are coded as the diagnosis, or that name it only in words."""
    spec = context.mappings.diagnoses.get(diagnosis)
    for record in current_versions(records):
        subject = context.subject_of(record)
        if context.is_someone_else(subject):
            continue
        finding = read_finding(record, diagnosis, spec.name if spec else diagnosis, born, context.now)
        _heed_german_certainty(finding, record, context)
        if subject is None and finding.happened:
            finding.doubt(f"its {record.resource_type} names no patient")
        if diagnosis not in context.matcher.of_record(record):
            _rest_on_words(finding, context.wording[bytes(record.code)][diagnosis])
        if not (context.as_of and finding.when and finding.when.is_after(context.as_of)):
            yield finding


def named_only_in_words(diagnosis: str, context: Context) -> list[Record]:
    """For a diagnosis that has phrases: the Conditions and Procedures that name it, but have no code for it."""
    return [
        record
        for record in (*context.conditions, *context.procedures)
        if diagnosis in context.wording[bytes(record.code)] and diagnosis not in context.matcher.of_record(record)
    ]


def read_finding(record: Record, diagnosis: str, name: str, born: date | None, now: datetime) -> Finding:
    finding = Finding(
        input=diagnosis,
        name=name,
        source=record.source,
        standing="current",
        restricted=record.read_meta().restricted,
    )
    try:
        if record.resource_type == "Procedure":
            _read_procedure(finding, record, now)
        else:
            _read_condition(finding, record, born, now)
    except UNREADABLE:
        finding.doubt(f"its {record.resource_type} is malformed")
        finding.date_problem = finding.problem
    return finding


def _heed_german_certainty(finding: Finding, record: Record, context: Context) -> None:
    """Lowers the standing of a finding whose code ends in A (ruled out), V (suspected) or Z (a past state)."""
    letters = "".join(starmap(context.mappings.code_systems.letters_after, codings(record.code)))
    if "A" in letters:
        finding.standing, finding.problem = "void", "its code is marked A, ruled out"
    elif "V" in letters and finding.standing != "void":
        finding.standing, finding.problem = "unconfirmed", "its code is marked V, suspected"
    elif "Z" in letters and finding.standing == "current":
        finding.standing = "past"


def _rest_on_words(finding: Finding, words: str) -> None:
    """Marks a finding that only its quoted `words` name. They can stop a result, but they establish nothing."""
    if finding.standing in ("void", "unconfirmed"):
        return
    also = f", and {finding.problem}" if finding.problem else ""
    finding.doubt(f"the record says {words}, with no code for it{also}")


def _read_procedure(finding: Finding, record: Record, now: datetime) -> None:
    status = str(record.status or "").strip().lower()
    if status in _NOT_PERFORMED:
        finding.standing, finding.problem = "void", "the Procedure was not completed"
        return
    procedure = msgspec.json.decode(record.json, type=_Procedure)
    finding.standing = "past"
    _date(finding, {"performed": procedure.performed_date_time or _start(procedure.performed_period)}, now)
    if status != "completed":
        finding.doubt(f"the status of its Procedure is {quoted(status) if status else 'missing'}")
    _doubt_if_modified(finding, procedure, record)


def _read_condition(finding: Finding, record: Record, born: date | None, now: datetime) -> None:
    # Read apart, so that a retracted Condition stays retracted however malformed the rest is.
    verification = _codes(msgspec.json.decode(record.json, type=_Verification).verification_status)
    if void := verification & _VOID:
        finding.standing, finding.problem = "void", f"it is marked {min(void)}"
        return
    if unconfirmed := verification & _UNCONFIRMED:
        finding.standing, finding.problem = "unconfirmed", f"it is marked {min(unconfirmed)}"
        return

    condition = msgspec.json.decode(record.json, type=_Condition)
    if _codes(condition.clinical_status) & _PAST:
        finding.standing = "past"
    asserted = (e.value_date_time for e in condition.extension if e.url == _ASSERTED_DATE)
    written = {
        "onsetDateTime": condition.onset_date_time,
        "onsetPeriod": _start(condition.onset_period),
        "onsetString": (condition.onset_string or "").strip(),
        "assertedDate": next(asserted, None),
        "recordedDate": condition.recorded_date,
    }
    if condition.onset_age and born:
        written["onsetAge"] = _date_at_age(born, condition.onset_age, condition.onset_age)
    if condition.onset_range and born:
        written["onsetRange"] = _date_at_age(born, condition.onset_range.low, condition.onset_range.high)
    _date(finding, written, now)
    _doubt_if_modified(finding, condition, record)


def _doubt_if_modified(finding: Finding, resource: _Modifiable, record: Record) -> None:
    """In FHIR, a modifier extension that is not understood may reverse the meaning of its resource."""
    if resource.modifier_extension:
        finding.doubt(f"its {record.resource_type} has an unknown modifier, which may change its meaning")


def _date_at_age(born: date, low: Quantity | None, high: Quantity | None) -> str:
    """The date midway between two ages, or a text that is no date."""
    youngest, oldest = (in_years(age) if age and not age.comparator else None for age in (low, high))
    if youngest is None or oldest is None or not 0 <= youngest <= oldest <= _OLDEST_AGE:
        return "unreadable"
    return on_day(add_years(born, (youngest + oldest) / 2)).text


def _date(finding: Finding, written: dict[str, str | None], now: datetime) -> None:
    """Dates the finding by the earliest of the fields that is not in the future."""
    for field, text in written.items():
        if not text:
            continue
        if (when := parse_when(text)) is None:
            finding.date_problem = f"the {field} of {finding.name} cannot be read"
        elif not when.is_ahead_of(now) and (finding.when is None or when < finding.when):
            finding.when, finding.dated_by = when, field


def _codes(status: Concept | None) -> set[str]:
    return {code.strip().lower() for code in status.codes()} if status else set()


def _start(period: Period | None) -> str | None:
    return (period.start or period.end) if period else None
