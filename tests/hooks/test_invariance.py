"""The order of resources, the way that they arrive and the choice of units never change a result."""

import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from typer.testing import CliRunner

from cds_service.cli import app
from tests.support.charts import (
    ICD10CM,
    PSC,
    alleles,
    assess,
    before,
    bundle,
    chart_of,
    condition,
    default_assessor,
    labs,
    patient,
    score,
    with_psc,
)
from tests.support.fhir_server import StandInServer
from tests.support.hooks import call, dev_client, prefetch, results

# Few dates, so that ties are common; and some values that cannot be used.
dates = st.sampled_from([before(days) for days in (0, 0, 40, 150, 400)])
statuses = st.sampled_from(["final", "final", "corrected", "preliminary", "entered-in-error"])
VALUES = {"edss": [2, 6, 3.2], "uhdrs-tms": [4, 20], "sdmt": [30, 55], "uhdrs-dcl": [1, 2], "mmse": [18, 25]}
scores = st.sampled_from(sorted(VALUES)).flatmap(
    lambda name: st.builds(score, st.just(name), st.sampled_from(VALUES[name]), on=dates, status=statuses)
)
bilirubins = st.builds(score, st.just("bilirubin"), st.sampled_from([0.3, 5, 0]), unit=st.just("mg/dL"), on=dates)
diagnoses = st.builds(
    condition,
    st.just(ICD10CM),
    st.sampled_from(["G35.A", "G35", "K83.01", "G30.9", "G10"]),
    onsetDateTime=st.sampled_from([before(years=2), before(years=3)]),
)


@st.composite
def charts(draw):
    resources = [patient(draw(st.integers(25, 85))), *alleles(draw(st.sampled_from([20, 42]))), *labs(draw(dates))]
    resources += draw(st.lists(diagnoses, min_size=2, max_size=6))
    resources += draw(st.lists(scores, min_size=6, max_size=20)) + draw(st.lists(bilirubins, max_size=2))
    return draw(st.permutations(resources))


def applying(found):
    return {result["model"]: result for result in found if result["status"] != "not-applicable"}


def assessed(resources):
    return applying(result.result() for result in default_assessor().assess_all(chart_of(resources)))


@given(charts(), st.randoms())
def test_order_and_repetition(resources, random):
    shuffled = resources + random.sample(resources, 3)
    random.shuffle(shuffled)
    assert assessed(shuffled) == assessed(resources)


def test_delivery():
    client, path = dev_client(), Path("chart.json")

    @given(charts(), st.integers(1, 5))
    def check(resources, page_size):
        expected = assessed(resources)
        fhir.resources, fhir.page_size = resources, page_size
        first_pages = prefetch(resources, page_size=page_size, base=fhir.base)
        assert results(call(client, prefetch=prefetch(resources))) == expected
        assert results(call(client, prefetch=prefetch(resources) | {"foreign": None})) == expected
        assert results(call(client, server=fhir.base)) == expected
        assert results(call(client, prefetch=first_pages, server=fhir.base)) == expected
        for content in (json.dumps(bundle(resources, "collection")), "\n".join(map(json.dumps, resources))):
            path.write_text(content)
            printed = json.loads(CliRunner().invoke(app, ["score", str(path), "--json"]).stdout)
            assert applying(printed) == {model: {"patient": "p1", **found} for model, found in expected.items()}

    with StandInServer() as fhir:
        check()


# How many of each unit make one of the first.
UNITS = {
    "albumin": (35, {"g/L": 1, "g/dL": 0.1, "mg/dL": 100}),
    "platelets": (150, {"10*9/L": 1, "10*3/uL": 1, "/uL": 1000, "G/l": 1, "10*4/uL": 0.1}),
    "ast": (40, {"U/L": 1, "[IU]/L": 1, "ukat/L": 1 / 60}),
    "alp": (120, {"U/L": 1, "nkat/L": 1000 / 60}),
    "bilirubin": (1.2, {"mg/dL": 1, "umol/L": 17.1, "mg/L": 10}),
}


@given(st.data(), st.booleans())
def test_units(data, with_ranges):
    usual, other = {}, {}
    for name, (limit, units) in UNITS.items():
        value = limit * data.draw(st.floats(0.5, 1.9))
        for chart, unit in ((usual, next(iter(units))), (other, data.draw(st.sampled_from(sorted(units))))):
            bound = limit * units[unit] if with_ranges else None
            chart[name] = score(name, value * units[unit], unit=unit, low=bound, high=bound)
    expected = assess(PSC, with_psc(**usual)).values["pi"]
    assert assess(PSC, with_psc(**other)).values["pi"] == approx(expected, abs=1e-4)
