"""Trial planning, against Schoenfeld's formula and Long 2017."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from cds_service.cohort.trial.reading import Person
from cds_service.cohort.trial.sample_size import Stretch, chance_of_event, events_needed
from cds_service.cohort.trial.selection import Criteria, select
from tests.support.charts import HD, MS, PSC, carrier
from tests.support.exports import of, read_csv, run, write_export
from tests.support.parameters import baseline_file

PINS = (-2, -1, -0.5, 0, 0, 0.5, 1, 1.5, 2, 3)


@pytest.fixture(autouse=True)
def results(own_settings_and_state):
    lines = [f"p{n},{HD},scored,{883 + 1044 * pin},{pin}," for n, pin in enumerate(PINS)]
    lines += [f"x,{HD},incomplete,,,", f"y,{PSC},scored,1.6,,", f"z,{MS},scored,,,0.9"]
    Path("results.csv").write_text("\n".join(["patient,model,status,pi,pin,spms_probability", *lines]))


def plan(options, path="results.csv"):
    ran = run("trial", path, "--json", *options.split())
    assert ran.exit_code == 0, ran.output
    return json.loads(ran.stdout)


def test_schoenfelds_events():
    assert events_needed(0.7, 0.8, 0.05) == events_needed(1 / 0.7, 0.8, 0.05) == 247
    assert events_needed(0.5, 0.9, 0.05) == 88  # 4 x (1.96 + 1.2816)^2 / 0.6931^2 = 87.5
    assert events_needed(0.7, 0.8, 0.05, allocation=2) == 278  # 246.8 x 9/8


def test_the_papers_example():
    found = plan("--min 1 --years 3.5 --hazard-ratio 0.7")
    assert (found["selected"], found["conversions"]["share"], found["conversions"]["expected"]) == (4, 0.6, 2.4)
    # Treated: 1 - 0.4^0.7 = 0.4734. Each arm: 247 / (0.6 + 0.4734) = 230.1.
    assert [found["sample_size"][name] for name in ("events", "control", "total")] == [247, 231, 462]
    said = run("trial", "results.csv", "--min", 1, "--years", 3.5, "--hazard-ratio", 0.7).output
    assert "Sample size: 462" in said and "no score, left out: 1" in said


def test_the_sites_baseline_gives_each_candidates_risk():
    Path("baseline.json").write_text(json.dumps(baseline_file(HD, 883, (3, 5), (0.8, 0.7))))
    Path("site.toml").write_text(f'[models.{HD}]\nparameters = "baseline.json"')
    found = plan("--min 0 --max 0.5 --years 3 --config site.toml")
    assert found["conversions"]["expected"] == pytest.approx(0.2 + 0.2 + 0.3135, abs=1e-4)  # 1 - 0.8^exp(0.522)
    assert plan("--min 1 --years 4 --config site.toml")["conversions"]["share"] == 0.7
    assert "baseline has 3, 5 years" in run("trial", "results.csv", "--years", 6, "--config", "site.toml").stderr


def test_the_users_event_rate_sizes_a_trial_for_any_model():
    found = plan("--score spms_probability --event-rate 0.3 --hazard-ratio 0.7")
    # Treated: 1 - 0.7^0.7 = 0.2209. Each arm: 247 / (0.3 + 0.2209) = 474.1.
    assert (found["conversions"]["share"], found["sample_size"]["total"]) == (pytest.approx(0.3), 950)
    yearly = plan("--event-rate 0.1 --dropout 0.2 --per-year --years 2 --hazard-ratio 0.7")["sample_size"]
    assert yearly == pytest.approx(plan("--event-rate 0.19 --dropout 0.36 --hazard-ratio 0.7")["sample_size"])


def test_a_changing_hazard_with_dropout_against_numerical_integration():
    def density(time):  # a hazard of 0.2 for a quarter of the trial and then 0.8, halved by treatment
        hazard, so_far = (0.2, 0.2 * time) if time < 0.25 else (0.8, 0.05 + 0.8 * (time - 0.25))
        return hazard / 2 * np.exp(-so_far / 2) * 0.7**time

    expected, _ = quad(density, 0, 1, points=[0.25])
    assert chance_of_event([Stretch(0.25, 0.05), Stretch(0.75, 0.6)], 0.5, 0.3) == pytest.approx(expected)


def test_simulated_trials_of_the_planned_size_have_the_planned_power():
    size = plan("--event-rate 0.4 --dropout 0.3 --hazard-ratio 0.7")["sample_size"]
    random, treated = np.random.default_rng(0), np.arange(size["total"]) < size["treated"]
    shape = (3000, size["total"])
    event = random.exponential(size=shape) / (-np.log(0.6) * np.where(treated, 0.7, 1))
    end = np.minimum(random.exponential(size=shape) / -np.log(0.7), 1)
    latest_first = np.argsort(-np.minimum(event, end))
    seen, arm = np.take_along_axis(event < end, latest_first, 1), treated[latest_first]
    treated_at_risk = arm.cumsum(1) / np.arange(1, size["total"] + 1)
    log_rank = (seen * (arm - treated_at_risk)).sum(1) / (seen * treated_at_risk * (1 - treated_at_risk)).sum(1) ** 0.5
    assert seen.sum(1).mean() == pytest.approx(247, abs=1.5)
    assert (abs(log_rank) > 1.96).mean() == pytest.approx(0.8, abs=0.02)


def test_psc_allows_for_the_time_survived_since_diagnosis():
    rows = [f"p{since},{40 + since},40,1.1,1.5,1,2,1" for since in (0, 4, 14)]
    labs = "albumin (xLLN),platelets (xLLN),ast (xULN),alp (xULN),bilirubin (xULN)"
    Path("psc.csv").write_text("\n".join([f"patient,age,age-at-diagnosis,{labs}", *rows]))
    run("cohort", "psc.csv", "--diagnosis", "psc", "--out", "scored.csv")
    centre = float(read_csv("scored.csv")[0]["pi"])
    Path("baseline.json").write_text(json.dumps(baseline_file(PSC, centre, (5, 10, 15), (0.9, 0.45, 0.3))))
    Path("site.toml").write_text(f'[models.{PSC}]\nparameters = "baseline.json"')
    found = plan("--years 2 --config site.toml", "scored.csv")
    # Years 0 to 2: 1 - 0.9^(2/5) = 0.0413. Years 4 to 6: 1 - (0.9 x 0.5)^(1/5) = 0.1476. Year 16 is past the end.
    assert found["conversions"]["expected"] == pytest.approx(0.0413 + 0.1476, abs=1e-3)
    assert any("after the baseline's 15 years: 1" in note for note in found["notes"])
    assert (
        "needs each candidate's years_since"
        in run("trial", "results.csv", "--model", PSC, "--years", 2, "--config", "site.toml").stderr
    )


def test_results_for_each_visit_are_refused():
    Path("visits.csv").write_text(f"patient,model,status,visit,pin\na,{HD},scored,0,1\na,{HD},incomplete,365,")
    assert "without --each-visit" in run("trial", "visits.csv").stderr


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ("--bottom 20", "01"),
        ("--top 30", "789"),
        ("--bottom 40", "01234"),
        ("--percentiles 50 70", "56"),
        ("--min 9", ""),
    ],
)
def test_selection(options, chosen):
    plan(f"{options} --out chosen.csv")
    assert [row["patient"] for row in read_csv("chosen.csv")] == [f"p{n}" for n in chosen]


@given(st.sets(st.integers(), min_size=1, max_size=50), st.integers(1, 99))
def test_the_bottom_and_the_rest_make_up_everyone(scores, percent):
    people = [Person(str(score), score, None, None, None, False) for score in sorted(scores)]
    low, high = (select(people, Criteria(percentiles=span)) for span in ((0, percent), (percent, 100)))
    assert low + high == people and abs(len(low) - len(people) * percent / 100) <= 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--min 1 --years 3", "nothing gives the risk at 3 years"),
        ("--min 1.5 --years 3.5", "only for the whole group"),
        ("--top 40 --years 3.5", "only for the whole group"),
        ("--score spms_probability --years 2", "has no baseline"),
        ("--score pi", "choose with --model"),
        ("--model nope", "no row is of the model"),
        ("--score cap", "no column"),
        ("--min 1 --top 5", "select in one way"),
        ("--event-rate 30", "such as 0.3"),
        ("--event-rate 0.3 --dropout 1", "such as 0.1"),
        ("--event-rate 0.3 --per-year", "needs --years"),
        ("--dropout 0.1 --hazard-ratio 0.7", "needs --years or --event-rate"),
        (f"--model {PSC} --years 2", "No baseline is installed"),
        ("--hazard-ratio 1", "no effect"),
        ("--hazard-ratio 0.7 --power 80", "such as 0.8"),
    ],
)
def test_refusals(options, cause):
    ran = run("trial", "results.csv", *options.split())
    assert ran.exit_code == 1 and cause in ran.stderr


@pytest.mark.parametrize("name", ["scored.csv", "scored.parquet"])
def test_reads_what_cohort_writes(name):
    run("cohort", write_export([*of("-a", carrier(40, 42, 10, 90)), *of("NA", carrier())]), "--out", name)
    assert plan("--out chosen.csv", name)["score_range"] == pytest.approx([-1.14, 0.29], abs=0.005)
    assert [row["patient"] for row in read_csv("chosen.csv")] == ["'-a", "NA"]


def test_a_candidate_far_outside_the_baselines_cohort_has_no_risk():
    file = baseline_file(HD, 883, (3, 5), (0.8, 0.7), ranges={"index": {"low": 0, "high": 2500}})
    Path("baseline.json").write_text(json.dumps(file))
    Path("site.toml").write_text(f'[models.{HD}]\nparameters = "baseline.json"')
    found = plan("--min 1 --years 3 --config site.toml")
    assert found["conversions"]["share"] == pytest.approx(np.mean(1 - 0.8 ** np.exp(1.044 * np.array([1, 1.5, 2]))))
    assert any("far outside the baseline's cohort, and risk unknown: 1" in note for note in found["notes"])
