"""The decorators that make a class a tool group, and its methods tools."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import ValidationError

from hub_core.errors import describe_invalid
from hub_core.manifest import Hints, RoutingType, ToolManifest
from hub_core.tokens import TokenGrammar
from tool_pods.sdk.call import Call
from tool_pods.sdk.dto import Dto
from tool_pods.sdk.errors import DeclarationError
from tool_pods.sdk.schemas import Shape, schema_of

_DECLARED = "__axhub_declared__"

GroupT = TypeVar("GroupT", bound=type)
UseCaseT = TypeVar("UseCaseT", bound=Callable[[Any, Any, Call], Awaitable[Dto]])
T = TypeVar("T")


def tool_group(*, routing: RoutingType, category_key: str) -> Callable[[GroupT], GroupT]:
    """Marks a class whose tools share a routing type and a categoryKey."""
    return _declaring(routing_type=routing, category_key=category_key)


def tool(
    name: str,
    *,
    title: str,
    description: str,
    permissions: Sequence[str],
    examples: Sequence[str] = (),
    interface_id: str | None = None,
    version: str = "1.0.0",
    register: bool = True,
    visible: bool = True,
    requires_approval: bool = False,
    customer_records: bool = True,
    read_only: bool = False,
    destructive: bool = False,
    idempotent: bool = False,
) -> Callable[[UseCaseT], UseCaseT]:
    """Marks `async def method(self, query: InputDto, call: Call) -> OutputDto` as a tool.

    A tool counts as a write unless it says `read_only=True`.
    """
    return _declaring(
        name=name,
        title=title,
        description=description,
        permissions=permissions,
        examples=examples,
        interface_id=interface_id,
        version=version,
        register=register,
        visible=visible,
        requires_approval=requires_approval,
        customer_records=customer_records,
        hints=Hints(read_only=read_only, destructive=destructive, idempotent=idempotent),
    )


def is_tool_group(candidate: object) -> bool:
    return isinstance(candidate, type) and hasattr(candidate, _DECLARED)


def _declaring(**manifest_fields: Any) -> Callable[[T], T]:
    def mark(target: T) -> T:
        setattr(target, _DECLARED, manifest_fields)
        return target

    return mark


@dataclass(frozen=True, slots=True)
class Tool:
    manifest: ToolManifest
    manifest_hash: str
    use_case: Callable[[Dto, Call], Awaitable[Dto]]
    input: Shape[Dto]
    output: Shape[Dto]
    grammar: TokenGrammar


def tools_of(group: type, publisher: str) -> Iterator[Tool]:
    if not is_tool_group(group):
        raise DeclarationError(f"{group.__qualname__} needs the @tool_group decorator.")
    shared = getattr(group, _DECLARED) | {"publisher": publisher}
    for _, method in inspect.getmembers(group(), inspect.ismethod):
        if hasattr(method, _DECLARED):
            yield _build(method, shared | getattr(method, _DECLARED))


def _build(method: Callable[..., Any], fields: dict[str, Any]) -> Tool:
    takes, gives = _dtos_of(method)
    input_shape = Shape(takes, schema_of(takes, "validation"))
    output_shape = Shape(gives, schema_of(gives, "serialization"))
    schemas = {"input_schema": input_shape.schema, "output_schema": output_shape.schema}
    try:
        manifest = ToolManifest.model_validate(fields | schemas)
    except ValidationError as error:
        raise DeclarationError(f"{method.__qualname__}: {describe_invalid(error)}") from None
    grammar = TokenGrammar(input_shape.kinds())
    return Tool(manifest, manifest.digest(), method, input_shape, output_shape, grammar)


def _dtos_of(method: Callable[..., Any]) -> tuple[type[Dto], type[Dto]]:
    hints = get_type_hints(method)
    types = [hints.get(name) for name in (*inspect.signature(method).parameters, "return")]
    match types:
        case [type() as takes, call, type() as gives] if (
            inspect.iscoroutinefunction(method)
            and call is Call
            and issubclass(takes, Dto)
            and issubclass(gives, Dto)
        ):
            return takes, gives
    form = "async def method(self, query: InputDto, call: Call) -> OutputDto"
    raise DeclarationError(f"{method.__qualname__} must have the form `{form}`.")
