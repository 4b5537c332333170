"""For an in-house model that may read health details: values going in, and tokens coming back."""

from collections.abc import Collection
from typing import Any

from hub_core.masked import Masked, MaskedJson
from hub_core.tokens import HEALTH_KINDS, TokenGrammar
from hub_core.wire import JsonObject
from pii_gateway.detection.spans import Span
from pii_gateway.detection.values import identity
from pii_gateway.masking.display import is_shown_whole
from pii_gateway.masking.documents import Field, Leaf, rewrite
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Entries, Origin


class Readable:
    """Puts the values of some health kinds in place of their tokens. No store may get its output.

    It has the methods of a `KnownValueFilter`, so that whatever rewrites a message can apply it.
    """

    def __init__(self, kinds: Collection[str], held: Entries) -> None:
        self._grammar = TokenGrammar()
        self._kinds = kinds
        self._held = held

    def tokens_in(self, text: str) -> tuple[str, ...]:
        """Those that it would replace."""
        return tuple(self._values_in(text))

    def known_only(self, text: Masked) -> Masked:
        return Masked(self._grammar.replace(text, self._values_in(text)))

    def _values_in(self, text: str) -> dict[str, str]:
        entries = filter(None, map(self._held.get, self._grammar.find(text)))
        return {
            entry.token: entry.value
            for entry in entries
            if entry.kind in self._kinds and is_shown_whole(entry.kind, entry.value)
        }

    def known_in(self, document: MaskedJson) -> MaskedJson:
        def restore(leaf: Leaf) -> Any:
            return (
                self.known_only(Masked(leaf.value)) if isinstance(leaf.value, str) else leaf.value
            )

        return MaskedJson(rewrite(document, Field.of({}), restore))


def with_health_tokens(
    masker: ConversationMasker, arguments: JsonObject, schema: JsonObject
) -> JsonObject:
    """The arguments of a model that has read health details, with tokens for those again.

    The gateway then decides which field may have them, as it does for any other model.
    """

    def tokenise(leaf: Leaf) -> Any:
        field, value = leaf.field, leaf.value
        is_other_kind = field.kinds and HEALTH_KINDS.isdisjoint(field.kinds)
        if not isinstance(value, str) or is_other_kind or field.is_constant(value):
            return value
        if field.kinds:
            return _known_detail(masker, value, field.kinds) or value

        def is_masked(span: Span) -> bool:
            """A detail that the field may embed stays, unless the caller or a record gave it."""
            is_known = _known_detail(masker, span.value, [span.kind])
            return bool(is_known) or span.kind not in field.embeds

        return value if field.pins(value) else masker.some_of(value, HEALTH_KINDS, is_masked)

    tokenised: JsonObject = rewrite(arguments, Field.of(schema), tokenise)
    return tokenised


def _known_detail(masker: ConversationMasker, text: str, kinds: Collection[str]) -> str | None:
    """The token for a health detail that the caller, a record or a file gave, or for words of one.

    A model that has read 갑상선암 수술 may well look up 갑상선암.
    """
    openings = tuple(HEALTH_KINDS.intersection(kinds))
    details = [masker.held[token] for token in masker.held if token.startswith(openings)]
    given = (entry for entry in details if entry.is_restorable or entry.is_unconfirmed)
    for entry in sorted(given, key=lambda entry: entry.is_unconfirmed):
        if entry.kind in kinds and entry.kind in HEALTH_KINDS:
            wanted = identity(entry.kind, text)
            if wanted and wanted in identity(entry.kind, entry.value):
                origin = next(origin for origin in Origin if origin in entry.sightings)
                token = masker.token_of(entry.kind, text)
                is_held = token in masker.held and masker.held[token].is_restorable
                return token if is_held else masker.value(entry.kind, text, origin)
    return None
