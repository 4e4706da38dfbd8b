"""Tells a result about the patient from one that is filed in their chart but is about a fetus or a donor."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import msgspec

from cds_service.chart.context import Context
from cds_service.chart.mapping_files import value_words
from cds_service.chart.mappings import OWN_SYSTEM
from cds_service.chart.observation import Observation
from cds_service.chart.person import patient_id_in, subject_id
from cds_service.chart.resources import Record, Reference
from cds_service.chart.value_text import any_of

_DEEPEST = 6  # how far inside a Specimen its words may lie


class Focus:
    """Reads `Observation.focus` against one chart's patient and Conditions."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def is_elsewhere(self, observation: Observation) -> bool:
        """Whether the Observation is about anyone but the patient or one of their Conditions."""
        if not observation.focus:
            return False
        contained = _contained(observation)
        return not all(self._is_own(focus, contained.get(focus.reference)) for focus in observation.focus)

    def names_absent_condition(self, observation: Observation) -> bool:
        """Whether the Observation is about a Condition that is not in the chart, and so may be someone else's."""
        contained = _contained(observation)
        return any(
            self._source(focus.reference or "") not in self._conditions
            for focus in observation.focus
            if not (_diagnosis_id(focus) or self._is_patient(focus) or contained.get(focus.reference))
        )

    def diagnoses(self, observation: Observation) -> tuple[str, ...]:
        """The Conditions that the Observation is about, and the ids of the diagnoses that the app named in it."""
        return tuple(
            _diagnosis_id(focus) or self._source(focus.reference or "")
            for focus in observation.focus
            if not self._is_patient(focus)
        )

    @cached_property
    def _conditions(self) -> dict[str, Record]:
        return {name: one for one in self._context.conditions for name in (one.source, one.full_url) if name}

    def _source(self, reference: str) -> str:
        """The type and id that a reference leads to."""
        if reference in self._conditions:
            return self._conditions[reference].source
        return "/".join(reference.partition("/_history/")[0].split("/")[-2:])

    def _is_patient(self, focus: Reference) -> bool:
        context = self._context
        return bool(focus.reference and not context.is_someone_else(patient_id_in(focus.reference, context.aliases)))

    def _is_own(self, focus: Reference, contained: Mapping[str, object] | None) -> bool:
        """`contained` is the resource inside the Observation that the focus leads to, if any."""
        if _diagnosis_id(focus) or self._is_patient(focus):
            return True
        if contained:
            subject = contained.get("subject")
            whose = subject.get("reference") if isinstance(subject, dict) else None
            is_theirs = isinstance(whose, str) and whose != "#" and not self._is_patient(Reference(reference=whose))
            return contained.get("resourceType") == "Condition" and not is_theirs
        source = self._source(focus.reference or "")
        if condition := self._conditions.get(source):
            return not self._context.is_someone_else(subject_id(condition, self._context.aliases))
        # An export keeps only the Conditions that a model reads, so one that is absent may well be the patient's.
        return source.startswith("Condition/") or focus.type == "Condition"


def has_fetal_specimen(observation: Observation, *, genetic: bool) -> bool:
    """As far as the Observation shows it. A genetic test may say so only in its own name."""
    specimen = observation.specimen
    if not (specimen or observation.body_site or genetic):
        return False
    described = [
        specimen,
        _contained(observation).get(str(specimen.get("reference"))) if isinstance(specimen, dict) else None,
        observation.body_site,
        msgspec.json.decode(observation.code) if genetic else None,
    ]
    return any(map(any_of(value_words().fetal).search, _words_in(described)))


def _diagnosis_id(focus: Reference) -> str | None:
    return focus.identifier.value if focus.identifier and focus.identifier.system == OWN_SYSTEM else None


def _contained(observation: Observation) -> dict[str | None, Mapping[str, object]]:
    """The resources inside the Observation, by reference. Of two with one id, the first."""
    resources = observation.contained if isinstance(observation.contained, list) else []
    return {f"#{one.get('id')}": one for one in reversed(resources) if isinstance(one, dict)}


def _words_in(element: object, depth: int = 0) -> Iterator[str]:
    """Every text, display and code in an element, but for those of its notes."""
    if depth > _DEEPEST:
        return
    if isinstance(element, list):
        for item in element:
            yield from _words_in(item, depth + 1)
    elif isinstance(element, dict):
        for key, value in element.items():
            if isinstance(value, str) and key in ("text", "display", "code"):
                yield value
            elif key != "note":
                yield from _words_in(value, depth + 1)
