"""The two requests that change an EHR: creating a resource, and marking one as entered in error."""

import re
from urllib.parse import quote

import msgspec

from cds_service.chart.building import Resource
from cds_service.chart.facts import quoted
from cds_service.chart.outcomes import issues_in
from cds_service.chart.resources import Record
from cds_service.fhir.transport import Reply, Transport
from cds_service.fhir.upstream import FetchError
from cds_service.fhir.writes import records_in, validated_json, written_id
from cds_service.operations.request_log import note
from cds_service.smart.resources import IN_ERROR, identified, is_reference, own_identifier

_JSON = {"Content-Type": "application/fhir+json"}
_NO_CONDITIONAL_CREATE = (400, 405, 501)
_ALREADY_THERE_TWICE = 412
_CHANGED_MEANWHILE = (409, 412)
_LONGEST_REASON = 300
# An issue's type and a vendor's error number can go in the log. Its words may quote the chart.
_LOGGABLE = re.compile(r"[a-z-]{1,20}|[0-9]{4,5}")


def create(transport: Transport, resource: Resource, identifier: str) -> str:
    """Returns the new reference, or "" where the server does not give it. Raises FetchError."""
    kind, body = resource["resourceType"], validated_json(identified(resource, identifier))
    token = quote("{system}|{value}".format_map(own_identifier(identifier)), safe=":")
    reply = _send(transport, "POST", kind, {"If-None-Exist": f"identifier={token}"}, body)
    if reply.status == _ALREADY_THERE_TWICE and "multiple" in reply.body.decode(errors="replace").lower():
        return ""
    if reply.status in _NO_CONDITIONAL_CREATE:  # the caller has searched for it, so the condition is only a backstop
        reply = _send(transport, "POST", kind, {}, body)
    _check(reply, f"create {kind}")
    return f"{kind}/{written}" if (written := written_id(reply, kind)) else ""


def mark_in_error(transport: Transport, record: Record) -> None:
    """Changes the status alone, and only in the version that it has just read. Raises FetchError."""
    if not is_reference(record.source):
        raise FetchError("the EHR gave it no id that can be used")
    for _attempt in range(2):
        read = transport.send("GET", record.source)
        # A grant to search need not allow a read, and then the search's copy serves.
        fresh = next((one for one in records_in(read) if one.source == record.source), None)
        current = fresh or record
        if current.status == IN_ERROR:
            return
        meta = current.read_meta()
        if meta.redacted:
            raise FetchError("the EHR gave only part of it, and an update would erase the rest")
        version = read.headers.get("ETag") if fresh else None
        version = version or (f'W/"{meta.version_id}"' if meta.version_id else None)
        # Left undecoded, the other elements keep their decimals as written.
        body = msgspec.json.encode(
            msgspec.json.decode(current.json, type=dict[str, msgspec.Raw]) | {"status": IN_ERROR}
        )
        reply = _send(transport, "PUT", record.source, {"If-Match": version} if version else {}, body)
        if reply.status not in _CHANGED_MEANWHILE:
            break
    _check(reply, f"update {record.resource_type}")


def _send(transport: Transport, method: str, url: str, headers: dict[str, str], body: bytes) -> Reply:
    try:
        return transport.send(method, url, _JSON | headers, body)
    except FetchError as error:
        note(write_failed=f"{method} {url.partition('/')[0]}", cause=str(error))
        raise


def _check(reply: Reply, what: str) -> None:
    """Unless the write was accepted, logs why not and raises FetchError. Its message is for the page, never a log."""
    if reply.status in (200, 201, 204):
        return
    issues = [issue for issue in issues_in(reply.body) or () if issue.is_failure]
    named = (code for issue in issues for code in (issue.code, *(issue.details.codes() if issue.details else ())))
    codes = list(dict.fromkeys(code for code in named if code and _LOGGABLE.fullmatch(code)))[:5]
    cause = f"the server answered HTTP {reply.status}" + (f" ({', '.join(codes)})" if codes else "")
    note(write_failed=what, cause=cause)
    words = " ".join(issue.text for issue in issues).strip()
    raise FetchError(f"{cause}, saying {quoted(words, _LONGEST_REASON)}" if words else cause, reply.status)
