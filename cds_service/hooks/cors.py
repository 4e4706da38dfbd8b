"""Lets pages from the site's `cors_origins` call the CDS routes."""

import re
from collections.abc import Callable, Sequence
from typing import cast
from wsgiref.types import WSGIEnvironment

from flask import Flask, Response
from flask_cors import cross_origin

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def cors_headers(app: Flask, origins: Sequence[str]) -> Callable[[Response, WSGIEnvironment], Response]:
    """A function that adds the CORS headers to an answer."""

    @cross_origin(
        origins="*" if "*" in origins else [_pattern(origin) for origin in origins],
        methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type"],
        automatic_options=False,
    )
    def with_headers(response: Response) -> Response:
        return response

    def in_context(response: Response, environ: WSGIEnvironment) -> Response:
        with app.request_context(environ):
            return cast(Response, with_headers(response))

    return in_context


def _pattern(origin: str) -> re.Pattern[str]:
    """As in `frame-ancestors`, `*.` stands for subdomains of any depth but not for none, and `:*` for any port."""
    origin = origin.lower().removesuffix("/")
    origin = origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], ""))  # browsers leave it out
    pattern = re.escape(origin).replace(r"://\*\.", r"://([a-z0-9_-]+\.)+").replace(r":\*", r"(:[0-9]+)?")
    return re.compile(rf"\A{pattern}\Z", re.IGNORECASE | re.ASCII)
