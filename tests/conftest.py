import gc
import os
import re
import shlex
import signal
import sys
from contextlib import ExitStack

import pytest
import structlog
from hypothesis import settings

from hub_core.stores.redis import connect_redis
from tests.support import warm
from tests.support.programs import RedisServer, postgres_server

SLOW_FOLDERS = {"ui", "packaging", "scale_out", "bench", "axhub"}

# A shell starts a background job with Ctrl+C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# With the model's libraries loaded, frequent collections take a tenth of a test hub's time.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Left alone, it draws each traceback with its locals, which takes seconds.
structlog.configure([structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()])


# Here, because a folder's conftest may import `AXHUB` before pytest is configured.
_until_the_end = ExitStack()
_until_the_end.enter_context(warm.serving())


def pytest_configure(config):
    config.add_cleanup(_until_the_end.close)
    # The process that only hands tests to workers has no use for the hub's libraries.
    if hasattr(config, "workerinput") or not config.getoption("numprocesses"):
        for fixtures in ("tests.support.chain", "tests.support.hub"):
            config.pluginmanager.import_plugin(fixtures)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


def pytest_xdist_auto_num_workers():
    """A worker spends much of its time waiting for servers."""
    return (os.cpu_count() or 1) * 2


def pytest_xdist_setupnodes(specs):
    """Workers need the same libraries as commands do, so they are forked too."""
    if warm.python() != sys.executable:
        for spec in specs:
            spec.python = shlex.join([warm.python(), "-m", "tests.support.warm.worker"])


def pytest_collection_finish():
    """What is loaded by now stays for good, so collections need not walk it again."""
    gc.freeze()


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on each test's id, so a random key cannot be part of one."""
    return argname if isinstance(val, bytes) or re.search("[0-9a-f]{32}", str(val)) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module stays in one worker, so that what it starts is started once."""
    # The slow folders go first, so that no worker is left with one of them at the end.
    items.sort(key=lambda item: SLOW_FOLDERS.isdisjoint(item.nodeid.split("/")[1:2]))
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


@pytest.fixture(scope="session")
def _shared_redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


@pytest.fixture
def redis_server(_shared_redis):
    """A real, empty Redis."""
    _shared_redis.client.flushall()
    return _shared_redis


@pytest.fixture
async def redis(redis_server):
    async with connect_redis(redis_server.url) as client:
        yield client


@pytest.fixture(scope="session")
def detector():
    from pii_gateway.detection.build import build_detector

    return build_detector()


@pytest.fixture(scope="session")
def _shared_postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture
def postgres_url(_shared_postgres):
    """A real, empty PostgreSQL database."""
    import psycopg

    with psycopg.connect(_shared_postgres, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return _shared_postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'axhub.db'}"
    return request.getfixturevalue("postgres_url")
