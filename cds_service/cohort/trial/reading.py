"""Reads one score back from a results file, which a spreadsheet may have saved again."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cds_service.assessments.model import Model
from cds_service.assessments.outcome import TimeToEvent
from cds_service.assessments.registry import LEADING_COLUMNS, TRAILING_COLUMNS
from cds_service.chart.facts import quoted
from cds_service.cohort.run import CohortError
from cds_service.cohort.table_writer import is_parquet
from cds_service.output.formulas import unescape_formula
from cds_service.tables.table import Column, Row, Table, TableError, name_key

_WITH_VALUES = ("scored", "reference")


class Person(NamedTuple):
    patient: str
    score: float
    risk_index: float | None  # the value that the model's baseline takes
    inputs_date: date | None
    assessed_on: date | None
    has_gaps: bool
    years_since_diagnosis: float | None = None


class Scores(NamedTuple):
    model: str
    name: str
    people: list[Person]
    without_score: int
    references: int  # published figures for similar people


def read_scores(path: Path, score: str | None, model: str | None, models: Mapping[str, Model]) -> Scores:
    """With no `score`, it is the one by which the model's paper groups people, or else the model's index."""
    table = Table(path, LEADING_COLUMNS)
    model_column = table.require("model")
    rows_of = defaultdict[str, list[Row]](list)
    for row in table:
        if model in (None, model_id := name_key(row.record[model_column.position])):
            rows_of[model_id].append(row)
    if model and not rows_of:
        raise CohortError(f"{path}: no row is of the model {quoted(model)}")
    score = name_key(score or _usual_score({model} if model else rows_of, models)).replace("-", "_")
    if score in (*LEADING_COLUMNS, *TRAILING_COLUMNS) and TRAILING_COLUMNS.get(score) is not float:
        raise CohortError(f"--score {score}: it is not a number; choose the column of a score")
    score_column = table.require(score)
    scored = (row for rows in rows_of.values() for row in rows if row.number(score_column) is not None)
    scoring = sorted({name_key(row.text(model_column) or "") for row in scored} - {""})  # a row of totals has none
    if not scoring:
        raise CohortError(f"{path}: no row{f' of {model}' if model else ''} has a value of {score}")
    if len(scoring) > 1:
        raise CohortError(f"{score} is a score of {' and of '.join(map(quoted, scoring))}; choose with --model")
    rows = rows_of[scoring[0]]
    outcome = models[scoring[0]].outcome if scoring[0] in models else None
    index = table.find(outcome.index) if isinstance(outcome, TimeToEvent) else None
    return Scores(scoring[0], score, *_people(table, rows, score_column, index, is_escaped=not is_parquet(path)))


def _usual_score(present: Collection[str], models: Mapping[str, Model]) -> str:
    scores = {one.id: one.group_risks.score for one in models.values() if one.group_risks}
    scores |= {
        one.id: one.outcome.index
        for one in models.values()
        if isinstance(one.outcome, TimeToEvent) and one.id not in scores
    }
    if usual := next((score for model_id, score in scores.items() if model_id in present), None):
        return usual
    raise CohortError("name the column to select by with --score")


def _people(
    table: Table, rows: list[Row], score: Column, index: Column | None, *, is_escaped: bool
) -> tuple[list[Person], int, int]:
    """Those with a score, how many have none, and how many of the scores are published figures."""
    ids, statuses = table.require("patient"), table.require("status")
    visit, since, gaps = map(table.find, ("visit", "years_since_diagnosis", "data_gaps"))
    dates = table.find("inputs_date"), table.find("assessed_on")
    people: dict[str, Person] = {}
    visits: dict[str, str | None] = {}  # by patient
    references = set[str]()
    for row in rows:
        written = row.record[ids.position]  # "NA" may be an id
        patient, status = unescape_formula(written) if is_escaped else written, name_key(row.text(statuses) or "")
        if visits.setdefault(patient, when := visit and row.text(visit)) != when:
            raise row.error(
                f"patient {quoted(patient)} has rows for several visits, and may no longer be a candidate; "
                "plan from results made without --each-visit"
            )
        if (value := row.number(score)) is None:
            continue
        if status not in _WITH_VALUES or not patient:
            whose = f"patient {quoted(patient)} with status {quoted(status)}"
            raise row.error(f"{whose} has a {score.name}; that needs an id, and scored or reference")
        inputs_date, assessed_on = (column and _day_if_clear(row, column) for column in dates)
        has_gaps, survived = bool(gaps and row.text(gaps)), since and row.number(since)
        person = Person(patient, value, index and row.number(index), inputs_date, assessed_on, has_gaps, survived)
        if people.setdefault(patient, person) != person:
            raise row.error(f"patient {quoted(patient)} has two different rows for this model")
        if status == "reference":
            references.add(patient)
    return sorted(people.values()), len(visits) - len(people), len(references)


def _day_if_clear(row: Row, column: Column) -> date | None:
    """A cell's date, or None if a spreadsheet has garbled it. No figure of the plan rests on a date."""
    try:
        return row.day(column)
    except TableError:
        return None
