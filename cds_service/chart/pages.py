"""One FHIR document, whether a Bundle or a single resource: its records, and whether it is all there."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from msgspec import Raw

from cds_service.chart.outcomes import issues_in
from cds_service.chart.resources import UNREADABLE, Element, NotAnObject, Record, skim

# Each level of Bundles within Bundles scans its content again.
_DEEPEST_BUNDLE = 4
_NO_RECORDS = frozenset(("Bundle", "OperationOutcome"))


class NotFhirError(ValueError):
    """The document as a whole cannot be read. The message is the cause, and holds none of its content."""


class _Link(Element):
    relation: str = ""
    url: str = ""


class _Entry(Element):
    resource: Raw = Raw()
    full_url: Any = None
    request: Any = None
    response: Any = None


class _Document(Element):
    resource_type: str
    type: Any = None
    total: Any = None
    entry: list[_Entry | NotAnObject] | None = None
    link: Raw = Raw()  # a Patient's links have another shape


class Bundle(_Document):
    """For a caller that can decode a Bundle along with what holds it, which spares a pass over its JSON."""

    resource_type: Literal["Bundle"]


@dataclass(slots=True)
class Page:
    records: list[Record] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)  # each Type/id that a transaction deletes, as exports list them
    malformed: int = 0
    total: int = 0  # of the whole search, where the server says. Epic counts only this page
    has_more: bool = False  # `total` claims more: on a first page with no `next` link, the search was cut short
    failed: bool = False  # the server reported an error, or that it stopped early, so what is here may not be all
    withheld: bool = False  # the server warned that it held something back

    @property
    def size(self) -> int:
        return len(self.records) + self.malformed


_decode_document = msgspec.json.Decoder(_Document).decode
_decode_links = msgspec.json.Decoder(list[_Link] | None).decode


def read_page(json: bytes | Raw | Bundle) -> Page:
    page = Page()
    try:
        if isinstance(json, Bundle):
            _read_bundle(page, json, _DEEPEST_BUNDLE)
        # Inside a Bundle an outcome may be a mere warning. In its place, it means that there is no answer.
        elif _read_into(page, Raw(json), _DEEPEST_BUNDLE) == "OperationOutcome":
            page.failed = True
    except RecursionError:
        raise NotFhirError("it is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise NotFhirError(f"it is not a FHIR resource ({error})") from None
    except UNREADABLE as error:
        raise NotFhirError(f"it is not valid JSON ({error})") from None
    return page


def _read_into(page: Page, json: Raw, depth_left: int) -> str:
    """Returns the document's type."""
    document = _decode_document(json)
    if document.resource_type == "Bundle":
        _read_bundle(page, document, depth_left)
    elif document.resource_type == "OperationOutcome":
        _read_outcome(page, json)
    elif record := skim(json):
        page.records.append(record)
    else:
        page.malformed += 1
    return document.resource_type


def _read_bundle(page: Page, bundle: _Document, depth_left: int) -> None:
    if bundle.link:
        for link in _decode_links(bundle.link) or ():
            page.links[link.relation] = link.url
        page.failed |= page.links.get("next") == ""
    size_before = page.size
    _read_entries(page, bundle, depth_left)
    if isinstance(bundle.total, int):
        page.total = bundle.total
        # A history also counts its deletions, which are no records.
        held = len(bundle.entry or ()) if bundle.type == "history" else page.size - size_before
        page.has_more |= held < bundle.total


def _read_outcome(page: Page, json: Raw) -> None:
    issues = issues_in(json)
    page.failed |= issues is None
    for issue in issues or ():
        if issue.is_failure:
            page.failed = True
        elif issue.withholds:
            page.withheld = True


def _read_entries(page: Page, bundle: _Document, depth_left: int) -> None:
    voided: set[str] = set()
    for entry in bundle.entry or ():
        if not isinstance(entry, _Entry):
            page.malformed += 1
        elif (record := skim(entry.resource, entry.full_url)) is None:
            _read_empty_entry(page, entry, bundle.type, voided)
        elif record.resource_type not in _NO_RECORDS:
            if not voided or record.source not in voided:
                page.records.append(record)
        elif record.resource_type == "OperationOutcome":
            _read_outcome(page, entry.resource)
        elif not depth_left:
            page.failed = True
        else:
            try:
                _read_into(page, entry.resource, depth_left - 1)
            except UNREADABLE:
                page.failed = True


def _read_empty_entry(page: Page, entry: _Entry, bundle_type: object, voided: set[str]) -> None:
    """Reads an entry that holds no resource: something malformed, a failure or a deletion."""
    if entry.resource:
        page.malformed += 1
        return
    page.failed |= isinstance(entry.response, dict) and str(entry.response.get("status"))[:1] in ("4", "5")
    if not isinstance(entry.request, dict):
        page.malformed += bundle_type == "transaction"
    elif entry.request.get("method") == "DELETE":
        source = "/".join(str(entry.request.get("url")).partition("/_history")[0].split("/")[-2:])
        if bundle_type == "transaction":
            page.deleted.append(source)
        elif bundle_type == "history":  # the newest version comes first, so a deletion voids those after it
            voided.add(source)
