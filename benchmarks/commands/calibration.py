"""`fit` and `validate`."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.commands.timing import command
from tests.support.charts import AD, HD, MS, PSC
from tests.support.cohorts import huntington_cohort, lgom_cohort, psc_cohort


def study(name, model, table, patients, *options):
    table.to_csv("table.csv", index=False)
    out = "f.json" if name == "fit" else "f.html"
    return command(name, model, "table.csv", "--out", out, "--json", *options, expected=f'"patients": {patients},')


def lgom(name, patients):
    table, items, _ = lgom_cohort(patients, seed=7, telling=True)
    return study(name, AD, table, patients, "--items", items)


def ms_cohort(patients):
    rng, number = np.random.default_rng(7), np.arange(patients)
    scores = {"edss": rng.integers(2, 16, patients) / 2, "phenotype": rng.choice(["RR", "SP"], patients)}
    return pd.DataFrame({"patient": number, "age": 30 + number % 40, **scores})


ROWS = [
    ("`fit` L-GoM, patients with 80 items", 252, partial(lgom, "fit")),
    ("`validate` L-GoM, patients with 80 items", 252, partial(lgom, "validate")),
    ("`fit` PSC, patients", 700, lambda size: study("fit", PSC, psc_cohort(size, seed=7), size)),
    ("`validate` Huntington's, patients", 1000, lambda size: study("validate", HD, huntington_cohort(size, 7), size)),
    ("`validate` MS, patients", 14_000, lambda size: study("validate", MS, ms_cohort(size), size)),
]
