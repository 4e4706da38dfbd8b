"""Turns a result's sentences into Markdown for a card, in which the chart's own text stays text."""

import re

from cds_service.assessments.phrases import in_plain_terms

# Text from the chart comes between curly quotes.
_QUOTE = r"“([^“”`\n]+)”"
_WORD = re.compile(rf"(?:{_QUOTE}|\S)+")
_SPECIAL = re.compile(rf"{_QUOTE}|[\\`*_\[\]<>&~|$]")


def literal(text: str) -> str:
    """The text on one line, in a clinician's terms, with nothing that GitHub's Markdown would act on."""
    return _SPECIAL.sub(_replace, in_plain_terms(" ".join(text.split())))


def _replace(found: re.Match[str]) -> str:
    # A code span, unlike escapes, also keeps an address from turning into a link.
    return f"`{found[1]}`" if found[1] else f"\\{found[0]}"


def count_words(markdown: str) -> int:
    return len(markdown.split())


def shortened(text: str, most_words: int) -> str:
    """The text as `literal` gives it, ending in "…" if it had to be cut. A quote is kept whole or not at all."""
    if count_words(whole := literal(text)) <= most_words:
        return whole
    kept: list[str] = []
    for found in _WORD.finditer(text):
        if count_words(literal(" ".join((*kept, found[0])))) > most_words:
            break
        kept.append(found[0])
    return literal(" ".join(kept)) + "…"
