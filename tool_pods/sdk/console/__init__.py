"""The test console's page. A pod serves it to read, and `axhub up` serves it to run calls."""

from pathlib import Path

from fastapi import APIRouter, Response

from hub_core.errors import NotFoundError

PAGE_PATH = "/tool-test-console.html"
ASSETS_PATH = "/tool-test-console/"
HUB_PATH = "/console"

_STATIC = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


def page(moves_to: str | None = None) -> Response:
    headers = {
        "content-security-policy": _POLICY,
        "referrer-policy": "no-referrer",
        "cross-origin-opener-policy": "same-origin",
    }
    if moves_to:
        headers["refresh"] = f"0; url={moves_to}"
    return Response((_STATIC / "page.html").read_bytes(), 200, headers, "text/html")


def asset_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    assets = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    @router.get(ASSETS_PATH + "{name}")
    def asset(name: str) -> Response:
        if name not in assets:
            raise NotFoundError("NOT_FOUND", "The console has no such file.")
        return Response(assets[name].read_bytes(), media_type=_TYPES[assets[name].suffix])

    return router
