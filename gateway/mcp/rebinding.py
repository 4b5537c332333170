"""Keeps a page on another site from reaching the hub through a visitor's browser."""

from starlette.datastructures import Headers

from gateway.mcp.config import McpConfig, host_name, origin_of
from hub_core.errors import ForbiddenError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def check_host_and_origin(headers: Headers, config: McpConfig) -> None:
    host = headers.get("host", "").lower()
    name = host_name(host)
    if name not in _LOOPBACK and name not in config.mcp_allowed_hosts:
        raise ForbiddenError(
            "HOST_FORBIDDEN", "The Host header is not loopback or in AXHUB_MCP_ALLOWED_HOSTS."
        )
    for sent in headers.getlist("origin"):
        origin = origin_of(sent) or ""
        page = origin.partition("://")[2]
        is_local = name in _LOOPBACK and host_name(page) in _LOOPBACK
        if not (is_local or page == host or origin in config.mcp_allowed_origins):
            raise ForbiddenError(
                "ORIGIN_FORBIDDEN",
                "The Origin header is not the hub's own or in AXHUB_MCP_ALLOWED_ORIGINS.",
            )
