"""The parts of FHIR R4 that we read. Every resource is first only skimmed, as a Record; few are read in full."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from cds_service.chart.dates import When, parse_instant, parse_when

# What may stand where an object belongs. Accepting it lets one bad element spare its neighbours.
NotAnObject = str | int | float | bool | list[Any] | None
NotAList = str | int | float | bool | dict[str, Any] | None
# All that msgspec raises for a bad document.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_NULL = Raw(b"null")
_Shape = TypeVar("_Shape")


class Element(Struct, rename="camel", gc=False):
    """Decoded JSON holds no cycles, so the garbage collector can skip it."""


class Extension(Element):
    url: str | None = None
    value_code: str | None = None
    value_date_time: str | None = None
    value_decimal: float | None = None
    value_integer: int | None = None
    value_positive_int: int | None = None


class Extended(Element):
    extension: tuple[Extension, ...] = ()


class Coding(Extended):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class Concept(Extended):
    coding: list[Coding] = []
    text: str | None = None

    def codes(self) -> set[str]:
        return {coding.code for coding in self.coding if coding.code}


class Identifier(Element):
    system: str | None = None
    value: str | None = None


class Reference(Element):
    reference: str | None = None
    type: str | None = None
    identifier: Identifier | None = None


class InUnit(Extended):
    comparator: str | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class Quantity(InUnit):
    value: float | None = None


class Range(Element):
    low: Quantity | None = None
    high: Quantity | None = None


class ReferenceRange(Range):
    type: Concept | None = None
    applies_to: list[Concept] = []
    age: Range | None = None
    text: str | None = None


class Period(Element):
    start: str | None = None
    end: str | None = None


class Meta(Element):
    version_id: Any = None
    last_updated: Any = None
    security: list[Coding] | None = None
    tag: list[Coding] | None = None

    @property
    def restricted(self) -> bool:
        return self.security is not None and any(label.code in ("R", "V") for label in self.security)

    @property
    def redacted(self) -> bool:
        """Whether the server says that it hid or left out some elements."""
        labels = (*(self.security or ()), *(self.tag or ()))
        return any(label.code in ("REDACTED", "MASKED", "SUBSETTED") for label in labels)


class Coded(Element):
    code: Raw = _NULL


class _Identified(Element):
    identifier: list[Identifier] = []


class Record(Element):
    """Enough of any resource to file it. Its fields take any JSON, so a malformed resource can still be placed."""

    resource_type: Any = None
    id: Any = None
    meta: Raw = _NULL
    status: Any = None
    subject: Raw = _NULL
    code: Raw = _NULL
    component: list[Coded | NotAnObject] | NotAList = None
    effective_date_time: Any = None
    effective_instant: Any = None
    effective_period: Any = None
    issued: Any = None
    # Filled in by `skim`, whatever the resource says.
    json: Raw = _NULL
    full_url: Any = None

    @property
    def source(self) -> str:
        return f"{self.resource_type}/{self.id}" if self.id else self.full_url or f"{self.resource_type} with no id"

    @property
    def effective(self) -> object:
        """The clinical time as written, which may be no date at all."""
        if point := self.effective_date_time or self.effective_instant:
            return point
        period = self.effective_period
        return (period.get("start") or period.get("end")) if isinstance(period, dict) else period

    def instant(self) -> datetime | None:
        """All that sorting needs of `when`, at half the cost."""
        return parse_instant(self.effective_date_time or self.effective) or parse_instant(self.issued)

    def when(self) -> When | None:
        return parse_when(self.effective_date_time or self.effective) or parse_when(self.issued)

    def read_meta(self) -> Meta:
        """Security labels that cannot be read might be restrictions, so they count as one."""
        if self.meta is _NULL:
            return _NO_META
        try:
            return _decode_meta(self.meta) or _NO_META
        except UNREADABLE:
            return Meta(security=[Coding(code="R")]) if b'"security"' in bytes(self.meta) else _NO_META

    def identifiers(self) -> list[Identifier]:
        return (decoded(self.json, _Identified) or _Identified()).identifier

    def subject_reference(self) -> str | None:
        try:
            return _decode_reference(self.subject).reference
        except UNREADABLE:
            return None


_NO_META = Meta()
_decode_meta = msgspec.json.Decoder(Meta | None).decode
_decode_reference = msgspec.json.Decoder(Reference).decode
_decode_record = msgspec.json.Decoder(Record).decode


def decoded(json: bytes | Raw, shape: type[_Shape]) -> _Shape | None:
    """The JSON in the given shape, or None if it cannot be read as that."""
    try:
        return msgspec.json.decode(json, type=shape)
    except UNREADABLE:
        return None


def skim(resource: Raw, full_url: object = None) -> Record | None:
    """None for JSON that is no resource."""
    try:
        record = _decode_record(resource)
    except UNREADABLE:
        return None
    record.json = resource
    record.full_url = full_url if isinstance(full_url, str) else None
    return record if isinstance(record.resource_type, str) else None


def current_versions(records: list[Record]) -> list[Record]:
    """Drops each record that a later version of the same resource replaces."""
    if len(records) < 2 or len({str(record.id) for record in records}) == len(records):
        return records
    versions = [_version(record) for record in records]
    latest: dict[str, tuple[int, float]] = {}
    for record, version in zip(records, versions, strict=True):
        latest[record.source] = max(version, latest.get(record.source, version))
    return [
        record
        for record, version in zip(records, versions, strict=True)
        if not record.id or version == latest[record.source]
    ]


def _version(record: Record) -> tuple[int, float]:
    meta = record.read_meta()
    updated = parse_when(meta.last_updated)
    number = str(meta.version_id)
    return int(number) if number.isdecimal() and len(number) < 20 else 0, updated.instant.timestamp() if updated else 0
