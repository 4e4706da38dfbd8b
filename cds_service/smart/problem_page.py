"""The page for whatever stops a request. It gives back what was typed, so that nothing is lost."""

from flask import render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, NotFound

from cds_service.chart.mappings import Mappings
from cds_service.chart.values import unit_for_people
from cds_service.operations.request_log import note
from cds_service.smart.browser import is_from_our_page
from cds_service.smart.entries import DATE_FIELD
from cds_service.smart.problems import ASK_SUPPORT, RELAUNCH, AppError


def problem_page(mappings: Mappings, error: Exception) -> ResponseReturnValue:
    if isinstance(error, AppError):
        problem = error
    elif isinstance(error, NotFound):
        problem = AppError(404, "There is no such page", RELAUNCH)
    elif isinstance(error, HTTPException):
        problem = AppError(error.code or 400, "The request could not be read", "Go back and try again.")
    else:
        note(exc_info=error)
        status = 503 if isinstance(error, SQLAlchemyError) else 500
        advice = "Reload this page. If you were saving, saving again makes no duplicate."
        problem = AppError(status, "The app could not finish", advice, ASK_SUPPORT)
    note(refused=problem.title)
    if problem.cause:
        note(cause=problem.cause)
    # Another site's form must not put its words on our page, and a body that was refused cannot be read.
    typed = _typed(mappings) if is_from_our_page() and not isinstance(error, HTTPException) else {}
    return render_template("smart/problem.html", problem=problem, typed=typed), problem.status


def _typed(mappings: Mappings) -> dict[str, str]:
    """Each value in the request's form as the user would say it, by its field's label."""
    form, typed = request.form, {}
    for input_id, spec in mappings.inputs.items():
        if text := form.get(input_id, "").strip():
            unit, limit = unit_for_people(form.get(f"{input_id}.unit", "")), form.get(f"{input_id}.limit")
            value = f"{spec.answers.get(text, text)} {unit}".strip()
            typed[spec.name] = f"{value} ({spec.limit} limit {limit})" if limit else value
    if typed and form.get(DATE_FIELD):
        typed["Measured on"] = form[DATE_FIELD]
    return typed
