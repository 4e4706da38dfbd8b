"""How a result differs from the one at the previous visit, and which input drove that."""

from datetime import date, timedelta
from math import isnan

from cds_service.assessments import rules
from cds_service.assessments.assessment import Assessment
from cds_service.assessments.details import Tracked
from cds_service.assessments.model import Model
from cds_service.assessments.phrases import listing, spoken
from cds_service.assessments.redaction import Redaction
from cds_service.chart.chart import Chart
from cds_service.chart.dates import format_day
from cds_service.chart.facts import Reading

SAME_EPISODE_DAYS = 14  # results closer than this, as in an admission, are compared only if there are no earlier ones
_DAY_MATTERS_DAYS = 90
_ONE_DAY = timedelta(days=1)
_MOST_TRIALS = 8  # of the formula, one for each argument that changed


def describe_change(chart: Chart, model: Model, now: Assessment, redaction: Redaction) -> str:
    """One sentence, or "" if no earlier visit was read and may be shown."""
    try:
        return _describe(chart, model, now, redaction)
    except Exception:  # unread history, or a model that fails on an earlier visit, must not cost today's result
        return ""


def _describe(chart: Chart, model: Model, now: Assessment, redaction: Redaction) -> str:
    if now.as_of is None or (day := _previous_day(chart, now, now.as_of)) is None:
        return ""
    before = rules.assess(chart.until(day), model, number_only=True)
    if redaction.hides(before):
        return ""
    if before.status != "scored" or before.as_of is None or before.as_of >= now.as_of:
        return ""
    new, old = _tracked(model, now), _tracked(model, before)
    if new is None or old is None or new.name != old.name:
        return ""
    recent = (now.as_of - before.as_of).days < _DAY_MATTERS_DAYS
    when = format_day(before.as_of) if recent else f"{before.as_of:%b %Y}"
    subject = f"{new.name} {new.text}," if new.restate else new.name
    moved = _moved(now, before)
    if new.text == old.text:
        despite = f", despite {listing([*moved.values()])}" if len(moved) == 1 else ""
        return f"{subject} unchanged since {when}{despite}."
    direction = "up" if new.value > old.value else "down"
    cause = _driver(new, old, moved) or _without_driver(now, moved)
    return f"{subject} {direction} from {old.text} {'on' if recent else 'in'} {when}{cause}."


def _previous_day(chart: Chart, now: Assessment, as_of: date) -> date | None:
    """The last day of the previous visit, going by the inputs that were measured at this one."""
    inputs = chart.mappings.inputs
    days = [(one.input, one.day) for one in _dated_readings(now) if not (inputs[one.input].timeless or one.date)]
    before_episode = as_of - timedelta(days=SAME_EPISODE_DAYS)
    earlier = []
    for input_id, day in days:
        reading = next(chart.readings_until(input_id, min(before_episode, day - _ONE_DAY)), None)
        if reading and reading.when:
            earlier.append(reading.when.day)
    nearer = (one.day for input_id, day in days for one in chart.readings_until(input_id, day - _ONE_DAY) if one.when)
    return max(earlier or nearer, default=None)


def _dated_readings(result: Assessment) -> list[Reading]:
    return [fact for fact in result.inputs if isinstance(fact, Reading) and fact.when]


def _tracked(model: Model, result: Assessment) -> Tracked | None:
    """What the model chose to follow, or else its first value that is a number."""
    if result.tracked:
        return result.tracked
    for name in model.value_names:
        if isinstance(value := result.values.get(name), int | float):
            return Tracked(model.value_label(name), value, f"{value:z.2f}")
    return None


def _moved(now: Assessment, before: Assessment) -> dict[str, str]:
    """By input id, how each measurement that differs has moved, such as "falling weight"."""
    new, old = ({fact.input: fact for fact in _dated_readings(result)} for result in (now, before))
    moved = {}
    for input_id, fact in (old | new).items():
        if input_id not in new or input_id not in old:
            moved[input_id] = f"{spoken(fact.name)} {'now' if input_id in new else 'no longer'} recorded"
        elif fact.text != old[input_id].text or fact.limit != old[input_id].limit:
            moved |= {input_id: how} if (how := _movement(old[input_id], fact)) else {}
    return moved


def _movement(old: Reading, new: Reading) -> str:
    """Only a lab is said to rise or fall. A score may rise as the thing that it is named for declines."""
    steps = [round(step, 9) for step in (new.number - old.number, new.ratio - old.ratio) if not isnan(step)]
    if not any(steps) and new.answer == old.answer:
        return ""
    if new.limit and steps and (min(steps) > 0 or max(steps) < 0):
        return f"{'rising' if steps[0] > 0 else 'falling'} {spoken(new.name)}"
    values = "" if new.limit else f" ({spoken(old.text)} to {spoken(new.text)})"
    return f"a change in {spoken(new.name)}{values}"


def _driver(new: Tracked, old: Tracked, moved: dict[str, str]) -> str:
    """Names the argument that, put back to its earlier value, undoes most of the change; "" if that is not known."""
    if new.formula is None or old.formula is None:
        return ""
    now, before = new.formula.keywords, old.formula.keywords
    changed = [name for name in now if name in before and now[name] != before[name]]
    if not 0 < len(changed) <= _MOST_TRIALS:
        return ""
    if len(changed) == 1 and now.keys() == before.keys():
        shares = {changed[0]: 1.0}  # it needs no trial
    else:
        shares = {name: (new.value - new.formula(**{name: before[name]})) / (new.value - old.value) for name in changed}
    driver = max(changed, key=shares.__getitem__)
    cause, comparable = "age" if driver == "age" else moved.get(driver), now.keys() == before.keys()
    if cause is None or shares[driver] <= 0:
        return ""
    if comparable and not any(share for name, share in shares.items() if name != driver):
        return ", from age alone" if driver == "age" else f", from {cause}"
    return f", mostly from {cause}" if shares[driver] > 0.5 else f", led by {cause}" if comparable else ""


def _without_driver(now: Assessment, moved: dict[str, str]) -> str:
    """Says what moved, and makes no claim about which of it mattered."""
    if moved:
        return f", with {listing([*moved.values()])}" if len(moved) <= 2 else f", with {len(moved)} inputs changed"
    uses_age = any(fact.input == "birth-date" for fact in now.inputs)
    return ", from age alone" if uses_age else ", with the same measurements"
