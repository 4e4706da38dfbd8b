"""Lets pages from the site's `cors_origins` call the CDS routes."""

import re
from collections.abc import Callable, Sequence
from wsgiref.types import WSGIEnvironment

from flask import Flask, Response
from flask_cors import cross_origin

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def cors_headers(app: Flask, origins: Sequence[str]) -> Callable[[WSGIEnvironment], list[tuple[str, str]]]:
    """A function that gives the CORS headers for the answer to a request."""

    @cross_origin(
        origins="*" if "*" in origins else [_pattern(origin) for origin in origins],
        methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type"],
        automatic_options=False,
    )
    def with_headers() -> Response:
        response = Response()
        response.headers.clear()
        return response

    def in_context(environ: WSGIEnvironment) -> list[tuple[str, str]]:
        with app.request_context(environ):
            return list(with_headers().headers)

    return in_context


def _pattern(origin: str) -> re.Pattern[str]:
    """As in `frame-ancestors`, `*.` stands for subdomains of any depth but not for none, and `:*` for any port."""
    origin = origin.lower().removesuffix("/")
    origin = origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], ""))  # browsers leave it out
    pattern = re.escape(origin).replace(r"://\*\.", r"://([a-z0-9_-]+\.)+").replace(r":\*", r"(:[0-9]+)?")
    return re.compile(rf"\A{pattern}\Z", re.IGNORECASE | re.ASCII)
