import gzip
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from cds_service.fhir.transport import Transport
from cds_service.fhir.upstream import FetchError, Upstream
from tests.production.conftest import DEADLINE_SECONDS
from tests.support.charts import MS, bundle, edss, outcome, patient, with_ms
from tests.support.fhir_server import StandInServer
from tests.support.hooks import TOKEN, call, dev_client, prefetch, refusal, results, results_in
from tests.support.processes import eventually

LONGER_THAN_THE_CALLER_WAITS = 30


def hang(request):
    time.sleep(LONGER_THAN_THE_CALLER_WAITS)


def drip(start):
    def interfere(request):
        request.wfile.write(start)
        for _ in range(LONGER_THAN_THE_CALLER_WAITS * 10):
            request.wfile.write(b" ")
            request.wfile.flush()
            time.sleep(0.1)

    return interfere


def hang_up(request):
    request.close_connection = True
    return True


def cut_short(request):
    request.reply(200, bundle([edss(2)]), Content_Length=9999)
    return hang_up(request)


def pages_for_ever(request):
    following = [{"relation": "next", "url": f"{request.server.base}/Observation?edss={uuid4()}"}]
    return request.reply(200, bundle([edss(2)], link=following))


FAULTS = {
    "slow": hang,
    "drips its body": drip(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"),
    "drips its headers": drip(b"HTTP/1.1 200 OK\r\nX-Slow:"),
    "hangs up": hang_up,
    "cut short": cut_short,
    "429": lambda request: request.reply(429, Retry_After=120),
    "500": lambda request: request.reply(500, outcome()),
    "401": lambda request: request.reply(401, outcome()),
    "HTML": lambda request: request.reply(200, b"<html>Please log in</html>"),
    "not FHIR": lambda request: request.reply(200, {"message": "hello"}),
    "a warning for an answer": lambda request: request.reply(200, outcome("warning", "expired")),
    "another resource": lambda request: request.reply(200, {"resourceType": "CapabilityStatement"}),
    "pages for ever": pages_for_ever,
    "redirects for ever": lambda request: request.reply(302, Location=request.path),
    "too many bytes": lambda request: request.reply(
        200, gzip.compress(json.dumps(bundle([edss(2)])).encode() + b" " * 2**26, 1), Content_Encoding="gzip"
    ),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_gives_412_or_an_incomplete_card(service, ehr, fault):
    ehr.fhir.resources = with_ms(edss(2))
    ehr.fhir.interfere = lambda request: "edss" in request.path and fault(request)
    result = results_in(ehr.call(service, server=ehr.fhir.base).json())[MS]
    assert (result["status"], "values" in result) == ("incomplete", False)

    ehr.fhir.interfere = fault
    response = ehr.call(service, server=ehr.fhir.base)
    assert response.status_code == 412
    # A quarter more leaves room for a busy machine; the slow faults hold out thirty times as long.
    assert all(line["ms"] < DEADLINE_SECONDS * 1250 for line in service.log_lines[-2:])
    assert TOKEN not in response.text + service.log


@pytest.mark.parametrize("fault", ["slow", "drips its body", "drips its headers"])
def test_a_slow_answer_frees_its_thread_at_the_deadline(fhir, fault):
    fhir.interfere = FAULTS[fault]
    with pytest.raises(FetchError, match="in time"):
        Transport(Upstream(fhir.base), None, time.monotonic() + 0.3).get("metadata")


def test_a_link_is_escaped_once(fhir):
    fhir.interfere = lambda request: request.reply(200, {})
    Transport(Upstream(fhir.base), None, time.monotonic() + 30).get("Observation?code=a|b é&system=http%3A%2F%2Fx")
    assert fhir.seen[-1][0] == "/fhir/Observation?code=a%7Cb%20%C3%A9&system=http%3A%2F%2Fx"


def test_prefetch_of_the_wrong_kind_is_fetched_again(fhir):
    fhir.resources = with_ms(edss(2))
    given = prefetch(fhir.resources) | {"conditions": bundle([patient(50)]), "typedByAnAnalyst": {}}
    assert results(call(dev_client(), prefetch=given, server=fhir.base))[MS]["status"] == "scored"
    assert refusal(call(dev_client(), prefetch=given), 412)


def test_a_server_that_is_down():
    with StandInServer() as gone:
        pass
    assert "could not be reached" in refusal(call(dev_client(), server=gone.base), 412)


def test_retries_are_bounded_and_respect_retry_after(fhir):
    fhir.resources, asked = with_ms(edss(2)), []

    def busy_once(request):
        asked.append(time.monotonic())
        return len(asked) == 1 and request.reply(429, Retry_After=1)

    given = prefetch(fhir.resources)
    del given["msScores"]
    client, fhir.interfere = dev_client(deadline_seconds=20), busy_once
    assert results(call(client, prefetch=given, server=fhir.base))[MS]["status"] == "scored"
    assert asked[1] - asked[0] >= 1

    fhir.seen, fhir.interfere = [], lambda request: request.reply(503)
    assert results(call(client, prefetch=given, server=fhir.base))[MS]["status"] == "incomplete"
    assert len(fhir.seen) == 3


def test_a_caller_cannot_name_another_ehrs_server(service, ehr, other_ehr):
    other_ehr.fhir.resources = with_ms(edss(2))
    assert ehr.call(service, server=other_ehr.fhir.base).status_code == 412
    assert other_ehr.fhir.seen == []


@pytest.mark.parametrize("way", ["next", "redirect"])
@pytest.mark.parametrize(
    "target", ["{other}/Observation", "{own}-admin/x", "{own}/../admin", "{own}/%2e%2e/admin", "http://[", "//{host}/x"]
)
def test_links_and_redirects_stay_on_the_callers_server(service, ehr, other_ehr, way, target):
    url = target.format(own=ehr.fhir.base, other=other_ehr.fhir.base, host=other_ehr.fhir.origin[len("http://") :])
    ehr.fhir.interfere = lambda request: (
        request.reply(302, Location=url)
        if way == "redirect"
        else request.reply(200, bundle([], link=[{"relation": "next", "url": url}]))
    )
    assert ehr.call(service, server=ehr.fhir.base).status_code == 412
    assert (len(ehr.fhir.seen), other_ehr.fhir.seen) == (3, [])


def test_a_redirect_within_the_server_is_followed_and_no_cookie_is_kept(service, ehr):
    ehr.fhir.resources = with_ms(edss(2))
    ehr.fhir.interfere = lambda request: (
        "?" in request.path
        and "moved" not in request.path
        and request.reply(307, Location=f"{request.path}&moved=1", Set_Cookie="user=one")
    )
    assert results_in(ehr.call(service, server=ehr.fhir.base).json())[MS]["status"] == "scored"
    assert not any("Cookie" in headers for _, headers in ehr.fhir.seen)


def test_a_hanging_ehr_holds_only_its_share_of_threads(fhir):
    client, released = dev_client(deadline_seconds=60), threading.Event()
    fhir.resources = [patient(50)]
    with StandInServer() as stuck, ThreadPoolExecutor(64) as callers:
        stuck.interfere = lambda request: released.wait(LONGER_THAN_THE_CALLER_WAITS) and request.reply(500)
        call(client, prefetch=prefetch(fhir.resources), server=stuck.base)
        waiting = [callers.submit(call, client.application.test_client(), server=stuck.base) for _ in range(64)]
        eventually(lambda: len(stuck.seen) == 3 * 64)
        assert "too many calls" in refusal(call(client, server=stuck.base), 412)
        assert call(client, server=fhir.base).json == {"cards": []}
        assert not any(future.done() for future in waiting)
        released.set()
