"""What publishers and reviewers do with their own keys. Each step can be repeated."""

from gateway.trust.registry import Pin, TrustRecord, TrustRegistry, no_such_tool
from hub_core.errors import ConflictError, ForbiddenError


def _is_pinned(pin: Pin, record: TrustRecord | None) -> bool:
    return record is not None and dict(pin).items() <= dict(record).items()


async def register(registry: TrustRegistry, pin: Pin) -> TrustRecord:
    """Leaves the same pin alone, since registering it again would drop its approval."""
    record = await registry.get(pin.publisher, pin.name)
    if record and _is_pinned(pin, record):
        return record
    return await registry.register(pin, record.revision if record else 0)


async def approve(registry: TrustRegistry, reviewed: Pin) -> TrustRecord:
    record = await registry.get(reviewed.publisher, reviewed.name)
    if record is None:
        raise ConflictError("TOOL_NOT_REGISTERED", "Its publisher has not registered it.")
    if not _is_pinned(reviewed, record):
        raise ConflictError("STALE_REVIEW", "Its publisher has registered another manifest.")
    if record.approved:
        return record
    return await registry.approve(record.publisher, record.name, record.version, record.revision)


async def restore(registry: TrustRegistry, publisher: str, name: str, revision: int) -> TrustRecord:
    if (record := await registry.get(publisher, name)) is None:
        raise no_such_tool()
    return await registry.restore(publisher, name, record.version, revision)


async def seed(registry: TrustRegistry, pin: Pin, *, replace: bool) -> TrustRecord:
    """A publisher who is no approver only registers. A reviewer's run then approves."""
    record = await registry.get(pin.publisher, pin.name)
    if record and not _is_pinned(pin, record) and not replace:
        raise ConflictError("STALE_REVIEW", "Another manifest is pinned. --replace replaces it.")
    record = await register(registry, pin)
    try:
        return await approve(registry, pin)
    except ForbiddenError:
        return record
