"""The answer to one hook call, and what its feedback changes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import NotFound

from cds_service.assessments.assessment import Assessment
from cds_service.assessments.assessor import Assessor
from cds_service.assessments.model import Model
from cds_service.assessments.triggers import is_ruled_out, shows_sign
from cds_service.chart.chart import Chart
from cds_service.chart.pages import Page
from cds_service.chart.person import is_patient_or_proxy
from cds_service.fhir.gathering import Gatherer, Source
from cds_service.fhir.servers import FhirServers, server_name, settings_of
from cds_service.fhir.transport import Transport
from cds_service.hooks.cards import RESULT_KEY, card
from cds_service.hooks.discovery import discovery, services_of
from cds_service.hooks.dismissal import fingerprint
from cds_service.hooks.failures import note_failures, unread_events, why_not_empty
from cds_service.hooks.old_overrides import old_fingerprint, says_the_same
from cds_service.hooks.prefetch import add_prefetch
from cds_service.hooks.request import HookRequest, RequestParser
from cds_service.operations import metrics
from cds_service.operations.request_log import note
from cds_service.settings import EhrSettings, Settings
from cds_service.store.audit import Audit, Feedback, ShownCard
from cds_service.store.entries import Entries
from cds_service.store.overlay import Overlay


class HookService:
    def __init__(
        self, settings: Settings, assessor: Assessor, servers: FhirServers, audit: Audit, entries: Entries
    ) -> None:
        self.discovery = discovery(assessor)
        self.requests = RequestParser(assessor.templates)
        self._settings = settings
        self._assessor = assessor
        self._servers = servers
        self._audit = audit
        self._entries = entries
        self._models = {
            service_id: [model for model in service.models if settings.for_model(model.id).cards != "none"]
            for service_id, service in services_of(assessor).items()
        }

    def models(self, service_id: str) -> list[Model]:
        if service_id not in self._models:
            raise NotFound(f"There is no such service. Choose from {', '.join(self._models)}.")
        return self._models[service_id]

    def cards(
        self, models: list[Model], call: HookRequest, caller: EhrSettings | None, deadline: float
    ) -> list[msgspec.Raw]:
        """Each card as JSON, already in the audit."""
        lay_reader = is_patient_or_proxy(call.context.user_id, call.context.patient_id)
        if not models or (lay_reader and not self._settings.show_to_patients):
            return []
        chart = Chart(call.context.patient_id, self._assessor.mappings)
        prefetched = add_prefetch(chart, call, self._assessor)
        fhir_url = caller.fhir_url if caller else call.fhir_server
        silent = self._assessor.silent_models(call.context.user_id, fhir_url)
        if error := self._gather(chart, models, self._source(call, caller, deadline, prefetched)):
            # With no kept values and withdrawals, the result of any model whose disease shows could be wrong.
            models = [model for model in models if model.id not in silent]
            if any(shows_sign(chart, model) for model in models):
                raise error
            _note_a_lost_record(error)
        results = [self._assessor.assess(chart, model) for model in models if not is_ruled_out(chart, model)]
        if not results:
            return []
        wanted = (r for r in results if r.applies and self._settings.for_model(r.model).shows(r.status))
        candidates = [(r, self._render(r, chart, call, caller, silent=r.model in silent)) for r in wanted]
        shown = self._record(candidates, deadline)

        note_failures(chart, results)
        # A silent model changes nothing in the answer, even by failing.
        refusal = None if shown else why_not_empty(chart, [r for r in results if r.model not in silent])
        if not error and (unread := unread_events(chart, results, call, _name(caller), refusal)):
            with _noting_a_lost_record():
                self._audit.record_events(unread, deadline)
        if refusal:
            raise refusal
        return [msgspec.Raw(record.card) for record in shown]

    def take_feedback(self, items: list[Feedback], caller: EhrSettings | None) -> None:
        for item in self._audit.record_feedback(_name(caller), items):
            metrics.FEEDBACK.labels(item.outcome).inc()

    def _gather(self, chart: Chart, models: list[Model], source: Source) -> SQLAlchemyError | None:
        """Reads the chart to its end even if the database fails meanwhile, and returns that failure."""
        failures: list[SQLAlchemyError] = []

        def overlay(chart: Chart, models: Sequence[Model]) -> None:
            try:
                if source.overlay:
                    source.overlay(chart, models)
            except SQLAlchemyError as error:
                failures.append(error)

        Gatherer(chart, self._assessor, source._replace(overlay=overlay)).gather(models)
        return failures[0] if failures else None

    def _source(
        self, call: HookRequest, caller: EhrSettings | None, deadline: float, prefetched: dict[str, Page]
    ) -> Source:
        server = self._servers.find(call.fhir_server, caller) if call.fhir_server else None
        grant, ehr = call.fhir_authorization, caller or settings_of(self._settings, call.fhir_server)
        why = "its FHIR server is not one that we may contact" if call.fhir_server else "it named no FHIR server"
        # Only in development can a call fail to say which EHR it is from. It is then taken for the only one's.
        only_url = self._settings.ehr[0].fhir_url if len(self._settings.ehr) == 1 else None
        fhir_url = caller.fhir_url if caller else call.fhir_server or only_url
        return Source(
            transport=Transport(server, grant.access_token if grant else None, deadline) if server else None,
            why_no_transport=f"the EHR did not prefetch all of it, and {why}",
            prefetched=prefetched,
            scope=grant.granted if grant else "",
            not_offered=ehr.not_offered if ehr else (),
            overlay=Overlay(self._entries, server_name(fhir_url), deadline) if fhir_url else None,
        )

    def _render(
        self, result: Assessment, chart: Chart, call: HookRequest, caller: EhrSettings | None, *, silent: bool
    ) -> ShownCard:
        rendered = card(result, self._settings.public_url)
        who = (_name(caller), call.context.user_id, call.context.patient_id)
        whole_history = all(map(chart.has_whole_history, self._assessor.models[result.model].input_ids))
        own, hidden_by = fingerprint(who, result, whole_history=whole_history)
        old = old_fingerprint(who, result, rendered["extension"][RESULT_KEY])
        json = msgspec.json.encode(rendered).decode()
        about = (call.hook_instance, result.model, result.status, own)
        return ShownCard(rendered["uuid"], *who, *about, json, ",".join(result.missing), silent, (*hidden_by, old))

    def _outdates_old_override(self, result: Assessment, record: ShownCard, deadline: float) -> bool:
        """Whether an override with an old fingerprint hid this card, though it now says something else."""
        found = self._audit.overrides_of(record.hidden_by[-1], deadline)
        return bool(found) and not any(
            says_the_same(result, sent and sent["extension"][RESULT_KEY], day) for day, sent in found
        )

    def _record(self, rendered: list[tuple[Assessment, ShownCard]], deadline: float) -> list[ShownCard]:
        candidates = [record for _, record in rendered]
        if all(record.silent for record in candidates):
            shown: list[ShownCard] = []
            if candidates:
                with _noting_a_lost_record():
                    self._audit.record_cards(candidates, deadline)
        else:
            sent = self._audit.record_cards(candidates, deadline)
            for result, record in rendered:
                if not (record.silent or record in sent) and self._outdates_old_override(result, record, deadline):
                    sent += self._audit.record_cards([record._replace(hidden_by=record.hidden_by[:-1])], deadline)
            uuids_sent = {record.uuid for record in sent}
            shown = [record for record in candidates if record.uuid in uuids_sent]
        for record in candidates:
            if record.silent:
                metrics.SILENT.labels(record.model, record.status).inc()
            elif record in shown:
                metrics.CARDS.labels(record.model, record.status).inc()
            else:
                metrics.SUPPRESSED.labels(record.model).inc()
        return shown


@contextmanager
def _noting_a_lost_record() -> Iterator[None]:
    """For a record of something that the user is not shown, whose loss must not change the answer."""
    try:
        yield
    except SQLAlchemyError as error:
        _note_a_lost_record(error)


def _note_a_lost_record(error: SQLAlchemyError) -> None:
    note(exc_info=error)
    metrics.UNRECORDED.inc()


def _name(caller: EhrSettings | None) -> str:
    return caller.name if caller else ""
