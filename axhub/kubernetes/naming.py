"""What a managed server's objects are called, and whose they are."""

import hashlib

from hub_core.wire import JsonObject

TOKEN_KEY = "token"


def object_name(server: str) -> str:
    """Of its Deployment, Service and token Secret. A Service's name may hold no dot."""
    if "." not in server:
        return f"mcp-{server}"
    return f"mcp-{server.replace('.', '-')}-{hashlib.sha256(server.encode()).hexdigest()[:6]}"


def owner_reference(resource: JsonObject) -> JsonObject:
    named = {key: resource["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": resource["apiVersion"], "kind": "MCPServer", "controller": True} | named


def is_owned(found: JsonObject, resource: JsonObject) -> bool:
    return any(
        owner["uid"] == resource["metadata"]["uid"] and owner.get("controller")
        for owner in found["metadata"].get("ownerReferences", ())
    )
