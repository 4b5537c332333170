"""LiteLLM's proxy with a master key and no database, alone or with its Presidio guardrail."""

import json
import secrets

import psutil

from bench.compare.payloads import Hides
from bench.compare.processes import HOST, url_of
from bench.compare.stage import SERVERS, Stage, System

_BUNDLED = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
_SETTINGS = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    **{f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED},
}


async def _serve(stage: Stage, name: str, **sections: object) -> tuple[str, str, psutil.Process]:
    programs = await stage.install("litellm")
    port, key = stage.processes.free_port(), f"sk-{secrets.token_hex(24)}"
    model = {"model": "openai/mock", "api_base": f"{stage.upstream}/v1", "api_key": "made-up"}
    config = {
        "model_list": [{"model_name": "mock", "litellm_params": model}],
        "general_settings": {"master_key": key, "disable_spend_logs": True},
        "litellm_settings": {"disable_hf_tokenizer_download": True},
        **sections,
    }
    (file := stage.processes.folder / f"{name}.yaml").write_text(json.dumps(config))
    command = [programs / "litellm", "--config", file, "--host", HOST, "--port", port]
    return url_of(port), key, await stage.processes.serve(name, command, port, _SETTINGS)


async def start_litellm(stage: Stage) -> System:
    upstream = {"url": f"{stage.upstream}/mcp", "transport": "http"}
    url, key, server = await _serve(stage, "litellm", mcp_servers={"up": upstream})
    return System("litellm", url, {"server": server}, key, "/mcp/", "up-echo", "mock")


async def start_guarded(stage: Stage, name: str, scope: str) -> System:
    """The guardrail's default scope, `both`, holds the answer back in order to scan it."""
    programs, port = await stage.install("presidio"), stage.processes.free_port()
    command = [programs / "python", SERVERS / "presidio_api.py", port]
    presidio = await stage.processes.serve(f"{name}-analyzer", command, port)
    guardrail = {
        "guardrail": "presidio",
        "mode": "pre_call",
        "default_on": True,
        "presidio_language": "ko",
        "presidio_filter_scope": scope,
        "presidio_analyzer_api_base": url_of(port),
        "presidio_anonymizer_api_base": url_of(port),
    }
    guardrails = [{"guardrail_name": "pii", "litellm_params": guardrail}]
    url, key, server = await _serve(stage, name, guardrails=guardrails)
    counted = {"server": server, "presidio": presidio}
    return System(name, url, counted, key, model="mock", hides=Hides.RRN_AND_EMAIL)
