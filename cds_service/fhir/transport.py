"""HTTP to one upstream server, for one piece of work: under one deadline and one budget of bytes."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urljoin

import requests
import urllib3

from cds_service.chart.history import TOO_SLOW
from cds_service.fhir.upstream import FetchError, Upstream

MAX_BYTES = 16 * 1024 * 1024
MAX_RETRIES = 2
MAX_REDIRECTS = 3

BUSY = (429, 502, 503, 504)
_REDIRECTS = (301, 302, 303, 307, 308)
_FIRST_PAUSE_SECONDS = 0.05
_CHUNK_BYTES = 256 * 1024


class TransientError(FetchError):
    """Asking again may help."""


class UnreachableError(TransientError):
    """The connection failed. Its `__cause__` says how, and may hold a URL."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def retry_after(self) -> float | None:
        try:
            return urllib3.Retry().parse_retry_after(self.headers["Retry-After"])
        except (KeyError, ValueError, OverflowError, urllib3.exceptions.InvalidHeader):
            return None


class Transport:
    """`deadline` is on the clock of `time.monotonic`. URLs are absolute, or relative to the server's base."""

    def __init__(self, server: Upstream, token: str | None, deadline: float, max_bytes: int = MAX_BYTES) -> None:
        self.server = server
        self._headers = {"Accept": "application/fhir+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._deadline = deadline
        self._bytes_left = max_bytes

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> bytes:
        """The body of a 200, after any redirects on the same server."""
        url = self._resolve(url)
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._get_patiently(url, headers)
            if reply.status == 200:
                return reply.body
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                raise FetchError(f"the server answered HTTP {reply.status}", reply.status)
            url = self._resolve(reply.headers["Location"], url)
        raise FetchError("the server redirected too often")

    def send(self, method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None) -> Reply:
        """One request, whatever its status: no retry and no redirect."""
        with self.stream(method, url, headers, body) as response:
            return self.read(response)

    @contextmanager
    def stream(
        self, method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Iterator[requests.Response]:
        """As `send`, but the answer's body is left for the caller to read."""
        url, session = self._resolve(url), self.server.session
        if (seconds := self.seconds_left()) <= 0:
            raise TransientError(TOO_SLOW)
        with _failing_on(OSError, ValueError):
            # urllib3 escapes the query as it sends it. requests would do so too, which is slow for a list of codes.
            address, mark, query = url.partition("?")
            all_headers = {**session.headers, **self._headers, **(headers or {})}
            request = requests.Request(method, address, all_headers, data=body).prepare()
            request.url = f"{request.url}{mark}{query}"
            # Past the session to its adapter: a session reads a redirect's whole body, with no cap on its size.
            response = session.get_adapter(url).send(
                request, stream=True, timeout=seconds, verify=session.verify or True, proxies=session.proxies
            )
        # From here an OSError is the caller's own, such as a full disk.
        with _failing_on(), response:
            yield response

    def read(self, response: requests.Response) -> Reply:
        chunks = []
        with _failing_on(OSError, ValueError):
            while chunk := response.raw.read(_CHUNK_BYTES, decode_content=True):
                chunks.append(chunk)
                self._bytes_left -= len(chunk)
                if self._bytes_left < 0:
                    raise FetchError("the server sent more data than is allowed")
        return Reply(response.status_code, response.headers, b"".join(chunks))

    def _get_patiently(self, url: str, headers: Mapping[str, str] | None) -> Reply:
        for retry in range(MAX_RETRIES):
            pause = _FIRST_PAUSE_SECONDS * 2**retry
            try:
                reply = self.send("GET", url, headers)
            except UnreachableError:
                pause = min(pause, max(self.seconds_left(), 0))
            else:
                pause = reply.retry_after() or pause
                if reply.status not in BUSY or pause >= self.seconds_left():
                    return reply
            time.sleep(pause)
        return self.send("GET", url, headers)

    def _resolve(self, url: str, base: str | None = None) -> str:
        url = resolve(base or f"{self.server.base_url}/", url)
        if not self.server.owns(url):
            raise FetchError("a link led away from the server")
        return url


def resolve(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        raise FetchError("the server gave a link that is not a URL") from None


@contextmanager
def _failing_on(*others: type[Exception]) -> Iterator[None]:
    """Restates a connection's errors, whose messages may hold a URL."""
    failures: tuple[type[Exception], ...] = (urllib3.exceptions.HTTPError, *others)
    try:
        yield
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise TransientError(TOO_SLOW) from None
    except failures as error:
        if isinstance(error, requests.exceptions.SSLError):
            raise UnreachableError("the server could not be reached over TLS; check its certificate") from error
        raise UnreachableError("the server could not be reached") from error
