"""One model's verdict on one chart. Every interface renders this, and none adds a clinical rule."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from cds_service.assessments.details import Basis, Brief, Companion, Curve, Outlook, Provenance, Term, Tracked, Weight
from cds_service.chart.dates import When, add_months
from cds_service.chart.facts import Fact, Finding, Reading

Status = Literal["scored", "reference", "incomplete", "not-applicable"]

SIMULATED = "simulated parameters"  # in the summary of a result that rests on them
ADVISORY = "Advisory only. Results describe groups of similar patients, not this individual."

_OFF_THE_CARD = Brief("", basis="other")


class Citation(NamedTuple):
    """A paper, and what is true of its model for everyone. The model's page shows this; a card only links to it."""

    label: str  # always on screen, so it names no disease
    title: str
    population: str = ""  # whom it is for, and whom it was developed on
    evidence: tuple[str, ...] = ()  # how well it did; like `caveats`, these join the caveats of every result
    caveats: tuple[str, ...] = ()
    advisory: str = "Advisory only: it describes similar patients, not this one."  # closes a card; 15 words at most

    @property
    def slug(self) -> str:
        """The label as part of an address. Addresses reach histories and logs, where a model's id names a disease."""
        return _slug(self.label)


@cache
def _slug(label: str) -> str:
    letters = normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters)) or "paper"


@dataclass(slots=True)
class Assessment:
    model: str
    citation: Citation
    status: Status = "scored"
    summary: str = ""
    meaning: list[str] = field(default_factory=list)
    gist: list[str] = field(default_factory=list)  # a shorter `meaning` for a card; the first is the finding
    values: dict[str, float | str] = field(default_factory=dict)
    inputs: list[Fact] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # by input id, a sentence that says why
    caveats: list[str] = field(default_factory=list)
    briefs: dict[str, Brief] = field(default_factory=dict)  # by caveat; one that is not here goes on a card whole
    versions: dict[str, str] = field(default_factory=dict)
    as_of: date | None = None  # the date of the newest clinical input
    warning: bool = False
    needs_values: bool = True  # false where no value that a clinician could enter would fill what is `missing`
    unread: str = ""  # why data that it needs could not be read, if that is so
    left_out_as: str = ""  # for counting, why it does not apply, where `summary` has figures of this patient's own
    undetermined: bool = False  # the data that says whether the model applies could not be read
    mentioned: list[Fact] = field(default_factory=list)  # facts that shape the words or the verdict, but are no input
    wanted: dict[str, str] = field(default_factory=dict)  # names, by input id, of what would give a better result
    parameters: Provenance | None = None  # set when a number rests on a parameter file
    curves: list[Curve] = field(default_factory=list)
    memberships: tuple[float, ...] = ()  # a mixture model's score on each of its types; they sum to 1
    outlook: list[Outlook] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    tracked: Tracked | None = field(default=None, compare=False)  # by default, the first value that is a number
    # True for an earlier visit that is only compared with: a model may stop once it has set `summary` and `tracked`.
    number_only: bool = field(default=False, compare=False)
    # False for a cohort's row, which no one reads as a card or a page. A model may then leave out `meaning`, `gist`,
    # `terms`, `outlook`, `tracked` and its companions' words.
    explained: bool = field(default=True, compare=False)
    labs_as_multiples: bool = False  # whether a card gives labs as multiples of their limits of normal
    find_change: Callable[[], str] = field(default=str, compare=False, repr=False)
    find_companions: Callable[[], list[Companion]] = field(default=list, compare=False, repr=False)

    def __copy__(self) -> "Assessment":
        return Assessment(*_fields_of(self))  # five times as fast as the default

    @property
    def companions(self) -> list[Companion]:
        """The scores beside this one, worked out on first use: one may read a whole history, which is slow."""
        found = self.find_companions()
        self.find_companions = found.copy
        return found

    @property
    def change(self) -> str:
        """How it differs from the previous visit's result, or "" if that is not known. Worked out on first use."""
        found = self.find_change()
        self.find_change = found.__str__
        return found

    @property
    def card_caveats(self) -> list[str]:
        """The caveats that are true of this patient and not of all, in brief, with the weightiest first."""
        briefs = sorted(map(self.brief, self.caveats), key=lambda brief: brief.weight)
        return list(dict.fromkeys(brief.text for brief in briefs if brief.text))

    def brief(self, caveat: str) -> Brief:
        return self.briefs.get(caveat) or Brief(caveat)

    def caution(self, caveat: str, brief: str = "", weight: Weight = Weight.USUAL, basis: Basis = "chart") -> None:
        """Adds a caveat about this patient, with any shorter wording for a card."""
        self.caveats.append(caveat)
        if self.explained:
            self.briefs[caveat] = Brief(brief or caveat, weight, basis)

    def remark(self, *caveats: str) -> None:
        """Adds caveats that a card leaves out, since they are true of everyone."""
        self.caveats += caveats
        if self.explained:
            self.briefs.update(dict.fromkeys(caveats, _OFF_THE_CARD))

    @property
    def applies(self) -> bool:
        """Whether there is anything to show beyond the reason in `summary`."""
        return self.status != "not-applicable" and not self.undetermined

    @property
    def simulated(self) -> bool:
        return self.parameters is not None and self.parameters.simulated

    @property
    def restricted(self) -> bool:
        return any(map(_is_restricted, (*self.inputs, *self.mentioned)))

    def is_old(self, today: date) -> bool:
        """Whether the newest clinical input is over a year old."""
        return self.as_of is not None and add_months(self.as_of, 12) < today

    def lack(self, input_id: str, name: str, why: str) -> None:
        self.missing.setdefault(input_id, f"{name}: {why}.")

    def reject(self, fact: Fact) -> None:
        """Records an input as missing because its value, this fact, cannot be used."""
        self.mentioned.append(fact)
        which = f"the result of {fact.when} cannot be used: " if fact.when and not isinstance(fact, Finding) else ""
        self.lack(fact.input, fact.name, f"{which}{fact.problem}")

    def use(self, fact: Fact) -> None:
        if fact.problem:
            self.reject(fact)
        else:
            self.inputs.append(fact)

    def result(self) -> dict[str, Any]:
        """The result as JSON for machines, with no null or empty field."""
        return _filled(
            model=self.model,
            status=self.status,
            reason=None if self.applies else self.summary,
            values=self.values,
            missing=list(self.missing),
            wanted=list(self.wanted),
            memberships=list(self.memberships),
            as_of=self.as_of and self.as_of.isoformat(),
            inputs=[_for_machines(fact) for fact in self.inputs],
            caveats=self.caveats,
            companions={c.id: _filled(values=c.values, text=c.text, notes=c.notes) for c in self.companions},
            parameters=self.parameters and self.parameters._asdict(),
            versions=self.versions,
        )


_is_restricted = attrgetter("restricted")
_fields_of = attrgetter(*(one.name for one in fields(Assessment)))


def describe(fact: Fact) -> str:
    """An input with its value and date, in one line."""
    if isinstance(fact, Finding):
        return f"Diagnosis: {fact.name}"
    text = fact.text
    if isinstance(fact, Reading) and fact.limit:
        side = "LLN" if fact.limit.side == "lower" else "ULN"
        origin = "" if fact.limit.origin == "result" else f"{fact.limit.origin} "
        text += f", {fact.ratio:.2f} × the {origin}{side} of {fact.limit.text}"
    origin = f", {fact.kept}" if fact.kept else ", entered by a clinician" if fact.entered else ""
    return f"{fact.name}: {text}{_dated(fact.when)}{origin}"


def _dated(when: When | None) -> str:
    return f" ({when})" if when else ""


def _for_machines(fact: Fact) -> dict[str, Any]:
    described: dict[str, Any] = {"id": fact.input}
    reading = fact if isinstance(fact, Reading) else None
    if reading and (value := reading.value) is not None:
        described["value"] = value
    if fact.text:
        described["text"] = fact.text
    if reading and reading.limit:
        described["times_limit"], described["limit_from"] = reading.ratio, reading.limit.origin
    if fact.when:
        described["date"] = fact.when.text
    described["source"] = fact.source
    if fact.entered:
        described["entered"] = True
    if fact.kept:
        described["kept"] = _filled(by=fact.kept.by, at=fact.kept.at.isoformat())
    return described


def _filled(**named: Any) -> dict[str, Any]:
    return {name: value for name, value in named.items() if value or value == 0}
