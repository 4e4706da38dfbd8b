"""The HTTP routes of CDS Hooks."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from flask import Flask, Response
from werkzeug.exceptions import ServiceUnavailable
from werkzeug.routing import Map, Rule
from werkzeug.wsgi import get_path_info

from cds_service.hooks import feedback
from cds_service.hooks import request as hook_request
from cds_service.hooks.body import read_body
from cds_service.hooks.callers import Callers, RefusedError
from cds_service.hooks.cors import cors_headers
from cds_service.hooks.keys import KeysUnavailableError
from cds_service.hooks.service import HookService
from cds_service.operations.errors import error_response
from cds_service.operations.request_log import begin, finish, note
from cds_service.settings import EhrSettings, Settings

_ROOT = "cds-services"
_DISCOVER, _CALL, _FEEDBACK = "hooks.discover", "hooks.call", "hooks.give_feedback"
_ROUTES = Map(
    [
        Rule(f"/{_ROOT}", endpoint=_DISCOVER, methods=["GET", "OPTIONS"]),
        Rule(f"/{_ROOT}/<service_id>", endpoint=_CALL, methods=["POST", "OPTIONS"]),
        Rule(f"/{_ROOT}/<service_id>/feedback", endpoint=_FEEDBACK, methods=["POST", "OPTIONS"]),
    ]
).bind("")


class HookRoutes:
    """Answers discovery, calls and feedback in front of Flask, whose contexts would add a tenth to a card's time.

    All other requests go on to `app`. With no `callers`, anyone may call.
    """

    def __init__(self, app: Flask, settings: Settings, service: HookService, callers: Callers | None) -> None:
        self._others, self._settings, self._service, self._callers = app.wsgi_app, settings, service, callers
        self._with_cors = cors_headers(app, settings.cors_origins)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = get_path_info(environ).lstrip("/")
        steps = list(filter(None, path.split("/")))  # an EHR may join our address and a path with a slash too many
        if steps[:1] != [_ROOT]:
            return self._others(environ, start_response)
        deadline, endpoint, route = begin() + self._settings.waiting_seconds, "unknown", "/".join(steps)
        try:
            endpoint, arguments = _ROUTES.match(route, method := environ["REQUEST_METHOD"].upper())
            if method == "OPTIONS":
                response = Response(headers={"Allow": ", ".join(_ROUTES.allowed_methods(route))})
            else:
                caller = self._authenticate(environ, endpoint, (path, route), deadline)
                response = self._answer(environ, endpoint, caller, deadline, **arguments)
        except RefusedError as error:
            note(refused=str(error))
            response = Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        except Exception as error:
            response = error_response(error)
        if "HTTP_ORIGIN" in environ:
            response = self._with_cors(response, environ)
        finish(endpoint, response.status_code)
        return response(environ, start_response)

    def _authenticate(
        self, environ: WSGIEnvironment, endpoint: str, paths: Iterable[str], deadline: float
    ) -> EhrSettings | None:
        if self._callers is None:
            return None
        audiences = [f"{self._settings.public_url}/{path}" for path in paths]
        if endpoint == _FEEDBACK:  # Epic may address feedback to the service itself
            audiences += [url.removesuffix("/feedback") for url in audiences]
        try:
            caller = self._callers.authenticate(environ.get("HTTP_AUTHORIZATION", ""), audiences, deadline)
        except KeysUnavailableError as error:
            note(refused=str(error))
            raise ServiceUnavailable("The caller's signing keys could not be fetched.", retry_after=5) from None
        note(caller=caller.name)
        return caller

    def _answer(
        self, environ: WSGIEnvironment, endpoint: str, caller: EhrSettings | None, deadline: float, service_id: str = ""
    ) -> Response:
        service = self._service
        if endpoint == _DISCOVER:
            return _json(service.discovery)
        models = service.models(service_id)
        if endpoint == _FEEDBACK:
            service.take_feedback(feedback.parse_feedback(read_body(environ, feedback.MAX_BYTES)), caller)
            return Response(status=200)
        call = service.requests.parse(read_body(environ, hook_request.MAX_BYTES))
        note(service=service_id, hook_instance=call.hook_instance)
        return _json({"cards": service.cards(models, call, caller, deadline)})


def _json(body: object) -> Response:
    # Passed straight to the server, which can then send it in one piece.
    response = Response(msgspec.json.encode(body), content_type="application/json", direct_passthrough=True)
    response.headers.add("Cache-Control", "no-store")
    return response
