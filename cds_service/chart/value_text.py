"""Finds the number in an Observation's value, of any type. The words known in a text are in mappings/values.toml."""

import re
from functools import cache

from msgspec import Struct

from cds_service.chart.facts import quoted
from cds_service.chart.mapping_files import value_words
from cds_service.chart.mapping_format import Input
from cds_service.chart.observation import Valued
from cds_service.chart.units import factor_to_own_unit, normalise, unit_of

_LONGEST_TEXT = 600  # room for a pick-list that spells out a whole step of a scale
_NUMBER = re.compile(r"(?P<sign>[<>]=?|≤|≥)? ?(?P<digits>-?(?:[0-9]{1,15}(?:[.,][0-9]{1,30}|\.$)?|\.[0-9]{1,30}))")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_OUT_OF = re.compile(r" ?(?:/|out of|of|von) ?([0-9]+(?:\.[0-9]+)?)", re.IGNORECASE)
_SEPARATOR = re.compile(r"(?:^| )[(\[]|[-–—:=;|]|, ")
# A unit's only digits are a power of ten or of metres. UCUM would take any other number for a factor.
_UNIT = re.compile(r"(?:[x*]?10(?:[*^Ee]\d\d?|\(\d\))|\*1000)?[A-Za-z\[\]]*(?:/[A-Za-z]+(?:(?<=m)\^?[23])?|%)")
_LARGEST_INTEGER = 2**31


class UnusableError(ValueError):
    """The message says why, in words for a card."""


class Number(Struct, frozen=True, gc=False):
    value: float
    comparator: str | None = None
    unit: str = ""
    both_alleles: bool = False  # the text gave two counts, and this is the larger


@cache
def any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches any of the patterns, the longest first, but never a part of a word."""
    options = "|".join(sorted(patterns, key=len, reverse=True))
    return re.compile(rf"(?<![^\W_])(?:{options})(?![^\W\d_])", re.IGNORECASE)


def number_of(holder: Valued, spec: Input) -> Number:
    """Raises UnusableError unless the value can mean only one number."""
    quantity = holder.value_quantity
    if quantity and isinstance(quantity.value, float):
        return Number(quantity.value, quantity.comparator, unit_of(quantity))
    if quantity and isinstance(quantity.value, str):
        number = _only_number([quantity.value], [], spec)
        if (number.unit and unit_of(quantity)) or (number.comparator and quantity.comparator):
            raise UnusableError(f"{quoted(quantity.value)} is not one plain number")
        return Number(number.value, number.comparator or quantity.comparator, number.unit or unit_of(quantity))
    if holder.value_integer is not None and abs(holder.value_integer) < _LARGEST_INTEGER:
        return Number(holder.value_integer)
    return _only_number(holder.texts(), holder.ordinals() if spec.kind == "scale" else [], spec)


def _only_number(texts: list[str], ordinals: list[float], spec: Input) -> Number:
    """A pick-list may give its number in several places, and they must agree: an ordinal may be only a position."""
    numbers = [number for text in texts if (number := number_in(text, spec))]
    if not numbers and (not ordinals or any(map(any_of(value_words().doubts).search, texts))):
        raise UnusableError(f"{quoted(texts[0]) if texts else 'its value'} is not a number")
    numbers += map(Number, ordinals)
    units = {number.unit for number in numbers if number.unit}
    if len({(number.value, number.comparator) for number in numbers}) > 1 or len(units) > 1:
        raise UnusableError("its value is given as two different numbers")
    return max(numbers, key=lambda number: bool(number.unit))


def number_in(text: str, spec: Input) -> Number | None:
    """None for a text that opens with no number. Raises UnusableError for one that could mean more than one."""
    plain = " ".join(text[: _LONGEST_TEXT + 1].split())
    if spec.per_allele and (larger := _larger_of_two_alleles(plain, spec)):
        return larger
    found = _NUMBER.match(plain) or _NUMBER.match(_without_opening_words(plain, spec))
    if found is None:
        return None
    rest = found.string[found.end() :]
    unit, label = _split_score(rest, spec) if spec.kind == "scale" else _split_unit(rest, spec)
    digits = found["digits"]
    if unit is None or len(text) > _LONGEST_TEXT or _may_be_thousands(digits, unit, spec) or _casts_doubt(label):
        raise UnusableError(f"{quoted(text)} is not one plain number")
    return Number(float(digits.replace(",", ".")), found["sign"], unit)


def is_maximum(digits: str, spec: Input) -> bool:
    return float(digits) == (spec.maximum or spec.plausible[1])


def score_words(spec: Input) -> re.Pattern[str]:
    return any_of((*value_words().score_words, *map(re.escape, re.findall(r"[^\W\d]+", spec.name))))


def _may_be_thousands(digits: str, unit: str, spec: Input) -> bool:
    """Whether its mark may group thousands. A point does so in German, but only if that gives a plausible value."""
    if not _THOUSANDS.fullmatch(digits):
        return False
    return "," in digits or float(digits) * 1000 * (factor_to_own_unit(spec, unit) or 1) <= spec.plausible[1]


def _casts_doubt(label: str) -> bool:
    """Whether a label holds what may be a second value, or says that the number is no plain result."""
    words = value_words()
    has_rival = any(map(str.isdigit, any_of(words.label_numbers).sub("", label)))
    return has_rival or bool(any_of(words.doubts + words.normed).search(label))


def _without_opening_words(text: str, spec: Input) -> str:
    """Drops an opening such as "Total score:", and turns a sign in words into its symbol."""
    while opening := score_words(spec).match(text):
        text = text[opening.end() :].lstrip(" :=")
    signs = ((found.end(), sign) for sign, said in value_words().signs.items() if (found := any_of(said).match(text)))
    end, sign = max(signs, default=(0, ""))
    return sign + text[end:]


def _split_label(rest: str) -> tuple[str, str]:
    before, *label = _SEPARATOR.split(rest, maxsplit=1)
    return before.strip(), "".join(label)


def _split_score(rest: str, spec: Input) -> tuple[str | None, str]:
    """What follows a score, as a unit of "" and a label. The unit is None if anything else follows it."""
    if (out_of := _OUT_OF.match(rest)) and is_maximum(out_of[1], spec) and not spec.per_allele:
        rest = rest[out_of.end() :]
    before, label = _split_label(rest)
    return None if score_words(spec).sub("", before).strip() else "", label


def _split_unit(rest: str, spec: Input) -> tuple[str | None, str]:
    """What follows a measurement, as a unit and a label. The unit is "" if there is none, and None if it is no unit."""
    unit, label = _split_label(rest)
    if not unit and _UNIT.fullmatch(normalise(bracketed := label.removesuffix(")"))):
        unit, label = bracketed, ""
    if spec.kind == "quantity" and not any(map(str.isdigit, unit)):
        return unit, label  # such as "kg"; it is used only if it converts
    return unit if not unit or _UNIT.fullmatch(normalise(unit)) else None, label


def _larger_of_two_alleles(text: str, spec: Input) -> Number | None:
    words = value_words()
    bare = score_words(spec).sub(" ", any_of(words.allele_names).sub(" ", text))
    bare = " ".join(any_of(words.allele_joiners).sub("/", bare).split())
    # One digit after a comma is a decimal.
    found = re.fullmatch(r"[:= ]*([0-9]{1,3}) ?(?:[/;&]|,(?![0-9]\b)) ?([0-9]{1,3})(?: ?[-–(:]\D*)?", bare)
    counts = sorted(map(float, found.groups())) if found else []
    return Number(counts[1], both_alleles=True) if counts and counts[0] >= spec.plausible[0] else None
