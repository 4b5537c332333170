"""The one path of every tool call, whether it comes from chat, REST or MCP."""

from dataclasses import replace

from audit_log.events import Action
from audit_log.log import AuditLog
from gateway import checks
from gateway.calls import Outcome, Ruling, ToolCall
from gateway.catalogue import Offer
from gateway.dispatch import Dispatcher
from gateway.registry import Registry
from gateway.tool_group import ToolGroup
from gateway.tools import Tool
from hub_core.limits import Limits
from hub_core.masked import Masked
from hub_core.tasks import Tasks
from pii_gateway.arguments import Arguments, from_caller, from_model
from pii_gateway.fields import Field
from pii_gateway.masker import Masker
from pii_gateway.own_words import own_words
from pii_gateway.tokeniser import Tokeniser


class Gateway:
    def __init__(
        self,
        registry: Registry,
        tokeniser: Tokeniser,
        dispatcher: Dispatcher,
        audit: AuditLog,
        tasks: Tasks,
        limits: Limits,
    ) -> None:
        self._limits = limits
        self._registry = registry
        self._tokeniser = tokeniser
        self._dispatcher = dispatcher
        self._audit = audit
        self._tasks = tasks

    async def tools(self, group: ToolGroup, *, with_unavailable: bool = False) -> list[Tool]:
        catalogue = await self._registry.catalogue()
        return [
            offer.tool
            for offer, *_ in catalogue.offers.values()
            if group.includes(offer.tool.manifest) and (offer.origins or with_unavailable)
        ]

    async def call(self, call: ToolCall) -> Outcome:
        return await self.carry_out(await self.rule_on(call))

    async def rule_on(self, call: ToolCall) -> Ruling:
        catalogue = await self._registry.catalogue()
        name = catalogue.names_by_alias.get(call.name, call.name)
        offer = next(iter(catalogue.offers.get(name, ())), None)
        malformed = checks.well_formed(call.arguments, self._limits)
        if malformed:
            call = replace(call, arguments=None)
        masked = await self._tokeniser.run(call.scope, lambda masker: _mask(masker, call, offer))
        shown_name, arguments = masked.output
        verdicts = checks.Checklist()
        if verdicts.passes("registered", checks.registered(offer)) and offer:
            _ = (
                verdicts.passes("tool-group", checks.in_tool_group(call, offer))
                and verdicts.passes("available", checks.available(offer))
                and verdicts.passes("well-formed", malformed)
                and verdicts.passes("tokens", arguments.refusal)
                and verdicts.passes("schema", checks.fits_schema(offer, arguments))
            )
        return Ruling(
            call,
            shown_name,
            arguments,
            offer,
            tuple(verdicts.checks),
            verdicts.refusal,
            masked.held,
        )

    async def carry_out(self, ruling: Ruling) -> Outcome:
        """Once begun, a call finishes and is audited even if its caller has gone."""
        return await self._tasks.finish(self._carry_out(ruling))

    async def _carry_out(self, ruling: Ruling) -> Outcome:
        refusal = ruling.refusal
        event = ruling.event(Action.TOOL_DECISION, ruling.arguments.recorded, refusal)
        await self._audit.record(ruling.call.caller.attribution, event)
        if refusal or ruling.offer is None:
            return Outcome(ruling.decision, ruling.checks, ruling.held, error=refusal)
        return await self._dispatcher.run(ruling, ruling.offer)


def _mask(masker: Masker, call: ToolCall, offer: Offer | None) -> tuple[Masked, Arguments]:
    schema = offer.tool.inputs if offer else Field.of({})
    if call.typed is None:
        arguments = from_caller(masker, call.arguments or {}, schema)
    else:
        arguments = from_model(masker, call.arguments or {}, schema, call.typed)
    return own_words(offer.tool.name) if offer else masker.prose(call.name), arguments
