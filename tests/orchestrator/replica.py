"""A hub as a process of its own, over the stores of a test's hub. It prints its address."""

import sys
from pathlib import Path

from axhub.config_file import ConfigFile
from axhub.hub_keys import HubKeys
from axhub.settings import Settings
from axhub.wiring.process import run_hub
from hub_core.stores.redis import connect_redis
from hub_core.web.server import listen
from tests.support.hub import hub_config


def main(redis_url, database_url, folder):
    listener = listen("127.0.0.1", 0)

    async def announce(hub):
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)  # noqa: T201

    keys = HubKeys.model_validate_json(sys.stdin.readline())
    redis = connect_redis(redis_url)
    file = ConfigFile(None, b"", hub_config())
    run_hub(listener, Settings(), keys, file, redis, database_url, Path(folder), announce)


if __name__ == "__main__":
    main(*sys.argv[1:])
