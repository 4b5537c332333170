"""The settings of the on-chain registry. Reading them needs no chain library."""

from pathlib import Path

from pydantic import BaseModel, PositiveFloat, SecretStr


class ChainConfig(BaseModel):
    chain_deployment: Path | None = None
    chain_rpc_url: SecretStr | None = None
    chain_private_key: SecretStr | None = None
    chain_private_key_file: Path | None = None
    chain_read_seconds: PositiveFloat = 3
    chain_write_seconds: PositiveFloat = 60

    @property
    def wants_chain(self) -> bool:
        """Any one counts, so that a hub with half its settings does not use its database."""
        key = self.chain_private_key or self.chain_private_key_file
        return bool(self.chain_deployment or self.chain_rpc_url or key)
