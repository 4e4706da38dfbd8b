"""A card's summary and detail: what matters most of an Assessment, within a fixed length."""

from collections import defaultdict
from collections.abc import Iterable
from textwrap import shorten

from cds_service.assessments.assessment import SIMULATED, Assessment
from cds_service.assessments.phrases import capitalised, counted, listing, spoken
from cds_service.chart.history import TOO_SLOW
from cds_service.hooks.inputs_line import inputs_lines, outside_the_chart
from cds_service.hooks.markdown import count_words, literal, shortened

MOST_WORDS = 90
# With these limits, the finding, the weightiest caveat, the inputs' date and the closing lines always fit.
_LONGEST_SENTENCE, _LONGEST_ADVISORY = 30, 15
_POINTER_WORDS = 6

_LONGEST_SUMMARY = 139  # CDS Hooks allows fewer than 140 characters

_SIMULATED = "Advisory only: simulated parameters, describing no real patient."
_NO_RESULT = "Advisory only: having no result says nothing about this patient's outlook."


class _Room:
    """The words that a card has left."""

    def __init__(self, words: int) -> None:
        self.words = words
        self.overflowed = False

    def take(self, text: str, most_words: int = _LONGEST_SENTENCE) -> str:
        """The text as Markdown, cut to `most_words`; or "" if there is no room for it."""
        markdown = shortened(text, most_words)
        words = count_words(markdown)
        fits = words <= self.words
        self.overflowed |= not fits or markdown.endswith("…")
        self.words -= words if fits else 0
        return markdown if fits else ""

    def trade(self, taken: str, choices: Iterable[str]) -> str:
        """Gives back what was taken, in return for the first of the choices that then fits. If none does, it stays."""
        available = self.words + count_words(taken)
        for markdown in map(literal, choices):
            if (words := count_words(markdown)) <= available:
                self.words = available - words
                return markdown
        return taken


def summary(result: Assessment) -> str:
    """The result's summary, cut if it is too long for a card. The detail then gives it again."""
    if len(result.summary) <= _LONGEST_SUMMARY:
        return result.summary
    ending = f"… ({SIMULATED})" if result.simulated else "…"
    cut = shorten(result.summary, _LONGEST_SUMMARY - len(ending), placeholder="")
    return (cut or result.summary[: _LONGEST_SUMMARY - len(ending)]) + ending


def detail(result: Assessment) -> str:
    """Markdown of at most MOST_WORDS words. If anything that a card would say is left out, it says so."""
    room = _Room(MOST_WORDS)
    whole = _within(result, room)
    return _within(result, _Room(MOST_WORDS - _POINTER_WORDS)) if room.overflowed else whole


def _within(result: Assessment, room: _Room) -> str:
    """Gives out the room in order of importance. If it runs short, a pointer to the app is added beyond it."""
    finding, context, reasons = _words_of(result)
    least_inputs, fuller_inputs = inputs_lines(result)
    finding = room.take(finding)
    advisory = room.take(_advisory(result), _LONGEST_ADVISORY)
    inputs = room.take(least_inputs)
    caveats = [room.take(caveat) for caveat in (*outside_the_chart(result), *reasons, *result.card_caveats)]
    change = room.take(result.change)
    explained = [room.take(sentence) for sentence in context[:1]]
    inputs = room.trade(inputs, fuller_inputs)
    explained += [room.take(sentence) for sentence in context[1:]]
    if unsaid := caveats.count(""):
        caveats.append(f"**Plus {counted(unsaid, 'caveat')} in the app.**")
    elif room.overflowed:
        caveats.append("More in the app.")
    paragraphs = ([f"**{finding}**", change], explained, [inputs], caveats, [f"_{advisory}_" if advisory else ""])
    return "\n\n".join(filter(None, map(_joined, paragraphs)))


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _advisory(result: Assessment) -> str:
    if result.missing:
        return _NO_RESULT
    return _SIMULATED if result.simulated else result.citation.advisory


def _words_of(result: Assessment) -> tuple[str, list[str], list[str]]:
    """The finding, the sentences that explain it, and those that come before any caveat, such as what is missing."""
    if not result.missing:
        finding, *context = result.gist or result.meaning or [result.summary]
        was_cut = len(result.summary) > _LONGEST_SUMMARY and finding != result.summary
        return finding, context, [result.summary] if was_cut else []
    names_by_reason = defaultdict(list)
    for line in result.missing.values():
        name, _, why = line.partition(": ")
        names_by_reason[why].append(spoken(name))
    reasons = [_why_missing(names, why) for why, names in names_by_reason.items()]
    if result.unread:
        advice = ["Open the chart again to retry."] if result.unread == TOO_SLOW else []
        return "The chart may well hold all that is needed.", advice, reasons
    # The summary has said what is needed, so the finding is why.
    return reasons[0], result.meaning, reasons[1:]


def _why_missing(names: list[str], why: str) -> str:
    if why == "none recorded.":
        return f"No {listing(names, most=6, last='or')} was found in the chart."
    return f"{capitalised(listing(names, most=5))}: {why}"
