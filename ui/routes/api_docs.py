"""The API reference, drawn from the hub's OpenAPI document."""

from fastapi import APIRouter, Request, Response

from hub_core.wire import JsonObject
from ui.pages import Pages


def api_docs_routes(pages: Pages) -> APIRouter:
    router = APIRouter()

    @router.get("/docs")
    async def page(request: Request) -> Response:
        document = request.app.openapi()
        return pages.draw(
            request,
            "api_docs.html",
            groups=_by_tag(document),
            about={tag["name"]: tag["description"] for tag in document["tags"]},
            schemas=document["components"]["schemas"],
            common=document["components"]["parameters"].values(),
        )

    return router


def _by_tag(document: JsonObject) -> dict[str, list[JsonObject]]:
    groups: dict[str, list[JsonObject]] = {tag["name"]: [] for tag in document["tags"]}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            own = [one for one in operation["parameters"] if "$ref" not in one]
            shown = operation | {"method": method.upper(), "path": path, "parameters": own}
            groups.setdefault(operation["tags"][0], []).append(shown)
    return groups
