"""A chart as it stood on an earlier day. Asking it costs the same however long the patient's history is."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from datetime import date
from operator import attrgetter, itemgetter

from cds_service.chart.chart import Chart
from cds_service.chart.dates import When
from cds_service.chart.facts import Finding, Reading, SetAside, day_taken

_what_it_says = attrgetter(*(one.name for one in fields(Finding) if one.name not in ("source", "when")))
_since = itemgetter(0)


class PastChart(Chart):
    """What was known at a visit on `today`: no later result, gene test, diagnosis or death. `Chart.until` makes it.

    A Condition with no date may have held all along, so it counts. A death with no date does not: the patient came.
    """

    def __init__(self, whole: Chart, day: date, instead: Mapping[str, Reading]) -> None:
        self.__dict__.update(whole.__dict__)
        self._whole, self.today, self._instead = whole, day, instead
        self._newest, self._chosen = {}, {}
        if self.person.deceased and not (self.person.died and self.person.died.is_before(day)):
            self.person = replace(self.person, deceased=False, died=None)

    @property
    def whole(self) -> Chart:
        return self._whole

    def widest_on(self, targets: tuple[str, ...]) -> Chart:
        if self.read_from or (self._instead and not self._instead.keys().isdisjoint(targets)):
            return self
        return self._whole if self.once(_last_news, targets) <= self.today else self

    def birth(self) -> Reading | None:
        return self._instead.get("birth-date") or self.person.birth or self.newest("birth-date")

    def findings(self, diagnosis: str) -> list[Finding]:
        """Without those that only repeat what an earlier one says of a disease."""
        if (dated := self._dated_findings.get(diagnosis)) is None:
            dated = self._dated_findings[diagnosis] = _dated_findings(self._whole, diagnosis)
        return [finding for since, finding in dated if since <= self.today] if dated else []

    def readings_until(self, input_id: str, last_day: date) -> Iterator[Reading]:
        if self.mappings.inputs[input_id].timeless or input_id in self.read_from:
            return (reading for reading in self.readings(input_id) if reading.day <= last_day)
        return self._whole._until(input_id, min(last_day, self.today))

    def readings_where(self, input_id: str, test: Callable[[Reading], bool]) -> Iterator[Reading]:
        if input_id in self.read_from:
            return super().readings_where(input_id, test)
        passing = self.once(_passing, input_id, test)
        return (reading for reading in passing if reading.day <= self.today) if passing else iter(())

    def set_aside(self, target: str) -> list[SetAside]:
        """The first record that was set aside for each reason."""
        return [aside for since, aside in self.once(_first_set_aside, target) if since <= self.today]

    def _readings(self, input_id: str) -> Iterator[Reading]:
        if input_id in self._instead:
            return iter((self._instead[input_id],))
        if self.mappings.inputs[input_id].kind != "date":
            return self._whole._until(input_id, self.today)
        # A date that was noted later was true already, unless it is itself later.
        stated = self.once(_dates, input_id)
        return iter([reading for since, reading in stated if since <= self.today])


def _dated_findings(chart: Chart, diagnosis: str) -> list[tuple[date, Finding]]:
    if not (findings := chart.findings(diagnosis)):
        return []
    dated = [(chart.known_since(finding), finding) for finding in findings]
    spec = chart.mappings.diagnoses.get(diagnosis)
    if len(dated) < 2 or not (spec and (spec.disease or spec.implies)) or spec.episode:
        return dated
    # A saved date of diagnosis may name any one of the disease's Conditions.
    named = {source for reading in chart.readings_at_hand("diagnosis-date") for source in reading.about}
    needed = named | _sources_of_news(dated)
    return [(since, finding) for since, finding in dated if finding.source in needed]


def _sources_of_news(dated: list[tuple[date, Finding]]) -> set[str]:
    """The source of each finding that, when it became known, said something new or gave an earlier date."""
    earliest: dict[object, When | None] = {}
    sources = set()
    for _, finding in sorted(dated, key=_since):
        says, when = (_what_it_says(finding), finding.when is None), finding.when
        if says not in earliest or (when and (before := earliest[says]) and when < before):
            earliest[says] = when
            sources.add(finding.source)
    return sources


def _last_news(chart: Chart, targets: tuple[str, ...]) -> date:
    """The day from which a visit knows all that the whole chart says of these inputs and diagnoses."""
    days, inputs = [date.min], chart.mappings.inputs
    for target in targets:
        if target not in inputs:
            days += map(_since, _dated_findings(chart, target))
        elif inputs[target].kind != "date":
            days += map(day_taken, chart.readings(target))
        elif chart.has_results(target):
            days += map(_since, chart.once(_dates, target))
    return max(days)


def _dates(chart: Chart, input_id: str) -> list[tuple[date, Reading]]:
    """Each value of a date input, with the day from which it can be known. A birth after a visit stays, as a fault."""
    always, stated = input_id == "birth-date", chart._until(input_id, date.max)
    return [(date.min if always or not one.date else one.date.first_day, one) for one in stated]


def _passing(chart: Chart, input_id: str, test: Callable[[Reading], bool]) -> list[Reading]:
    return list(chart.readings_where(input_id, test))


def _first_set_aside(chart: Chart, target: str) -> list[tuple[date, SetAside]]:
    dated = [(aside.when.day if aside.when else date.min, aside) for aside in chart.set_aside(target)]
    dated.sort(key=_since, reverse=True)
    return list({(aside.reason, aside.restricted): (since, aside) for since, aside in dated}.values())
