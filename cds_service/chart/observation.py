"""An Observation read in full, with the many places where FHIR lets a value, or the lack of one, be stated."""

from typing import Any

from msgspec import Raw, field

from cds_service.chart.coding import codings
from cds_service.chart.mapping_format import Variant
from cds_service.chart.resources import Concept, Extended, Extension, InUnit, Reference, ReferenceRange

_ORDINAL = ("/ordinalValue", "/itemWeight")  # the second is the first's name from FHIR R5 on
_ABSENT_REASON = ("/data-absent-reason", "/iso21090-nullFlavor")
# The reasons for absence which say that there is a result. "msk" is HL7 v3's word for masked.
_WITHHELD = frozenset(
    ("masked", "msk", "not-permitted", "unsupported", "as-text", "positive-infinity", "negative-infinity")
)

_REPEAT_CODES = "http://hl7.org/fhir/uv/genomics-reporting/CodeSystem/tbd-codes-cs"
_GENE_NAMES = "http://www.genenames.org"


class ReportedQuantity(InUnit):
    """A result's quantity, whose number some servers put in quotes."""

    value: float | str | None = None
    on_value: Extended | None = field(name="_value", default=None)


class Valued(Extended):
    """An Observation or one of its components."""

    code: Raw = Raw(b"null")
    modifier_extension: Any = None
    data_absent_reason: Concept | None = None
    value_quantity: ReportedQuantity | None = None
    value_integer: int | None = None
    value_string: str | None = None
    value_codeable_concept: Concept | None = None
    value_date_time: str | None = None
    reference_range: list[ReferenceRange] = []
    # JSON keeps a primitive's extensions beside it, under its name with an underscore.
    on_integer: Extended | None = field(name="_valueInteger", default=None)
    on_string: Extended | None = field(name="_valueString", default=None)
    on_boolean: Extended | None = field(name="_valueBoolean", default=None)
    on_date_time: Extended | None = field(name="_valueDateTime", default=None)
    # Types that no input takes. They are values all the same, so an older result must not stand in for them.
    value_boolean: Any = None
    value_range: Any = None
    value_ratio: Any = None
    value_sampled_data: Any = None
    value_time: Any = None
    value_period: Any = None
    value_decimal: Any = None

    def has_value(self) -> bool:
        concept = self.value_codeable_concept
        return (
            (self.value_quantity is not None and self.value_quantity.value is not None)
            or any(getattr(self, name) is not None for name in _PLAIN_VALUES)
            or bool(concept and (concept.text or any(coding.code or coding.display for coding in concept.coding)))
            or bool(self.ordinals())
        )

    def is_masked(self) -> bool:
        """Whether it has a value that the server does not give, as against having none."""
        extensions, stated = self._extensions(_ABSENT_REASON), self.data_absent_reason
        if not (extensions or stated):
            return False
        reasons = [extension.value_code for extension in extensions]
        if stated:
            reasons += [stated.text, *stated.codes()]
        return any(reason and reason.strip().lower() in _WITHHELD for reason in reasons)

    def texts(self) -> list[str]:
        """The words of its value. A code is never among them: a pick-list's "6" may be the sixth choice."""
        concept = self.value_codeable_concept or Concept()
        written = (self.value_string, concept.text, *(coding.display for coding in concept.coding))
        return [text for text in written if text]

    def ordinals(self) -> list[float]:
        """The scores that a pick-list attaches to its choice."""
        values = ((extension.value_decimal, extension.value_integer) for extension in self._extensions(_ORDINAL))
        return [value for pair in values for value in pair if value is not None]

    def _extensions(self, url_endings: tuple[str, ...]) -> list[Extension]:
        """Those of one kind, on the element itself or anywhere in its value."""
        quantity, concept = self.value_quantity, self.value_codeable_concept
        parts = [self, self.on_integer, self.on_string, self.on_boolean, self.on_date_time]
        if quantity:
            parts += (quantity, quantity.on_value)
        if concept:
            parts += (concept, *concept.coding)
        found = []
        for part in filter(None, parts):
            if part.extension:
                found += [one for one in part.extension if (one.url or "").endswith(url_endings)]
        return found


_PLAIN_VALUES = [
    name
    for name in Valued.__struct_fields__
    if name.startswith("value_") and name not in ("value_quantity", "value_codeable_concept")
]


class Observation(Valued):
    focus: list[Reference] = []
    component: list[Valued] = []
    specimen: Any = None
    body_site: Any = None
    contained: Any = None


def repeat_counts(observation: Observation, wanted: Variant) -> list[Valued]:
    """The components of an HL7 genomics Variant that count the wanted motif in the wanted gene.

    A Variant's motifs follow each other on one allele, so another motif's count must never be taken for ours.
    """
    coded = [(codings(component.code), component) for component in observation.component]
    genes = [
        (coding.system, coding.code)
        for codes, component in coded
        if any(code == wanted.gene_component for _, code in codes) and component.value_codeable_concept
        for coding in component.value_codeable_concept.coding
    ]
    if (_GENE_NAMES, wanted.gene) not in genes:
        return []
    motifs = [component for codes, component in coded if (_REPEAT_CODES, "repeat-motif") in codes]
    numbers = [component for codes, component in coded if (_REPEAT_CODES, "repeat-number") in codes]
    orders = [_order(motif) for motif in motifs if motif.value_string == wanted.motif]
    wanted_orders = set(orders)
    counts = [number for number in numbers if _order(number) in wanted_orders]
    if len(counts) > 1 or (counts and orders == [None] and len(motifs) > 1):
        return [Valued(value_string="several repeat counts")]
    return counts


def _order(component: Valued) -> int | None:
    orders = (e.value_positive_int for e in component.extension if (e.url or "").endswith("/repeat-motif-order"))
    return next(orders, None)
