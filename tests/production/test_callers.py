import time

import pytest

from cds_service.app import create_app
from cds_service.hooks import keys
from cds_service.settings import Mode, Settings
from tests.support.charts import MS, edss, with_ms
from tests.support.ehr import HOOK_PATH, PUBLIC_URL, Ehr, feedback_body, new_key
from tests.support.hooks import hook_body, prefetch, results_in

BODY = hook_body(prefetch(with_ms(edss(2))))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_a_good_token_is_accepted_once(service, ehr):
    headers = ehr.headers(sub=7, nbf=time.time() - 300, aud=["https://other.example", PUBLIC_URL + HOOK_PATH])
    assert MS in results_in(service.post(HOOK_PATH, json=BODY, headers=headers).json())
    assert service.post(HOOK_PATH, json=BODY, headers=headers).status_code == 401
    assert service.log_lines[-1]["refused"] == "it was used before"


BAD_TOKENS = {
    "no bearer token": lambda ehr, other: "",
    "DecodeError": lambda ehr, other: "not.a.token",
    "ExpiredSignatureError": lambda ehr, other: ehr.token(exp=time.time() - 2),
    "ImmatureSignatureError": lambda ehr, other: ehr.token(nbf=time.time() + 600),
    "over a day": lambda ehr, other: ehr.token(exp=time.time() + 10**6),
    "audience is not": lambda ehr, other: ehr.token("/cds-services/ms-phenotype"),
    "not configured": lambda ehr, other: ehr.token(iss="https://stranger.example"),
    "InvalidSignatureError": lambda ehr, other: other.token(iss=ehr.issuer),
    "not allowed": lambda ehr, other: ehr.token(algorithm="none"),
    "algorithm is not": lambda ehr, other: ehr.token(algorithm="HS384", key="a shared secret " * 4),
    "InvalidKeyError": lambda ehr, other: ehr.token(algorithm="RS384", key=new_key("RS384")),
    "names no key": lambda ehr, other: ehr.token(header={}),
    "not among": lambda ehr, other: other.token(iss=ehr.issuer, header={"kid": "x", "jku": other.fhir.base}),
    **{
        f"no {claim} claim": lambda ehr, other, c=claim: ehr.token(**{c: None})
        for claim in ("exp", "iat", "jti", "aud")
    },
}


@pytest.mark.parametrize(("reason", "make"), BAD_TOKENS.items(), ids=BAD_TOKENS)
def test_a_bad_token_gets_a_bare_401_and_the_log_gets_the_reason(service, ehr, other_ehr, reason, make):
    token = make(ehr, other_ehr)
    response = service.post(HOOK_PATH, json=BODY, headers=bearer(token))
    assert (response.status_code, response.content) == (401, b"")
    assert reason in service.log_lines[-1]["refused"]
    assert not token or token not in service.log
    assert other_ehr.fhir.seen == []


def test_every_cds_route_needs_its_own_token(service, ehr):
    feedback = f"{HOOK_PATH}/feedback"
    assert service.get("/cds-services").status_code == 401
    assert service.get("/cds-services", headers=ehr.headers()).status_code == 401
    assert service.get("/cds-services", headers=ehr.headers("/cds-services")).ok
    assert service.post("/cds-services/unknown", json=BODY).status_code == 401
    assert service.post(feedback, json=feedback_body("a")).status_code == 401
    assert service.post(feedback, json=feedback_body("a"), headers=ehr.headers(feedback)).ok
    assert service.post(feedback, json=feedback_body("a"), headers=ehr.headers()).ok  # as Epic may address it
    assert service.post(HOOK_PATH, json=BODY, headers=ehr.headers(feedback)).status_code == 401


@pytest.fixture
def own():
    with Ehr() as ehr:
        yield ehr


def production_client(*ehrs):
    return create_app(Settings(public_url=PUBLIC_URL, ehr=list(ehrs)), Mode.PRODUCTION).test_client()


def accepted(client, ehr, **changed):
    return client.get("/cds-services", headers=ehr.headers("/cds-services", **changed)).status_code == 200


def test_a_preflight_needs_no_token(own):
    asking = {"Origin": "https://ehr.example", "Access-Control-Request-Method": "POST"}
    response = production_client(own.settings).options(HOOK_PATH, headers=asking)
    assert (response.status_code, "Access-Control-Allow-Origin" in response.headers) == (200, True)


@pytest.mark.parametrize("path", ["/cds-services//prognosis", f"{HOOK_PATH}/"])
def test_a_token_may_name_an_address_with_or_without_its_surplus_slash(service, ehr, path):
    def status(audience):
        return service.post(path, json=BODY, headers=ehr.headers(audience)).status_code

    assert [status(path), status(HOOK_PATH), status("/cds-services")] == [200, 200, 401]


def test_keys_are_cached_and_rotated(own):
    client = production_client(own.settings)
    assert all(accepted(client, own) for _ in range(5))
    assert len(own.key_server.seen) == 1
    retired = own.headers("/cds-services")
    own.keys = {"second": ("RS384", new_key("RS384"))}
    assert accepted(client, own)
    assert client.get("/cds-services", headers=retired).status_code == 401


def test_made_up_key_ids_cannot_flood_the_key_server(own):
    client = production_client(own.settings)
    assert not any(accepted(client, own, header={"kid": str(n)}) for n in range(30))
    assert len(own.key_server.seen) <= 8


def test_keys_outlive_a_short_outage_but_not_a_long_one(own, monkeypatch):
    client = production_client(own.settings)
    assert accepted(client, own)
    own.key_server.interfere = lambda request: request.reply(500)
    monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
    assert accepted(client, own)
    monkeypatch.setattr(keys, "USABLE_SECONDS", 0)
    assert not accepted(client, own)


def test_a_shared_issuer_is_told_apart_by_tenant(own):
    client = production_client(own.settings | {"tenant": "north"}, own.settings | {"tenant": "south"})
    assert [accepted(client, own, tenant=tenant) for tenant in ("south", "east", None)] == [True, False, False]


def test_a_caller_gets_503_until_the_key_server_first_answers(own):
    client, publish = production_client(own.settings), own.key_server.interfere
    own.key_server.interfere = lambda request: request.reply(500)
    headers = own.headers("/cds-services")
    assert client.get("/cds-services", headers=headers).status_code == 503
    own.key_server.interfere = publish
    assert client.get("/cds-services", headers=headers).status_code == 200
    assert client.get("/cds-services", headers=own.headers("/cds-services", header={"kid": "x"})).status_code == 401


def test_a_withdrawn_key_is_refused_on_the_first_call_after_an_idle_spell(own, monkeypatch):
    client = production_client(own.settings)
    assert accepted(client, own)
    withdrawn = own.headers("/cds-services")
    own.keys = {"second": ("ES384", new_key())}
    monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
    assert client.get("/cds-services", headers=withdrawn).status_code == 401


@pytest.mark.parametrize("claim", ["exp", "iat", "nbf", "aud", "jti", "tenant", "sub"])
def test_no_odd_claim_gives_a_500(service, ehr, claim):
    odd = [10**400, -(10**400), "9" * 400, float("nan"), float("inf"), "nan", True, [], [[]], {"a": 1}, "\ud800\0"]
    statuses = {service.post(HOOK_PATH, json=BODY, headers=ehr.headers(**{claim: one})).status_code for one in odd}
    assert statuses <= ({401} if claim in ("exp", "aud") else {200, 401})
