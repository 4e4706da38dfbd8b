"""FHIR dates of mixed precision and zone, and the calendar arithmetic of ages."""

import re
from calendar import month_abbr, monthrange
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

_DATE_LENGTH = len("2024-06-15")
_YEAR_LENGTH = len("2024")
_MONTH_LENGTH = len("2024-06")
_DAYS_REMEMBERED = 2**14
_MONTHS = tuple(month_abbr)
# Wide enough for any chart, and narrow enough that adding an age cannot overflow the calendar.
_FIRST_YEAR, _LAST_YEAR = 1800, 2999
_TIMES_WITH_ZONES = list[Annotated[datetime, Meta(tz=True)]]
_LONG_SERIES = 30
_FINER_THAN_MICROSECONDS = re.compile(r"\.[0-9]{7}")  # which msgspec would round, perhaps into the next day


class When(Struct, frozen=True, order=True, gc=False):
    """A point in time. `instant` orders results; its own `day`, as the clinician wrote it, gives ages and windows."""

    instant: datetime
    text: str
    day: date
    partial: bool  # only a month or a year

    def is_after(self, last_day: date) -> bool:
        """Whether all of it is. A partial date may still be running."""
        return self.text[:_DATE_LENGTH] > last_day.isoformat()

    def is_before(self, day: date) -> bool:
        """Whether all of it is."""
        return self.text[:_DATE_LENGTH] < day.isoformat()[: len(self.text)]

    @property
    def first_day(self) -> date:
        """The day on which it starts, which for a partial date is before its midpoint."""
        if not self.partial:
            return self.day
        return self.day.replace(day=1) if len(self.text) == _MONTH_LENGTH else date(self.day.year, 1, 1)

    def is_ahead_of(self, now: datetime) -> bool:
        """Whether it is more than a day in the future."""
        if self.instant <= now:
            return False
        tomorrow = now + timedelta(days=1)
        return self.instant > tomorrow if len(self.text) > _DATE_LENGTH else self.is_after(tomorrow.date())

    def __str__(self) -> str:
        if len(self.text) == _YEAR_LENGTH:
            return self.text
        return _format_month(self.day) if self.partial else format_day(self.day)


def parse_when(text: object) -> When | None:
    instant = parse_instant(text)
    return when_at(instant, str(text)) if instant else None


def when_at(instant: datetime, text: str) -> When:
    return When(instant, text, instant.date(), len(text) < _DATE_LENGTH)


def parse_instant(text: object) -> datetime | None:
    """A date with no time stands for its midpoint, and a time with no zone is taken as UTC."""
    if not isinstance(text, str):
        return None
    try:
        if len(text) > _DATE_LENGTH and text[7] == "-":
            instant = datetime.fromisoformat(text.upper())
            if instant.tzinfo is None:
                instant = instant.replace(tzinfo=UTC)
        elif len(text) == _DATE_LENGTH:
            instant = datetime.fromisoformat(f"{text}T12:00Z")
        elif len(text) == _MONTH_LENGTH:
            first = datetime.fromisoformat(f"{text}-01T00:00Z")
            instant = first + timedelta(days=monthrange(first.year, first.month)[1] / 2)
        else:
            instant = datetime.fromisoformat(f"{text}-07-02T12:00Z")
    except ValueError:
        return None
    return instant if _FIRST_YEAR <= instant.year <= _LAST_YEAR else None


def parse_instants(texts: Sequence[Any]) -> Sequence[datetime | None]:
    """`parse_instant` of each. A long series is read in one step if, as is usual, all have a time and a zone."""
    if len(texts) >= _LONG_SERIES:
        with suppress(ValidationError):
            instants = convert(texts, _TIMES_WITH_ZONES)
            has_plausible_years = parse_instant(min(texts)) and parse_instant(max(texts))
            if has_plausible_years and not _FINER_THAN_MICROSECONDS.search(" ".join(texts)):
                return instants
    return list(map(parse_instant, texts))


def is_plausible(day: date) -> bool:
    return _FIRST_YEAR <= day.year <= _LAST_YEAR


@lru_cache(maxsize=_DAYS_REMEMBERED)
def on_day(day: date) -> When:
    return when_at(datetime(day.year, day.month, day.day, 12, tzinfo=UTC), day.isoformat())


def format_day(day: date) -> str:
    return f"{day.day} {_MONTHS[day.month]} {day.year}"


def _format_month(day: date) -> str:
    return f"{_MONTHS[day.month]} {day.year}"


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    fits_any_month = day.day <= 28
    return date(year, month + 1, day.day if fits_any_month else min(day.day, monthrange(year, month + 1)[1]))


def add_years(day: date, years: float) -> date:
    """The inverse of `years_between`, to the nearest day."""
    whole, fraction = divmod(years, 1)
    last, following = _anniversary(day, int(whole)), _anniversary(day, int(whole) + 1)
    return last + timedelta(days=round((following - last).days * fraction))


@lru_cache(maxsize=64)  # one assessment asks for the same age several times
def years_between(start: date, end: date) -> float:
    """Completed years plus the fraction of the current one, so that an age is whole on a birthday."""
    whole = end.year - start.year
    last = _anniversary(start, whole)
    if last > end:
        whole, last, following = whole - 1, _anniversary(start, whole - 1), last
    else:
        following = _anniversary(start, whole + 1)
    return whole + (end - last).days / (following - last).days


def _anniversary(day: date, years: int) -> date:
    return date(day.year + years, day.month, day.day) if day.day <= 28 else add_months(day, 12 * years)
