"""Opens the database, and brings its schema up to date."""

import hashlib
import sqlite3
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    QueuePool,
    StaticPool,
    Table,
    TextClause,
    create_engine,
    event,
    inspect,
    make_url,
    text,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from cds_service.settings import ConfigError
from cds_service.store.schema import REVISION

IN_MEMORY = "sqlite://"
WAIT_SECONDS = 2
# Even a call that comes late gets this long, so that a busy worker does not throw away a finished card.
LEAST_SECONDS = 0.5

_MIGRATION_LOCK = 0x636473  # any number that every replica agrees on
_READ_ONLY_SQLSTATE = "25006"


def open_database(database_url: str, *, durable: bool = True, create: bool = True, migrate: bool = True) -> Engine:
    """Without `durable`, a SQLite commit survives a killed process but perhaps not a power cut.

    Without `migrate` it does not connect yet, so it succeeds while the database is down.
    """
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise ConfigError("database_url: it is not a URL, such as sqlite:///cds.db or postgresql://host/name") from None
    try:
        if url.drivername == "sqlite":
            engine = _sqlite(url, durable, create)
        elif url.get_backend_name() in ("postgresql", "postgres"):
            engine = _postgresql(url)
        else:
            raise ConfigError("database_url: it must start with sqlite:/// or postgresql://")
        if migrate:
            _migrate(engine, create)
    except (OSError, SQLAlchemyError) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        raise ConfigError(f"database_url: cannot open {url.set(query={})}: {cause}") from None
    return engine


def insert_if_new(table: Table) -> TextClause:
    """An INSERT that does nothing, with a row count of 0, if the key is there already."""
    columns = table.columns.keys()
    values = ", ".join(f":{name}" for name in columns)
    return text(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({values}) ON CONFLICT DO NOTHING")


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def _sqlite(url: URL, durable: bool, create: bool) -> Engine:
    in_memory = url.database in (None, "", ":memory:")
    if not in_memory:
        path = Path(url.database or "").absolute()
        url = url.set(database=str(path))
        if not path.exists():
            if not create:
                raise ConfigError(f"database_url: there is no database at {path}")
            path.touch(mode=0o600)
    elif durable:
        raise ConfigError("database_url: a database in memory would lose the audit; name a file")
    pool = StaticPool if in_memory else QueuePool  # a database in memory lives in its one connection
    engine = _engine(url, poolclass=pool, connect_args={"timeout": LEAST_SECONDS, "check_same_thread": False})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        # Only now, since a call with little time left may be the one that connects.
        connection.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    return engine


def _postgresql(url: URL) -> Engine:
    timeouts = {"connect_timeout": str(WAIT_SECONDS), "tcp_user_timeout": str(WAIT_SECONDS * 1000)}
    url = url.set(drivername="postgresql+psycopg", query={**timeouts, **url.query})
    # The ping replaces connections that a restart of the database has closed.
    engine = _engine(url, pool_size=8, max_overflow=0, pool_timeout=WAIT_SECONDS, pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        connection.commit()

    return engine


def _engine(url: URL, **options: Any) -> Engine:
    engine = create_engine(url, hide_parameters=True, **options)
    event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


def is_read_only(error: BaseException) -> bool:
    """Whether a driver's error calls for a new connection: one that was opened read-only stays so for good."""
    in_sqlite = getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY")
    return in_sqlite or getattr(error, "sqlstate", None) == _READ_ONLY_SQLSTATE


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    if is_read_only(context.original_exception):
        context.is_disconnect = True


def _migrate(engine: Engine, create: bool) -> None:
    with engine.begin() as connection:
        if (revision := _revision(connection)) == REVISION:
            return
        if revision is None and not create:
            raise ConfigError("database_url: the service has never used this database")
        # Imported only when there is work for it, which keeps it out of the workers.
        from alembic.command import upgrade
        from alembic.config import Config
        from alembic.util import CommandError

        # Replicas that start together take turns.
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "cds_service.store:migrations")
        try:
            upgrade(config, "head")
        except CommandError:
            raise ConfigError("database_url: its schema is from a newer release, or from another program") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
