"""The examples of docs/sign-in.md, run against stand-ins for the providers that they are for."""

import asyncio
import re
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml
from mcp import Client
from mcp.client.oauth import BrowserAuth, RegisteredClient, ServerSettings
from mcp.client.sse import sse_client

from hub_core.stores.shared_clock import SharedClock
from tests.support.hub import hub_config
from tests.support.identity_provider import CLIENT_SECRET, authorise, finish, identity_provider
from tests.support.lab_pod import FIND, PHONE, RRN, SMS
from tests.support.mcp_clients import ACCEPT, Person, alias
from tests.support.programs import free_port
from tests.support.stock_providers import HUB_APP, MCP_CLIENT, Entra, Keycloak

pytestmark = pytest.mark.filterwarnings("ignore:EdDSA is deprecated")

PAGE = (Path(__file__).parents[3] / "docs" / "sign-in.md").read_text("utf-8")
EXAMPLES = dict(zip((Keycloak, Entra), re.findall("```yaml\n(.*?)```", PAGE, re.S), strict=True))
CLAIMS_OF_KIM = {
    Keycloak: {"groups": ["/contact-centre/counselors"], "employee_no": "E1042"},
    Entra: {"roles": ["Counselor"]},
}
METADATA = "/.well-known/oauth-protected-resource"


@pytest.fixture(scope="module")
def providers():
    with ExitStack() as stack:
        yield {kind: stack.enter_context(identity_provider(kind)) for kind in EXAMPLES}


@pytest.fixture
async def start(start_hub, providers, monkeypatch):
    def as_kim(url):
        with httpx.Client(follow_redirects=True, verify=False) as browser:
            browser.post(browser.get(url).url, data={"sub": "kim"})

    monkeypatch.setattr("webbrowser.open", as_kim)

    async def start(kind, publish=False, **people):
        provider, port = providers[kind], free_port()
        provider.hub_url = f"http://127.0.0.1:{port}"
        provider.set_claims("kim", CLAIMS_OF_KIM[kind])
        text = EXAMPLES[kind].replace("https://hub.example.com", provider.hub_url)
        text = re.sub("https://(id.example.com|login.microsoftonline.com)", provider.url, text)
        config = yaml.safe_load(text)
        config["oidc"]["people"] |= people
        options = {"port": port, "publish": publish, "oidc_client_secret": CLIENT_SECRET}
        return await start_hub(hub_config(**config), **options), provider

    return start


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def ask(hub, token, path="/mcp"):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    return await hub.http.post(path, json=body, headers=ACCEPT | bearer(token))


def code_of(reply):
    return reply.status_code, reply.json()["error"]["code"]


@pytest.mark.parametrize("kind", EXAMPLES)
async def test_one_person_in_the_browser_and_in_the_official_client(
    start, kind, monkeypatch, capsys
):
    hub, provider = await start(kind, publish=True)
    (await finish(hub, *await authorise(hub, "kim"))).raise_for_status()
    [signed_in] = await hub.audit("session.started")

    monkeypatch.setenv("HUB", hub.url)
    monkeypatch.setenv("CLIENT_ID", MCP_CLIENT)
    monkeypatch.setenv("AUTHORIZATION_SERVER", provider.url + provider.discovery_paths[-1])
    [example] = re.findall("```python\n(.*?)```", PAGE, re.S)
    await asyncio.to_thread(exec, example.replace("payment_claim_case_search", alias(FIND)), {})
    assert "{'name': 'PERSON_" in capsys.readouterr().out
    actor = hub.pod.received[-1]["actor"]
    assert (actor["id"], actor["kind"]) == (signed_in["principal"], "staff")

    call = {"name": FIND, "arguments": {"rrn": RRN}}
    agent = bearer(provider.signed(provider.agent_claims()))
    await hub.http.post("/mcp/api/v1/tools/call", json=call, headers=agent)
    assert hub.pod.received[-1]["actor"]["kind"] == "agent"


@pytest.mark.parametrize("path", ["/mcp/custom/claim", "/mcp/sse/claim"])
async def test_a_refreshed_token_keeps_its_session_and_its_person_approves(
    start, path, monkeypatch
):
    # The hub goes by Redis's clock, which must move on with the provider's and the client's.
    monkeypatch.setattr(SharedClock, "now", lambda _: time.time())
    hub, provider = await start(Keycloak, publish=True)
    settings = ServerSettings(
        client=RegisteredClient(issuer=provider.issuer, client_id=MCP_CLIENT),
        redirect_uri="http://localhost:0/callback",
        allow_fixed_redirect_uri=True,
    )
    url = hub.url + path
    auth = BrowserAuth("tests", server_settings={url: settings})
    server, options = (sse_client(url, auth=auth), {}) if "sse" in path else (url, {"auth": auth})
    async with Client(server, mode="legacy", elicitation_callback=Person(), **options) as client:
        found = await client.call_tool(alias(FIND), {"rrn": RRN})
        later = time.time() + provider.lifetime + 60
        monkeypatch.setattr(time, "time", lambda: later)
        sent = await client.call_tool(alias(SMS), {"to": found.structured_content["phone"]})
    assert provider.grants[-2:] == ["authorization_code", "refresh_token"]
    assert (sent.structured_content, hub.pod.ran[-1]) == ({"status": "SENT"}, {"to": PHONE})


async def test_the_challenge_and_the_metadata_come_from_the_configuration(start):
    hub, provider = await start(Keycloak, hubUrl="https://hub.example.com")
    elsewhere = {"Host": "localhost:1", "X-Forwarded-Host": "other.example"}
    for method, path, endpoint in [
        ("POST", "/mcp", "/mcp"),
        ("POST", "/mcp/custom/claim", "/mcp/custom/claim"),
        ("GET", "/mcp/sse/claim", "/mcp/sse/claim"),
        ("POST", "/mcp/sse/claim/abc", "/mcp/sse/claim"),
        ("POST", '/mcp/custom/a"김', "/mcp"),
    ]:
        refused = await hub.http.request(method, path, headers=elsewhere)
        assert code_of(refused) == (401, "UNAUTHENTICATED")
        assert refused.headers["www-authenticate"] == (
            f'Bearer resource_metadata="https://hub.example.com{METADATA}{endpoint}",'
            ' scope="mcp:tools axhub"'
        )
        metadata = (await hub.http.get(METADATA + endpoint, headers=elsewhere)).json()
        assert metadata["resource"] == f"https://hub.example.com{endpoint}"
        assert metadata["authorization_servers"] == [provider.issuer]
        assert metadata["scopes_supported"] == ["mcp:tools", "axhub"]
    assert (await hub.http.get(f"{METADATA}/api/chat")).status_code == 404


async def test_without_oidc_nothing_is_published(start_hub):
    hub = await start_hub(publish=False)
    assert (await hub.http.post("/mcp")).headers["www-authenticate"] == "Bearer"
    assert (await hub.http.get(f"{METADATA}/mcp")).status_code == 404


async def test_only_a_persons_access_token_for_this_endpoint_gives_their_rights(start):
    hub, provider = await start(Keycloak)
    good = provider.access_claims("kim", MCP_CLIENT, ["mcp:tools", "axhub"])

    def token(**changes):
        return provider.signed(good | changes)

    narrow = token(aud=f"{hub.url}/mcp/custom/claim")
    assert (await ask(hub, token())).is_success
    assert (await ask(hub, narrow, "/mcp/custom/claim")).is_success
    for wrong in (
        narrow,
        token(aud="account"),
        token(aud="axhub"),
        token(aud=f"{hub.url}/mcp-other"),
        token(exp=int(time.time()) - 60),
        token(iat="now"),
        token(typ="ID"),
        token(nonce="n"),
        token(scope=""),
        token(clientHost="127.0.0.1"),
        token(preferred_username="service-account-bot"),
        token(idtyp="app"),
        token(client_id="kim"),
    ):
        refused = await ask(hub, wrong)
        assert code_of(refused) == (401, "TOKEN_INVALID")
        assert refused.headers["www-authenticate"].endswith('error="invalid_token"')
    # A client chooses its scopes, and must not shed a group whose rule denies a tool.
    for scope in ("axhub", "mcp:tools"):
        refused = await ask(hub, token(scope=scope))
        assert code_of(refused) == (403, "SCOPE_MISSING")
        assert refused.headers["www-authenticate"].endswith('error="insufficient_scope"')
    for path in ("/api/approvals", "/api/audit", "/mcp/api/v1/tools/list"):
        assert code_of(await hub.http.get(path, headers=bearer(token()))) == (401, "TOKEN_INVALID")
    assert code_of(await ask(hub, token(aud=[*good["aud"], "axhub-api"]))) == (403, "NO_RIGHTS")

    older = token(iat=int(time.time()) - 60)
    assert (await ask(hub, older)).is_success
    assert code_of(await ask(hub, token(groups=[]))) == (403, "NO_RIGHTS")
    assert code_of(await ask(hub, older)) == (401, "TOKEN_INVALID")


@pytest.mark.parametrize("kind", EXAMPLES)
async def test_the_providers_refuse_a_groups_scope(start, kind):
    hub, _ = await start(kind, scopes=["groups"])
    answer, _ = await authorise(hub, "kim")
    assert answer.keys() == {"error", "state"}


async def test_a_person_cannot_get_a_second_id_from_pairwise_subjects(start):
    hub, provider = await start(Entra, mcp={"audience": "another-app"})
    claims = provider.id_claims("kim", "another-app", []) | CLAIMS_OF_KIM[Entra] | {"scp": "tools"}
    refused = await ask(hub, provider.signed(claims))
    assert code_of(refused) == (401, "TOKEN_INVALID")
    assert "people.clientId" in refused.text


async def test_groups_that_were_left_out_are_explained_and_never_guessed(start):
    rules = [
        {"when": {"roles": "Counselor"}, "categoryKeys": ["claim"]},
        {"when": {"groups": "trainees"}, "toolsDeny": ["*.send"]},
    ]
    hub, provider = await start(Entra, rules=rules)
    (await finish(hub, *await authorise(hub, "kim"))).raise_for_status()
    good = provider.access_claims("kim", MCP_CLIENT, [f"{hub.url}/mcp/tools"])
    provider.set_claims("kim", CLAIMS_OF_KIM[Entra] | {"groups": ["trainees"] * 201})
    for refused in (
        await finish(hub, *await authorise(hub, "kim")),
        await ask(hub, provider.signed(good | {"hasgroups": True})),
        await ask(hub, provider.signed(good | {"_claim_names": {"groups": "src1"}})),
    ):
        assert code_of(refused) == (403, "GROUPS_OVERAGE")
        assert "app roles" in refused.text
    [signed_in], records = await hub.audit("session.started"), await hub.audit("session.refused")
    assert [(r["principal"], r["code"], "too many" in r["text"]) for r in records] == [
        (signed_in["principal"], "GROUPS_OVERAGE", True)
    ] * 3
    assert (await hub.audit("permission.changed", limit=500))[-1]["facts"]["after"] is None

    hub, provider = await start(Entra)
    no_rule_reads_groups = good | {"aud": HUB_APP, "hasgroups": True}
    assert (await ask(hub, provider.signed(no_rule_reads_groups))).is_success
