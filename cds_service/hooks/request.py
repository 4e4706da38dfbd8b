"""The body of a patient-view call. Prefetched resources stay undecoded here."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Raw, UnsetType
from werkzeug.exceptions import BadRequest

from cds_service.chart.pages import Bundle
from cds_service.chart.resources import UNREADABLE, Element
from cds_service.chart.searches import PATIENT, PATIENT_ID, Search

HOOK = "patient-view"
MAX_BYTES = 32 * 1024 * 1024

_Text = Annotated[str, Meta(min_length=1, max_length=1000, pattern=r"\A[^\x00-\x1f]*\Z")]
_Id = Annotated[str, Meta(pattern=PATIENT_ID.pattern)]


class HookContext(Element):
    user_id: _Text
    patient_id: _Id


class FhirAuthorization(msgspec.Struct):
    access_token: Annotated[str, Meta(pattern=r"\A[ -~]+\Z")]
    scope: Any = None

    @property
    def granted(self) -> str:
        """The scopes as one string, which is how the specification has them. Some clients send a list."""
        return " ".join(map(str, self.scope)) if isinstance(self.scope, list) else str(self.scope or "")


class HookRequest(Element):
    hook: str
    hook_instance: _Text
    context: HookContext
    fhir_server: str | None = None
    fhir_authorization: FhirAuthorization | None = None
    prefetch: Mapping[str, Bundle | Raw | None] | None = None


def _decoder(prefetch: Any) -> msgspec.json.Decoder[Any]:
    """For a HookRequest whose prefetch is read as this type."""
    return msgspec.json.Decoder(msgspec.defstruct("Call", [("prefetch", prefetch | None, None)], bases=(HookRequest,)))


class RequestParser:
    """Nearly every call has a Bundle for each of our searches, and no other key. Those are opened in the same pass."""

    def __init__(self, searches: Iterable[Search]) -> None:
        types = {search.key: Raw if search == PATIENT else Bundle | UnsetType | None for search in searches}
        self._keys = list(types)
        # A key need not be a name that Python allows.
        fields = [(f"key_{n}", types[key], msgspec.field(name=key, default=UNSET)) for n, key in enumerate(types)]
        self._usual = _decoder(msgspec.defstruct("Prefetch", fields, forbid_unknown_fields=True))
        self._any = _decoder(dict[str, Raw])

    def parse(self, body: bytes) -> HookRequest:
        try:
            call: HookRequest = self._decode(body)
        except RecursionError:
            raise BadRequest("The request is nested too deeply.") from None
        except UNREADABLE as error:
            raise BadRequest(f"The request is not a CDS Hooks call: {error}.") from None
        if call.hook != HOOK:
            raise BadRequest(f"`hook` must be {HOOK}.")
        if call.fhir_authorization and not call.fhir_server:
            raise BadRequest("`fhirAuthorization` came without `fhirServer`.")
        return call

    def _decode(self, body: bytes) -> Any:
        try:
            call = self._usual.decode(body)
        except UNREADABLE:
            return self._any.decode(body)
        if call.prefetch:
            given = zip(self._keys, msgspec.structs.astuple(call.prefetch), strict=True)
            call.prefetch = {key: value for key, value in given if value is not UNSET}
        return call
