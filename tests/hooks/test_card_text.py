"""What a card says, and that it never says too much."""

import re
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cds_service.assessments.assessment import Assessment, Citation
from cds_service.assessments.details import Provenance, Weight
from cds_service.assessments.phrases import in_plain_terms
from cds_service.chart.dates import on_day
from cds_service.chart.facts import Kept, Reading, quoted
from cds_service.hooks.detail import detail, summary
from tests.support.charts import (
    AD,
    DAY,
    HD,
    LOINC,
    MS,
    OWN,
    PSC,
    RESTRICTED,
    SNOMED,
    assess,
    before,
    carrier,
    chart_of,
    concept,
    condition,
    default_assessor,
    edss,
    labs,
    observation,
    patient,
    score,
    with_alzheimers,
    with_ms,
    with_psc,
)
from tests.support.parameters import answers, baseline_file, installed, lgom_file

sentences = st.lists(st.sampled_from(["word", "a*b", "×", quoted("www.example.org and more")]), min_size=1, max_size=60)
sentences = sentences.map(" ".join)
readings = st.builds(Reading, input=st.just("x"), name=sentences, source=st.just(""), when=st.just(on_day(DAY)))


@given(st.lists(sentences, max_size=4), st.lists(sentences, max_size=12), st.lists(readings, max_size=10), st.data())
def test_any_result_fits_and_no_caveat_goes_unannounced(meaning, caveats, inputs, data):
    result = Assessment("m", Citation("Paper", "Title"), summary="Summary", meaning=meaning, inputs=inputs)
    result.parameters = Provenance("simulated", "")
    result.find_change = data.draw(sentences).__str__
    for number, caveat in enumerate(caveats):
        result.caution(f"Usual{number}: {caveat}")
    result.caution("Weightiest.", weight=Weight.DECISIVE)
    text = detail(result)
    assert len(text.split()) <= 90
    assert text.startswith("**")
    assert "Weightiest." in text
    assert "simulated" in text
    assert "www." not in re.sub("`.*?`", "", text)
    announced = re.search(r"Plus (\d+) caveats? in the app", text)
    assert text.count("Usual") + (int(announced[1]) if announced else 0) == len(caveats)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=12), st.booleans(), st.booleans())
def test_any_incomplete_result_fits(missing, needs_values, unread):
    result = Assessment("m", Citation("Paper", "Title"), "incomplete", needs_values=needs_values)
    result.unread = "a failure" if unread else ""
    for number, (name, why) in enumerate(missing):
        result.lack(str(number), name, why)
    assert len(detail(result).split()) <= 90


def platelets(count, **extra):
    return observation(LOINC, "777-3", count, "10*3/uL", low=150, high=400, **extra)


def test_what_is_true_of_everyone_is_in_the_result_but_not_on_the_card():
    result = assess(PSC, with_psc())
    assert any("C 0.68" in caveat for caveat in result.result()["caveats"])
    assert detail(result).startswith("**About 1.0 times the hazard")
    assert "Large-duct disease is assumed" in detail(result)
    assert not re.search("0.68|European|onsetDateTime", detail(result))


def test_a_card_names_no_fhir_field():
    text = detail(assess(PSC, [patient(39), condition(SNOMED, "197441003", onsetDateTime="soon"), *labs()]))
    assert "the date of onset of Primary sclerosing cholangitis cannot be read" in text


def test_a_value_that_is_not_in_the_chart_says_who_entered_it():
    result = assess(MS, with_ms(edss(6)))
    result.inputs[0].kept = Kept("Practitioner/17", datetime(2026, 3, 4, 12).astimezone())
    assert "EDSS: not in the chart; entered by `Practitioner/17` on 4 Mar 2026." in detail(result)


def test_a_whole_panel_that_is_not_final_is_one_caveat():
    chart = with_psc()
    chart[2:] = [lab | {"status": "preliminary"} for lab in chart[2:]]
    assert detail(assess(PSC, chart)).count("not final") == 1
    assert "Likewise" in detail(assess(PSC, chart))


@pytest.mark.parametrize(("chart", "way"), [(carrier(), "Higher"), (carrier(40, 42, 10, 90), "Lower")])
def test_the_huntingtons_summary_points_one_way_and_gives_nothing_away(chart, way):
    summary = assess(HD, chart).summary
    assert summary.startswith(f"{way} risk of motor onset")
    assert re.search(r"[+−]\d\.\d\d, on a scale", summary)
    assert not re.search("Huntington|CAG|%", summary)


def test_the_change_names_the_lab_that_drove_it():
    # 2.451 × log10(268.5 / 150) = 0.62 above the median patient's 1.61.
    chart = with_psc(*labs(before(200)), platelets=platelets(150))
    assert re.search(r"Index up from 1.61 in \w+ \d+, from falling platelets\.", detail(assess(PSC, chart)))


def test_the_previous_visit_goes_by_the_day_as_written_and_not_by_the_instant():
    evening, earlier_but_next_day = f"{before(2)}T21:00:00-05:00", f"{before(1)}T01:00:00Z"
    bilirubin = observation(LOINC, "1975-2", 3, "mg/dL", before(1), 0.2, 1)
    chart = with_psc(*labs(evening), labs(earlier_but_next_day)[0], bilirubin=bilirubin)
    assert assess(PSC, chart).change == f"Index unchanged since 14 {DAY:%b %Y}."


def test_labs_from_the_same_admission_are_passed_over_if_there_are_earlier_ones():
    admission = with_psc(*labs(before(2), platelets=platelets(160, on=before(2))), platelets=platelets(150))
    assert f"on 13 {DAY:%b}" in assess(PSC, admission).change
    assert "from 1.61 in" in assess(PSC, admission + labs(before(200))).change


@pytest.mark.parametrize(
    ("then", "now", "age", "said"),
    [
        (5, 5, 45, r"up from 38% in .*, from age alone\."),
        (4.5, 5, 45, r"up from 38% in .*, from age alone\."),
        (4, 6, 50, r"up from 18% in .*, from a change in EDSS \(4.0 to 6.0\)\."),
        (6, 4, 50, r"down from 76% in .*, from a change in EDSS \(6.0 to 4.0\)\."),
        (2, 2, 50, r"unchanged since \w+ \d+\."),
        (5, 6, 50, r"unchanged since .*, despite a change in EDSS \(5.0 to 6.0\)\."),
    ],
)
def test_a_change_is_put_down_to_age_only_when_age_made_it(then, now, age, said):
    assert re.search(said, assess(MS, with_ms(edss(now), edss(then, on=before(200)), age=age)).change)


def test_no_change_is_told_from_a_restricted_or_unread_visit():
    earlier = edss(4, on=before(200))
    assert assess(MS, with_ms(edss(6))).change == ""
    assert assess(MS, with_ms(edss(6), earlier | {"meta": RESTRICTED})).change == ""
    chart, assessor = chart_of(with_ms(edss(6), earlier)), default_assessor()
    chart.read_from["edss"] = DAY
    result = assessor.assess(chart, assessor.models[MS])
    assert (result.status, result.change) == ("scored", "")


def test_a_model_that_tracks_nothing_is_compared_on_its_first_number():
    assessor = default_assessor()

    class Plain(type(assessor.models[MS])):
        def evaluate(self, chart, result):
            super().evaluate(chart, result)
            result.tracked = None

    result = assessor.assess(chart_of(with_ms(edss(6), edss(4, on=before(200)))), Plain())
    assert re.fullmatch(
        r"Probability of SPMS up from 0.18 in .*, with a change in EDSS \(4.0 to 6.0\)\.", result.change
    )


def lgom(*more, **file):
    return assess(AD, with_alzheimers(75, *more), models=installed(lgom_file(**file)))


def test_lgom_gives_the_median_and_lists_sex():
    result = lgom(*answers(1, 2, 3, 4, 5, 6), sex="female")
    said = re.search(r"half of similar patients live more than ([\d.]+) years", result.summary)
    assert 0 <= result.values["death_median_years_from_today"] - float(said[1]) < 0.5
    assert "Female" in detail(result)
    assert ("sex", "female") in [(used["id"], used.get("value")) for used in result.result()["inputs"]]


def test_lgom_says_when_the_median_is_not_reached():
    result = lgom(*answers(1, 2, 3), endpoints={"death": [0.01] * 4})
    assert "more than half of similar patients live more than 9.5 years" in result.summary
    assert "as far as the model sees" in detail(result)


def test_the_reference_card_says_how_many_and_which_items_would_do():
    result = lgom(*answers(1))
    assert "2 more items out of: q2, q3, q4, q5 and q6." in detail(result)
    assert not re.search(r"\d", result.summary)


def test_no_chance_of_admission_is_given_for_someone_in_a_nursing_home():
    home = score("living-arrangement", None, valueCodeableConcept=concept(OWN, "nursing-home"))
    assert "admission" in detail(assess(AD, with_alzheimers(75)))
    assert "admission" not in detail(assess(AD, with_alzheimers(75, home)))


def test_an_item_is_not_said_to_rise_since_its_name_may_mean_the_opposite():
    earlier = [score("q2", 0, on=before(200)), *answers(1, 3, 4, 5, 6, on=before(200))]
    assert lgom(*answers(1, 2, 3, 4, 5, 6), *earlier).change.endswith("from a change in q2 (0 to 1).")


@pytest.mark.parametrize(
    ("model", "chart"),
    [(HD, [*carrier(), score("uhdrs-dcl", 2)]), (PSC, with_psc(platelets=platelets(150, on=before(20))))],
)
def test_no_number_runs_into_a_date(model, chart):
    text = detail(assess(model, chart))
    assert "Earlier: " in text
    assert not re.search(r"\. \d+ [A-Z][a-z]{2} \d{4}", text)


# The published medians for women are 8.0 years at 65 and 4.5 at 85, for men 2.2 at 85, and 4.8 overall.
@pytest.mark.parametrize(
    ("sex", "age", "compared"),
    [("female", 65, "longer than"), ("female", 85, "about the same as"), ("male", 85, "shorter than")],
)
def test_the_reference_headline_places_the_figure_without_giving_it(sex, age, compared):
    person, *rest = with_alzheimers(age)
    assert assess(AD, [person | {"gender": sex}, *rest]).summary.endswith(f"is {compared} for dementia overall")


def test_survival_names_each_year():
    text = detail(assess(PSC, with_psc(), models=installed(baseline_file())))
    assert re.search(r"\d\d% to year 5 after diagnosis, \d\d% to year 10 and \d\d% to year 15\.", text)


def test_an_incomplete_card_opens_with_why_and_not_with_its_headline():
    assert detail(assess(MS, with_ms())).startswith("**No EDSS was found in the chart.**")
    assert re.match(r"\*\*EDSS: .*3\.2 is off the scale", detail(assess(MS, with_ms(edss(3.2)))))


@pytest.mark.parametrize("long", ["word " * 28 + "end", "x" * 200])
@pytest.mark.parametrize("status", ["scored", "incomplete"])
def test_a_summary_that_is_too_long_is_cut_and_still_says_simulated(long, status):
    result = Assessment("m", Citation("Paper", "Title"), status, long, ["Finding."])
    result.parameters = Provenance("simulated", "")
    assert len(summary(result)) < 140
    assert summary(result).startswith(long[:100])
    assert summary(result).endswith("… (simulated parameters)")
    assert long in detail(result)


def test_plain_terms_leave_references_and_the_charts_own_words():
    text = "(the Condition's onsetDateTime); no Observations in “Observation”, Condition/7 or Observational"
    assert in_plain_terms(text) == "(the date of onset); no results in “Observation”, Condition/7 or Observational"
