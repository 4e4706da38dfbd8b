"""What a hook call logs, records and answers when a model failed or the chart could not be read."""

from collections.abc import Sequence

from werkzeug.exceptions import HTTPException, InternalServerError, PreconditionFailed

from cds_service.assessments.assessment import Assessment
from cds_service.assessments.faults import FAULT
from cds_service.chart.chart import Chart
from cds_service.hooks.request import HookRequest
from cds_service.operations import metrics
from cds_service.operations.request_log import note
from cds_service.store.events import Event


def note_failures(chart: Chart, results: Sequence[Assessment]) -> None:
    if faults := _faults(results):
        note(faults=faults)
    if chart.unread:
        # Which search failed would tell the log's reader which disease the patient has, so it gets only why.
        note(unread=_causes(chart))
        for key in chart.unread:
            metrics.UNREAD.labels(key).inc()


def why_not_empty(chart: Chart, results: Sequence[Assessment]) -> HTTPException | None:
    """The error to give in place of no cards, which would read as "nothing to report"; None if that is true."""
    if faults := _faults(results):
        return InternalServerError(f"A model failed. {' '.join(faults)}")
    if chart.retired and results:
        return PreconditionFailed("This patient's record was merged into another. Open the current record.")
    if chart.unread and any(result.unread for result in results):
        keys, causes = ", ".join(chart.unread), "; ".join(_causes(chart))
        return PreconditionFailed(f"The patient's data ({keys}) could not be read: {causes}.")
    return None


def unread_events(
    chart: Chart, results: Sequence[Assessment], call: HookRequest, caller: str, refusal: HTTPException | None
) -> list[Event]:
    """An event for each model that lacked data because it could not be read."""
    who, answer = (caller, call.context.user_id, call.context.patient_id), str(refusal.code if refusal else 200)
    return [
        Event("unread", *who, result.model, answer, cause, call.hook_instance)
        for result in results
        if (cause := "the record was merged into another" if chart.retired else result.unread)
    ]


def _faults(results: Sequence[Assessment]) -> list[str]:
    return [result.missing[FAULT] for result in results if FAULT in result.missing]


def _causes(chart: Chart) -> list[str]:
    return list(dict.fromkeys(chart.unread.values()))
