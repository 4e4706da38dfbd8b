"""Times calls on one kept-alive connection each, with as little work as possible on the client's side."""

import json
import sys
import time
from http.client import HTTPConnection
from statistics import median

from tests.support.hooks import hook_body, prefetch
from tests.support.processes import Service

ROUNDS = 25  # many and short, since a shared machine changes its speed within seconds
SECONDS_A_ROUND = 0.15
SCORED, NO_CARDS = b'"scored"', b'"cards":[]'


class Caller:
    """`expected` must be in each answer, so that a quick refusal cannot pass for a quick result."""

    def __init__(self, service, body, expected, path="/cds-services/prognosis", sign=dict):
        self._connection = HTTPConnection(service.url.removeprefix("http://"))
        self.body, self.expected, self._path, self._sign = body, expected, path, sign

    def __call__(self):
        """Milliseconds for one call."""
        headers = {"Content-Type": "application/json", **self._sign()}
        start = time.perf_counter()
        self._connection.request("POST", self._path, self.body, headers)
        answer = self._connection.getresponse().read()
        elapsed = time.perf_counter() - start
        assert self.expected in answer, answer[:500]
        return elapsed * 1000

    def reconnect(self):
        self._connection.close()
        self()


def module(name):
    """One of this package's servers, as a process."""
    return Service(command=(sys.executable, "-m", f"benchmarks.hooks.{name}"))


def prefetched(chart):
    return json.dumps(hook_body(prefetch(chart))).encode()


def medians(*callers):
    """In turns, so that a machine that slows down slows them all."""
    times = [[] for _ in callers]
    for _ in range(ROUNDS):
        for caller, own in zip(callers, times, strict=True):
            caller.reconnect()
            until = time.monotonic() + SECONDS_A_ROUND
            while time.monotonic() < until:
                own.append(caller())
    return [median(own) for own in times]


def cpu_seconds(service):
    (worker,) = service.workers
    return sum(worker.cpu_times()[:2])


def cpu_ms(service, caller, calls=100):
    before = cpu_seconds(service)
    for _ in range(calls):
        caller()
    return (cpu_seconds(service) - before) * 1000 / calls
