"""Redis, for everything that is short-lived."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from hub_core.errors import StartupError, UnavailableError
from hub_core.logs import get_logger

log = get_logger("redis")


def connect_redis(url: str) -> Redis:
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=64,
            timeout=5,
            socket_timeout=5,
            socket_connect_timeout=2,
            # One more try replaces a pooled connection that a restart of Redis has broken.
            retry=Retry(NoBackoff(), 1, (RedisConnectionError,)),
        )
    except ValueError:
        raise StartupError("AXHUB_REDIS_URL must be a redis:// or rediss:// URL.") from None
    return Redis.from_pool(pool)


@contextmanager
def fail_closed(store: str) -> Iterator[None]:
    """Turns any Redis failure into a typed error, such as `VAULT_UNAVAILABLE`."""
    try:
        yield
    except (RedisError, OSError) as error:
        log.error("Redis failed", store=store, exc_info=error)
        raise UnavailableError(
            f"{store.upper()}_UNAVAILABLE", f"The {store} is unavailable: Redis does not answer."
        ) from None
