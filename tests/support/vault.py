"""What Redis shows of the vault to someone without its keys."""


async def stored_kinds(redis):
    """The kinds of the values that any conversation holds, by the tokens beside the ciphertexts."""
    batches = [await redis.hgetall(key) for key in await redis.keys("axhub:vault:*:values:*")]
    lists = [value for one in batches for name, value in one.items() if name.endswith(b":tokens")]
    return {token.rpartition("_")[0] for token in b" ".join(lists).decode().split()}
