from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import axhub.wiring  # noqa: F401  (defines every table)
from axhub.schema import migrate
from hub_core.database import Database, metadata
from hub_core.errors import StartupError


def test_the_migrations_build_the_tables_that_the_code_uses(database_url):
    with closing(Database(database_url)) as database:
        migrate(database)
        migrate(database)
        with database.engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_version_is_left_alone(database_url):
    with closing(Database(database_url)) as database:
        migrate(database)
        with database.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
        with pytest.raises(StartupError, match="newer version"):
            migrate(database)
