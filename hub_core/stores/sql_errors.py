"""What an error from SQLite or PostgreSQL means."""

import sqlite3

import sqlalchemy as sa

from hub_core.errors import StoreFullError, UnavailableError

_FULL, _READ_ONLY, _BUSY = "is full", "is read-only", "is too busy"
_UNREACHABLE = "cannot be reached"

_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_BUSY: "is locked by another program",
    sqlite3.SQLITE_NOMEM: "is out of memory",
    sqlite3.SQLITE_IOERR: "got an error from its disk",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened",
    sqlite3.SQLITE_CORRUPT: "is damaged",
    sqlite3.SQLITE_NOTADB: "is damaged",
}
# By PostgreSQL's error code, or by the start that a class of them shares.
_BY_SQLSTATE = {
    "53100": _FULL,
    "25006": _READ_ONLY,
    "53200": "is out of memory",
    "53300": _BUSY,
    "58030": "got an error from its disk",
    "42501": "denies the hub's user a right",
    "08": _UNREACHABLE,
    "57P": _UNREACHABLE,
}


def unavailable(error: sa.exc.SQLAlchemyError) -> UnavailableError:
    cause = _cause_of(error)
    kind = StoreFullError if cause == _FULL else UnavailableError
    return kind("DATABASE_UNAVAILABLE", f"The database {cause}.")


def needs_a_new_connection(error: sa.exc.SQLAlchemyError) -> bool:
    """A connection that began read-only stays so, even once the database takes writes again."""
    return _cause_of(error) == _READ_ONLY


def _cause_of(error: sa.exc.SQLAlchemyError) -> str:
    if isinstance(error, sa.exc.TimeoutError):
        return _BUSY
    refused, from_driver = "refuses the statement", getattr(error, "orig", None)
    if code := getattr(from_driver, "sqlite_errorcode", None):
        # The low byte of an extended code is its primary code.
        return _BY_SQLITE_CODE.get(code & 0xFF, refused)
    if state := getattr(from_driver, "sqlstate", None):
        return next((c for start, c in _BY_SQLSTATE.items() if state.startswith(start)), refused)
    # With no code, the error is the driver's own. An operational one concerns the connection.
    return _UNREACHABLE if isinstance(error, sa.exc.OperationalError) else refused
