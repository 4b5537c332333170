"""LLM Shield Proxy with its default detectors and one virtual key, and all it can spare off."""

import secrets

from bench.compare.payloads import Hides
from bench.compare.processes import HOST, url_of
from bench.compare.stage import Stage, System

_OFF = (
    "ANONYMOUS_USAGE_TRACKING",
    "TELEMETRY_ENABLED",
    "ENABLE_FINOPS_METERING",
    "ENABLE_EXT_PROC",
    "ENABLE_TIER3_ONNX_NER",
    "ENABLE_RATE_LIMITING",
)


async def start_shield(stage: Stage) -> System:
    programs = await stage.install("shield")
    port, key = stage.processes.free_port(), f"sk-{secrets.token_hex(24)}"
    settings = {
        **dict.fromkeys(_OFF, "false"),
        "HOST": HOST,
        "LOG_LEVEL": "WARNING",
        "UPSTREAM_BASE_URL": stage.upstream,
        "UPSTREAM_API_KEY": "made-up",
        "VALID_VIRTUAL_KEYS": key,
    }
    options = ["--host", HOST, "--port", port, "--no-access-log", "--log-level", "warning"]
    command = [programs / "uvicorn", "llm_shield_proxy.api.main:app", *options]
    counted = {"server": await stage.processes.serve("shield", command, port, settings)}
    hides = Hides.RRN_AND_EMAIL
    return System("shield", url_of(port), counted, key, model="mock", hides=hides, restores=True)
