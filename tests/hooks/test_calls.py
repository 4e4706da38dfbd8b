import re
import threading

import pytest
from markdown_it import MarkdownIt

from tests.support.charts import (
    AD,
    HD,
    ICD10CM,
    MS,
    PSC,
    SNOMED,
    assess,
    before,
    bundle,
    carrier,
    condition,
    edss,
    observation,
    outcome,
    patient,
    resource,
    with_alzheimers,
    with_ms,
    with_psc,
)
from tests.support.fhir_server import StandInServer
from tests.support.hooks import TOKEN, call, dev_client, hook_body, prefetch, refusal, results

MILD_MS = with_ms(edss(2))


@pytest.fixture
def client():
    return dev_client()


def without(given, *keys):
    return {key: value for key, value in given.items() if key not in keys}


def empties(node):
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return int(node in (None, "", [], {})) + sum(map(empties, children))


def test_discovery(client):
    services = {service["id"]: service for service in client.get("/cds-services").json["services"]}
    assert services.keys() == {"prognosis", HD, MS, PSC, AD}
    assert {service["hook"] for service in services.values()} == {"patient-view"}
    assert services[MS]["prefetch"]["patient"] == "Patient/{{context.patientId}}"
    assert "http%3A%2F%2Fsnomed.info%2Fsct%7C273554001" in services[MS]["prefetch"]["msScores"]
    assert not empties(services)


@pytest.mark.parametrize(
    "chart", [carrier(), carrier(sdmt=None), with_ms(edss(7, on="2020-09-09")), with_psc(), with_alzheimers(90)]
)
def test_cards_keep_to_the_protocol(client, chart):
    (card,) = call(client, prefetch=prefetch(chart)).json["cards"]
    assert len(card["summary"]) < 140
    assert card["indicator"] == "info"
    assert card["source"]["topic"]["code"].isalnum()
    assert "Advisory only" in card["detail"]
    assert not empties(card)


def test_each_service_runs_its_own_model(client):
    given = prefetch(with_psc(condition(ICD10CM, "G35"), edss(2)))
    assert results(call(client, prefetch=given)).keys() == {MS, PSC}
    assert results(call(client, MS, prefetch=given)).keys() == {MS}
    assert call(client, HD, prefetch=given).json == {"cards": []}


def test_a_healthy_patient_costs_one_concurrent_round(client, fhir):
    fhir.resources = [patient(50)]
    all_three = threading.Barrier(3, timeout=1.5)
    fhir.interfere = lambda request: all_three.wait() is None
    assert call(client, server=fhir.base).json == {"cards": []}
    assert len(fhir.seen) == 3


def test_only_what_prefetch_lacks_is_fetched_and_to_its_last_page(client, fhir):
    fhir.resources = with_ms(*(edss(7, on=before(days)) for days in range(1, 8)), edss(2))
    response = call(client, prefetch=without(prefetch(fhir.resources), "msScores", "pscLabs"), server=fhir.base)
    assert results(response)[MS]["values"]["spms_probability"] == 0.04
    assert ["273554001" in path for path, _ in fhir.seen] == [True] * 3
    assert {(h["Authorization"], h["Accept"]) for _, h in fhir.seen} == {(f"Bearer {TOKEN}", "application/fhir+json")}


def test_a_first_page_from_childhood_does_not_rule_an_adult_out(client, fhir):
    fhir.resources = [*carrier(age=25, on=before(years=8)), *carrier()[-2:]]
    given = prefetch(fhir.resources, page_size=2, base=fhir.base)
    assert results(call(client, prefetch=given, server=fhir.base))[HD]["status"] == "scored"


@pytest.mark.parametrize(("entries", "status"), [(20, "incomplete"), (3, "incomplete"), (26, "scored")])
def test_a_page_with_a_larger_total_and_no_next_link_was_cut_short(client, fhir, entries, status):
    page = bundle([edss(7, on=before(days)) for days in range(entries)], total=26)
    fhir.resources, fhir.interfere = with_ms(), lambda request: "edss" in request.path and request.reply(200, page)
    assert results(call(client, server=fhir.base))[MS]["status"] == status
    assert results(call(client, prefetch=prefetch(with_ms()) | {"msScores": page}))[MS]["status"] == status


def test_a_transplant_that_was_read_counts_though_a_later_page_fails(client, fhir):
    procedures = [resource("Procedure", SNOMED, "18027006", status=s) for s in ("not-done", "not-done", "completed")]
    fhir.resources, fhir.page_size = with_psc(*procedures, procedures[0]), 1
    fhir.interfere = lambda request: "Procedure" in request.path and "_from=3" in request.path and request.reply(500)
    assert call(client, server=fhir.base).json == {"cards": []}


def test_null_means_none_and_is_not_fetched_again(client, fhir):
    response = call(client, prefetch=prefetch(MILD_MS) | {"msScores": None}, server=fhir.base)
    assert results(response)[MS]["missing"] == ["edss"]
    assert fhir.seen == []


def test_resources_are_read_under_any_key(client):
    given = prefetch(MILD_MS[:2]) | {"typedByAnAnalyst": bundle([edss(2)])}
    given["who"] = given.pop("patient")
    assert results(call(client, prefetch=given))[MS]["status"] == "scored"


UNKNOWN = {
    "a failed query": lambda found: outcome("error"),
    "a warning in place of the results": lambda found: outcome("warning", "timeout"),
    "an error among the results": lambda found: bundle([*(e["resource"] for e in found["entry"]), outcome("fatal")]),
    "a page that cannot be followed": lambda found: found | {"link": [{"relation": "next", "url": "page2"}]},
}


@pytest.mark.parametrize("spoil", UNKNOWN.values(), ids=UNKNOWN)
def test_unknown_data_never_gives_a_score_or_an_empty_answer(client, spoil):
    def spoiled(chart, key):
        given = prefetch(chart)
        return call(client, prefetch=given | {key: spoil(given[key])})

    result = results(spoiled(MILD_MS, "msScores"))[MS]
    assert (result["status"], result["missing"], "values" in result) == ("incomplete", ["edss"], False)
    assert results(spoiled(carrier(), "conditions"))[HD]["status"] == "incomplete"
    assert results(spoiled(MILD_MS, "cag")).keys() == {MS}
    assert results(spoiled(MILD_MS, "pscLabs"))[MS]["status"] == "scored"
    assert results(spoiled(with_psc(), "procedures"))[PSC]["missing"] == ["liver-transplant"]
    for key in ("conditions", "cag"):
        assert "could not be read" in refusal(spoiled([patient(50)], key), 412)


@pytest.mark.parametrize("given", [None, {}, without(prefetch(MILD_MS), "patient")])
def test_412_with_neither_prefetch_nor_a_server(client, given):
    assert "no FHIR server" in refusal(call(client, prefetch=given), 412)


def test_a_warning_that_data_was_withheld_is_a_caveat(client):
    given = prefetch(MILD_MS) | {"cag": bundle([outcome("warning", "suppressed")])}
    assert "withheld" in " ".join(results(call(client, prefetch=given))[MS]["caveats"])


def test_a_next_link_to_another_origin_gets_no_request(client, fhir):
    with StandInServer() as elsewhere:
        given = prefetch(with_ms(edss(2), edss(3, on=before(9))), page_size=1, base=elsewhere.base)
        assert results(call(client, prefetch=given, server=fhir.base))[MS]["status"] == "incomplete"
        assert elsewhere.seen == []


@pytest.mark.parametrize(
    "user", ["Patient/p1", "RelatedPerson/r", "Person/x", "p1", "https://ehr.example/fhir/Patient/p1"]
)
def test_patients_and_proxies_get_no_card_unless_the_site_says_so(client, user):
    assert call(client, prefetch=prefetch(MILD_MS), user=user).json == {"cards": []}
    assert MS in results(call(dev_client(show_to_patients=True), prefetch=prefetch(MILD_MS), user=user))


@pytest.mark.parametrize(("cards", "counts"), [("all", [1, 1]), ("scored", [1, 0]), ("none", [0, 0])])
def test_a_site_chooses_which_cards_show(cards, counts):
    client = dev_client(models={MS: {"cards": cards}})
    assert [len(results(call(client, prefetch=prefetch(chart)))) for chart in (MILD_MS, with_ms())] == counts


def test_a_local_code_is_searched_for_and_read(fhir):
    codes = [{"input": "edss", "system": "urn:oid:1.2.3", "code": "55 & 12"}]
    fhir.resources = with_ms(observation("urn:oid:1.2.3", "55 & 12", 7))
    assert results(call(dev_client(codes=codes), server=fhir.base))[MS]["values"]["spms_probability"] == 0.93
    assert assess(MS, fhir.resources).status == "incomplete"


@pytest.mark.parametrize(
    "text", ["<img src=x onerror=alert(1)>", "[a](http://a.example)", "`\n\n# big” <b>“", "![i](x) *b*", "“”<i>"]
)
def test_chart_text_stays_text(client, text):
    chart = with_psc(ast=observation("http://loinc.org", "1920-8", 60, text))
    chart += [condition(ICD10CM, "G35"), edss(None, valueString=text)]
    cards = call(client, prefetch=prefetch(chart)).json["cards"]
    assert len(cards) == 2
    for card in cards:
        tags = re.findall(r"<(\w+)", MarkdownIt().render(card["detail"]))
        assert set(tags) == {"p", "strong", "em", "code"}


def changed(**fields):
    return {name: value for name, value in (hook_body(prefetch(MILD_MS)) | fields).items() if value is not None}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "truncated"),
        (b"{'single': 1}", "malformed"),
        (b'{"hook": "\xff"}', "UTF-8"),
        (b'{"extension": ' + b"[" * 200_000, "nested too deeply"),
        ([], "Expected `object`"),
        (changed(hook="order-sign"), "patient-view"),
        (changed(hookInstance=None), "hookInstance"),
        (changed(context={"userId": "Practitioner/1"}), "patientId"),
        (changed(context={"userId": "Practitioner/1", "patientId": "../Binary"}), "patientId"),
        (changed(context={"userId": "Practitioner/1", "patientId": "p2"}), "not the one in"),
        (changed(prefetch=[]), "prefetch"),
        (changed(prefetch={"conditions": 5}), "conditions"),
        (changed(prefetch={"conditions": {"resourceType": "Bundle", "entry": "x"}}), "entry"),
        (changed(fhirAuthorization={"access_token": "t"}), "fhirServer"),
        (changed(fhirServer="http://127.0.0.1", fhirAuthorization={"access_token": "a\r\nb"}), "access_token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(client, body, cause):
    content = {"data": body} if isinstance(body, bytes) else {"json": body}
    assert cause in refusal(client.post("/cds-services/prognosis", **content), 400)


def test_an_unknown_service_or_method(client):
    assert "prognosis" in refusal(call(client, "nope"), 404)
    assert refusal(client.post("/cds-services/prognosis/other"), 404)
    assert refusal(wrong_method := client.get("/cds-services/prognosis"), 405)
    assert wrong_method.headers["Allow"] == "POST, OPTIONS"


def test_head_gives_the_headers_alone(client):
    whole, head = client.get("/cds-services"), client.head("/cds-services")
    assert (head.status_code, head.data, head.content_length) == (200, b"", len(whole.data))


def test_cors_covers_preflights_and_errors():
    client, ours = dev_client(cors_origins=["https://ehr.example"]), {"Origin": "https://ehr.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = client.options("/cds-services/prognosis", headers=ours | asking)
    assert "authorization" in preflight.headers["Access-Control-Allow-Headers"].lower()
    assert client.post("/cds-services/nope", headers=ours).headers["Access-Control-Allow-Origin"] == ours["Origin"]
    stranger = client.get("/cds-services", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in stranger.headers
