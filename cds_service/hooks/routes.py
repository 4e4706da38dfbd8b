"""The HTTP routes of CDS Hooks."""

import msgspec
from flask import Blueprint, Response, g, request
from werkzeug.exceptions import ServiceUnavailable

from cds_service.hooks import feedback
from cds_service.hooks import request as hook_request
from cds_service.hooks.body import read_body
from cds_service.hooks.callers import Callers, RefusedError
from cds_service.hooks.keys import KeysUnavailableError
from cds_service.hooks.service import HookService
from cds_service.operations.routes import note
from cds_service.settings import Settings

PREFIX = "/cds-services"


def hook_routes(settings: Settings, service: HookService, callers: Callers | None) -> Blueprint:
    """The routes for discovery, calls and feedback. With no `callers`, anyone may call."""
    routes = Blueprint("hooks", __name__, url_prefix=PREFIX)

    @routes.before_request
    def authenticate() -> Response | None:
        g.deadline, g.caller = g.started + settings.waiting_seconds, None
        if callers is None or request.method == "OPTIONS":
            return None
        url = f"{settings.public_url}{request.path}"
        # Epic may address feedback to the service itself.
        audiences = [url, url.removesuffix("/feedback")] if request.endpoint == "hooks.give_feedback" else [url]
        try:
            g.caller = callers.authenticate(request.headers.get("Authorization", ""), audiences, g.deadline)
        except RefusedError as error:
            note(refused=str(error))
            return Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        except KeysUnavailableError as error:
            note(refused=str(error))
            raise ServiceUnavailable("The caller's signing keys could not be fetched.", retry_after=5) from None
        note(caller=g.caller.name)
        return None

    @routes.get("", strict_slashes=False)
    def discover() -> Response:
        return _json(service.discovery)

    @routes.post("/<service_id>")
    def call(service_id: str) -> Response:
        models = service.models(service_id)
        body = service.requests.parse(read_body(request, hook_request.MAX_BYTES))
        note(service=service_id, hook_instance=body.hook_instance)
        return _json({"cards": service.cards(models, body, g.caller, g.deadline)})

    @routes.post("/<service_id>/feedback")
    def give_feedback(service_id: str) -> Response:
        service.models(service_id)
        service.take_feedback(feedback.parse_feedback(read_body(request, feedback.MAX_BYTES)), g.caller)
        return Response(status=200)

    return routes


def _json(body: object) -> Response:
    # Passed straight to the server, which can then send it in one piece.
    response = Response(msgspec.json.encode(body), content_type="application/json", direct_passthrough=True)
    response.headers.add("Cache-Control", "no-store")
    return response
