"""Keyed digests that tell, across conversations, which calls are the same or about one thing."""

import json
import re
from dataclasses import dataclass, field

from gateway.call.tool_call import Authorization
from gateway.policy.approval import Overwrite
from gateway.registry.tools import Tool
from hub_core.tokens import Kind, TokenGrammar
from pii_gateway.detection.values import identity
from pii_gateway.vault.keys import keyed_digest


@dataclass(frozen=True)
class CallDigests:
    key: bytes = field(repr=False)
    grammar: TokenGrammar

    def of_call(self, authorization: Authorization, tool: Tool) -> str:
        """Equal when one requester asks one tool for the same thing, however it was spelt."""
        arguments = self._by_value(authorization, authorization.arguments.sent)
        return self._digest(
            "call",
            authorization.call.scope.principal,
            tool.digest,
            str(authorization.decider),
            arguments,
        )

    def of_target(self, authorization: Authorization, tool: Tool) -> str | None:
        """Digests the tool and its target: a customer, else a record, else personal values."""
        given, customer = authorization.arguments.sent, authorization.call.caller.principal.customer
        if named := [customer] if customer else authorization.ownership.named:
            return self._digest("target", tool.name, *sorted({one.reference for one in named}))
        personal = [name for name in given if tool.inputs.child(name).kinds]
        records = [name for name in given if tool.inputs.child(name).record]
        for names in (records, personal):
            if target := {name: given[name] for name in names if given[name] is not None}:
                return self._digest("target", tool.name, self._by_value(authorization, target))
        return None

    def of_overwrite(self, authorization: Authorization, tool: Tool) -> Overwrite | None:
        if not tool.manifest.hints.destructive:
            return None
        given = {name: v for name, v in authorization.arguments.sent.items() if v is not None}
        keys = {
            name: self._digest("record", self._by_value(authorization, value))
            for name, value in given.items()
            if tool.inputs.child(name).record
        }
        names = [name for name in given if Kind.RRN not in tool.inputs.child(name).kinds]
        return Overwrite(record=keys, fields=tuple(name for name in names if name not in keys))

    def _by_value(self, authorization: Authorization, arguments: object) -> str:
        """Replaces each token with a digest of its value, as tokens differ by conversation."""

        def value_of(token: re.Match[str]) -> str:
            entry = authorization.held.get(token[0])
            return self._digest("value", identity(entry.kind, entry.value)) if entry else token[0]

        text = json.dumps(arguments, sort_keys=True, ensure_ascii=False)
        return self.grammar.regex.sub(value_of, text)

    def _digest(self, *parts: str) -> str:
        return keyed_digest(self.key, "approval", *parts).hex()
