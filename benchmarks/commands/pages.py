"""The app's pages: each model's, the calculator, and entered values."""

from functools import cache, partial
from itertools import count

from benchmarks import charts
from benchmarks.commands.timing import app, page
from tests.smart.entering import KEEP, MAY_UPDATE, READ_ONLY, SAVE, enter, withdraw
from tests.support.charts import AD, HD, MS, PSC, before, with_ms

SCORED = {PSC: "hazard", MS: "probability of SPMS", HD: "PIN", AD: "Membership scores at this visit"}


def model_page(model, chart, size):
    with app(chart(size), charts.lgom_config() if model == AD else "") as first:
        return page(lambda: first.client.open(f"{first.response.url}/models/{model}"), SCORED[model])


def calculator(items):
    with app(with_ms(), charts.lgom_config(items)) as first:
        form = first.client.open(f"/smart/calculator/{AD}")
        return page(lambda: form.press("Calculate", {f"q{n}": str(n % 2) for n in range(items)}), SCORED[AD])


@cache
def entered(button, values):
    """The wait at each step, once an EDSS has been entered for so many visits and one in five withdrawn."""
    with app(with_ms(), granted=READ_ONLY if button == KEEP else MAY_UPDATE) as first:
        days = count(10 * values + 100, -10)

        def add():
            return enter(first, before(days=next(days)), edss=3).press(button)

        for number in range(values):
            last = add()
            if number % 5 == 0:
                withdraw(last)
        return {
            "result": page(lambda: first.client.open(first.response.url), SCORED[MS]),
            "list": page(lambda: last.follow("Entered values"), "Practitioner/u1", values),
            "add": page(add, "Kept" if button == KEEP else "Saved", rounds=5),
            "withdraw": page(lambda: withdraw(last), "Withdrawn. It no longer counts", rounds=5),
        }


ROWS = [
    ("App page, PSC results", 200, partial(model_page, PSC, charts.psc_chart)),
    ("App page, MS visits", 40, partial(model_page, MS, charts.ms_chart)),
    ("App page, Huntington's visits", 20, partial(model_page, HD, charts.huntington_chart)),
    ("App page, L-GoM visits with 80 items", 10, partial(model_page, AD, charts.alzheimer_chart)),
    ("Calculator, L-GoM items", 20, calculator),
    ("App page, kept values", 20, lambda size: entered(KEEP, size)["result"]),
    ("Listing kept values", 20, lambda size: entered(KEEP, size)["list"]),
    ("Keeping one more, kept values", 20, lambda size: entered(KEEP, size)["add"]),
    ("Withdrawing one, kept values", 20, lambda size: entered(KEEP, size)["withdraw"]),
    ("Listing saved values", 20, lambda size: entered(SAVE, size)["list"]),
    ("Saving one more, saved values", 20, lambda size: entered(SAVE, size)["add"]),
    ("Withdrawing one, saved values", 20, lambda size: entered(SAVE, size)["withdraw"]),
]
