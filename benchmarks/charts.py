"""Synthetic charts whose resources are as bulky as an EHR's."""

import random
from datetime import timedelta

from tests.support.charts import AD, DAY, LOINC, SNOMED, concept, condition, edss, observation, patient, score
from tests.support.parameters import installed, lgom_file

LABS = (
    ("1751-7", "Albumin [Mass/volume] in Serum or Plasma", "g/dL", 3.5, 5.0, 4),
    ("777-3", "Platelets [#/volume] in Blood by Automated count", "10*3/uL", 150, 400, 260),
    ("1920-8", "Aspartate aminotransferase [Enzymatic activity/volume] in Serum or Plasma", "U/L", 10, 40, 60),
    ("6768-6", "Alkaline phosphatase [Enzymatic activity/volume] in Serum or Plasma", "U/L", 40, 120, 230),
    ("1975-2", "Bilirubin.total [Mass/volume] in Serum or Plasma", "mg/dL", 0.2, 1.2, 1),
)
_CATEGORIES = "http://terminology.hl7.org/CodeSystem/"


def _moment(days_ago, rng):
    return f"{DAY - timedelta(days=days_ago)}T{rng.randrange(7, 18):02}:{rng.randrange(60):02}:00-05:00"


def lab_results(count, seed=0):
    """In no order, with a visit every other day."""
    rng, results = random.Random(seed), []
    for number in range(count):
        code, name, unit, low, high, usual = LABS[number % len(LABS)]
        drawn = _moment(2 * (number // len(LABS)), rng)
        result = observation(LOINC, code, round(usual * rng.uniform(0.9, 1.1), 2), unit, drawn, issued=drawn)
        quantity = result["valueQuantity"] = result["valueQuantity"] | {"unit": unit}
        result["code"] = {"coding": [{"system": LOINC, "code": code, "display": name}], "text": name.split(" [")[0]}
        result["category"] = [concept(f"{_CATEGORIES}observation-category", "laboratory")]
        result["referenceRange"] = [{"low": quantity | {"value": low}, "high": quantity | {"value": high}}]
        results.append(result)
    rng.shuffle(results)
    return results


def other_problems(count, seed=0):
    """Each under its own local code, and about 2 kB long."""
    rng = random.Random(seed)
    return [
        condition(
            "urn:example:problems",
            str(rng.randrange(10**8)),
            "confirmed",
            "active",
            meta={"versionId": "1", "lastUpdated": _moment(number, rng)},
            text={
                "status": "generated",
                "div": '<div xmlns="http://www.w3.org/1999/xhtml">' + "<p>Synthetic.</p>" * 90,
            },
            category=[concept(f"{_CATEGORIES}condition-category", "problem-list-item")],
            recordedDate=_moment(number, rng),
        )
        for number in range(count)
    ]


def psc_chart(results):
    diagnosed = DAY - timedelta(days=results // 2 + 100)
    return [patient(60), condition(SNOMED, "197441003", onsetDateTime=str(diagnosed)), *lab_results(results)]


def ms_chart(visits):
    rng = random.Random(0)
    scores = [edss(rng.choice((2, 2.5, 3, 3.5)), on=_moment(5 * n, rng)) for n in range(visits)]
    return [patient(70), condition(SNOMED, "426373005"), *scores]


def huntington_chart(visits):
    rng = random.Random(0)
    scores = (("uhdrs-tms", 8), ("sdmt", 45), ("uhdrs-dcl", 1))
    results = [score(name, value, on=_moment(5 * n, rng)) for n in range(visits) for name, value in scores]
    return [patient(60), score("cag", 42), *results]


def alzheimer_chart(visits, items=80):
    rng = random.Random(0)
    days = [_moment(30 * n, rng) for n in range(visits)]
    answers = [score(f"q{item}", rng.randrange(2), on=day) for day in days for item in range(items)]
    return [patient(80), condition(SNOMED, "26929004", onsetDateTime=days[-1]), *answers]


def lgom_config(items=80):
    """Writes made-up parameters for the items of `alzheimer_chart`, and returns the TOML that installs them."""
    file = lgom_file()
    loadings = file["sets"]["all"]["loadings"]
    file["items"] = {f"q{n}": {"answers": [0, 1]} for n in range(items)}
    file["sets"]["all"]["loadings"] = {f"q{n}": loadings[f"q{n % 6 + 1}"] for n in range(items)}
    return f'[models.{AD}]\nparameters = "{installed(file)[AD]["parameters"]}"\n'


def healthy_chart(problems, results=0, seed=0):
    return [patient(60), *other_problems(problems, seed), *lab_results(results, seed)]
