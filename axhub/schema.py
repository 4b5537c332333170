"""Brings the database up to this version's schema."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from hub_core.database import Database
from hub_core.errors import StartupError

_MIGRATION_LOCK = 0x41584842


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", "axhub:migrations")
    try:
        with database.engine.begin() as connection:
            # Replicas that start together take turns.
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            else:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except sa.exc.DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise StartupError(f"The database cannot be opened: {reason}") from None
    except CommandError:
        raise StartupError("The database was written by a newer version of AX Hub.") from None
