"""Finds Observations that no mapping covers but whose names resemble an input that a chart lacks."""

from collections.abc import Iterable, Iterator, Mapping

from cds_service.chart.chart import Chart
from cds_service.chart.coding import Matcher, codings
from cds_service.chart.mappings import Mappings
from cds_service.chart.observation import Observation, Valued
from cds_service.chart.resources import Record, decoded
from cds_service.chart.units import factor_to_own_unit
from cds_service.checking.lookalikes.names import Likeness, NameMatcher
from cds_service.checking.lookalikes.suggestion import NO_CODE, LookAlike, read_concept, stanza, value_doubt
from cds_service.probing.verdicts import printable


def among_observations(
    records: Iterable[Record], lacking: Mapping[str, NameMatcher], chart: Chart
) -> Iterator[LookAlike]:
    matcher = Matcher(chart.mappings)
    for record in records:
        if not (observation := decoded(record.json, Observation)):
            continue
        for holder in (observation, *observation.component):
            if holder.has_value() and not matcher[bytes(holder.code)]:
                yield from _look_alikes(holder, observation, record.source, lacking, chart)


def _look_alikes(
    holder: Valued, observation: Observation, source: str, lacking: Mapping[str, NameMatcher], chart: Chart
) -> Iterator[LookAlike]:
    concept = read_concept(holder.code)
    for input_id, names in lacking.items():
        if (how := names.likeness(concept.names)) is Likeness.NONE:
            continue
        coding = concept.best_coding(chart.mappings)
        alike = LookAlike(input_id, printable(concept.names[0]), printable(source), coding.system, coding.code)
        own = stanza("codes", input=input_id, system=alike.system, code=alike.code)
        if doubt := _doubt(how, holder, alike, chart):
            yield alike._replace(doubt=doubt)
        elif holder is observation:
            yield alike._replace(stanza=own)
        else:
            yield _as_component(alike._replace(stanza=own), observation, chart.mappings)


def _as_component(alike: LookAlike, panel: Observation, mappings: Mappings) -> LookAlike:
    """Adds a stanza for the panel that holds a component, since a search by code does not look inside one."""
    if not set(codings(panel.code)).isdisjoint(mappings.search_codes(alike.input)):
        return alike
    coding = read_concept(panel.code).best_coding(mappings)
    if panel.has_value() or not coding.code:
        return alike._replace(stanza="", doubt="it is a component of a result that cannot be searched for in its place")
    holding = "# The panel that holds it. Map this only if the panel never has a value of its own."
    of_panel = stanza("codes", input=alike.input, system=coding.system, code=coding.code)
    return alike._replace(stanza="\n".join((alike.stanza, holding, of_panel)))


def _doubt(how: Likeness, holder: Valued, alike: LookAlike, chart: Chart) -> str:
    mappings, spec = chart.mappings, chart.mappings.inputs[alike.input]
    if not alike.code:
        return NO_CODE
    by_system = {mappings.code_systems.name_of(system): code for system, code in codings(holder.code)}
    if loinc := by_system.get("loinc"):
        return f"its LOINC code {printable(loinc)} is not one of this input's, so it is probably another test"
    if how is Likeness.DOUBTFUL:
        return "its name has other words, which may make it another test"
    quantity = holder.value_quantity
    units = [unit for unit in (quantity.code, quantity.unit) if unit] if quantity else []
    if spec.unit and units and all(factor_to_own_unit(spec, unit) is None for unit in units):
        return f"its unit, {printable(units[0])}, cannot be converted to {spec.unit}"
    return value_doubt(holder, alike.input, chart)
