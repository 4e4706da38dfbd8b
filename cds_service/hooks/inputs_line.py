"""A result's inputs in one line, for a card."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from cds_service.assessments.assessment import Assessment
from cds_service.assessments.choosing import day_of
from cds_service.assessments.phrases import capitalised, counted, listing, spoken
from cds_service.chart.dates import years_between
from cds_service.chart.facts import Reading, day_taken, quoted

_MOST_NAMED = 8
_LONGEST_USER = 100


def inputs_lines(result: Assessment) -> tuple[str, Iterable[str]]:
    """A way to say the inputs in a few words, and the other ways, from the fullest down."""
    dated, undated, days = [], [], {}
    for fact in result.inputs:
        if not isinstance(fact, Reading):
            continue
        if fact.date:
            days[fact.input] = day_of(fact)
        elif fact.when:
            dated.append(fact)
        else:
            undated.append(_value(fact))
    person = capitalised(", ".join((*undated, *_ages(result, days))))
    ending = f" {person}." if person else ""
    if not dated:
        return "", [ending.lstrip()]
    by_date = defaultdict(list)
    for reading in sorted(dated, key=day_taken, reverse=True):
        by_date[str(reading.when)].append(reading)
    fuller = (f"{form}.{ending}" for form in _forms(result, dated, by_date))
    return f"Inputs up to {next(iter(by_date))}: see the app.", fuller


def _forms(result: Assessment, dated: Sequence[Reading], by_date: Mapping[str, Sequence[Reading]]) -> Iterator[str]:
    newest = next(iter(by_date))
    until = newest if len(by_date) == 1 else f"Up to {newest}"
    if len(dated) <= _MOST_NAMED:
        yield _day_by_day(result, by_date)
        if len(by_date) > 1:
            yield f"{until}: {_values(result, dated)}"
    if len(dated) > 1:
        yield f"{until}: {_value(dated[0])} and {counted(len(dated) - 1, 'more input')}"


def outside_the_chart(result: Assessment) -> list[str]:
    """Who entered the values that a reader will not find in the EHR, and when."""
    names = defaultdict(list)
    for fact in (*result.inputs, *result.mentioned):
        if kept := fact.kept:
            names[str(kept._replace(by=kept.by and quoted(kept.by, _LONGEST_USER)))].append(spoken(fact.name))
    return [f"{capitalised(listing([*dict.fromkeys(some)], most=3))}: {kept}." for kept, some in names.items()]


def _day_by_day(result: Assessment, by_date: Mapping[str, Sequence[Reading]]) -> str:
    """Only the newest date opens a sentence. After a value, as in "level 2. 9 Aug", a date would read as a decimal."""
    (newest, readings), *others = by_date.items()
    line = f"{newest}: {_values(result, readings)}"
    if others:
        line += ". Earlier: " + "; ".join(f"{_values(result, some)} ({when})" for when, some in others)
    return line


def _value(reading: Reading) -> str:
    if reading.input == "sex":
        return reading.text
    text = spoken(reading.text) if reading.answer else reading.text
    return f"{spoken(reading.name)} {text}{' (entered)' if reading.entered else ''}"


def _values(result: Assessment, readings: Sequence[Reading]) -> str:
    multiples, others = defaultdict(list), []
    for reading in readings:
        if reading.limit and result.labs_as_multiples:
            ratio = f"{reading.ratio:.2f}" if reading.limit.side == "lower" else f"{reading.ratio:.1f}"
            limit = "LLN" if reading.limit.side == "lower" else "ULN"
            multiples[limit].append(f"{spoken(reading.name)} {ratio}{' (entered)' if reading.entered else ''}")
        else:
            others.append(_value(reading))
    groups = [f"{listing(labs)} × {limit}" for limit, labs in sorted(multiples.items(), reverse=True)]
    return "; ".join(filter(None, (*groups, ", ".join(others))))


def _ages(result: Assessment, days: Mapping[str, date | None]) -> list[str]:
    born, diagnosed = days.get("birth-date"), days.get("diagnosis-date")
    if born and diagnosed:
        return [f"diagnosed at {int(years_between(born, diagnosed))}"]
    return [f"age {int(years_between(born, result.as_of))}"] if born and result.as_of else []
