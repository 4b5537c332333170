import json

import pytest

from gateway.config import hash_key
from tests.support.browser import chromium, sign_in, watched_page
from tests.support.lab_pod import LabPod
from tests.support.programs import RedisServer
from tests.support.system import System


def _store(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


store = pytest.fixture(_store, scope="session", name="store")
# For a module that starts a system of its own, whose keys must not meet the shared one's.
own_store = pytest.fixture(_store, scope="module", name="own_store")


@pytest.fixture(scope="session")
def system(tmp_path_factory, store):
    """Modules share it in any order, so each undoes what it changes for others."""
    folder = tmp_path_factory.mktemp("up")
    pod = {"name": "lab", "publisher": "tests", "urls": ["http://127.0.0.1:*"]}
    config = {
        "principals": [{"id": "deputy", "roles": ["approver"], "keyHashes": [hash_key("deputy")]}],
        "pods": [pod | {"keyHash": hash_key(LabPod.key)}],
    }
    (folder / "hub.yaml").write_text(json.dumps(config))
    with System(
        folder,
        AXHUB_CONFIG=str(folder / "hub.yaml"),
        AXHUB_HEARTBEAT_SECONDS="600",
        AXHUB_REDIS_URL=store.url,
    ) as running:
        running.demo["keys"]["deputy"] = "deputy"
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visitor(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def page(visitor, system):
    """Signed in as the counselor."""
    sign_in(visitor, system)
    return visitor
