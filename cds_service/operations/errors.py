"""The answer to a request that was refused or that failed: an OperationOutcome."""

import msgspec
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, InternalServerError, ServiceUnavailable

from cds_service.operations.request_log import note

Answer = tuple[bytes, int, list[tuple[str, str]]]  # a body, its status and its headers, as Flask too takes them

_ISSUE_CODES = {
    400: "invalid",
    404: "not-found",
    405: "not-supported",
    412: "incomplete",
    413: "too-long",
    415: "not-supported",
    503: "transient",
}


def error_answer(error: Exception) -> Answer:
    """Also stands in for Flask's own handler, which would log the exception's message."""
    if isinstance(error, HTTPException):
        return _operation_outcome(error)
    note(exc_info=error)
    if isinstance(error, SQLAlchemyError):
        return _operation_outcome(ServiceUnavailable("The service's database is not available.", retry_after=1))
    return _operation_outcome(InternalServerError("The service failed; its log says where."))


def _operation_outcome(error: HTTPException) -> Answer:
    code = _ISSUE_CODES.get(error.code or 0, "exception")
    issue = {"severity": "error", "code": code, "diagnostics": error.description}
    body = msgspec.json.encode({"resourceType": "OperationOutcome", "issue": [issue]})
    headers = dict(error.get_headers()) | {"Content-Type": "application/fhir+json"}
    return body, error.code or 500, list(headers.items())
