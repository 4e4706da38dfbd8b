"""Times a command or a page, and checks what it gave."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urljoin

from tests.smart.ehr import Page, SmartEhr
from tests.support.processes import COMMAND, Service, local_session


def command(*arguments, expected, times=1, program=COMMAND):
    """The median of three runs, or of as many as begin within ten seconds. Each prints `expected` at least `times`."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 10:
        start = time.perf_counter()
        run = subprocess.run([program, *arguments], capture_output=True, text=True)
        seconds.append(time.perf_counter() - start)
        assert run.returncode == 0 and run.stdout.count(expected) >= times, run.stderr + run.stdout[:2000]
    return median(seconds)


def page(step, expected, times=1, rounds=9):
    """The median wait for the Page that `step` ends on, which says `expected` at least `times`."""
    seconds = []
    for _ in range(rounds):
        shown = step()
        assert shown.status == 200 and shown.text.count(expected) >= times, shown.text[:2000]
        seconds.append(shown.client.seconds)
    return median(seconds)


class Browser:
    """A Page's client, over HTTP. `seconds` is how long its last request took, with any redirects."""

    def __init__(self, origin):
        self._origin, self._session = origin, local_session()

    def get(self, url, follow_redirects=True, data=None):
        start, method = time.perf_counter(), "GET" if data is None else "POST"
        response = self._session.request(
            method, urljoin(self._origin, url), data=data, allow_redirects=follow_redirects
        )
        self.seconds = time.perf_counter() - start
        return response

    post = get

    def open(self, url):
        return Page(self, self.get(url))


@contextmanager
def app(chart, config="", granted=None):
    """The app's first page, on a chart that a server on loopback holds. Each page fetches the chart afresh."""
    with SmartEhr() as ehr:
        ehr.resources, ehr.granted = chart, granted or {}
        Path("site.toml").write_text(f'[[ehr]]\nfhir_url = "{ehr.base}"\nnotes = true\n{config}')
        with Service("--dev", "--config", "site.toml") as service:
            browser = Browser(service.url)
            asked = browser.get(f"/smart/launch?iss={ehr.base}&launch=a", follow_redirects=False)
            yield browser.open(ehr.authorize(asked.headers["Location"]))
