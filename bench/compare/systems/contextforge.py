"""IBM ContextForge on SQLite, with authentication on and all that it can spare off."""

import re
import secrets
import time
from pathlib import Path

import certifi
from joserfc import jwt
from joserfc.jwk import OctKey

from bench.compare.processes import HOST, url_of
from bench.compare.stage import Stage, System

_ADMIN = "admin@example.com"
_OFF = (
    "ENABLE_METRICS",
    "DB_METRICS_RECORDING_ENABLED",
    "METRICS_AGGREGATION_ENABLED",
    "METRICS_ROLLUP_ENABLED",
    "PERFORMANCE_TRACKING_ENABLED",
    "TOKEN_USAGE_LOGGING_ENABLED",
    "STRUCTURED_LOGGING_ENABLED",
    "OBSERVABILITY_ENABLED",
    "OTEL_ENABLE_OBSERVABILITY",
    "CPEX_CONTROL_TELEMETRY_ENABLED",
    "MCPGATEWAY_CATALOG_ENABLED",
    "MCPGATEWAY_A2A_ENABLED",
    "LLMCHAT_ENABLED",
    "PLUGINS_ENABLED",
    "COMPRESSION_ENABLED",
    "RATE_LIMITING_ENABLED",
)
_SECRETS = (
    "JWT_SECRET_KEY",
    "AUTH_ENCRYPTION_SECRET",
    "BASIC_AUTH_PASSWORD",
    "PLATFORM_ADMIN_PASSWORD",
    "DEFAULT_USER_PASSWORD",
)


def _one_certificate(folder: Path) -> str:
    """Each HTTP client that it builds loads the whole CA bundle."""
    bundle, path = Path(certifi.where()).read_text("utf-8"), folder / "one-certificate.pem"
    path.write_text(re.findall(r"-----BEGIN.+?END CERTIFICATE-----\n", bundle, re.S)[0])
    return str(path)


def _token(secret: str) -> str:
    claims = {
        "sub": _ADMIN,
        "iss": "mcpgateway",
        "aud": "mcpgateway-api",
        "jti": secrets.token_hex(16),
        "exp": int(time.time()) + 24 * 60 * 60,
        "is_admin": True,
        "teams": None,
    }
    return jwt.encode({"alg": "HS256"}, claims, OctKey.import_key(secret))


async def start_contextforge(stage: Stage) -> System:
    programs = await stage.install("contextforge")
    port, folder = stage.processes.free_port(), stage.processes.folder
    settings = {
        **dict.fromkeys(_OFF, "false"),
        **{name: f"{secrets.token_urlsafe(32)}aZ9!" for name in _SECRETS},
        "HOST": HOST,
        "PORT": str(port),
        "DATABASE_URL": f"sqlite:///{folder / 'contextforge.db'}",
        "CACHE_TYPE": "memory",
        "PLATFORM_ADMIN_EMAIL": _ADMIN,
        "USE_STATEFUL_SESSIONS": "true",
        "SSL_CERT_FILE": _one_certificate(folder),
        # The echo server is on loopback.
        "SSRF_ALLOW_LOCALHOST": "true",
    }
    options = ["--host", HOST, "--port", port, "--no-access-log", "--log-level", "warning"]
    command = [programs / "uvicorn", "mcpgateway.main:app", *options]
    server = await stage.processes.serve("contextforge", command, port, settings)
    url, key = url_of(port), _token(settings["JWT_SECRET_KEY"])
    upstream = {"name": "up", "url": f"{stage.upstream}/mcp", "transport": "STREAMABLEHTTP"}
    await stage.ask("POST", f"{url}/gateways", key, upstream)
    return System("contextforge", url, {"server": server}, key, "/mcp/", echo_tool="up-echo")
