"""One patient's chart: what is known, what was set aside, and what could not be read."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import Any, TypeVar

from cds_service.chart.coding import shared_by_charts
from cds_service.chart.context import Context
from cds_service.chart.facts import Finding, Reading, SetAside
from cds_service.chart.findings import named_only_in_words, read_findings
from cds_service.chart.held import Held, KeptValue
from cds_service.chart.history import HistoryUnreadError, back_to
from cds_service.chart.mappings import Mappings
from cds_service.chart.merges import Merges
from cds_service.chart.pages import Page
from cds_service.chart.person import Person, aliases_of, own_id, read_person
from cds_service.chart.questionnaires import answers_as_observations
from cds_service.chart.resources import Record, current_versions
from cds_service.chart.searches import Search
from cds_service.chart.series import Series

_Derived = TypeVar("_Derived")
_UNSET: Any = object()


class Chart:
    """Add resources in any order and any number of rounds. With `as_of`, all that is dated later is ignored."""

    def __init__(self, patient_id: str, mappings: Mappings, *, as_of: date | None = None) -> None:
        self.now = now = datetime.now(UTC)
        self.patient_id = patient_id
        self.mappings = mappings
        self.today = as_of or now.date()
        self.unread: dict[str, str] = {}  # why, by search key or for a whole resource type
        self.read_from: dict[str, date] = {}  # for each input whose older results were not read, its first known day
        self.not_offered: set[str] = set()  # resource types that the site says its EHR does not have
        self.caveats: list[str] = []  # about how the chart was read; they hold for every result
        self.withheld = False
        self.malformed = 0
        self.first_stated: dict[str, date] = {}  # by source, the visit at which a table first gives a diagnosis
        self.person = Person()
        self._context = Context(patient_id, {}, self.person, mappings, *shared_by_charts(mappings), now, as_of)
        self.held = Held(self._context)
        self._patients: list[Record] = []  # other people's too, since a retired record names its successor
        # The id of the record that replaced this one: "" if its link names none, and None if it is not retired.
        self.successor: str | None = None
        self.has_patient = False
        self._observations: defaultdict[str, list[Record]] = defaultdict(list)
        self._diagnoses: defaultdict[str, list[Record]] = defaultdict(list)
        self._responses: list[Record] = []
        self._answers: dict[str, list[Record]] | None = None
        self._series: dict[str, Series] = {}
        self._newest: dict[str, Reading | None] = {}
        self._findings: dict[str, list[Finding]] = {}
        self._stated: dict[str, list[Reading]] = {}
        self._dated_findings: dict[str, list[tuple[date, Finding]]] = {}  # for past visits, which share it
        self._derived: dict[tuple[Hashable, ...], Any] = {}
        self._chosen: dict[tuple[Hashable, ...], Any] = {}

    def add_page(self, *pages: Page) -> None:
        """Give pages that are at hand together: each call that brings a Patient reads all Patients again."""
        records = []
        for page in pages:
            self.withheld |= page.withheld
            self.malformed += page.malformed
            records += page.records
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        matcher, observations = self._context.matcher, self._observations
        patients_before = len(self._patients)
        for record in records:
            if record.resource_type == "Observation":
                for target in matcher.of_record(record) if record.component else matcher[bytes(record.code)]:
                    observations[target].append(record)
            elif record.resource_type in ("Condition", "Procedure"):
                if record.resource_type == "Condition":
                    self._context.conditions.append(record)
                else:
                    self._context.procedures.append(record)
                for target in matcher.of_record(record):
                    self._diagnoses[target].append(record)
            elif record.resource_type == "QuestionnaireResponse":
                self._responses.append(record)
            elif record.resource_type == "Patient":
                self._patients.append(record)
        if len(self._patients) > patients_before:
            self._read_patients()
        self._forget()

    def add_readings(self, readings: Iterable[Reading]) -> None:
        """Adds values that `building.reading_of` has checked. They compete as the patient's Observations do."""
        for reading in readings:
            self._stated.setdefault(reading.input, []).append(reading)
        self._forget()

    def hold(self, values: Iterable[KeptValue], withdrawn: Iterable[str]) -> None:
        """Adds values that are kept outside the EHR, and stops counting the entries with these sources."""
        added = list(values)
        self.held.add(added, withdrawn)
        self.add(value.record for value in added)

    def _forget(self) -> None:
        self._answers = None
        self._series.clear()
        self._newest.clear()
        self._findings.clear()
        self._dated_findings.clear()
        self._derived.clear()
        self._chosen.clear()

    def _read_patients(self) -> None:
        context = self._context
        own = [record for record in self._patients if own_id(record) == self.patient_id]
        self.has_patient = bool(own)
        merges = Merges(self._patients)
        self.successor = merges.successor(self.patient_id)
        context.subjects.clear()
        context.aliases.update(aliases_of(self._patients))
        context.former_ids = frozenset(merges.former_ids(self.patient_id))
        self.person = context.person = read_person(own, context.now, context.as_of)

    def until(self, day: date, instead: Mapping[str, Reading] = {}) -> "Chart":
        """The chart as it stood at a visit on that day. `instead` has values that replace its own, by input id."""
        import cds_service.chart.past as past  # which extends this class

        return past.PastChart(self.whole, day, instead)

    @property
    def whole(self) -> "Chart":
        """The chart with all that came later, if `until` made this one."""
        return self

    def widest_on(self, targets: tuple[str, ...]) -> "Chart":
        """This chart, or the whole one if that adds nothing on these inputs and diagnoses.

        Past visits then share what is `chosen` from those alone.
        """
        return self

    def once(self, derive: Callable[..., _Derived], *arguments: Hashable) -> _Derived:
        """`derive(whole chart, *arguments)`, worked out once for all past visits. The caller drops what is later."""
        key = derive, arguments
        if (found := self._derived.get(key, _UNSET)) is _UNSET:
            found = self._derived[key] = derive(self.whole, *arguments)
        derived: _Derived = found
        return derived

    def chosen(self, choose: Callable[..., _Derived], *arguments: Hashable) -> _Derived:
        """`choose(self, *arguments)`, kept for whoever asks next until the chart changes."""
        if self.read_from:  # which moves as pages arrive
            return choose(self, *arguments)
        if (found := self._chosen.get(key := (choose, arguments), _UNSET)) is _UNSET:
            found = self._chosen[key] = choose(self, *arguments)
        choice: _Derived = found
        return choice

    def known_since(self, finding: Finding) -> date:
        """The first day on which a finding counts: `date.min` if nothing dates it."""
        return max(
            finding.when.first_day if finding.when else date.min, self.first_stated.get(finding.source, date.min)
        )

    @property
    def restricted(self) -> bool:
        """Whether the Patient, any Condition, Procedure or form, or any mapped Observation is labelled restricted."""
        kept = (self._context.conditions, self._context.procedures, self._responses, *self._observations.values())
        return self.person.restricted or any(record.read_meta().restricted for records in kept for record in records)

    @property
    def former_ids(self) -> tuple[str, ...]:
        """The ids of records that were merged into this one. What is filed under them is this patient's."""
        return tuple(sorted(self._context.former_ids))

    @property
    def retired(self) -> bool:
        """Whether this record was merged into another, so that newer data may be missing from it."""
        return self.successor is not None

    def why_unread(self, search: Search) -> str | None:
        return self.unread.get(search.key) or self.unread.get(search.resource_type)

    def readings(self, input_id: str) -> Iterator[Reading]:
        """Newest first. A reading with a `problem` keeps its place, so that an older one never stands in for it.

        Going on into history that was not read raises HistoryUnreadError, so what is yielded is as in the whole chart.
        """
        readings = self._readings(input_id)
        return back_to(self.read_from[input_id], input_id, readings) if input_id in self.read_from else readings

    def _readings(self, input_id: str) -> Iterator[Reading]:
        return self._until(input_id, date.max)

    def readings_until(self, input_id: str, last_day: date) -> Iterator[Reading]:
        """The readings of that day and before, newest first."""
        if input_id in self.read_from:
            return (reading for reading in self.readings(input_id) if reading.day <= last_day)
        return self._until(input_id, last_day)

    def _until(self, input_id: str, last_day: date) -> Iterator[Reading]:
        if series := self._series.get(input_id):
            return series.until(last_day)
        return self.series(input_id).until(last_day) if self.has_results(input_id) else iter(())

    def readings_where(self, input_id: str, test: Callable[[Reading], bool]) -> Iterator[Reading]:
        """The readings that pass. Past visits share one search, if they give the same function as `test`."""
        return filter(test, self.readings(input_id))

    def has_results(self, input_id: str) -> bool:
        """Whether anything is filed under the input, usable or not."""
        filed = input_id in self._observations or input_id in self._stated
        return filed or bool(self._responses and self._records_of(input_id))

    def readings_at_hand(self, input_id: str) -> Iterator[Reading]:
        """The newest readings, with none skipped, as far back as they were read."""
        with suppress(HistoryUnreadError):
            yield from self.readings(input_id)

    def has_whole_history(self, input_id: str) -> bool:
        """For an input whose search is not among the `unread`: whether its older results were read too."""
        return input_id not in self.read_from

    def newest(self, input_id: str) -> Reading | None:
        if input_id not in self._newest or input_id in self.read_from:  # which moves as pages arrive
            self._newest[input_id] = next(self.readings(input_id), None)
        return self._newest[input_id]

    def birth(self) -> Reading | None:
        return self.person.birth or self.newest("birth-date")

    def findings(self, diagnosis: str) -> list[Finding]:
        """Every Condition and Procedure with one of the diagnosis's codes, whatever its standing.

        For a diagnosis that rules a patient out, those that name it in words too: they are always in doubt.
        """
        if diagnosis in self._findings:
            return self._findings[diagnosis]
        records = self._diagnoses.get(diagnosis, [])
        if diagnosis in self.mappings.phrases:
            records = records + named_only_in_words(diagnosis, self._context)
        found = self._findings[diagnosis] = self._read_findings(diagnosis, records) if records else []
        return found

    def _read_findings(self, diagnosis: str, records: list[Record]) -> list[Finding]:
        birth = self.birth()
        born = birth.date.day if birth and birth.date and not birth.problem else None
        return sorted(read_findings(diagnosis, records, self._context, born), key=attrgetter("source"))

    def current(self, diagnosis: str) -> list[Finding]:
        """The findings that establish the diagnosis today."""
        findings = self.findings(diagnosis)
        return [finding for finding in findings if finding.standing == "current"] if findings else []

    def history(self, diagnosis: str) -> list[Finding]:
        """The findings that show it ever held, resolved and inactive ones included."""
        findings = self.findings(diagnosis)
        return [finding for finding in findings if finding.happened] if findings else []

    def undated(self, input_id: str) -> int:
        return self.series(input_id).undated if self.has_results(input_id) else 0

    def set_aside(self, target: str) -> list[SetAside]:
        """For an input or a diagnosis. It reads every result, so a card does not ask."""
        if target in self.mappings.inputs:
            return self.series(target).set_aside()
        return [SetAside(target, f.source, f.when, f.problem, f.restricted) for f in self.findings(target) if f.problem]

    def unusable(self, input_id: str) -> list[SetAside]:
        """The results that count but have a `problem`, for listing beside those that were set aside."""
        readings = self.readings_at_hand(input_id)
        return [SetAside(input_id, r.source, r.when, r.problem, r.restricted) for r in readings if r.problem]

    def series(self, input_id: str) -> Series:
        if input_id not in self._series:
            # A date input's own date says only when it was noted, and may be a placeholder.
            birth = None if self.mappings.inputs[input_id].kind == "date" else self.whole.birth()
            born = birth.date if birth and not birth.problem else None
            records = current_versions(self._records_of(input_id))
            stated, excluded = self._stated.get(input_id, ()), self.held.excluded(input_id, records)
            self._series[input_id] = Series(input_id, records, self._context, born, stated, excluded)
        return self._series[input_id]

    def _records_of(self, input_id: str) -> list[Record]:
        observations = self._observations.get(input_id, [])
        if not self._responses or not self.mappings.inputs[input_id].questions:
            return observations
        if self._answers is None:
            self._answers = {}
            for answered, record in answers_as_observations(self._responses, self.mappings):
                self._answers.setdefault(answered, []).append(record)
        return observations + self._answers.get(input_id, [])
