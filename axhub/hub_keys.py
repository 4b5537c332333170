"""The hub's secret keys: 256 random bits each, written as 64 hex digits."""

import re
import secrets
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from axhub.settings import Environment, split_commas


def new_secret() -> str:
    return secrets.token_hex(32)


def _decode(text: Any) -> bytes:
    if not isinstance(text, str) or not re.fullmatch("[0-9a-fA-F]{64}", text.strip()):
        raise ValueError("must be 64 hex digits; `axhub keys hub` makes them")
    return bytes.fromhex(text.strip())


Key = Annotated[bytes, BeforeValidator(_decode)]


class HubKeys(Environment):
    vault_keys: Annotated[tuple[Key, ...], NoDecode, BeforeValidator(split_commas)] = Field(
        min_length=1, repr=False
    )
    token_key: Key = Field(repr=False)
    reference_key: Key = Field(repr=False)
    gateway_secret: Key = Field(repr=False)
    audit_key: Key = Field(repr=False)

    @model_validator(mode="after")
    def _are_separate(self) -> Self:
        keys = [*self.vault_keys, *(key for _, key in self if isinstance(key, bytes))]
        if len(set(keys)) < len(keys):
            raise ValueError("each of the hub's keys must differ from the others")
        return self


class AuditAccess(Environment):
    """All that an auditor needs. They need not be given the other keys."""

    database_url: SecretStr | None = None
    audit_key: Key | None = Field(None, repr=False)
    reference_key: Key | None = Field(None, repr=False)
    """Only to export by a customer's RRN."""


def generate_keys() -> dict[str, str]:
    return {name: new_secret() for name in HubKeys.model_fields}
