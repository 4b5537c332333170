"""Checks a call with its real values first, so that nobody approves it blind or in vain."""

from dataclasses import dataclass, replace
from typing import Any

from gateway.call.checks import NOT_OWN_RECORD, belongs_to_caller
from gateway.call.errors import failure_of
from gateway.call.sender import Sender
from gateway.call.tool_call import Authorization
from gateway.customers.service import CustomerService, Report
from gateway.registry.catalogue import Upstream
from gateway.registry.tools import Tool
from gateway.upstream.pod_client import PodError
from hub_core.decision import Check
from hub_core.masked import MaskedJson, Problem, problem
from hub_core.pod_protocol import CheckReply
from hub_core.tokens import TokenGrammar
from pii_gateway.masking.documents import Leaf, rewrite
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Origin
from pii_gateway.vault.grants import released


@dataclass(frozen=True)
class Precheck:
    sender: Sender
    masking: MaskingService
    customers: CustomerService
    grammar: TokenGrammar

    async def check(self, authorization: Authorization, upstream: Upstream) -> Authorization:
        """Returns the REVIEW with these checks added, or a BLOCK if one of them fails."""
        # The schema comes first: checking it releases no value, and not every pod checks calls.
        authorization = _with_check(
            authorization, "real-schema", self._schema_violation(authorization, upstream)
        )
        if (
            authorization.refusal
            or (answer := await self.sender.check(authorization, upstream)) is None
        ):
            return authorization
        if isinstance(answer, PodError):
            unsent = PodError(answer.code, answer.message, may_have_run=False)
            return _with_check(authorization, "pod-check", failure_of(upstream.tool, unsent))
        scope, subjects = authorization.call.scope, self.customers.subjects_of(answer)
        if _would_tell_of_another(authorization, upstream.tool, answer, subjects):
            # The log must file the attempt under the owner, of whom the caller learns nothing.
            filed = replace(authorization, links=tuple((authorization.item, s) for s in subjects))
            return _with_check(filed, "own-records", NOT_OWN_RECORD)
        if error := answer.error:
            message = (await self.masking.run(scope, lambda m: m.prose(error.message))).output
            return _with_check(
                authorization, "pod-check", Problem(code=error.code, message=message)
            )
        return await self._described(
            _with_check(authorization, "pod-check", None), upstream.tool, answer, subjects
        )

    async def _described(
        self,
        authorization: Authorization,
        tool: Tool,
        answer: CheckReply,
        subjects: tuple[str, ...],
    ) -> Authorization:
        """Adds whose record the call would change, and what it holds now."""
        scope, given = authorization.call.scope, authorization.arguments.sent
        described = (answer.accepted.current if answer.accepted else None) or {}
        # Only the marks of the call's own arguments are pinned, so nothing else is taken.
        current = {name: value for name, value in described.items() if given.get(name) is not None}
        if not (subjects or current):
            return authorization

        def mask(masker: ConversationMasker) -> tuple[MaskedJson, Report]:
            customers = self.customers.tokenise(masker, answer)
            # An old value is there to be shown. The requester has not been given it for any use.
            before = masker.document(current, tool.inputs, Origin.TEXT, Origin.TEXT)
            documents = [(before, tool.inputs)]
            return before, self.customers.report(subjects, customers, documents, masker.held)

        masked = await self.masking.run(scope, mask)
        before, report = masked.output
        learnt = await self.customers.learn(scope, report, masked.held, visit=0)
        return replace(
            authorization,
            held=masked.held,
            ownership=authorization.ownership.described(subjects, learnt.customers),
            before=before or None,
            links=learnt.links,
        )

    def _schema_violation(self, authorization: Authorization, upstream: Upstream) -> Problem | None:
        arguments = authorization.arguments
        values = released(
            (authorization.held[token] for token in arguments.tokens), arguments.as_typed
        )

        def restore(leaf: Leaf) -> Any:
            if not isinstance(leaf.value, str):
                return leaf.value
            return self.grammar.replace(leaf.value, values)

        real = rewrite(arguments.sent, upstream.tool.inputs, restore)
        if violation := upstream.tool.real_argument_violation(real):
            return problem("INVALID_ARGUMENTS", "The arguments do not fit: {}.", violation)
        return None


def _would_tell_of_another(
    authorization: Authorization, tool: Tool, answer: CheckReply, subjects: tuple[str, ...]
) -> bool:
    """A check that has read no record says nothing of one, and so needs no subject."""
    has_read = answer.accepted.current if answer.accepted else authorization.ownership.records
    principal = authorization.call.caller.principal
    return bool(subjects or has_read) and not belongs_to_caller(
        principal, tool, answer.error, subjects
    )


def _with_check(authorization: Authorization, name: str, refusal: Problem | None) -> Authorization:
    *passed, review = authorization.checks
    checks = (*passed, Check.of(name, refusal))
    if refusal:
        return replace(authorization, checks=checks, refusal=refusal, decider=None)
    return replace(authorization, checks=(*checks, review))
