"""Values that the EHR will not take, kept in our database."""

import json
from pathlib import Path

import pytest
from fhir.resources.R4B.bundle import Bundle
from sqlalchemy import event, text

from cds_service import score as score_resources
from tests.smart.ehr import SmartEhr, launch
from tests.smart.entering import KEEP, READ_ONLY, SAVE, enter, next_card, redate, statuses, withdraw
from tests.support.charts import (
    DAY,
    HD,
    MS,
    PSC,
    before,
    carrier,
    condition,
    edss,
    patient,
    score,
    with_ms,
    with_psc,
)
from tests.support.commands import run
from tests.support.hooks import call, dev_client, prefetch, results

HUNTINGTONS = condition("http://hl7.org/fhir/sid/icd-10-cm", "G10")


@pytest.fixture(autouse=True)
def read_only(ehr):
    ehr.granted = READ_ONLY


def probability(page, ehr):
    return next_card(page, ehr, MS).get("values", {}).get("spms_probability")


def test_a_kept_value_counts_after_a_restart_and_says_who_entered_it(ehr, open_app):
    kept = enter(open_app(with_ms()), edss=7).press(KEEP)
    assert "Not in the chart Entered by Practitioner/u1 on" in kept.text and ehr.written == []
    answer = call(dev_client(), server=f"{ehr.base}/")
    card = results(answer)[MS]
    assert card["values"]["spms_probability"] == 0.93
    assert [used["kept"]["by"] for used in card["inputs"] if "kept" in used] == ["Practitioner/u1"]
    detail = answer.json["cards"][0]["detail"]
    assert "not in the chart" in detail.lower() and "Practitioner/u1" in detail


def test_keeping_is_offered_where_the_site_turns_writing_off(ehr, open_app):
    ehr.granted = {}
    page = enter(open_app(with_ms(), ehr=[{"fhir_url": ehr.base, "write": False}]), edss=7).press(KEEP)
    assert results(call(page.client, prefetch=prefetch(with_ms())))[MS]["status"] == "scored"


def test_keeping_is_offered_once_the_ehr_refuses(ehr, open_app):
    ehr.granted, ehr.on_write = {}, lambda resource: 422
    preview = enter(open_app(with_ms()), edss=7)
    assert KEEP not in preview.forms
    assert probability(preview.press(SAVE).press(KEEP), ehr) == 0.93


def test_a_result_cites_a_kept_value_by_its_identifier(ehr, open_app):
    ehr.granted = {"scope": "launch patient/*.rs patient/RiskAssessment.cu"}
    page = enter(open_app(with_ms()), edss=7).press(KEEP).press(SAVE)
    (cited,) = (basis for basis in ehr.written[0]["basis"] if "not in the chart" in basis["display"])
    assert "reference" not in cited
    withdraw(page)
    assert statuses(ehr.resources, "RiskAssessment") == ["entered-in-error"]


def test_a_patient_cannot_keep_or_withdraw(ehr, open_app):
    clinicians = enter(open_app(with_ms()), edss=7).press(KEEP).follow("Entered values")
    ehr.user = "Patient/p1"
    preview = enter(open_app(with_ms(), show_to_patients=True), edss=2)
    assert KEEP not in preview.forms and preview.press("Calculate", {"action": "keep"}).status == 403
    listed = preview.follow("Entered values")
    asked = {"csrf": preview.forms["Calculate"][1]["csrf"], "action": "withdraw", "ticked": clinicians.boxes[0]}
    assert preview.client.post(listed.response.request.path, data=asked, follow_redirects=True).status_code == 403
    assert probability(preview, ehr) == 0.93


def test_it_is_not_another_patients_or_another_ehrs(ehr, open_app):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    with SmartEhr() as other:
        other.resources = with_ms()
        assert next_card(page, other, MS)["missing"] == ["edss"]
    assert results(call(page.client, prefetch=prefetch(with_ms())))[MS]["missing"] == ["edss"]  # it names no EHR
    ehr.resources = json.loads(json.dumps(with_ms()).replace("p1", "p2"))
    assert results(call(page.client, server=ehr.base, patient_id="p2"))[MS]["missing"] == ["edss"]


def test_it_follows_a_merge_and_can_be_withdrawn_there(ehr, open_app):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    ehr.resources = json.loads(json.dumps(with_ms()).replace("p1", "p2"))
    ehr.resources[0]["link"] = [{"type": "replaces", "other": {"reference": "Patient/p1"}}]
    assert results(call(page.client, server=ehr.base, patient_id="p2"))[MS]["status"] == "scored"
    withdraw(launch(page.client, ehr, "p2"))
    assert results(call(page.client, server=ehr.base, patient_id="p2"))[MS]["missing"] == ["edss"]


@pytest.mark.parametrize(
    ("charted_on", "expected"), [(before(1), 0.93), (DAY, 0.04), (f"{DAY}T01:00:00Z", 0.04), (before(-1), 0.04)]
)
def test_the_charts_later_value_wins_from_the_same_day_on(ehr, open_app, charted_on, expected):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    ehr.resources.append(edss(2, on=str(charted_on)))
    assert probability(page, ehr) == expected


def test_a_kept_correction_stands_until_the_chart_changes_that_value(ehr, open_app):
    page = enter(open_app(with_ms(edss(2))), edss=7).press(KEEP)
    assert probability(page, ehr) == 0.93
    ehr.resources[-1]["valueQuantity"]["value"] = 1.5
    assert probability(page, ehr) == 0.04


def test_a_kept_timeless_value_gives_way_to_the_charts_whatever_its_date(ehr, open_app):
    scores = score("uhdrs-tms", 15), score("sdmt", 70), score("uhdrs-dcl", 1)
    page = enter(open_app([patient(50), HUNTINGTONS, *scores]), cag=42).press(KEEP)
    assert next_card(page, ehr, HD)["values"]["pi"] == 1185
    ehr.resources.append(score("cag", 40, on=before(900)))
    assert next_card(page, ehr, HD)["values"]["pi"] == 51 * 15 - 34 * 70 + 7 * 50 * (40 - 34)


def test_a_kept_value_that_rules_the_patient_out_can_be_withdrawn(ehr, open_app):
    page = enter(open_app(carrier()), uhdrs_dcl=4).press(KEEP)
    assert next_card(page, ehr, HD) is None
    withdraw(launch(page.client, ehr))
    assert next_card(page, ehr, HD)["values"]["pi"] == 1185


def test_a_kept_value_can_be_moved_withdrawn_and_kept_again(ehr, open_app):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    for day in (before(3), DAY):
        assert "To retract" not in redate(page, day).text
        assert next_card(page, ehr, MS)["as_of"] == str(day)
    withdraw(page)
    assert probability(page, ehr) is None
    assert probability(enter(launch(page.client, ehr), edss=7).press(KEEP), ehr) == 0.93


@pytest.mark.parametrize(("chart", "queries"), [([patient(50), score("cag", 18)], 0), (with_psc(), 1)])
def test_only_a_sign_of_a_disease_costs_a_query(ehr, chart, queries):
    client, statements, ehr.resources = dev_client(), [], chart
    database = client.application.extensions["database"]
    event.listen(database, "checkout", lambda connection, *_: connection.set_trace_callback(statements.append))
    assert (PSC in results(call(client, server=ehr.base))) == bool(queries)
    assert sum("FROM entries" in statement for statement in statements) == queries


def test_no_number_is_given_while_the_kept_values_cannot_be_read(ehr, open_app):
    page = enter(open_app(with_ms(edss(2, on=before(30)))), edss=7).press(KEEP)
    with page.client.application.extensions["database"].begin() as connection:
        connection.execute(text("DROP TABLE entries"))
    assert call(page.client, server=ehr.base).status_code == 503
    assert launch(page.client, ehr).status == 503
    silent = dev_client(models={MS: {"pilot_users": []}})
    assert results(call(silent, server=ehr.base)) == {}


def test_kept_values_outlive_pruning_and_are_listed_and_exported(ehr, open_app):
    page = enter(enter(open_app(with_ms()), edss=7).press(KEEP), on=before(-1), edss=2).press(KEEP)
    withdraw(page)
    with page.client.application.extensions["database"].begin() as connection:
        connection.execute(text("UPDATE entries SET kept_at = kept_at - 1e8"))
    assert run("audit", "prune", "--older-than-days", "1").exit_code == 0
    listed = json.loads(run("entries", "list", "--json").stdout)
    assert [(row["value"], row.get("withdrawn_by")) for row in listed] == [("7", None), ("2", "Practitioner/u1")]
    assert f"edss 7, {DAY}  kept by Practitioner/u1" in run("entries", "list", "--patient", "p1").stdout

    exported = json.loads(run("entries", "export").stdout)
    Bundle.model_validate(exported)
    observations = [entry["resource"] for entry in exported["entry"]]
    assert statuses(observations, "Observation") == ["final", "entered-in-error"]
    (result,) = (one for one in score_resources([*with_ms(), *observations]) if one["model"] == MS)
    assert result["values"]["spms_probability"] == 0.93
    run("entries", "export", "--out", "kept.ndjson")
    assert list(map(json.loads, Path("kept.ndjson").read_text().splitlines())) == observations


def explained(ehr, *options):
    report = json.loads(run("check", ehr.base, "--patient", "p1", "--json", *options).stdout)
    (result,) = (one["result"] for one in report["models"] if one["result"]["model"] == MS)
    return result, [check for check in report["checks"] if check["name"] == "Kept values"]


def test_check_explains_the_card_with_its_kept_values_and_withdrawals(ehr, open_app):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    result, warnings = explained(ehr)
    assert (result["values"]["spms_probability"], warnings) == (0.93, [])
    withdraw(page)
    assert explained(ehr)[0]["missing"] == ["edss"]


def test_check_makes_no_database_and_warns_of_one_that_it_cannot_read(ehr):
    ehr.resources = with_ms()
    assert explained(ehr)[1] == [] and not Path("cds.db").exists()
    Path("cds.db").write_text("not a database")
    assert [check["verdict"] for check in explained(ehr)[1]] == ["warn"]


def test_entries_that_a_new_address_left_behind_are_told_of_and_moved(ehr, open_app, monkeypatch):
    page = enter(enter(open_app(with_ms()), on=before(400), edss=3).press(KEEP), edss=7).press(KEEP)
    monkeypatch.setattr("cds_service.cli.web_server.run_server", lambda *_, **__: None)
    with SmartEhr() as moved:
        moved.resources, moved.granted = with_ms(), READ_ONLY
        enter(launch(page.client, moved), on=before(400), edss=3).press(KEEP)
        site = f'issuer = "https://ehr.example"\njwks_url = "{moved.origin}/keys"\nfhir_url = "{moved.base}"'
        Path("site.toml").write_text(f'public_url = "https://cds.example"\n[[ehr]]\n{site}')
        config = ("--config", "site.toml")
        assert f"entries move {ehr.base}" in run("serve", *config).stderr
        assert f"entries move {ehr.base}" in str(explained(moved, *config)[1])
        assert "still has the address" in run("entries", "move", moved.base, ehr.base, *config).stderr
        assert "no [[ehr]] has" in run("entries", "move", ehr.base, f"{moved.base}/typo", *config).stderr
        assert run("entries", "move", f"{ehr.base}/", moved.base, *config).exit_code == 0
        assert probability(page, moved) == 0.93 and run("serve", *config).stderr == ""
    assert sorted(row["value"] for row in json.loads(run("entries", "list", "--json").stdout)) == ["3", "7"]


def test_an_export_never_mixes_two_ehrs(ehr, open_app):
    page = enter(open_app(with_ms()), edss=7).press(KEEP)
    with SmartEhr() as other:
        other.resources, other.granted = with_ms(), READ_ONLY
        enter(launch(page.client, other), edss=2).press(KEEP)
    assert "choose with --ehr" in run("entries", "export").stderr
    assert len(json.loads(run("entries", "export", "--ehr", ehr.base).stdout)["entry"]) == 1
