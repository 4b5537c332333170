"""A whole hub on loopback inside the test's event loop, with the lab pod registered."""

import json
import shutil
from contextlib import AsyncExitStack, closing

import pytest
import sqlalchemy as sa

from axhub.config_file import ConfigFile, HubConfig
from axhub.hub_keys import HubKeys, generate_keys
from axhub.migrations.schema import migrate
from axhub.settings import Settings
from axhub.wiring.hub import open_hub
from axhub.wiring.parts import Parts
from gateway.config import hash_key
from hub_core.stores.database import Database
from hub_core.stores.redis import connect_redis
from hub_core.web.server import listen
from hub_core.web.serving import serving
from orchestrator.attachments.reading.document import Document, Section
from orchestrator.attachments.reading.reader import Reader
from pii_gateway.vault.keys import CustomerReferences
from tests.support import lazy_routes
from tests.support.lab_pod import RRN, LabPod, http_client
from tests.support.scripted_model import MODEL_NAME, ScriptedProvider
from tests.support.streams import Events

lazy_routes.install()

KEYS = HubKeys.model_validate(generate_keys())
IDENTITY = {"number": "C1", "reference": CustomerReferences(KEYS.reference_key).of(RRN)}
PRINCIPALS = {
    "ann": {"categoryKeys": ["claim", "customer"]},
    "bob": {"categoryKeys": ["claim", "customer"]},
    "agent": {"kind": "agent", "categoryKeys": ["claim"]},
    "customer": {"kind": "customer", "categoryKeys": ["claim"], "customer": IDENTITY},
    "approver": {"roles": ["approver"], "categoryKeys": ["claim"]},
    "reviewer": {"roles": ["reviewer"]},
    "admin": {"roles": ["admin"]},
}


async def no_words(scope):
    return ()


async def never_ended(scope):
    """For a vault that is tested with no database."""
    return False


def hub_config(**changes):
    pod = {"name": "lab", "publisher": "tests", "urls": ["http://127.0.0.1:*"]}
    config = {
        "principals": [
            {"id": name, "keyHashes": [hash_key(f"key-of-{name}")], **rights}
            for name, rights in PRINCIPALS.items()
        ],
        "pods": [pod | {"keyHash": hash_key(LabPod.key)}],
        "policy": {"permissions": {"lab:write": "allow"}},
    }
    return HubConfig.model_validate(config | changes)


class RunningHub:
    def __init__(self, url, http, pod, model, database, drain):
        self.drain = drain
        self.url, self.http, self.pod, self.model, self.database = url, http, pod, model, database

    @staticmethod
    def headers(who):
        """`AGENT/USER` is an agent that acts for a user."""
        principal, _, user = who.partition("/")
        acting = {"On-Behalf-Of": user} if user else {}
        return {"Authorization": f"Bearer key-of-{principal}"} | acting

    async def request(self, who, method, path, **options):
        headers = self.headers(who) | options.pop("headers", {})
        return await self.http.request(method, path, headers=headers, **options)

    async def post(self, who, path, **body):
        return await self.request(who, "POST", path, json=body)

    async def chat(self, message, *steps, who="ann", **fields):
        self.model.play(*steps)
        return Events.parse(await self.post(who, "/api/chat", message=message, **fields))

    def stream(self, message, who="ann", **fields):
        body = {"message": message, **fields}
        return self.http.stream("POST", "/api/chat", json=body, headers=self.headers(who))

    async def call(self, name, arguments=None, who="ann", **fields):
        path = "/mcp/api/v1/tools/call"
        response = await self.post(who, path, name=name, arguments=arguments or {}, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    async def tools(self, who="ann", **query):
        response = await self.request(who, "GET", "/mcp/api/v1/tools/list", params=query)
        return {tool["name"]: tool for tool in response.json()["tools"]}

    async def audit(self, action=None, **query):
        response = await self.request("reviewer", "GET", "/api/audit", params=query)
        return [r for r in response.json()["records"] if action in (None, r["action"])]

    async def inventory(self):
        response = await self.request("admin", "GET", "/api/admin/tools")
        return {tool["name"]: tool for tool in response.json()["tools"]}

    async def publish(self):
        """Registers the pod, and has the admin approve whatever it serves."""
        (await self.pod.register()).raise_for_status()
        for name, tool in (await self.inventory()).items():
            if tool["state"] != "trusted":
                [served] = tool["served"]
                reviewed = {"version": served["manifest"]["version"], "revision": tool["revision"]}
                path = f"/api/admin/tools/{name}/approve"
                reply = await self.post(
                    "admin", path, manifestHash=served["manifestHash"], **reviewed
                )
                reply.raise_for_status()

    async def approve_pod(self, pod="lab", **choice):
        """Has the admin review a pod, and approve it in one step."""
        path = f"/api/admin/pods/{pod}"
        review = (await self.request("admin", "GET", f"{path}/review")).raise_for_status().json()
        reply = await self.post(
            "admin", f"{path}/approve", reviewHash=review["reviewHash"], **choice
        )
        return reply.raise_for_status().json()

    async def decide(self, approval_id, verb="approve", who="ann", **body):
        return await self.post(who, f"/api/approvals/{approval_id}/{verb}", **body)

    async def resume(self, conversation, *steps, who="ann"):
        self.model.play(*steps)
        return Events.parse(
            await self.post(who, "/api/chat", conversationId=conversation, resume=True)
        )

    def sql(self, statement):
        with self.database.engine.begin() as connection:
            connection.exec_driver_sql(statement)

    def stored(self):
        """Every row of every table."""
        with self.database.engine.connect() as connection:
            tables = sa.inspect(connection).get_table_names()
            rows = [connection.exec_driver_sql(f"SELECT * FROM {t}").all() for t in tables]
        return json.dumps(rows, default=str, ensure_ascii=False)


@pytest.fixture(scope="session")
def _shared_provider():
    with closing(ScriptedProvider()) as provider:
        yield provider


@pytest.fixture(autouse=True)
def _no_refusal_left(request):
    """Fails the test whose request was refused, and not a later one on the same provider."""
    yield
    if "_shared_provider" in request.fixturenames:
        request.getfixturevalue("_shared_provider").end_test()


@pytest.fixture(scope="session")
def _migrated_file(tmp_path_factory):
    """An empty SQLite database of the newest schema, for each test to copy."""
    path = tmp_path_factory.mktemp("schema") / "axhub.db"
    with closing(Database(f"sqlite:///{path}")) as database:
        migrate(database)
    return path


@pytest.fixture
async def start_hub(redis_server, detector, tmp_path, _shared_provider, _migrated_file):
    """Each further hub of a test is a replica: it shares the stores of the first."""
    async with AsyncExitStack() as stack:

        async def start(
            config=None,
            keys=KEYS,
            redis_url=None,
            database_url=None,
            publish=True,
            config_file=None,
            port=0,
            **settings,
        ):
            model = {
                "model": MODEL_NAME,
                "model_base_url": _shared_provider.url,
                "OPENROUTER_API_KEY": "made-up-key",
                "heartbeat_seconds": 600,
                "scan_processes": 0,
            }
            file = tmp_path / "axhub.db"
            if not (database_url or file.exists()):
                shutil.copy(_migrated_file, file)
            database = Database(database_url or f"sqlite:///{file}")
            stack.callback(database.close)
            if database_url:
                migrate(database)
            redis = await stack.enter_async_context(connect_redis(redis_url or redis_server.url))
            parts = Parts(
                Settings(**model | settings),
                keys,
                config_file or ConfigFile(None, b"", config or hub_config()),
                redis,
                database,
                detector,
                tmp_path,
            )
            hub = await stack.enter_async_context(open_hub(parts))
            url = await serve(hub.app, port)
            pod = LabPod(url)
            stack.push_async_callback(pod.hub.aclose)
            pod.url = await serve(pod.app)
            http = await stack.enter_async_context(http_client(url))
            _shared_provider.play()
            running = RunningHub(url, http, pod, _shared_provider, database, hub.drain)
            if publish:
                await running.publish()
            return running

        async def serve(app, port=0):
            listener = stack.enter_context(listen("127.0.0.1", port))
            await stack.enter_async_context(serving(app, listener))
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


@pytest.fixture
def reads(monkeypatch):
    """Attachments are read as plain text, with no process. It lists those that were read."""
    seen = []

    async def read(_, data, _owner):
        seen.append(data)
        return Document("text", (Section(data.decode().strip()),))

    monkeypatch.setattr(Reader, "read", read)
    return seen


@pytest.fixture
async def hub(start_hub):
    running = await start_hub(publish=False)
    (await running.pod.register()).raise_for_status()
    # In one step, which costs half as much as `publish` with its request for each tool.
    await running.approve_pod()
    return running


@pytest.fixture(scope="module")
def model():
    """For a module that runs a whole system of its own."""
    with closing(ScriptedProvider()) as provider:
        yield provider
