"""`score` and `check`."""

import json
from pathlib import Path

from benchmarks import charts
from benchmarks.commands.timing import command
from tests.support.charts import bundle
from tests.support.sandbox import Sandbox

SCORED = '"status": "scored"'


def score_one(results):
    Path("chart.json").write_text(json.dumps(bundle(charts.psc_chart(results))))
    return command("score", "chart.json", "--json", expected=SCORED)


def score_many(patients):
    lines = "\n".join(json.dumps(item) for item in charts.psc_chart(20)).replace('"id": "r', '"id": "p1-r')
    Path("charts.ndjson").write_text("\n".join(lines.replace("p1", f"p{n}") for n in range(patients)))
    return command("score", "charts.ndjson", "--json", expected=SCORED, times=patients)


def check(chart, expected):
    with Sandbox() as server:
        server.resources = chart
        return command("check", server.base, "--patient", "p1", expected=expected)


def check_problems(count):
    """Every problem has a name and a local code. The last is PSC, which `check` must find."""
    problems = charts.other_problems(count)
    for number, problem in enumerate(problems, 1):
        problem["code"]["text"] = f"Chronic disorder {number}" if number < count else "Primary sclerosing cholangitis"
    return check([*charts.healthy_chart(0), *problems], f'code = "{problems[-1]["code"]["coding"][0]["code"]}"')


ROWS = [
    ("`score`, one patient's results", 200, score_one),
    ("`score`, patients with 20 results", 1000, score_many),
    ("`check --patient`, results", 200, lambda size: check(charts.psc_chart(size), "Amsterdam-Oxford")),
    ("`check --patient`, problems", 200, check_problems),
]
