"""How long a clinician waits when the service must fetch from a slow EHR."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from statistics import median, quantiles

from benchmarks.hooks.timing import NO_CARDS, SCORED, Caller, medians, module
from benchmarks.tables import print_table
from tests.smart.ehr import SmartEhr
from tests.support.charts import PSC, assess, default_assessor
from tests.support.fhir_server import StandInServer
from tests.support.histories import Searches, long_psc, visits
from tests.support.hooks import hook_body
from tests.support.processes import local_session

ROUNDS = 5
PANELS_A_YEAR = 20
PAGE_SIZE = 50


def waits(ours):
    rows = []
    for page_ms, years in product((100, 400), (1, 20)):
        chart = long_psc(visits(PANELS_A_YEAR * years, every=365 / PANELS_A_YEAR))
        whole_result = assess(PSC, chart)
        seconds = (*to_a_card(ours, chart, page_ms, whole_result), to_the_page(ours, chart, page_ms, whole_result))
        rows.append((f"{page_ms} ms", f"{years} ({len(chart) - 2:,} labs)", *seconds))
    headings = ("Card, no prefetch, s", "Card, first pages prefetched, s", "App's page, s")
    print_table(("A page takes", "Years", *headings), rows)


def to_a_card(ours, chart, page_ms, whole_result):
    """Seconds with no prefetch, and with the first page of each search. The index must be the whole chart's."""
    expected = f'"pi":{whole_result.values["pi"]}'.encode()
    with StandInServer() as ehr:
        first_pages = Searches(chart, PAGE_SIZE).serve(ehr, page_ms / 1000).first_pages(default_assessor())
        bodies = (json.dumps(hook_body(prefetch, ehr.base)).encode() for prefetch in (None, first_pages))
        callers = [Caller(ours, body, expected) for body in bodies]
        return [median(caller() for _ in range(ROUNDS)) / 1000 for caller in callers]


def to_the_page(ours, chart, page_ms, whole_result):
    """Seconds from the click on a card's link, through a sign-in that takes no time, to the HTML with the result."""
    times = []
    with SmartEhr() as ehr:
        Searches(chart, PAGE_SIZE).serve(ehr, page_ms / 1000)
        for _ in range(ROUNDS):
            browser, start = local_session(), time.perf_counter()
            launch = {"iss": ehr.base, "launch": "a"}
            asked = browser.get(f"{ours.url}/smart/launch", params=launch, allow_redirects=False)
            page = browser.get(ehr.authorize(asked.headers["Location"]))
            times.append(time.perf_counter() - start)
            assert whole_result.summary in page.text, page.text
    return median(times)


def bursts(ours):
    with module("slow_ehr") as ehr, ThreadPoolExecutor(50) as threads:

        def caller(chart, expected):
            return Caller(ours, json.dumps(hook_body(server=f"{ehr.url}/{chart}")).encode(), expected)

        healthy, card = medians(caller("healthy", NO_CARDS), caller("psc", SCORED))
        callers = [caller("psc", SCORED) for _ in range(50)]
        # The first burst opens the connections and starts the threads.
        cold, *warm = (list(threads.map(Caller.__call__, callers)) for _ in range(11))
    times = [time for burst in warm for time in burst]
    rows = [
        ("No disease, median", healthy),
        ("A card, median", card),
        ("50 cards at once, median", median(times)),
        ("50 cards at once, p99 of 10 bursts", quantiles(times, n=100)[-1]),
        ("50 cards at once, slowest of a first burst", max(cold)),
    ]
    print_table(("No prefetch, 100 ms a FHIR request", "ms"), rows)
