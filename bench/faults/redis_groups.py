"""The run's two kinds of Redis, each with a replica for every primary."""

from contextlib import suppress
from typing import Any

from redis import RedisError

from tests.support.programs import RedisServer, free_port, wait_until
from tests.support.redis_groups import HOST, Cluster, SentinelGroup

# Nodes are this patient except during a fault, so that a stall causes no failover.
_NODE_TIMEOUT_MS, _HASTY_TIMEOUT_MS = 60_000, 2000
_REPLICATION = {"repl-diskless-sync-delay": 0, "repl-diskless-load": "swapdb"}


class Sentinels(SentinelGroup):
    def primaries(self) -> list[RedisServer]:
        return [self.roles()[0]]


class ReplicatedCluster(Cluster):
    """Three shards, each a primary and a replica."""

    def _form(self) -> None:
        super()._form()
        self.shards = [(node, self._replica_of(node)) for node in self.nodes]
        self.nodes = [node for shard in self.shards for node in shard]
        self._configure()
        self._wait_until_whole()

    def primaries(self) -> list[RedisServer]:
        return [_roles(shard)[0] for shard in self.shards]

    def kill_primary(self, shard: int) -> None:
        """It comes back empty, once its replica has taken over."""
        old, new = _roles(self.shards[shard])
        self._configure(_HASTY_TIMEOUT_MS)
        old.stop()
        wait_until(lambda: _is_primary(new), "the replica is promoted")
        old.start()
        self._configure()
        self._wait_until_whole()

    def fail_over(self, shard: int) -> None:
        """A node may stand for election only once in four node timeouts.

        Sooner, it promotes itself on its old votes, and is at once demoted again. So the timeout
        is shortened, and only a new epoch counts as a failover.
        """
        _, new = _roles(self.shards[shard])
        self._configure(_HASTY_TIMEOUT_MS)
        before = _epoch(new)

        def is_elected() -> bool:
            return _is_primary(new) and _epoch(new) > before

        def has_moved() -> bool:
            with suppress(RedisError, AssertionError):
                new.client.execute_command("CLUSTER", "FAILOVER")
                wait_until(is_elected, "this attempt succeeds", 6)
            return is_elected()

        wait_until(has_moved, "the replica is promoted")
        self._configure()
        self._wait_until_whole()

    def _replica_of(self, primary: RedisServer) -> RedisServer:
        bus, name = str(free_port()), primary.client.execute_command("CLUSTER", "MYID").decode()
        options = ("--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")
        replica = self._start(f"node-{bus}", *options, "--cluster-port", bus)
        for node in (primary, replica):
            for setting in _REPLICATION.items():
                node.client.config_set(*setting)
        for node in self.nodes:
            node.client.execute_command("CLUSTER", "MEET", HOST, replica.port, bus)

        def follows() -> Any:
            with suppress(RedisError):
                return replica.client.execute_command("CLUSTER", "REPLICATE", name)

        wait_until(follows, "the replica knows its primary")
        return replica

    def _configure(self, node_timeout_ms: int = _NODE_TIMEOUT_MS) -> None:
        for node in self.nodes:
            for setting in (*_REPLICATION.items(), ("cluster-node-timeout", node_timeout_ms)):
                node.client.config_set(*setting)

    def _wait_until_whole(self) -> None:
        def is_in_step(shard: tuple[RedisServer, RedisServer]) -> bool:
            links = [node.client.info("replication").get("master_link_status") for node in shard]
            return set(links) == {None, "up"}

        def knows_all_roles(node: RedisServer) -> bool:
            flags = [peer["flags"] for peer in node.client.cluster("NODES").values()]
            return sum("slave" in one for one in flags) == len(self.shards)

        def is_whole() -> bool:
            with suppress(RedisError):
                return all(map(is_in_step, self.shards)) and all(map(knows_all_roles, self.nodes))
            return False

        wait_until(is_whole, "each primary has its replica")
        self.settle()


def _is_primary(node: RedisServer) -> bool:
    return bool(node.client.info("replication")["role"] == "master")


def _epoch(node: RedisServer) -> int:
    """Of its shard's last election. A replica gives its primary's."""
    return int(node.client.cluster("INFO")["cluster_my_epoch"])


def _roles(shard: tuple[RedisServer, RedisServer]) -> list[RedisServer]:
    return sorted(shard, key=_is_primary, reverse=True)
