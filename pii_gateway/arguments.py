"""The restoring rules: which tokens in a tool call may become values again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hub_core.masked import Masked, MaskedJson, Problem
from hub_core.tokens import Kind, kind_of
from hub_core.wire import JsonObject
from pii_gateway.documents import Leaf, leaves, rewrite
from pii_gateway.entries import Entry, Origin
from pii_gateway.fields import Field
from pii_gateway.known import appears_in
from pii_gateway.masker import DROPPED, Masker
from pii_gateway.own_words import problem
from pii_gateway.plausible import is_plausible
from pii_gateway.values import canonical


@dataclass(frozen=True)
class Arguments:
    sent: JsonObject = field(repr=False)
    """For the tool. A model's prose stands here as it was written, so this is never recorded."""
    recorded: MaskedJson
    refusal: Problem | None = None
    tokens: tuple[str, ...] = ()
    as_typed: tuple[str, ...] = ()
    caught_a_miss: bool = False
    """The model passed on a value that the caller typed and the detector had missed."""


def from_caller(masker: Masker, arguments: JsonObject, schema: Field) -> Arguments:
    """A direct call: the caller typed all of it."""
    masked = masker.document(arguments, schema, Origin.USER, Origin.USER)
    return _Inspection(masker).conclude(masked, masked, schema)


def from_model(
    masker: Masker, arguments: JsonObject, schema: Field, typed: Sequence[Masked]
) -> Arguments:
    """`typed` is what the caller has written in this conversation, as the model saw it."""
    inspection = _Inspection(masker)
    sent = rewrite(arguments, schema, lambda leaf: inspection.admit_literal(leaf, typed))
    recorded = masker.document(sent, schema, Origin.TEXT, Origin.TEXT)
    return inspection.conclude(sent, recorded, schema)


class _Inspection:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._refusals: list[Problem] = []
        self._tokens: dict[str, None] = {}
        self._as_typed: list[str] = []
        self._caught_a_miss = False

    def admit_literal(self, leaf: Leaf, typed: Sequence[Masked]) -> Any:
        if not leaf.field.kinds:
            return leaf.value
        text = str(leaf.value).strip()
        if not text or self._masker.grammar.is_token(text):
            return text
        kind = self._masker.kind_for(leaf)
        value = canonical(kind, text)
        is_value = is_plausible(kind, value) and not self._masker.grammar.find(text)
        if is_value and (token := self._typed_token(kind, value)):
            return token
        if is_value and any(appears_in(kind, value, message) for message in typed):
            self._caught_a_miss = True
            return self._masker.value(kind, text, Origin.USER)
        self._refuse(
            "VALUE_NOT_FROM_USER",
            f"`{leaf.path}` takes exactly one {kind} token, and this is not a value that the user "
            f"gave. Use a token from the conversation, or ask the user for the {kind} value.",
        )
        return DROPPED

    def conclude(self, sent: JsonObject, recorded: MaskedJson, schema: Field) -> Arguments:
        for leaf in leaves(sent, schema):
            for token in self._masker.grammar.find(str(leaf.value)):
                self._inspect(token, leaf)
        return Arguments(
            sent=sent,
            recorded=recorded,
            refusal=next(iter(self._refusals), None),
            tokens=tuple(self._tokens),
            as_typed=tuple(self._as_typed),
            caught_a_miss=self._caught_a_miss,
        )

    def _typed_token(self, kind: str, value: str) -> str | None:
        """A miss that has since been masked is gone from the history, but the caller typed it."""
        for token, entry in self._masker.held.items():
            if entry.kind == kind and Origin.USER in entry.sightings and entry.value == value:
                return token
        return None

    def _inspect(self, token: str, leaf: Leaf) -> None:
        entry, kind = self._masker.held.get(token), kind_of(token)
        allowed = sorted({*leaf.field.kinds, *leaf.field.embeds})
        if entry is None:
            # Expired, miscopied and foreign tokens read alike, so none reveals that it exists.
            self._refuse(
                "TOKEN_EXPIRED",
                f"{token} has expired or is not from this conversation. "
                f"Ask the user to type the {kind} value again.",
            )
        elif not allowed and not self._fits_as_false_alarm(entry, leaf):
            self._refuse(
                "FIELD_NOT_GRANTED",
                f"`{leaf.path}` may not receive personal data. Call again without {token} there.",
            )
        elif allowed and kind not in allowed:
            self._refuse(
                "TOKEN_WRONG_KIND",
                f"`{leaf.path}` may hold {' or '.join(allowed)}, but {token} is {kind}. "
                "Leave it out, or ask the user for the right value.",
            )
        elif kind in leaf.field.embeds and not is_plausible(kind, entry.value):
            # Or any text could be sent under a mask that hides it from whoever approves.
            self._refuse("TOKEN_WRONG_KIND", f"{token} does not hold a usable {kind} value.")
        elif not entry.is_restorable:
            self._refuse(
                "TOKEN_UNTRUSTED_ORIGIN",
                f"{token} came only from free text, such as a memo, so no tool may use it. "
                f"Ask the user to type the {kind} value themselves.",
            )
        else:
            self._tokens[token] = None

    def _fits_as_false_alarm(self, entry: Entry, leaf: Leaf) -> bool:
        """A contract number, say, that was masked only because it is a long run of digits."""
        if entry.kind != Kind.ACCOUNT or entry.typed_guess is None or leaf.value != entry.token:
            return False
        if leaf.field.pins(entry.value):
            return True
        if leaf.field.pins(entry.typed_guess):
            self._as_typed.append(entry.token)
            return True
        return False

    def _refuse(self, code: str, message: str) -> None:
        self._refusals.append(problem(code, message))
