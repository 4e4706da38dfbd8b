"""`cohort`, `score_cohort` and `trial` on registries' tables. Each patient has ten visits."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from benchmarks.charts import lgom_config
from benchmarks.cohort.visits import write_registry
from benchmarks.commands.timing import command

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "parquet": pd.DataFrame.to_parquet,
}
FROM_PYTHON = "import cds_service, pandas; print(cds_service.score_cohort(pandas.read_pickle('t.pkl')).status.tolist())"


def registry(disease, rows):
    write_registry(Path("t.csv"), disease, rows, visits=10)
    table = pd.read_csv("t.csv", parse_dates=["date", "birth-date"])
    return table.rename(columns={"birth-date": "birth_date"})  # SPSS and Stata allow no hyphen


def wide_registry(rows):
    """Of MS, with 25 more columns of measurements that no model reads."""
    others = np.random.default_rng(7).normal(50, 10, (rows, 25)).round(2)
    return registry("ms", rows).join(pd.DataFrame(others).add_prefix("other"))


def in_format(suffix, rows, options=()):
    WRITERS[suffix](wide_registry(rows), f"t.{suffix}")
    return command("cohort", f"t.{suffix}", "--out", "r.csv", *options, expected=f" {rows // 10:,} scored")


def from_python(rows):
    wide_registry(rows).to_pickle("t.pkl")
    return command("-c", FROM_PYTHON, program=sys.executable, expected="scored", times=rows // 10)


def each_visit(disease, rows):
    if disease == "alzheimer":
        answers = pd.DataFrame(np.random.default_rng(7).integers(2, size=(rows, 80))).add_prefix("q")
        table = registry("ms", rows).drop(columns="edss").assign(diagnosis=disease).join(answers)
    else:
        table = registry(disease, rows)
    table.to_csv("t.csv", index=False)
    Path("site.toml").write_text(lgom_config() if disease == "alzheimer" else "")
    options = ("--each-visit", "--config", "site.toml", "--out", "r.csv")
    return command("cohort", "t.csv", *options, expected=f"visits, {rows:,} scored")


def trial(patients):
    """The results of 1,000 patients are repeated under other ids."""
    write_registry(Path("t.csv"), "psc", 1000, visits=1)
    command("cohort", "t.csv", "--out", "r.csv", expected="1,000 scored")
    results = pd.concat([pd.read_csv("r.csv")] * (patients // 1000))
    results.assign(patient=range(patients)).to_csv("r.csv", index=False)
    design = ("--top", "40", "--event-rate", "0.3", "--hazard-ratio", "0.7")
    return command("trial", "r.csv", *design, "--out", "candidates.csv", expected=f"of {patients:,}")


ROWS = [
    *((f"`cohort`, rows of 30 columns in .{suffix}", 10_000, partial(in_format, suffix)) for suffix in WRITERS),
    ("`cohort --missing`, rows of 30 columns in .csv", 10_000, partial(in_format, "csv", options=("--missing", "999"))),
    ("`score_cohort`, rows of 30 columns in a DataFrame", 10_000, from_python),
    ("`cohort --each-visit`, MS visits", 5000, partial(each_visit, "ms")),
    ("`cohort --each-visit`, Huntington's visits", 5000, partial(each_visit, "huntington")),
    ("`cohort --each-visit`, PSC visits", 5000, partial(each_visit, "psc")),
    ("`cohort --each-visit`, L-GoM visits with 80 items", 1000, partial(each_visit, "alzheimer")),
    ("`trial`, patients", 10_000, trial),
]
