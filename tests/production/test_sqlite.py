"""The one connection that a worker keeps to SQLite."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import event, text
from sqlalchemy.exc import IntegrityError, OperationalError

from cds_service.store.audit import ShownCard, record_card
from cds_service.store.database import LEAST_SECONDS, open_database
from cds_service.store.prepared import Prepared
from cds_service.store.readiness import try_writing
from cds_service.store.transactions import DatabaseTooSlowError, Transactions


@pytest.fixture
def database():
    return Transactions(open_database("sqlite:///cds.db", durable=False))


def execute(database, *statements):
    for statement in statements:
        database.run(lambda connection, sql=statement: connection.exec_driver_sql(sql))


def test_a_stalled_write_holds_up_no_other_call_past_its_deadline(database):
    stalled, resumed = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(database.run, lambda _: stalled.set() or resumed.wait(30), time.monotonic() + 60)
        stalled.wait(30)
        with pytest.raises(DatabaseTooSlowError):
            database.run(try_writing, time.monotonic())
        resumed.set()
    assert first.result()
    database.run(try_writing)


@pytest.mark.parametrize(("stalls_at", "rows"), [("after_cursor_execute", 0), ("commit", 1)])
def test_a_write_that_stalls_past_its_deadline_fails(database, stalls_at, rows):
    execute(database, "CREATE TABLE made (id)")

    def write(connection):
        event.listen(connection, stalls_at, lambda *_: time.sleep(LEAST_SECONDS + 0.05))
        connection.exec_driver_sql("INSERT INTO made VALUES (1)")

    with pytest.raises(DatabaseTooSlowError):
        database.run(write, time.monotonic())
    assert database.run(lambda connection: connection.exec_driver_sql("SELECT count(*) FROM made").scalar()) == rows


def test_a_fault_in_a_later_row_is_a_database_error_too(database):
    overflows = Prepared(text("SELECT abs(column1) FROM (VALUES (1), (2), (-9223372036854775807 - 1))"))
    with pytest.raises(OperationalError, match="overflow"):
        database.run(lambda connection: overflows.run(connection, {}))


def test_a_failed_commit_lets_go_of_the_lock(database):
    child = "CREATE TABLE child (id REFERENCES parent DEFERRABLE INITIALLY DEFERRED)"
    execute(database, "PRAGMA foreign_keys = ON", "CREATE TABLE parent (id PRIMARY KEY)", child)
    with pytest.raises(IntegrityError):
        execute(database, "INSERT INTO child VALUES (1)")
    with closing(sqlite3.connect("cds.db", timeout=0)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert other.execute("SELECT * FROM child").fetchall() == []


@pytest.mark.parametrize("write", [try_writing, partial(record_card, card=ShownCard(*"abcdefghi"), now=0)])
def test_a_read_only_connection_is_replaced(database, write):
    execute(database, "PRAGMA query_only = ON")
    with pytest.raises(OperationalError, match="readonly"):
        database.run(write)
    database.run(write)
