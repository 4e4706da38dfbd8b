"""Puts the web application together."""

import threading
from typing import Any

from flask import Flask
from flask.templating import Environment
from jinja2 import Template

from cds_service.assessments.assessor import Assessor
from cds_service.fhir.servers import FhirServers
from cds_service.hooks.callers import Callers
from cds_service.hooks.routes import HookRoutes
from cds_service.hooks.service import HookService
from cds_service.operations.errors import error_answer
from cds_service.operations.open_bodies import OpenBodies
from cds_service.operations.routes import operation_routes
from cds_service.settings import Mode, Settings
from cds_service.smart.routes import smart_routes
from cds_service.store.audit import Audit
from cds_service.store.database import IN_MEMORY, open_database
from cds_service.store.entries import Entries
from cds_service.store.tokens import UsedTokens
from cds_service.store.transactions import Transactions

# For every route but those of CDS Hooks, which have their own limits.
MAX_BODY_BYTES = 1024 * 1024


class _Templates(Environment):
    """Compiles each template once. Otherwise a burst of requests would each compile it, and starve hook calls."""

    _loading = threading.RLock()

    def get_template(self, *args: Any, **kwargs: Any) -> Template:
        with self._loading:
            return super().get_template(*args, **kwargs)


class _Application(Flask):
    jinja_environment = _Templates


def create_app(settings: Settings, mode: Mode, *, migrate: bool = True) -> Flask:
    """Raises ConfigError for anything that would keep the service from working."""
    production = mode is Mode.PRODUCTION
    if production:
        settings.check_for_production()
    assessor = Assessor(settings, allow_simulated=mode is Mode.DEMO)
    database_url = IN_MEMORY if mode is Mode.DEMO else settings.database_url
    database = Transactions(open_database(database_url, durable=production, migrate=migrate))
    servers = FhirServers(settings, mode)
    callers = Callers(settings.ehr, UsedTokens(database)) if production else None

    app = _Application(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.extensions["database"] = database.engine
    app.register_blueprint(operation_routes(database))
    app.register_blueprint(smart_routes(settings, mode, assessor.for_forms(), servers, database))
    app.register_error_handler(Exception, error_answer)
    app.before_request(OpenBodies().read)
    hooks = HookService(settings, assessor, servers, Audit(database), Entries(database))
    app.wsgi_app = HookRoutes(app, settings, hooks, callers)  # type: ignore[method-assign]
    return app
