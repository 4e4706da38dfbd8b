"""Health, readiness and metrics, and the log line and counts for every other request that Flask answers."""

from flask import Blueprint, Response, request
from prometheus_client import CONTENT_TYPE_LATEST

from cds_service.operations import metrics, request_log
from cds_service.store.readiness import try_writing
from cds_service.store.transactions import Transactions


def operation_routes(database: Transactions) -> Blueprint:
    routes = Blueprint("operations", __name__)

    @routes.get("/healthz")
    def alive() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get("/readyz")
    def ready() -> dict[str, str]:
        """Whether the service can take calls. An EHR that is down does not count, since others may call."""
        database.run(try_writing)
        return {"status": "ok"}

    @routes.get("/metrics")
    def scrape() -> Response:
        return Response(metrics.exposition(), content_type=CONTENT_TYPE_LATEST)

    @routes.before_app_request
    def start() -> None:
        request_log.begin()

    @routes.after_app_request
    def finish(response: Response) -> Response:
        if response.status_code != 200 or request.blueprint != routes.name:
            request_log.finish(request.endpoint or "unknown", response.status_code)
        return response

    return routes
