"""Plug-ins that are found by a real entry point: those that cannot be used, and those that fail on a patient."""

import csv
import json
import re
import sys
from pathlib import Path

import pytest

from cds_service.assessments.assessor import Assessor
from cds_service.assessments.registry import installed_models
from cds_service.chart.mapping_files import installed
from cds_service.plugins import plugins
from cds_service.settings import Settings
from tests.support.charts import (
    AD,
    HD,
    LOINC,
    MS,
    OWN,
    PSC,
    assess,
    condition,
    default_assessor,
    observation,
    patient,
    with_psc,
)
from tests.support.commands import failure, run
from tests.support.hooks import call, dev_client, prefetch, refusal, results

ROOT = Path(__file__).parents[2]
SOURCE = """
from pathlib import Path
import numpy
from cds_service.assessments.assessment import Citation
from cds_service.assessments.choosing import require
from cds_service.assessments.details import Companion, Curve
from cds_service.assessments.model import Model
from cds_service.chart.searches import Search

class Made(Model):
    id, version, title, label, description = __name__, "1", "Made up", "Made-up index", "For a test."
    citation, value_names, diagnoses = Citation("No one", "Unpublished"), ("index",), ("psc",)
    searches = (Search(__name__, "Observation", ("ast",)),)
    mapping_file = Path(__file__).with_suffix(".toml")

    def evaluate(self, chart, result):
        ast = require(chart, result, "ast", chart.newest("ast"))
        result.summary, result.values = "Scored", {{"index": max(1, ast.number)}}
        {evaluating}

{after}
"""
LAB = '[inputs.ggt]\nname = "GGT"\nkind = "lab"\nunit = "U/L"\nlimit = "upper"\ntypical_limit = 50\n'
SCALE = '[inputs.itch]\nname = "Itch"\nkind = "scale"\nplausible = [0, 10]\n'


@pytest.fixture
def install(tmp_path, monkeypatch):
    names = []

    def forget():
        for cached in (plugins, installed, installed_models):
            cached.cache_clear()

    def add(after="", *, evaluating="", mapping="", name="made"):
        names.append(name)
        (tmp_path / f"{name}.py").write_text(SOURCE.format(after=after, evaluating=evaluating))
        (tmp_path / f"{name}.toml").write_text(mapping)
        (metadata := tmp_path / f"{name}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[cds_service.models]\n{name} = {name}:Made\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    default_assessor()  # other tests share it, so it is made before any plug-in
    yield add
    forget()
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("after", "mapping", "cause"),
    [
        ("import absent", "", "No module named 'absent'"),
        ("raise SystemExit('two\\nlines')", "", "two lines"),
        ("Made = 3", "", "must name a subclass"),
        ("class Made(Model): pass", "", "evaluate"),
        ("del Made.label", "", "needs `label`"),
        ("Made.diagnoses = 'psc'", "", "a tuple of str"),
        ("Made.diagnoses = ('gout',)", "", "diagnosis 'gout'"),
        ("Made.searches = (Search('made', 'Observation', ('ggt',)),)", "", "input 'ggt'"),
        ("Made.searches = (Search('made', 'observation', ('ast',)),)", "", "'observation', not one of Condition"),
        ("Made.searches = (Search('made', 'Observation', ('ast')),)", "", "needs a tuple of input ids"),
        ("Made.searches = (Search('made', 'Observation'),)", "", "needs a tuple of input ids"),
        ("Made.outcome = 'death'", "", "must be a TimeToEvent"),
        ("Made.id = 'ms-phenotype'", "", "the id 'ms-phenotype' is already used by 2-ms"),
        ("Made.id = 'prognosis'", "", "the id 'prognosis'"),
        ("Made.id = 'a/b'", "", "goes into URLs"),
        ("Made.searches = (Search('pscLabs', 'Observation', ('ast',)),)", "", "prefetch key 'pscLabs'"),
        ("Made.searches = (Search('conditions', 'Procedure'),)", "", "prefetch key 'conditions'"),
        ("Made.value_names = ('status',)", "", "result column 'status'"),
        ("from cds_service.assessments.outcome import *; Made.outcome = TimeToEvent('death', 'pi')", "", "names 'pi'"),
        ("Made.mapping_file = Path('absent.toml')", "", "absent.toml: No such file"),
        ("", "[inputs", "made.toml: Expected"),
        ("", LAB + "colour = 1", "inputs.ggt.colour: unknown key"),
        ("", LAB.replace("typical_limit = 50", ""), "a lab needs"),
        ("", LAB + 'codes = [{system = "lonic", code = "1"}]', "the system 'lonic'"),
        ("", LAB.replace("ggt", "ast"), "'ast' is already defined by 3-psc (from cds-service), and differs in name"),
        ("", SCALE + "[notes.itch]\ncalled = ['itch(']", "'itch(' is no regular expression"),
        ("", LAB + "[notes.ggt]\ncalled = ['ggt']", "notes.ggt: it is no input of kind scale"),
        ("", '[diagnoses.albumin]\nname = "A"', "'albumin' is already defined"),
        ("", '[diagnoses.gout]\nname = "G"\nimplies = "arthritis"', "implies 'arthritis'"),
        ("", '[words]\nnames = ["x"]', "hold for every model"),
    ],
)
def test_a_plugin_that_cannot_be_used_is_named_with_the_cause(install, after, mapping, cause):
    install(after, mapping=mapping)
    line = failure(run("export-mappings"))
    assert line.startswith("Error: model plug-in made (from made): ") and cause in line


@pytest.mark.parametrize("words", ["demo", "serve --dev", "score a.json", "cohort a --out b.csv", "audit card a"])
def test_it_stops_every_command(install, words):
    install("import absent")
    assert "plug-in made" in failure(run(*words.split()))


def test_two_plugins_may_bring_one_lab_if_they_agree_on_it(install):
    install(mapping=LAB, name="second")
    install(mapping=LAB, name="first")
    assert [model.id for model in installed_models()] == [HD, MS, PSC, AD, "first", "second"]
    install(mapping=LAB.replace("50", "60"), name="third")
    assert "by first (from first), and differs in typical_limit" in failure(run("export-mappings"))


def hook(fhir, resources):
    fhir.resources = resources
    return call(dev_client(), server=fhir.base)


@pytest.mark.model_may_fail
@pytest.mark.parametrize(
    ("evaluating", "cause"),
    [
        ("result.values['index'] = float('nan')", "'index' is not a finite number"),
        ("result.values['index'] = numpy.inf", "'index' is not a finite number"),
        ("result.values['index'] = None", "'index' is not a finite number"),
        ("result.values['other'] = 1", "'other' is not among"),
        ("result.summary = f'It is {numpy.nan}'", "text is not finite"),
        ("result.curves = [Curve('e', 'Alive', 'visit', chart.today, (0, 1), (1, numpy.nan))]", "curves"),
        ("raise KeyError(chart.patient_id)", "it raised KeyError in made.py, line 19."),
    ],
)
def test_a_fault_gives_no_number_and_spares_the_other_models(install, fhir, evaluating, cause):
    install(evaluating=evaluating)
    response = hook(fhir, with_psc())
    found = results(response)
    assert (found[PSC]["status"], found["made"]["missing"], found["made"].get("values")) == ("scored", ["model"], None)
    assert not re.search(r"\bnan\b", response.text)

    Path("export.ndjson").write_text("".join(json.dumps(resource) + "\n" for resource in with_psc()))
    assert run("cohort", "export.ndjson", "--out", "results.csv").exit_code == 0
    row = list(csv.DictReader(Path("results.csv").read_text(encoding="utf-8-sig").splitlines()))[-1]
    assert (row["status"], row["index"]) == ("incomplete", "") and cause in row["reason"]


@pytest.mark.model_may_fail
def test_a_failing_trigger_is_never_an_empty_answer(install, fhir):
    install("Made.trigger = lambda self, chart: 1 / 0")
    assert "model made: it raised ZeroDivisionError" in refusal(hook(fhir, [patient(50)]), 500)
    assert list(results(hook(fhir, with_psc()))) == [PSC]


@pytest.mark.parametrize("evaluating", ["", "round(ast.number)"])
def test_a_lab_in_an_unknown_unit_is_missing_even_if_the_model_hides_it(install, fhir, evaluating):
    install(evaluating=evaluating)
    found = results(hook(fhir, with_psc(ast=observation(LOINC, "1920-8", 62, "blips", high=40))))
    assert (found[PSC]["status"], found["made"]["missing"], found["made"].get("values")) == ("scored", ["ast"], None)


@pytest.mark.parametrize("companion", ["Companion('c', 'C', 'No one', 'It is nan', {'c': numpy.nan})", "1 / 0"])
def test_a_faulty_companion_costs_only_its_own_number(install, fhir, companion):
    install(f"Made.companions = lambda *_: [{companion}]", evaluating="result.values['index'] = numpy.float32(2)")
    made = results(hook(fhir, with_psc()))["made"]
    (shown,) = made["companions"].values()
    assert made["values"] == {"index": 2} and list(shown) == ["text"] and shown["text"].startswith("Not calculated")


def test_a_prefetch_key_may_be_any_text(install):
    install('Made.searches = (Search("made-labs", "Observation", ("ast",)),)')
    given = prefetch(with_psc(), assessor=Assessor(Settings()))
    assert given["made-labs"]["entry"] and results(call(dev_client(), prefetch=given))["made"]["status"] == "scored"


def test_a_site_can_add_words_and_questions_for_a_plugin(install):
    mapping = LAB + '[diagnoses.gout]\nname = "Gout"\nwords = {names = ["gout"]}'
    install("Made.diagnoses, Made.excluding_diagnoses = ('psc', 'gout'), ('gout',)", mapping=mapping)
    in_french = condition(OWN, "other") | {"code": {"text": "Goutte"}}
    question = {"input": "ggt", "questionnaire": "https://forms.example/q", "link_id": "1", "unit": "U/L"}
    result = assess("made", with_psc(in_french), words={"gout": {"names": ["goutte"]}}, questions=[question])
    assert list(result.missing) == ["gout"]


def test_the_guide_quotes_the_example_as_it_is():
    example = ROOT / "examples/fib4"
    source = "".join(path.read_text() for pattern in ("*.py", "*.toml") for path in example.rglob(pattern))
    quoted = re.findall(r"```(?:python|toml)\n(.*?)```", (ROOT / "docs/adding-a-model.md").read_text(), re.DOTALL)
    assert quoted
    assert [block for block in quoted if block not in source] == []
