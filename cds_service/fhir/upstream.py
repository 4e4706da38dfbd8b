"""A server that we may contact, with its own connections and threads so that it can stall no other."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from http.cookiejar import DefaultCookiePolicy
from urllib.parse import unquote

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import parse_url

from cds_service.fhir.adapter import WholeAnswerAdapter
from cds_service.settings import is_loopback

# How many of a worker's calls may wait on one server. Each may have several requests in flight.
WAITING_CALLS = 64
_REQUESTS = 3 * WAITING_CALLS
_DEFAULT_PORTS = {"http": 80, "https": 443}

Location = tuple[str, str, int, str]


class FetchError(Exception):
    """The message says why, and holds no URL, token or chart content."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Upstream:
    """With `long_answers`, a timeout holds for each read and not for a whole answer: a file may take hours."""

    def __init__(self, base_url: str, *, long_answers: bool = False) -> None:
        self.base_url = base_url.rstrip("/")
        self.threads = ThreadPoolExecutor(_REQUESTS, thread_name_prefix="upstream")
        self._location = locate(base_url)
        self._places = threading.BoundedSemaphore(WAITING_CALLS)

        self.session = session = requests.Session()
        # Calls for different users share the session, so it must remember nothing.
        session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        adapter = HTTPAdapter if long_answers else WholeAnswerAdapter
        for scheme in _DEFAULT_PORTS:
            session.mount(f"{scheme}://", adapter(pool_maxsize=_REQUESTS))
        # The proxy and CA variables are read once here, and not again for each request.
        environment = session.merge_environment_settings(base_url, {}, None, None, None)
        session.trust_env = False
        session.verify = environment["verify"]
        if self._location and not is_loopback(self._location[1]):
            session.proxies = dict(environment["proxies"])

    def owns(self, url: str) -> bool:
        """Same origin and under the base path. HAPI's `next` links hang off the base with no slash."""
        other, base = locate(url.partition("?")[0]), self._location
        return bool(base and other and other[:3] == base[:3] and f"{other[3]}/".startswith(f"{base[3]}/"))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Refuses at once when the server already holds its share of the worker's threads."""
        if not self._places.acquire(blocking=False):
            raise FetchError("too many calls are already waiting on the server")
        try:
            yield
        finally:
            self._places.release()


@lru_cache(maxsize=32)  # a call asks about its server several times
def locate(url: str) -> Location | None:
    """Uses the parser that makes the connection, so that the two cannot disagree about the host."""
    try:
        parts = parse_url(url)
    except ValueError:
        return None
    path = (parts.path or "").rstrip("/")
    if parts.scheme not in _DEFAULT_PORTS or not parts.host or parts.auth or ".." in unquote(path).split("/"):
        return None
    return parts.scheme, parts.host.strip("[]"), parts.port or _DEFAULT_PORTS[parts.scheme], path
