"""The echo pod's tools, and their pins."""

from contextlib import closing
from typing import Any

from axhub.migrations.schema import migrate
from bench.compare.servers.echo import LOOK_UP_TOOL, TEXT_SCHEMA
from gateway.registry.archive import ManifestArchive
from gateway.trust.registry import Pin, SqlTrustRegistry
from hub_core.manifest import ToolManifest
from hub_core.stores.database import Database

POD = "bench"
ECHO_TOOL = "bench.text.echo.get"
PHONE_TOOL = "bench.people.phone.check"
MARKED_ROWS_TOOL, UNMARKED_ROWS_TOOL = "bench.people.marked.list", "bench.people.unmarked.list"
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_NAME, _PHONE = _TEXT | {"x-pii": "PERSON"}, _TEXT | {"x-pii": "PHONE"}


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _manifest(
    name: str, schema: dict[str, Any], output: dict[str, Any] | None = None
) -> ToolManifest:
    return ToolManifest.model_validate(
        {
            "publisher": POD,
            "name": name,
            "version": "1",
            "title": name,
            "description": "Returns its arguments.",
            "categoryKey": POD,
            "routingType": "DIRECT",
            "permissions": ["bench:read"],
            "inputSchema": schema,
            "outputSchema": output or schema,
            "hints": {"readOnly": True},
            "customerRecords": name == LOOK_UP_TOOL,
        }
    )


def _rows_tool(name: str, row: dict[str, Any]) -> ToolManifest:
    rows = _object(rows={"type": "array", "items": row})
    return _manifest(name, _object(seed=_NUMBER, count=_NUMBER), rows)


def pod_tools(count: int) -> list[ToolManifest]:
    customer = _object(phone=_PHONE, proof=_NUMBER, name=_NAME, status=_TEXT)
    used = [
        _manifest(PHONE_TOOL, _object(phone=_PHONE)),
        _manifest(ECHO_TOOL, TEXT_SCHEMA),
        _manifest(LOOK_UP_TOOL, _object(phone=_PHONE), customer),
        _rows_tool(MARKED_ROWS_TOOL, _object(name=_NAME, phone=_PHONE)),
        _rows_tool(UNMARKED_ROWS_TOOL, _object(name=_TEXT, phone=_TEXT)),
    ]
    others = (f"bench.other.tool{at}.get" for at in range(count - len(used)))
    return [*used, *(_manifest(name, TEXT_SCHEMA) for name in others)]


async def trust(database_url: str, tools: list[ToolManifest]) -> None:
    """Stores what an admin's approvals would, before the hub starts."""
    with closing(Database(database_url)) as database:
        migrate(database)
        registry, archive = SqlTrustRegistry(database), ManifestArchive(database)
        for tool in tools:
            record = await registry.register(Pin.of(tool), 0)
            await registry.approve(POD, tool.name, tool.version, record.revision)
            await archive.keep(tool, is_bundled=False)
