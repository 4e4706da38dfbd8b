"""Finds the limit of normal that came with a lab result."""

import re
from math import isclose

from cds_service.chart.dates import When, years_between
from cds_service.chart.mapping_format import Input
from cds_service.chart.person import SEX_CODES, Person
from cds_service.chart.resources import Quantity, Range, ReferenceRange
from cds_service.chart.units import factor_to_own_unit, normalise, unit_of

YEARS_PER_UNIT = {"a": 1, "mo": 1 / 12, "wk": 7 / 365.25, "d": 1 / 365.25}
YEARS_PER_UNIT |= dict.fromkeys(("", "y", "yr", "yrs", "year", "years"), 1)

_LONGEST_TEXT = 80
_NUMBER = r"\d+(?:[.,]\d+)*"
_TEXT_RANGE = re.compile(
    rf"(?:(?P<low>{_NUMBER})\s*(?:[-–]|to)\s*(?P<high>{_NUMBER})"
    rf"|(?:<=?|≤|<\s*or\s*=|up to)\s*(?P<below>{_NUMBER})"
    rf"|(?:>=?|≥|>\s*or\s*=)\s*(?P<above>{_NUMBER}))"
    r"(?:\s+|(?![\d.,]))(?P<unit>\S*)",
    re.IGNORECASE,
)
_NORMAL = re.compile(r"normal|reference", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def own_limit(
    spec: Input, value: Quantity, ranges: list[ReferenceRange], person: Person, when: When | None
) -> float | None:
    """In the value's unit. None unless the ranges that fit this patient best agree on one limit."""
    candidates = []
    for normal in ranges:
        is_for_all = not (normal.type or normal.applies_to or normal.age)
        if (is_for_all or _fits(normal, person, when)) and (limit := _limit(spec, value, normal)):
            candidates.append((bool(normal.applies_to) + bool(normal.age), limit))
    if len(candidates) < 2:
        return candidates[0][1] if candidates else None
    best_fit, limit = max(candidates)
    return limit if all(isclose(other, limit) for fit, other in candidates if fit == best_fit) else None


def in_years(age: Quantity) -> float | None:
    factor = YEARS_PER_UNIT.get(unit_of(age).lower())
    return None if age.value is None or factor is None else age.value * factor


def _fits(normal: ReferenceRange, person: Person, when: When | None) -> bool:
    kind = normal.type
    if kind and (kind.coding or kind.text) and "normal" not in kind.codes() and not _NORMAL.match(kind.text or ""):
        return False
    if any(group.codes().isdisjoint(SEX_CODES.get(person.sex or "", ())) for group in normal.applies_to):
        return False
    if normal.age is None:
        return True
    born = person.birth.date if person.birth else None
    return bool(born and when and _covers(normal.age, years_between(born.day, when.day)))


def _covers(ages: Range, age: float) -> bool:
    youngest = in_years(ages.low) if ages.low else 0
    oldest = in_years(ages.high) if ages.high else age
    if youngest is None or oldest is None:
        return False
    # "18 to 64 years" lasts until the 65th birthday.
    return youngest <= age and int(age) <= oldest


def _limit(spec: Input, value: Quantity, normal: ReferenceRange) -> float | None:
    bound = normal.low if spec.limit == "lower" else normal.high
    if bound is None or bound.value is None:
        bound = _bound_in_text(spec, normal.text or "")
    if bound is None or bound.value is None or bound.value <= 0:
        return None
    unit = unit_of(bound)
    if not unit or unit == value.unit or unit == unit_of(value) or normalise(unit) == normalise(unit_of(value)):
        return bound.value
    of_bound, of_value = factor_to_own_unit(spec, unit), factor_to_own_unit(spec, unit_of(value))
    return bound.value * of_bound / of_value if of_bound and of_value else None


def _bound_in_text(spec: Input, text: str) -> Quantity | None:
    found = _TEXT_RANGE.fullmatch(text.strip()) if len(text) <= _LONGEST_TEXT else None
    if not found:
        return None
    digits = (found["low"] or found["above"]) if spec.limit == "lower" else (found["high"] or found["below"])
    try:
        # A comma misread either way is a thousandfold error, which the check on the limit's size catches.
        number = float(digits.replace(",", "" if _THOUSANDS.fullmatch(digits) else ".")) if digits else None
    except ValueError:
        return None
    return Quantity(value=number, unit=found["unit"])
