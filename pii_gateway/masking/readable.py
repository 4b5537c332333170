"""For an in-house model that may read health details: values going in, and tokens coming back."""

from collections.abc import Collection
from typing import Any

from hub_core.masked import Masked, MaskedJson
from hub_core.tokens import HEALTH_KINDS, TokenGrammar
from hub_core.wire import JsonObject
from pii_gateway.masking.display import is_shown_whole
from pii_gateway.masking.documents import Field, Leaf, rewrite
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Entries


class Readable:
    """Puts the values of some health kinds in place of their tokens. No store may get its output.

    It has the methods of a `KnownValueFilter`, so that whatever rewrites a message can apply it.
    """

    def __init__(self, kinds: Collection[str], held: Entries) -> None:
        self._grammar = TokenGrammar()
        self._values = {
            token: entry.value
            for token, entry in held.items()
            if entry.kind in kinds and is_shown_whole(entry.kind, entry.value)
        }

    def tokens_in(self, text: str) -> tuple[str, ...]:
        """Those that it would replace."""
        return tuple(t for t in dict.fromkeys(self._grammar.find(text)) if t in self._values)

    def known_only(self, text: Masked) -> Masked:
        return Masked(self._grammar.regex.sub(lambda t: self._values.get(t[0], t[0]), text))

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
            return masker.known_detail(value, field.kinds) or value
        return value if field.pins(value) else masker.health_only(value, kept=field.embeds)

    tokenised: JsonObject = rewrite(arguments, Field.of(schema), tokenise)
    return tokenised
