"""Real Redis servers as a Sentinel group, or as a cluster. None of them writes to disk."""

from contextlib import ExitStack, suppress

from redis import RedisError

from tests.support.programs import RedisServer, free_port, wait_until

HOST, GROUP = "127.0.0.1", "vault"
_SLOTS = 16384
# Sentinels are this patient except with a killed primary, so that a stall causes no failover.
_DOWN_AFTER_MS = 60_000
_DISKLESS = ("--repl-diskless-sync-delay", "0", "--repl-diskless-load", "swapdb")


class _Group(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self._form()
            undo.pop_all()
        return self

    def _start(self, name, *arguments):
        (folder := self._folder / name).mkdir()
        server = RedisServer(folder, *arguments, "--logfile", self._folder / f"{name}.log")
        self.callback(server.stop)
        return server


def _places(servers):
    return ",".join(f"{HOST}:{server.port}" for server in servers)


class SentinelGroup(_Group):
    """A primary, a replica and three sentinels."""

    def _form(self):
        self.nodes = first, second = [self._start(f"redis-{n}", *_DISKLESS) for n in range(2)]
        self._follow(second, first)
        self.sentinels = []
        for n in range(3):
            (config := self._folder / f"sentinel-{n}.conf").write_text(
                f"sentinel monitor {GROUP} {HOST} {first.port} 2\n"
                f"sentinel down-after-milliseconds {GROUP} {_DOWN_AFTER_MS}\n"
                f"sentinel failover-timeout {GROUP} 2000\n"
            )
            self.sentinels.append(self._start(f"sentinel-{n}", config, "--sentinel"))
        self.url = f"redis+sentinel://{_places(self.sentinels)}/{GROUP}"
        wait_until(lambda: all(v["num-other-sentinels"] == 2 for v in self._views()), "they meet")

    def roles(self):
        """The primary and the other node, once the sentinels agree."""

        def agreed():
            ports = {view["port"] for view in self._views()}
            return len(ports) == 1 and ports.pop()

        port = wait_until(agreed, "the sentinels agree")
        return sorted(self.nodes, key=lambda node: node.port != port)

    def fail_over(self):
        """As for maintenance: the old primary stays up, and is not told at once."""
        old, _ = self.roles()

        def has_moved():
            if self._views()[0]["port"] != old.port:
                return True
            with suppress(RedisError):
                self.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", GROUP)
            return False

        wait_until(has_moved, "the replica is promoted")

    def kill_primary(self):
        """It comes back empty, once its replica has taken over."""
        old, new = self.roles()
        self._give_up_after(1000)
        old.stop()
        wait_until(lambda: self.roles()[0] is new, "the replica is promoted")
        self._give_up_after(_DOWN_AFTER_MS)
        old.start()
        self._follow(old, new)

    def kill_both(self):
        primary, replica = self.roles()
        for node in self.nodes:
            node.stop()
        for node in self.nodes:
            node.start()
        self._follow(replica, primary)

    def rejoin(self):
        """Makes a replaced primary a replica, which the sentinels do only after 8 seconds."""
        primary, other = self.roles()
        self._follow(other, primary)

    def _give_up_after(self, milliseconds):
        for sentinel in self.sentinels:
            sentinel.client.sentinel_set(GROUP, "down-after-milliseconds", milliseconds)

    def _follow(self, replica, primary):
        replica.client.replicaof(HOST, primary.port)
        wait_until(lambda: _is_in_step(replica), "the replica is in step")

    def _views(self):
        return [sentinel.client.sentinel_masters()[GROUP] for sentinel in self.sentinels]


def _is_in_step(node):
    with suppress(RedisError):
        return node.client.info("replication").get("master_link_status") == "up"
    return False


class Cluster(_Group):
    """Three primaries."""

    def _form(self):
        options = ("--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")
        buses = [str(free_port()) for _ in range(3)]
        self.nodes = [self._start(f"node-{bus}", *options, "--cluster-port", bus) for bus in buses]
        for n, node in enumerate(self.nodes):
            slots = (n * _SLOTS // 3, (n + 1) * _SLOTS // 3 - 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client.execute_command("CLUSTER", "MEET", HOST, self.nodes[0].port, buses[0])
        self.url = f"redis+cluster://{_places(self.nodes)}"
        self.settle()

    def settle(self):
        def is_whole(node):
            info = node.client.cluster("INFO")
            return (info["cluster_state"], int(info["cluster_slots_ok"])) == ("ok", _SLOTS)

        wait_until(lambda: all(map(is_whole, self.nodes)), "the cluster is whole")
