"""The app's page of scores found in notes. Each note is a Binary of its own, and ends with an EDSS."""

from functools import partial
from itertools import cycle, islice

from benchmarks.commands.timing import app, page
from tests.notes.documents import binary, note, pdf
from tests.support.charts import before, with_ms

LINES = (
    "Interval history:",
    "She returns for follow-up of relapsing multiple sclerosis, and reports no new weakness or numbness since",
    "her last visit on 3 March. Fatigue is worse in the afternoon. She walks 500 m without a rest or an aid.",
    "Medications: ocrelizumab 600 mg every 6 months, baclofen 10 mg at night, vitamin D 2000 IU daily.",
    "Blood pressure 124/78, pulse 72. Strength is 5/5 in the arms and 4/5 in the left leg. Reflexes are brisk.",
    "MRI of the brain shows stable periventricular lesions with no enhancement. We discussed the results.",
)
FORMATS = {
    "text": ("text/plain", "\n".join),
    "HTML": ("text/html", lambda lines: "".join(f'<div><span style="color:#000">{one}</span></div>' for one in lines)),
    "RTF": ("text/rtf", lambda lines: r"{\rtf1\ansi " + "".join(rf"{{\f0\fs22 {one}}}\par " for one in lines) + "}"),
    "PDF": ("application/pdf", lambda lines: pdf(*lines)),
}


def look(kind, notes=5, lines=100):
    media_type, write = FORMATS[kind]
    content, chart = write([*islice(cycle(LINES), lines), "EDSS 3.5 today."]), with_ms()
    for n in range(notes):
        chart += [note(None, media_type, before(days=n), f"Binary/b{n}"), binary(f"b{n}", content, media_type)]
    with app(chart) as first:
        return page(lambda: first.follow("Look in the notes"), "EDSS 3.5 today.", notes, rounds=5)


ROWS = [
    *((f"Notes in {kind}, of 100 lines each", 5, partial(look, kind)) for kind in FORMATS),
    *((f"Lines in each of five notes in {kind}", 100, partial(look, kind, 5)) for kind in FORMATS),
]
