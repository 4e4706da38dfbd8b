import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.charts import carrier, edss, with_ms
from tests.support.commands import run
from tests.support.ehr import HOOK_PATH, write_config
from tests.support.hooks import TOKEN, hook_body, prefetch
from tests.support.processes import Service


def test_the_log_has_the_hook_instance_and_nothing_from_the_chart(service, ehr):
    ehr.fhir.resources = json.loads(json.dumps(with_ms(edss(None, valueString="private"))).replace("p1", "mrn4711"))
    body = hook_body(server=ehr.fhir.base, patient_id="mrn4711", user="Practitioner/badge99")
    assert "private" in service.post(HOOK_PATH, json=body, headers=ehr.headers()).text
    assert service.log_lines[-1]["hook_instance"] == body["hookInstance"]
    assert not re.search(f"private|mrn4711|badge99|{TOKEN}", service.log + service.get("/metrics").text)


def test_a_database_failure_gives_503_and_is_logged_without_its_message(ehr, tmp_path):
    with Service("--config", write_config(tmp_path, ehr)) as service:
        with closing(sqlite3.connect(tmp_path / "cds.db")) as database:
            database.execute("ALTER TABLE cards RENAME TO gone")
        assert ehr.call(service, prefetch=prefetch(carrier())).status_code == 503
        assert service.log_lines[-1]["error"] == "OperationalError"
        assert "no such table" not in service.log
        assert [service.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize("chunked", [False, True])
def test_limits_on_size_and_nesting(service, ehr, chunked):
    def send(content):
        return service.post(HOOK_PATH, data=iter([content]) if chunked else content, headers=ehr.headers())

    valid = json.dumps(hook_body(prefetch(carrier()))).encode()
    assert send(valid.ljust(32 * 2**20)).status_code == 200
    assert send(valid.ljust(32 * 2**20 + 1)).status_code == 413
    nested = [send(valid[:-1] + b', "extension": ' + b"[" * depth + b"]" * depth + b"}") for depth in (500, 10**6)]
    assert [response.status_code for response in nested] == [200, 400]


def test_a_locked_database_gives_503_by_the_deadline_and_records_nothing(ehr, tmp_path):
    config = write_config(tmp_path, ehr, extra="deadline_seconds = 1")
    with Service("--config", config) as service, closing(sqlite3.connect(tmp_path / "cds.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert [ehr.call(service, prefetch=prefetch(carrier())).status_code for _ in range(2)] == [503, 503]
        assert all(line["ms"] < 1250 for line in service.log_lines[-2:])
        database.rollback()
        assert ehr.call(service, prefetch=prefetch(carrier())).ok
        assert database.execute("SELECT count(*) FROM used_tokens").fetchone() == (1,)


EHR = '[[ehr]]\nfhir_url = "https://e.example/fhir"\nissuer = "i"\njwks_url = "https://e.example/keys"\n'
SITE = 'public_url = "https://cds.example"\n'


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        (EHR, [], "public_url: required"),
        (SITE, [], "ehr: at least one"),
        (SITE + EHR.replace("jwks_url", "#"), [], "ehr.0.jwks_url: required"),
        (SITE + EHR + EHR, [], "ehr.1.issuer: it is listed twice"),
        (SITE + EHR.replace('"i"', '"https://sandbox.cds-hooks.org"'), [], "anyone can sign"),
        (SITE + 'database_url = "sqlite:///no/such/folder/x.db"\n' + EHR, [], "database_url: cannot open"),
        (SITE + 'database_url = "sqlite://"\n' + EHR, [], "would lose the audit"),
        (SITE + 'database_url = "postgresql://u:hunter2@127.0.0.1:1/x"\n' + EHR, [], "database_url: cannot open"),
        ("", ["--dev", "--host", "0.0.0.0"], "loopback only"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_config_stops_start_up(monkeypatch, config, options, cause):
    monkeypatch.setattr("cds_service.cli.web_server.run_server", lambda *_, **__: pytest.fail("it started"))
    ran = run("serve", *options, config=config)
    assert ran.exit_code == 1
    assert cause in ran.stderr
    assert not re.search("Traceback|hunter2", ran.stderr)
