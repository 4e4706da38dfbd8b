"""Alzheimer's disease: an individual forecast from an installed L-GoM file."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from itertools import count
from math import inf

from cds_service.assessments.assessment import Assessment
from cds_service.assessments.details import Curve, Outlook, Tracked, Weight
from cds_service.assessments.phrases import counted, listing, spoken
from cds_service.assessments.provenance import cite_parameters
from cds_service.chart.chart import Chart
from cds_service.chart.dates import format_day, years_between
from cds_service.chart.facts import Fact
from cds_service.diseases.alzheimer import wording
from cds_service.diseases.alzheimer.answers import VISIT_DAYS, VisitAnswers, newest_visit
from cds_service.diseases.alzheimer.care import signs_of_care
from cds_service.diseases.alzheimer.forecast import Forecast, Forecaster, Values, for_sex, forecasters_of
from cds_service.diseases.alzheimer.papers import RAZLIGHI
from cds_service.diseases.alzheimer.parameters import CARE_ENDPOINTS, LgomFile, enough_answered
from cds_service.diseases.alzheimer.population import beside_ranges, flag_outside_cohort, flag_population
from cds_service.diseases.alzheimer.wording import Words

OUTLOOK_YEARS = (1, 3, 5)  # after the visit


class LgomScorer:
    def __init__(self, file: LgomFile) -> None:
        self._file = file
        self._forecasters = forecasters_of(file)
        self._words = {endpoint: wording.words_for(endpoint, file) for endpoint in file.endpoints}
        self.uses_sex = file.sets.keys() != {"all"} or any(item.derived == "sex" for item in file.items.values())
        self._levels = {item_id: item.levels for item_id, item in file.items.items()}

    def score(self, chart: Chart, result: Assessment) -> bool:
        """Fills in the result and returns True, or says why it cannot and what to record, and returns False."""
        file, visit = self._file, newest_visit(chart, self._file.items)
        forecaster = for_sex(self._forecasters, chart.person.sex)
        if forecaster is None:
            return _decline(result, "its parameters are per sex, and there are none for this patient's recorded sex")
        result.mentioned += [*visit.inputs, *visit.unusable]
        for fact in visit.unusable:
            brief = f"Could not be used: {listing([spoken(one.name) for one in visit.unusable], most=3)}."
            result.caution(f"{fact.name} cannot be used: {fact.problem}.", brief if visit.unusable[1:] else "")
        answered = f"{len(visit.values)} of the model's {len(file.items)} items"
        if visit.day is None or not enough_answered(len(visit.values), len(file.items)):
            result.wanted = visit.unanswered
            short = next(n for n in count(1) if enough_answered(len(visit.values) + n, len(file.items)))
            more = counted(short, "more item") if visit.day else counted(short, "item")
            choice = listing([*map(spoken, visit.unanswered.values())], most=5)
            result.gist.append(f"An individual forecast needs {more} out of: {choice}.")
            lacking = f"{answered} are answered at the newest visit" if visit.day else "no visit is recorded"
            return _decline(result, f"{lacking}, and it needs half within {VISIT_DAYS} days: {more} would do")
        if (elapsed := max(years_between(visit.day, chart.today), 0)) >= forecaster.years[-1]:
            result.wanted = {item_id: spec.name for item_id, spec in file.inputs().items()}
            return _decline(result, f"the newest visit is over {forecaster.years[-1]:g} years ago")
        if far := forecaster.far_outside(visit.values):
            unlike = beside_ranges(chart, file.items, visit.values, far)
            return _decline(result, f"this patient is far outside the fitted cohort, with {unlike}")

        levels = {item_id: file.items[item_id].level_of(value) for item_id, value in visit.values.items()}
        projection = forecaster.project(visit.values)
        path, ahead = projection.path, projection.endpoints(elapsed)
        reached = {endpoint: self._reached(chart, result, visit, endpoint) for endpoint in ahead}
        forecasts = {
            endpoint: forecast
            for endpoint, forecast in projection.endpoints().items()
            if endpoint in ahead and not reached[endpoint]
        }
        if not forecasts:
            return _decline(result, "every endpoint that its parameters cover is already reached")

        result.citation, result.as_of, result.wanted = RAZLIGHI, visit.day, visit.unanswered
        # What shows that care has begun takes its forecast away, so the result rests on that too.
        care = [fact for facts in reached.values() for fact in facts if fact not in visit.inputs]
        result.inputs[:0] = [*visit.inputs, *care]
        if visit.too_old:
            result.mentioned += visit.too_old
            listed = ", ".join(f"{fact.name} ({fact.when})" for fact in visit.too_old)
            result.caution(
                f"Not used, being over {VISIT_DAYS} days older than the newest answer: {listed}.",
                f"Too old to count: {listing([spoken(fact.name) for fact in visit.too_old], most=3)}.",
                Weight.MINOR,
            )
        result.meaning.append(
            f"For people with these answers on {format_day(visit.day)} ({answered}) who have come as far as this "
            f"patient, counted from {format_day(chart.today)}:"
        )
        from_visit = _before_death(forecasts)
        from_today = _before_death({endpoint: ahead[endpoint] for endpoint in from_visit})
        result.values |= _values(from_visit) | _values(from_today, "_from_today")
        _report(result, from_today, self._words, visit.day)
        result.meaning += [
            f"Time to {self._words[endpoint].event}: not shown, since it is longer than the time to death."
            for endpoint in forecasts
            if endpoint not in from_today
        ]
        leading = next(iter(from_today))
        result.summary = f"Alzheimer's: {wording.headline(self._words[leading], from_today[leading])}"
        if result.is_old(chart.today):  # the summary will open with the visit's date, which is not when this starts
            result.summary += f" from {chart.today:%b %Y}"
        result.gist = wording.gist(from_today, self._words, f"{chart.today:%b %Y}")
        result.tracked = _tracked(forecaster, from_visit, self._words, visit.values)
        if result.number_only:
            return True
        result.memberships = tuple(path[0].tolist())
        result.outlook = [
            Outlook(
                item_id,
                chart.mappings.name(item_id),
                self._levels[item_id],
                levels.get(item_id),
                forecaster.years,
                forecaster.shares(path, item_id),
                tuple(years for years in OUTLOOK_YEARS if elapsed < years <= forecaster.years[-1]),
            )
            for item_id, item in file.items.items()
            if result.explained and not (item.derived or item.timeless)
        ]
        flag_population(chart, result, visit.day)
        flag_outside_cohort(chart, result, file.items, visit.values)
        if any(one.updates for one in file.sets.values()):
            result.remark("The times are L-GoM's after model updating on the fitted cohort, a step that is ours.")
        cite_parameters(result, file, forecasts)
        return True

    def _reached(self, chart: Chart, result: Assessment, visit: VisitAnswers, endpoint: str) -> list[Fact]:
        """The facts that show an endpoint to be already reached."""
        if endpoint == "death":
            return []
        signs = self._file.reached_when.get(endpoint, {})
        evidence = signs_of_care(chart, endpoint.replace("_", "-")) if endpoint in CARE_ENDPOINTS else []
        evidence += [fact for fact in visit.inputs if visit.values.get(fact.input) in signs.get(fact.input, ())]
        if evidence:
            result.mentioned += evidence
            result.caution(
                f"No time to {self._words[endpoint].event} is given: the record shows it is already reached.",
                self._words[endpoint].already,
                Weight.MINOR,
            )
        return evidence


def _decline(result: Assessment, why: str) -> bool:
    result.meaning.append(f"No individual forecast (L-GoM) is given: {why}.")
    result.gist = result.gist or [f"No individual forecast: {why}."]
    return False


def _before_death(forecasts: dict[str, Forecast]) -> dict[str, Forecast]:
    """Drops the times that outrun the time to death, as they can since care forecasts assume that one stays alive."""
    if (death := forecasts.get("death")) is None:
        return forecasts
    longest_median = death.median_years or inf
    return {
        endpoint: one._replace(median_years=None) if (one.median_years or 0) > longest_median else one
        for endpoint, one in forecasts.items()
        if one.expected_years <= death.expected_years
    }


def _values(forecasts: dict[str, Forecast], suffix: str = "") -> dict[str, float]:
    values = {}
    for endpoint, forecast in forecasts.items():
        values[f"{endpoint}_years{suffix}"] = forecast.expected_years
        if forecast.median_years is not None:
            values[f"{endpoint}_median_years{suffix}"] = forecast.median_years
    return values


def _years_left(forecast: Forecast) -> str:
    return f"{round(forecast.years[-1] - forecast.years[0], 1):g}"


def _tracked(
    forecaster: Forecaster, from_visit: dict[str, Forecast], words: Mapping[str, Words], values: Values
) -> Tracked:
    """The first endpoint's median, or its mean if it has none. Both count from the visit, so that visits compare."""
    endpoint, first = next(iter(from_visit.items()))

    def years(**answers: float | str) -> float:
        forecast = forecaster.project(answers, only=endpoint).endpoints()[endpoint]
        return (forecast.median_years or forecast.years[-1]) if first.median_years else forecast.expected_years

    value = first.median_years or first.expected_years
    subject = "survival" if endpoint == "death" else f"time to {words[endpoint].event}"
    name = f"Median {subject} from the visit" if first.median_years else f"Average {subject} within the horizon"
    return Tracked(f"{name}:", value, f"{value:.1f} years", partial(years, **values), restate=True)


def _report(result: Assessment, forecasts: dict[str, Forecast], words: Mapping[str, Words], visited: date) -> None:
    longest = max(forecasts.values(), key=lambda forecast: forecast.years[-1])
    for endpoint, forecast in forecasts.items():
        years, survival, mean, median = forecast
        result.curves.append(Curve(endpoint, words[endpoint].state, "visit", visited, years, survival, from_today=True))
        half = f"; half within {median:.1f} years" if median else ""
        shorter = f", counting only the next {_years_left(forecast)} years" if years[-1] < longest.years[-1] else ""
        result.meaning.append(f"Time to {words[endpoint].event}: {mean:.1f} years on average{shorter}{half}.")
    remark = f"Averages count only the next {_years_left(longest)} years (restricted means)."
    if forecasts.keys() & CARE_ENDPOINTS:
        remark += " Times to care assume that the person stays alive and, as none is recorded, has no such care yet."
    if others := [words[name].event for name in forecasts if words[name].assumes_alive and name not in CARE_ENDPOINTS]:
        remark += f" Times to {listing(others)} assume that the person stays alive, and has not reached that yet."
    result.remark(remark)
