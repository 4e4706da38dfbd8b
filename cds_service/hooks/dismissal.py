"""Which cards one override covers: those that say the same about the chart."""

from collections import defaultdict
from collections.abc import Iterable

from cds_service.assessments.assessment import Assessment
from cds_service.assessments.details import Basis
from cds_service.chart.facts import Fact, Reading
from cds_service.store.database import digest

_UNKNOWN_HISTORY = "?"


def fingerprint(who: tuple[str, ...], result: Assessment, *, whole_history: bool) -> tuple[str, list[str]]:
    """The card's fingerprint, and the keys of the overrides that would hide it.

    A fingerprint is a digest of what the card says from the present chart, then one of what it says from history.
    An override is stored under the whole and under the first half, so history counts only if both calls read it.
    Resource ids, and words or numbers that depend on today's date, are in neither.
    """
    said = _said(result)
    present = digest(
        who,
        result.model,
        result.status,
        result.versions.get("parameters"),
        _facts(result.inputs),
        _facts(result.mentioned),
        sorted(result.missing) if result.unread else result.missing,
        sorted(result.wanted),
        sorted(said["chart"]),
    )
    if not whole_history:
        return present + _UNKNOWN_HISTORY, [present]
    whole = present + digest(result.change, sorted(said["history"]))[:16]
    return whole, [whole, present + _UNKNOWN_HISTORY]


def _facts(facts: Iterable[Fact]) -> list[str]:
    """A diagnosis counts once and with no date, since an EHR may record it again at every visit."""
    return sorted(
        {
            f"{fact.input} {fact.value} {fact.ratio} {fact.day} {fact.kept}"
            if isinstance(fact, Reading)
            else fact.input
            for fact in facts
        }
    )


def _said(result: Assessment) -> dict[Basis, set[str]]:
    said: dict[Basis, set[str]] = defaultdict(set)
    for caveat in result.caveats:
        brief = result.brief(caveat)
        # A count of what was set aside varies with how the history was paged, and the card does not give it.
        said[brief.basis].add(brief.text if brief.basis == "history" else caveat)
    return said
