"""One input's results over time. Each is read in full only when someone asks for it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta

from cds_service.chart.context import Context
from cds_service.chart.dates import When, parse_instants
from cds_service.chart.facts import Reading, SetAside
from cds_service.chart.resources import Record
from cds_service.chart.results import ResultReader

# A result's age is its distance from this instant. Ages sort far faster than times in mixed zones do.
_END_OF_TIME = datetime.combine(date.max, time.min, UTC)
_UNDATED = timedelta.max
# In every zone, a day is over two days after it began in UTC. This, less the day, is the least age of its results.
_YOUNGEST_FROM = date.max - timedelta(days=2)


class Series:
    def __init__(
        self,
        input_id: str,
        records: Sequence[Record],
        context: Context,
        birth: When | None = None,
        stated: Sequence[Reading] = (),
        excluded: Mapping[str, str] = {},
    ) -> None:
        """`stated` are values that are already checked. `excluded` says, by source, why a record does not count."""
        self._reader = ResultReader(input_id, context, birth, excluded)
        results: list[Record | Reading] = [*records, *stated]
        ages = _ages(records) if records else []
        if stated:
            ages += [_age(reading.when) for reading in stated]
        order = sorted(range(len(ages)), key=ages.__getitem__)  # newest first
        self._results, self._ages = [results[place] for place in order], [ages[place] for place in order]
        # By place in that order: the next readings from there on, and the place after them.
        self._next: dict[int, tuple[Sequence[Reading], int]] = {}
        self.undated = 0  # results that would count if they had a date

        spec = context.mappings.inputs[input_id]
        self._keeps_undated = spec.timeless or spec.keep_undated
        if ages and self._ages[-1] is _UNDATED and not self._keeps_undated:
            first = bisect_left(self._ages, _UNDATED)
            self.undated = sum(map(self._reader.set_aside_undated, self._results[first:]))
            del self._results[first:], self._ages[first:]

    def __iter__(self) -> Iterator[Reading]:
        """Newest first: one reading for each instant, or one for each allele. Unusable ones keep their place."""
        return self.until(date.max)

    def until(self, last_day: date) -> Iterator[Reading]:
        """The readings of that day and before, newest first, found without reading the later ones."""
        known = self._next
        if not known:
            self._read_from(0)  # the reader must meet the newest first
        place = bisect_left(self._ages, _YOUNGEST_FROM - last_day)
        while True:
            readings, place = known.get(place) or self._read_from(place)
            if not readings:
                return
            for reading in readings:
                if reading.when is None or reading.when.day <= last_day:
                    yield reading

    def set_aside(self) -> list[SetAside]:
        """Newest first, whatever the order in which they were read."""
        for _ in self:
            pass
        undated = _UNDATED if self._keeps_undated else timedelta.min
        return sorted(self._reader.set_aside, key=lambda one: _age(one.when) if one.when else undated)

    def _read_from(self, place: int) -> tuple[Sequence[Reading], int]:
        """Reads one instant after another until one gives readings. There are none at the end."""
        ages, known, passed = self._ages, self._next, []
        readings: Sequence[Reading] = ()
        while not readings and place < len(ages):
            passed.append(place)
            if place in known:
                readings, place = known[place]
            else:
                end = bisect_right(ages, ages[place], place)
                readings, place = self._reader.read(self._results[place:end]), end
        found = readings, place
        for start in passed:
            known[start] = found
        return found


def _ages(records: Sequence[Record]) -> list[timedelta]:
    instants = parse_instants([record.effective_date_time for record in records])
    if not all(instants):
        instants = [instant or record.instant() for record, instant in zip(records, instants, strict=True)]
    # Subtracting within one zone is several times as fast as across two.
    ends = {zone: _END_OF_TIME.astimezone(zone) for zone in {instant.tzinfo for instant in instants if instant}}
    return [ends[instant.tzinfo] - instant if instant else _UNDATED for instant in instants]


def _age(when: When | None) -> timedelta:
    return _END_OF_TIME - when.instant if when else _UNDATED
