"""Reads an input's results in full: whether each counts, its value, and which of those of one instant stands."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from math import isclose, isnan, nan

import msgspec

from cds_service.chart.context import Context
from cds_service.chart.dates import When, parse_instant
from cds_service.chart.facts import Reading, SetAside, quoted
from cds_service.chart.focus import Focus, has_fetal_specimen
from cds_service.chart.mappings import OWN_SYSTEM, Match
from cds_service.chart.observation import Observation, Valued, repeat_counts
from cds_service.chart.resources import UNREADABLE, Meta, Record
from cds_service.chart.values import fill_value

ENTERED_TAG = "entered"  # in our own system, on the Observations that the app makes
IDENTIFIER_SYSTEM = "urn:cds-service:saved"  # of all that the app writes

_STATUS_RANK = {"corrected": 2, "amended": 2, "final": 1, "preliminary": 1, "unknown": 1}
_NOT_FINAL = ("preliminary", "unknown")
_NO_RESULT = ("registered", "cancelled", "entered-in-error")
_BEFORE_BIRTH = "it is dated before the patient's birth"
_OWN_CODE = Match("")
_IDENTIFIER_BYTES = IDENTIFIER_SYSTEM.encode()
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_decode_observation = msgspec.json.Decoder(Observation, strict=False).decode  # not strict: numbers may be in quotes


class _Candidate(msgspec.Struct, gc=False):
    reading: Reading
    match: Match
    status_rank: int
    issued: object = None  # as written

    @property
    def preference(self) -> tuple[int, datetime, bool]:
        return self.status_rank, parse_instant(self.issued) or _LONG_AGO, not self.match.second_choice


class ResultReader:
    """For one input of one chart. `excluded` says, by source, why a record does not count."""

    def __init__(self, input_id: str, context: Context, birth: When | None, excluded: Mapping[str, str]) -> None:
        self._excluded = excluded
        self._input_id = input_id
        self._spec = context.mappings.inputs[input_id]
        self._context = context
        self._born = birth.first_day if birth else date.min
        self._focus = Focus(context)
        self._has_newest = False
        self.set_aside: list[SetAside] = []

    def read(self, results: Iterable[Record | Reading]) -> list[Reading]:
        """The reading that stands among the results of one instant, or one for each allele. Begin with the newest."""
        candidates = []
        for result in results:
            candidates += self._candidates(result)
        if not candidates:
            return []
        self._has_newest = True
        if self._spec.per_allele:
            return self._alleles(candidates)
        return [candidates[0].reading if len(candidates) == 1 else self._choose(candidates)]

    def set_aside_undated(self, result: Record | Reading) -> bool:
        """Returns whether the result would count if it had a date."""
        if would_count := bool(self._candidates(result)):
            self._put_aside(result, None, "it has no date that can be read")
        return would_count

    def _put_aside(self, result: Record | Reading, when: When | None, reason: str) -> None:
        restricted = result.restricted if isinstance(result, Reading) else result.read_meta().restricted
        self.set_aside.append(SetAside(self._input_id, result.source, when, reason, restricted))

    def _candidates(self, result: Record | Reading) -> list[_Candidate]:
        when = result.when() if isinstance(result, Record) else result.when
        before_birth = when is not None and when.day < self._born
        if isinstance(result, Record):
            return self._candidates_in(result, when, before_birth)
        if why := self._why_out_of_time(when, before_birth):
            self._put_aside(result, when, why)
            return []
        reading = replace(result, problem=_BEFORE_BIRTH) if before_birth else result
        return [_Candidate(reading, _OWN_CODE, _STATUS_RANK["final"])]

    def _why_out_of_time(self, when: When | None, before_birth: bool) -> str:
        if when and when.is_ahead_of(self._context.now):
            return "it is dated in the future"
        # Where no result is later, the date of birth may be what is wrong. One then stays, as unusable, to say so.
        return _BEFORE_BIRTH if before_birth and self._has_newest else ""

    def _candidates_in(self, record: Record, when: When | None, before_birth: bool) -> list[_Candidate]:
        context, per_allele = self._context, self._spec.per_allele
        subject = context.subject_of(record)
        if context.is_someone_else(subject) or (context.as_of and when and when.is_after(context.as_of)):
            return []
        if record.status in _NO_RESULT or (self._spec.final_only and record.status in _NOT_FINAL):
            self._put_aside(record, when, f"its status is {record.status}")
            return []
        if why := (self._excluded and self._excluded.get(record.source)) or self._why_out_of_time(when, before_birth):
            self._put_aside(record, when, why)
            return []

        rank = _STATUS_RANK.get(str(record.status), 0)
        try:
            observation = _decode_observation(record.json)
        except UNREADABLE:
            if (match := self._match(record)).variant:  # most Variants are about other genes
                return []
            malformed = self._reading(record, when, f"the {record.resource_type} is malformed")
            return [_Candidate(malformed, match, rank, record.issued)]

        if self._focus.is_elsewhere(observation) or has_fetal_specimen(observation, genetic=per_allele):
            self._put_aside(record, when, "it is about someone else, such as a fetus or a donor")
            return []

        fault = _fault(record, when, subject, rank) or (_BEFORE_BIRTH if before_birth else "")
        # Gene tests only: they are what gets filed for a fetus, and an export drops most of a patient's own Conditions.
        if per_allele and not fault and self._focus.names_absent_condition(observation):
            fault = "it is about a Condition that is not in the chart, so it may be someone else's"
        candidates = []
        blank = self._reading(record, when, fault)
        if observation.focus:
            blank.about = self._focus.diagnoses(observation)
        holders = self._holders(record, observation)
        for holder, match, withheld in holders:
            reading = replace(blank) if len(holders) > 1 else blank
            if not fault and (observation.modifier_extension or holder.modifier_extension):
                reading.problem = "it has a modifier extension that may change its meaning"
            elif not fault and withheld:
                reading.problem = "the EHR withholds its value"
            if not reading.problem:
                fill_value(reading, holder, context.mappings, context.person)
            elif per_allele:  # no score rests on this count, but an expanded one must not pass in silence
                fill_value(counted := replace(reading), holder, context.mappings, context.person)
                reading.number, reading.comparator = counted.number, counted.comparator
            candidates.append(_Candidate(reading, match, rank, record.issued))
        if not candidates and not self._match(record).variant:
            self._put_aside(record, when, "it has no value")
        return candidates

    def _match(self, record: Record) -> Match:
        return self._context.matcher.of_record(record)[self._input_id]

    def _holders(self, record: Record, observation: Observation) -> list[tuple[Valued, Match, bool]]:
        """The Observation itself, or its components, that hold a value of this input, and whether that is withheld."""
        found: list[tuple[Valued, Match]] = []
        counts = None
        for holder in (observation, *observation.component):
            match = self._context.matcher[bytes(holder.code)].get(self._input_id)
            if match and match.variant and self._spec.variant:
                counts = repeat_counts(observation, self._spec.variant) if counts is None else counts
                found += [(count, match) for count in counts]
            elif match:
                found.append((holder, match))
        valued = []
        for holder, match in found:
            if (masked := holder.is_masked()) or holder.has_value():
                valued.append((holder, match, masked))
        if valued or not (observation.is_masked() or record.read_meta().redacted):
            return valued
        return [(holder, match, True) for holder, match in found]

    def _reading(self, record: Record, when: When | None, problem: str) -> Reading:
        meta, name, source = record.read_meta(), self._spec.name, record.source
        reading = Reading(input=self._input_id, name=name, source=source, when=when, problem=problem)
        reading.corrected = record.status in ("corrected", "amended")
        reading.kept = self._context.kept.get(source)
        reading.entered = _has_own_identifier(record)
        if meta.security or meta.tag:
            reading.restricted = meta.restricted
            reading.entered |= _has_entered_tag(meta)
        if record.status in _NOT_FINAL:
            reading.caveats += (f"The {name} result is not final: its status is {record.status}.",)
        if when and when.partial and not self._spec.timeless:
            reading.caveats += (f"{name} is dated only {when}; the midpoint is used.",)
        return reading

    def _preferred(self, candidates: list[_Candidate]) -> list[Reading]:
        best = max(candidate.preference for candidate in candidates)
        for other in candidates:
            if other.preference != best:
                self._put_aside(other.reading, other.reading.when, "another result of that time is preferred")
        return sorted((candidate.reading for candidate in candidates if candidate.preference == best), key=_stable)

    def _choose(self, candidates: list[_Candidate]) -> Reading:
        chosen, *others = self._preferred(candidates)
        chosen.restricted |= any(other.restricted for other in others)
        if rival := next((other for other in others if not _agree(chosen, other)), None):
            values = " and ".join(reading.text or "an unusable one" for reading in (chosen, rival))
            return replace(chosen, number=nan, problem=f"results of the same time conflict ({values})")
        return chosen

    def _alleles(self, candidates: list[_Candidate]) -> list[Reading]:
        """Results compete only if they name the same allele. Two that name none may be the two alleles."""
        by_allele: dict[str, list[_Candidate]] = {}
        for candidate in candidates:
            reading = candidate.reading
            reading.allele = candidate.match.allele or reading.allele
            # The app has one field for the count, so a second entry is of the same allele as the first.
            by_allele.setdefault(reading.allele or (ENTERED_TAG if reading.entered else ""), []).append(candidate)
        unnamed = [candidate.reading for candidate in by_allele.pop("", ())]
        return sorted(unnamed + [r for group in by_allele.values() for r in self._preferred(group)], key=_stable)


def is_entered(record: Record) -> bool:
    """Whether a clinician typed it into our app. Either mark is enough, since a server may drop tags."""
    return _has_entered_tag(record.read_meta()) or _has_own_identifier(record)


def _has_own_identifier(record: Record) -> bool:
    """The search of the bytes spares most results a second decoding."""
    return _IDENTIFIER_BYTES in bytes(record.json) and any(
        one.system == IDENTIFIER_SYSTEM for one in record.identifiers()
    )


def _has_entered_tag(meta: Meta) -> bool:
    return any(tag.system == OWN_SYSTEM and tag.code == ENTERED_TAG for tag in meta.tag or ())


def _fault(record: Record, when: When | None, subject: str | None, status_rank: int) -> str:
    if subject is None:
        return f"the {record.resource_type} names no patient"
    if not record.status:
        return f"the {record.resource_type} has no status"
    if not status_rank:
        return f"its status {quoted(record.status)} is invalid"
    if (effective := record.effective) and not (when and when.text == effective):
        return f"its date {quoted(effective)} cannot be read"
    return ""


def _has_own_limit(reading: Reading) -> bool:
    return reading.limit is not None and reading.limit.origin == "result"


def _stable(reading: Reading) -> tuple[object, ...]:
    """An order among equals that does not depend on the order of delivery."""
    return not reading.problem, not _has_own_limit(reading), reading.caveats, reading.source, reading.text


def _agree(one: Reading, other: Reading) -> bool:
    if one.problem or other.problem:
        return one.problem == other.problem
    if (one.answer, one.date, one.comparator) != (other.answer, other.date, other.comparator):
        return False
    # A copy with no range of its own does not contradict the copy that has one.
    if _has_own_limit(one) and _has_own_limit(other):
        return isclose(one.ratio, other.ratio)
    return isclose(one.number, other.number) or (isnan(one.number) and isnan(other.number))
