"""Runs a request's database work under its deadline."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

from sqlalchemy import Connection, Engine, QueuePool
from sqlalchemy.exc import SQLAlchemyError

from cds_service.store.database import LEAST_SECONDS, WAIT_SECONDS

Result = TypeVar("Result")


class DatabaseTooSlowError(SQLAlchemyError):
    pass


class Transactions:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._runner = _InTurn(engine) if engine.name == "sqlite" else _OnThreads(engine)

    def run(self, work: Callable[[Connection], Result], deadline: float | None = None) -> Result:
        """Runs and commits one transaction by `deadline`, which is on the clock of `time.monotonic`."""
        now = time.monotonic()
        return self._runner.run(work, max(deadline, now + LEAST_SECONDS) if deadline else now + WAIT_SECONDS)


class _InTurn:
    """For SQLite, which has one writer at a time: queueing for one connection is cheaper than polling for its lock.

    The work runs on the caller's thread, since handing it to another would take longer than doing it.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._turn = engine, threading.Lock()
        self._connection: Connection | None = None

    def run(self, work: Callable[[Connection], Result], give_up: float) -> Result:
        if not self._turn.acquire(timeout=max(give_up - time.monotonic(), 0)):
            raise DatabaseTooSlowError
        try:
            connection = self._connection = self._connection or self._engine.connect()
            with connection.begin():
                _limit_lock_wait(connection, give_up)
                result = work(connection)
                _fail_if_past(give_up)
            _fail_if_past(give_up)  # after a stalled commit, the call must not go on to record cards that nobody awaits
            return result
        except BaseException:
            failed, self._connection = self._connection, None
            if failed:
                failed.close()  # which also ends a transaction whose commit failed
            raise
        finally:
            self._turn.release()


def _fail_if_past(give_up: float) -> None:
    if time.monotonic() > give_up:
        raise DatabaseTooSlowError


def _limit_lock_wait(connection: Connection, until: float) -> None:
    """Sets how long SQLite waits for other processes. In tenths of a second, the setting seldom has to change."""
    milliseconds = 100 * int((until - time.monotonic()) * 10)
    if connection.info.get("busy_timeout") != milliseconds:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}")
        connection.info["busy_timeout"] = milliseconds


class _OnThreads:
    """For a server, which defeats timeouts if it freezes. Its work runs on threads that we can stop waiting for."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._threads = ThreadPoolExecutor(cast(QueuePool, engine.pool).size(), thread_name_prefix="database")

    def run(self, work: Callable[[Connection], Result], give_up: float) -> Result:
        def commit() -> Result:
            with self._engine.begin() as connection:
                result = work(connection)
                _fail_if_past(give_up)  # the caller has been told that it failed
                return result

        running = self._threads.submit(commit)
        try:
            return running.result(give_up - time.monotonic())
        except TimeoutError:
            running.cancel()
            raise DatabaseTooSlowError from None
