"""Base64 that spells an RRN, a mobile number, a card number or an email address."""

import base64
from collections.abc import Iterator

from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.rules.emails import find_emails
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.spans import SECRET

# Eleven digits take 15 characters. Base64 of text always has a capital letter.
_BASE64 = Guarded(
    r"(?<![A-Za-z0-9+/])(?=[a-z0-9+/]{0,24}[A-Z])([A-Za-z0-9+/]{15,4096})={0,2}",
    needs="[A-Z]",
    opens="[A-Za-z0-9+/]",
)


def find_encoded(context: Context) -> Iterator[Hit]:
    """A model reads base64. No tool could use a token for it, so it is dropped like a secret."""
    for run in _BASE64.scan(context.text):
        try:
            decoded = Context(base64.b64decode(run[1] + "==").decode(), "")
        except ValueError:
            continue
        if any(find_unmistakable(decoded)) or any(find_emails(decoded)):
            yield Hit(*run.span(), SECRET)
