"""Reads the bodies that anyone may send, so that senders who stall cannot take the threads that hook calls need."""

import threading

from flask import request
from werkzeug.exceptions import ServiceUnavailable

READING_AT_ONCE = 512


class OpenBodies:
    """A read has no timeout: granian offers none, and answering while another thread reads freezes the worker."""

    def __init__(self) -> None:
        self._places = threading.BoundedSemaphore(READING_AT_ONCE)

    def read(self) -> None:
        """Runs before each view, and leaves the body in the request."""
        if request.blueprint is None or (request.method == "GET" and not request.content_type):
            return
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable("Too many requests are still sending their bodies.")
        try:
            request.get_data()
        finally:
            self._places.release()
