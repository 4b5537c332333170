"""The API reference, drawn from the hub's OpenAPI document."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from hub_core.wire import JsonObject
from ui.pages import Pages

# The framework describes its own validation errors, which the hub replaces.
_UNUSED_SCHEMAS = ("HTTPValidationError", "ValidationError")


def api_docs_routes(pages: Pages) -> APIRouter:
    router = APIRouter()

    @router.get("/docs")
    async def page(request: Request) -> Response:
        document = request.app.openapi()
        described = document.get("components", {}).get("schemas", {})
        schemas = {name: one for name, one in described.items() if name not in _UNUSED_SCHEMAS}
        return pages.draw(request, "api_docs.html", groups=_by_tag(document), schemas=schemas)

    return router


def _by_tag(document: JsonObject) -> dict[str, list[JsonObject]]:
    groups = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            tag = operation.get("tags", ["other"])[0]
            groups[tag].append(operation | {"method": method.upper(), "path": path})
    return groups
