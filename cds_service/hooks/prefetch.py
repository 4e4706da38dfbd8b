"""Reads the data that came with a hook call."""

from msgspec import Raw
from werkzeug.exceptions import BadRequest

from cds_service.assessments.assessor import Assessor
from cds_service.chart.chart import Chart
from cds_service.chart.pages import Bundle, NotFhirError, Page, read_page
from cds_service.chart.searches import PATIENT
from cds_service.hooks.request import HookRequest

_NULL = Raw(b"null")


def add_prefetch(chart: Chart, call: HookRequest, assessor: Assessor) -> dict[str, Page]:
    """Adds the resources under any key to the chart, and returns the pages by key."""
    pages: dict[str, Page] = {}
    for key, value in (call.prefetch or {}).items():
        try:
            pages[key] = _read(value)
        except NotFhirError as error:
            if any(search.key == key for search in assessor.templates):
                raise BadRequest(f"The prefetch value `{key}` cannot be read: {error}.") from None
            chart.malformed += 1
    chart.add_page(*pages.values())
    given = pages.get(PATIENT.key, Page()).records
    if not chart.has_patient and any(record.resource_type == "Patient" for record in given):
        raise BadRequest("The prefetched Patient is not the one in `context.patientId`.")
    return pages


def _read(value: Bundle | Raw | None) -> Page:
    if value is None or value == _NULL:  # the EHR looked, and there is no such data
        return Page()
    return read_page(value)
