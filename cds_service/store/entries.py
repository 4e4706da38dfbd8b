"""Values that clinicians entered and the EHR would not take, and the entries that they withdrew. Nothing is deleted."""

import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from cds_service.chart.building import Resource
from cds_service.store.database import insert_if_new
from cds_service.store.events import Event, add_events
from cds_service.store.prepared import Prepared
from cds_service.store.schema import entries
from cds_service.store.transactions import Transactions

_INSERT = insert_if_new(entries)
_OF_PATIENT = Prepared(
    select(entries).where(entries.c.ehr == bindparam("ehr"), entries.c.patient_id == bindparam("id"))
)


class Stored(NamedTuple):
    """A row of `entries`."""

    ehr: str
    patient_id: str
    source: str
    observation: str | None = None
    seen: str | None = None
    kept_by: str | None = None
    kept_at: float | None = None
    withdrawn_by: str | None = None
    withdrawn_at: float | None = None


class Entries:
    """Each change is committed together with its events in the audit. `ehr` is what `server_name` gives."""

    def __init__(self, database: Transactions) -> None:
        self._database = database

    def of_patient(self, ehr: str, ids: Collection[str], deadline: float | None = None) -> list[Stored]:
        def read(connection: Connection) -> list[Stored]:
            found = (_OF_PATIENT.run(connection, {"ehr": ehr, "id": one}).rows for one in ids)
            return [Stored._make(row) for rows in found for row in rows]

        return self._database.run(read, deadline)

    def listed(self, ehr: str | None, patient_id: str | None) -> list[Stored]:
        """Every row, or those of one EHR or patient id. It waits for as long as the database takes."""
        query = select(entries).order_by(entries.c.ehr, entries.c.patient_id, entries.c.kept_at, entries.c.source)
        if ehr:
            query = query.where(entries.c.ehr == ehr)
        if patient_id:
            query = query.where(entries.c.patient_id == patient_id)
        with self._database.engine.connect() as connection:
            return [Stored(*row) for row in connection.execute(query)]

    def change(
        self,
        ehr: str,
        event: Event,
        *,
        keep: Iterable[tuple[Resource, Sequence[str]]] = (),
        withdraw: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Keeps each Observation with its `seen`, and withdraws each (patient id, source), as the event's user."""
        now, user = time.time(), event.user_id
        kept = [
            Stored(ehr, event.patient_id, f"Observation/{value['id']}", _json(value), _json(seen), user, now)
            for value, seen in keep
        ]
        withdrawn = [Stored(ehr, patient_id, source) for patient_id, source in withdraw]

        def store(connection: Connection) -> None:
            for row in (*kept, *withdrawn):
                connection.execute(_INSERT, row._asdict())
            for row in withdrawn:
                standing = update(entries).filter_by(
                    ehr=ehr, patient_id=row.patient_id, source=row.source, withdrawn_at=None
                )
                connection.execute(standing.values(withdrawn_by=user, withdrawn_at=now))
            add_events(connection, [event])

        self._database.run(store)


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), UTC)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
