"""Statements that every hook call runs, compiled once for each kind of database."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from cds_service.store.database import is_read_only

_DIALECTS = (sqlite.dialect(paramstyle="named"), postgresql.psycopg.dialect())  # type: ignore[no-untyped-call]


class Outcome(NamedTuple):
    rowcount: int
    rows: Sequence[Any]


class Prepared:
    """It goes straight to the driver, so each value must be text, a number, a boolean or None."""

    def __init__(self, statement: ClauseElement) -> None:
        self._sql = {dialect.name: str(statement.compile(dialect=dialect)) for dialect in _DIALECTS}

    def run(self, connection: Connection, values: Mapping[str, object]) -> Outcome:
        """Call it within a transaction. It raises SQLAlchemy's errors, as any other statement does."""
        dialect = connection.dialect
        try:
            cursor = connection.connection.cursor()
            cursor.execute(self._sql[dialect.name], values)
            return Outcome(cursor.rowcount, cursor.fetchall() if cursor.description else ())
        except dialect.loaded_dbapi.Error as error:
            if is_read_only(error):
                connection.invalidate()
                connection.engine.dispose()  # the idle ones are no better
            raise DBAPIError.instance(None, None, error, dialect.loaded_dbapi.Error) from error
