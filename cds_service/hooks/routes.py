"""The HTTP routes of CDS Hooks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from flask import Flask
from werkzeug.exceptions import MethodNotAllowed, NotFound, ServiceUnavailable
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.wsgi import get_path_info

from cds_service.hooks import feedback
from cds_service.hooks import request as hook_request
from cds_service.hooks.body import read_body
from cds_service.hooks.callers import Callers, RefusedError
from cds_service.hooks.cors import cors_headers
from cds_service.hooks.keys import KeysUnavailableError
from cds_service.hooks.service import HookService
from cds_service.operations.errors import Answer, error_answer
from cds_service.operations.request_log import begin, finish, note
from cds_service.settings import EhrSettings, Settings


class _Route(NamedTuple):
    name: str  # in logs and metrics
    methods: tuple[str, ...]


_DISCOVER = _Route("hooks.discover", ("GET", "HEAD", "OPTIONS"))
_CALL = _Route("hooks.call", ("POST", "OPTIONS"))
_FEEDBACK = _Route("hooks.give_feedback", ("POST", "OPTIONS"))
_UNKNOWN = _Route("unknown", ())
_JSON = [("Content-Type", "application/json"), ("Cache-Control", "no-store")]


class HookRoutes:
    """Answers discovery, calls and feedback in front of Flask, whose contexts would add a tenth to a card's time.

    All other requests go on to `app`. With no `callers`, anyone may call.
    """

    def __init__(self, app: Flask, settings: Settings, service: HookService, callers: Callers | None) -> None:
        self._others, self._settings, self._service, self._callers = app.wsgi_app, settings, service, callers
        self._cors_headers = cors_headers(app, settings.cors_origins)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, method = get_path_info(environ).lstrip("/"), environ["REQUEST_METHOD"].upper()
        steps = list(filter(None, path.split("/")))  # an EHR may join our address and a path with a slash too many
        if steps[:1] != ["cds-services"]:
            return self._others(environ, start_response)
        deadline, route = begin() + self._settings.waiting_seconds, _UNKNOWN
        try:
            route, service_id = _find_route(steps[1:], method)
            if method == "OPTIONS":
                answer: Answer = b"", 200, [("Allow", ", ".join(route.methods))]
            else:
                caller = self._authenticate(environ, route, (path, "/".join(steps)), deadline)
                answer = self._answer(environ, route, service_id, caller, deadline)
        except RefusedError as error:
            note(refused=str(error))
            answer = b"", 401, [("WWW-Authenticate", "Bearer")]
        except Exception as error:
            answer = error_answer(error)
        body, status, headers = answer
        for_browsers = self._cors_headers(environ) if "HTTP_ORIGIN" in environ else ()
        finish(route.name, status)
        length = ("Content-Length", str(len(body)))
        start_response(f"{status} {HTTP_STATUS_CODES[status]}", [*headers, *for_browsers, length])
        return [] if method == "HEAD" else [body]

    def _authenticate(
        self, environ: WSGIEnvironment, route: _Route, paths: Iterable[str], deadline: float
    ) -> EhrSettings | None:
        if self._callers is None:
            return None
        audiences = [f"{self._settings.public_url}/{path}" for path in paths]
        if route is _FEEDBACK:  # Epic may address feedback to the service itself
            audiences += [url.removesuffix("/feedback") for url in audiences]
        try:
            caller = self._callers.authenticate(environ.get("HTTP_AUTHORIZATION", ""), audiences, deadline)
        except KeysUnavailableError as error:
            note(refused=str(error))
            raise ServiceUnavailable("The caller's signing keys could not be fetched.", retry_after=5) from None
        note(caller=caller.name)
        return caller

    def _answer(
        self, environ: WSGIEnvironment, route: _Route, service_id: str, caller: EhrSettings | None, deadline: float
    ) -> Answer:
        service = self._service
        if route is _DISCOVER:
            return msgspec.json.encode(service.discovery), 200, _JSON
        models = service.models(service_id)
        if route is _FEEDBACK:
            service.take_feedback(feedback.parse_feedback(read_body(environ, feedback.MAX_BYTES)), caller)
            return b"", 200, []
        call = service.requests.parse(read_body(environ, hook_request.MAX_BYTES))
        note(service=service_id, hook_instance=call.hook_instance)
        return msgspec.json.encode({"cards": service.cards(models, call, caller, deadline)}), 200, _JSON


def _find_route(steps: Sequence[str], method: str) -> tuple[_Route, str]:
    """The route of a path below /cds-services, and the id of the service that it names, or ""."""
    match steps:
        case []:
            route, service_id = _DISCOVER, ""
        case [service_id]:
            route = _CALL
        case [service_id, "feedback"]:
            route = _FEEDBACK
        case _:
            raise NotFound
    if method not in route.methods:
        raise MethodNotAllowed(route.methods)
    return route, service_id
