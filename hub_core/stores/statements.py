"""SQL statements that run on every call's path."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from hub_core.stores.sql_errors import needs_a_new_connection

Values = Mapping[str, Any]


class Precompiled:
    """On SQLite it goes straight to the driver, which answers sooner than SQLAlchemy asks.

    So its values are only strings and numbers, every parameter is given at each run, and a boolean
    may come back as 0 or 1.
    """

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.Insert | sa.TextClause) -> None:
        self._statement = statement
        self._sql = str(statement.compile(dialect=sqlite.dialect(paramstyle="named")))

    def rows(self, db: sa.Connection, values: Values) -> Sequence[Sequence[Any]]:
        if not isinstance(driver := db.connection.driver_connection, sqlite3.Connection):
            return db.execute(self._statement, values).all()
        try:
            return driver.execute(self._sql, values).fetchall()
        except sqlite3.Error as error:
            raise _wrapped(db, error) from error

    def run_for_each(self, db: sa.Connection, rows: Sequence[Values]) -> None:
        if not isinstance(driver := db.connection.driver_connection, sqlite3.Connection):
            db.execute(self._statement, rows)
            return
        try:
            driver.executemany(self._sql, rows)
        except sqlite3.Error as error:
            raise _wrapped(db, error) from error


def _wrapped(db: sa.Connection, error: sqlite3.Error) -> sa.exc.DBAPIError:
    """SQLAlchemy saw no error, so the engine's own handler has not run."""
    wrapped = sa.exc.DatabaseError(None, None, error)
    if needs_a_new_connection(wrapped):
        db.invalidate()
    return wrapped
