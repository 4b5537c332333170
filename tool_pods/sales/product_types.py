"""The kinds of product, as the agent and the legacy system each write them."""

from collections.abc import Mapping
from typing import Literal

from tool_pods.fields import legend

ProductType = Literal["WHOLE_LIFE", "TERM", "CANCER", "HEALTH"]
TypeLabel = Literal["종신보험", "정기보험", "암보험", "건강보험"]
TypeCode = Literal["1", "2", "3", "4"]

TYPES: Mapping[TypeCode, tuple[ProductType, TypeLabel]] = {
    "1": ("WHOLE_LIFE", "종신보험"),
    "2": ("TERM", "정기보험"),
    "3": ("CANCER", "암보험"),
    "4": ("HEALTH", "건강보험"),
}
TYPE_CODES: Mapping[ProductType, TypeCode] = {kind: code for code, (kind, _) in TYPES.items()}
TYPE_LEGEND = legend(TYPES.values())
