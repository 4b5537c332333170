"""The SQL database. Each unit of work is one transaction on a worker thread."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from hub_core.errors import StartupError, StoreFullError
from hub_core.logs import get_logger
from hub_core.stores.sql_errors import needs_a_new_connection, unavailable
from hub_core.stores.statements import Precompiled

T = TypeVar("T")
log = get_logger("database")

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite counts up only in a column that is declared as plain INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_POOL_SIZE = 8
_BEGIN_WRITING = Precompiled(sa.text("BEGIN IMMEDIATE"))


class UtcTime(sa.TypeDecorator[datetime]):
    """An aware time on every backend; SQLite alone would drop the zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)  # type: ignore[no-any-return]


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _create_engine(url)
        sa.event.listen(self.engine, "handle_error", _reconnect_if_needed)
        self._found_full: tuple[float, StoreFullError] | None = None
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        self._kept: dict[int, sa.Connection] = {}
        self._readers = ThreadPoolExecutor(_POOL_SIZE, "database-read")
        # SQLite takes one writer at a time, so ours queue here instead of polling its lock.
        self._writers = ThreadPoolExecutor(1 if self._is_sqlite else _POOL_SIZE, "database-write")

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self.transact, work, write=False))

    async def look_up(self, work: Callable[[sa.Connection], T]) -> T:
        """For a read of a few rows by key. SQLite answers sooner than a thread would wake."""
        return self.transact(work, write=False) if self._is_sqlite else await self.read(work)

    async def write(self, work: Callable[[sa.Connection], T]) -> T:
        """Returns once the change is on disk."""
        return await asyncio.wrap_future(self._writers.submit(self.transact, work, write=True))

    async def drop_old_copies(self) -> None:
        """Empties SQLite's write-ahead log, which keeps old rows. A long read can prevent this."""

        def empty_log(db: sa.Connection) -> None:
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

        if self._is_sqlite:
            await asyncio.wrap_future(self._writers.submit(self.transact, empty_log, write=False))

    def transact(self, work: Callable[[sa.Connection], T], *, write: bool) -> T:
        try:
            if not self._is_sqlite:
                with self.engine.begin() as connection:
                    return work(connection)
            connection = self._own_connection()
            if not write:
                try:
                    return work(connection)
                finally:
                    connection.rollback()
            with connection.begin():
                _BEGIN_WRITING.rows(connection, {})
                return work(connection)
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            failure = unavailable(error)
            log.error("the database failed", cause=failure.message, exc_info=error)
            if isinstance(failure, StoreFullError):
                self._found_full = (time.monotonic(), failure)
            raise failure from None

    def require_not_lately_full(self, seconds: float) -> None:
        if (found := self._found_full) and time.monotonic() - found[0] < seconds:
            raise StoreFullError(found[1].code, found[1].message)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """For long reads, which see the database as it was at their first query."""
        try:
            with self.engine.connect() as connection:
                if self._is_sqlite:
                    connection.exec_driver_sql("BEGIN")
                else:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                yield connection
        except sa.exc.DBAPIError as error:
            raise unavailable(error) from None

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        for connection in self._kept.values():
            connection.close()
        self.engine.dispose()

    def _own_connection(self) -> sa.Connection:
        """A file needs no pool: each thread keeps one connection to it."""
        if (thread := threading.get_ident()) not in self._kept:
            self._kept[thread] = self.engine.connect()
        return self._kept[thread]


def insert_if_absent(db: sa.Connection, table: sa.Table, row: Mapping[str, Any]) -> bool:
    """Inserts a row. Returns False if its key is taken, even by a concurrent transaction."""
    return db.scalar(_inserting(table, db.dialect.name), row) is not None


def insert_missing(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts those of the rows whose keys are free."""
    if rows:
        insert = (postgresql if db.dialect.name == "postgresql" else sqlite).insert(table)
        db.execute(insert.on_conflict_do_nothing(), rows)


@cache
def _inserting(table: sa.Table, dialect: str) -> sa.Insert:
    insert = (postgresql if dialect == "postgresql" else sqlite).insert(table)
    return insert.on_conflict_do_nothing().returning(sa.literal_column("1"))  # type: ignore[no-any-return]


def _create_engine(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise StartupError("AXHUB_DATABASE_URL is not a database URL.") from None
    create = partial(
        sa.create_engine,
        pool_size=2 * _POOL_SIZE,
        hide_parameters=True,
        json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
    )
    if address.get_backend_name() in ("postgresql", "postgres"):
        return create(
            address.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            # A pooler such as PgBouncer may run each transaction on another server connection,
            # so nothing may outlast one: no prepared statement, SET, LISTEN or session lock.
            connect_args={
                "connect_timeout": 5,
                "tcp_user_timeout": 15_000,
                "prepare_threshold": None,
            },
        )
    if address.get_backend_name() != "sqlite" or address.database in (None, "", ":memory:"):
        raise StartupError("AXHUB_DATABASE_URL must name PostgreSQL or an SQLite file.")
    with suppress(OSError):
        # SQLite would let everyone read a new file, and copies this mode to its journal.
        Path(str(address.database)).touch(0o600, exist_ok=False)
    # With no isolation level the driver starts no transaction, which leaves that to `transact`.
    engine = create(address.set(drivername="sqlite"), connect_args={"isolation_level": None})
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def _reconnect_if_needed(context: sa.engine.ExceptionContext) -> None:
    if context.sqlalchemy_exception and needs_a_new_connection(context.sqlalchemy_exception):
        context.is_disconnect = True


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
