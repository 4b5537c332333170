"""Each of the hub's HTTP clients trusts the authorities in SSL_CERT_FILE, and no stranger."""

import os
import ssl
import subprocess
import sys
import threading
import time
from contextlib import aclosing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gateway.auth.oidc.services import open_oidc
from gateway.config import OidcConfig
from hub_core import certificates
from hub_core.errors import HubError, StartupError
from hub_core.masked import masked
from hub_core.otlp import exporting
from hub_core.trace import Span
from orchestrator.model.config import ModelConfig
from orchestrator.model.interface import ModelError, ModelRequest, UserMessage
from orchestrator.model.llm import Llm
from pii_gateway.vault.keys import CustomerReferences
from tests.support.certificates import certificate
from tests.support.system import clean_environment

REQUEST = ModelRequest("Be brief.", [UserMessage(content=masked("hello"))], [])
SPAN = Span("test", "SERVER", "1" * 32, "1" * 16, None)


class Refusing(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests += 1
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_error(400)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authority")
    certificate(folder, "server", certificate(folder, "ca"))
    certificate(folder, "stranger")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.requests = f"https://127.0.0.1:{server.server_port}", 0
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def model(name):
    async def ask(url):
        async with aclosing(Llm(ModelConfig(name, "key", url, max_attempts=1))) as llm:
            with suppress(ModelError):
                await anext(llm.stream(REQUEST))

    return ask


async def identity_provider(url):
    agents = {"audience": "hub", "rules": [{"when": {"roles": "agent"}}]}
    config = OidcConfig.model_validate({"issuer": url, "agents": agents})
    references = CustomerReferences(b"key")
    async with open_oidc(config, None, references, b"key", None, time.time) as (_, tokens):
        with suppress(HubError):
            await tokens.provider.endpoints()


async def collector(url):
    async with exporting(url, "test") as export:
        export(SPAN)


async def pods_and_servers(url):
    """They are called through aiohttp, which reads the setting once, on import."""
    program = (
        "import aiohttp, asyncio, sys\n"
        "async def get():\n"
        "    async with aiohttp.ClientSession() as http:\n"
        "        await http.get(sys.argv[1])\n"
        "asyncio.run(get())"
    )
    subprocess.run([sys.executable, "-c", program, url], capture_output=True)


CLIENTS = {
    "in-house model": model("hosted_vllm/test"),
    "azure": model("azure/test"),
    "anthropic": model("anthropic/claude-sonnet-4-5"),
    "identity provider": identity_provider,
    "collector": collector,
    "pods and servers": pods_and_servers,
}


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_client_trusts_the_named_authority_alone(client, server, folder, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("hub_core.otlp._TIMEOUT_SECONDS", 0.5)
    for authority, is_reached in (("stranger", False), ("ca", True)):
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / f"{authority}.crt"))
        server.requests = 0
        await CLIENTS[client](server.url)
        assert bool(server.requests) is is_reached


@pytest.mark.parametrize("blank", ["", " ", os.devnull])
def test_a_blank_setting_counts_as_unset(blank, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", blank)
    certificates.unset_if_blank()
    assert "SSL_CERT_FILE" not in os.environ
    certificates.require_usable()


def test_the_command_can_unset_it_before_aiohttp_reads_it():
    program = "import sys, axhub.cli; sys.exit('aiohttp' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], env=clean_environment(), check=True)


def test_an_unusable_file_is_named(folder, monkeypatch):
    (folder / "empty").touch()
    causes = {"missing": "cannot be read", "empty": "no certificate", "ca.key": "no certificate"}
    for name, cause in causes.items():
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / name))
        certificates.unset_if_blank()
        with pytest.raises(StartupError, match=f"SSL_CERT_FILE: .*{name} .*{cause}"):
            certificates.require_usable()
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.crt"))
    certificates.require_usable()
