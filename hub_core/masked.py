"""Types for text that holds tokens in place of personal data.

Only `pii_gateway` makes values of these types (a test holds that). The model adapter, the
conversation store and the audit log accept nothing else, so a leak is a type error.
"""

from typing import Any, NewType

from hub_core.wire import WireModel

Masked = NewType("Masked", str)
MaskedJson = NewType("MaskedJson", dict[str, Any])


class Problem(WireModel):
    """Why a tool call was blocked or failed, worded for the model to act on."""

    code: str
    message: Masked
