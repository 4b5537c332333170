"""Takes one value that the detector missed out of text that has been stored."""

from typing import Any, Protocol

from hub_core.errors import BadRequestError
from hub_core.masked import Masked, MaskedJson
from pii_gateway.documents import Leaf, rewrite
from pii_gateway.fields import Field
from pii_gateway.known import KnownValues
from pii_gateway.plausible import is_plausible
from pii_gateway.values import canonical

REDACTED = "[REDACTED]"


class Rewriter(Protocol):
    """Hides, in masked text, values that have become known since."""

    def known_only(self, text: Masked) -> Masked: ...

    def known_in(self, document: MaskedJson) -> MaskedJson: ...


class Redactor:
    """Finds the value in any usual spelling."""

    def __init__(self, kind: str, typed: str) -> None:
        value = canonical(kind, typed)
        self._known = KnownValues([(kind, value)])
        if not (is_plausible(kind, value) and self._known.find(typed)):
            raise BadRequestError("INVALID_REQUEST", f"value: it is not a whole {kind} value")

    def known_only(self, text: Masked) -> Masked:
        redacted: str = text
        for span in reversed(self._known.find(text)):
            redacted = redacted[: span.start] + REDACTED + redacted[span.end :]
        return Masked(redacted)

    def known_in(self, document: MaskedJson) -> MaskedJson:
        def redact(leaf: Leaf) -> Any:
            redacted = self.known_only(Masked(str(leaf.value)))
            return leaf.value if redacted == str(leaf.value) else redacted

        return MaskedJson(rewrite(document, Field.of({}), redact))
