"""A real Redis Cluster on free loopback ports."""

from contextlib import ExitStack

from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from tests.support.servers import HOST, Redis, free_port
from tests.support.service import wait_until

PRIMARIES = 3


class Cluster(ExitStack):
    """Three primaries, each with a replica."""

    def __init__(self, password=None):
        super().__init__()
        config = {"cluster-enabled": "yes", "cluster-node-timeout": 2000, "cluster-replica-validity-factor": 0}
        config |= {"requirepass": password, "masterauth": password} if password else {}
        self.nodes = [Redis(config | {"cluster-port": free_port()}) for _ in range(2 * PRIMARIES)]
        self.primaries, self.replicas = self.nodes[:PRIMARIES], self.nodes[PRIMARIES:]
        self.port, self.url = self.nodes[0].port, self.nodes[0].url

    def __enter__(self):
        with ExitStack() as starting:
            for node in self.nodes:
                starting.enter_context(node)
            self._form()
            self.push(starting.pop_all())
        return self

    def move_keys(self, slot, source, target):
        """Moves a slot as `redis-cli --cluster reshard` does, and yields after each few keys."""
        ask(target, "SETSLOT", slot, "IMPORTING", ask(source, "MYID"))
        ask(source, "SETSLOT", slot, "MIGRATING", ask(target, "MYID"))
        while keys := ask(source, "GETKEYSINSLOT", slot, 3):
            source.client().migrate(HOST, target.port, keys, 0, 5000, auth=target.config.get("requirepass"))
            yield
        for node in target, source:
            ask(node, "SETSLOT", slot, "NODE", ask(target, "MYID"))

    def _form(self):
        first, bounds = self.nodes[0], [REDIS_CLUSTER_HASH_SLOTS * n // PRIMARIES for n in range(PRIMARIES + 1)]
        for epoch, node in enumerate(self.nodes, 1):
            ask(node, "SET-CONFIG-EPOCH", epoch)
        for node, start, end in zip(self.primaries, bounds, bounds[1:], strict=False):
            ask(node, "ADDSLOTSRANGE", start, end - 1)
        for node in self.nodes[1:]:
            ask(node, "MEET", HOST, first.port, first.config["cluster-port"])
        names = [ask(node, "MYID") for node in self.nodes]
        wait_until(lambda: all(name in ask(node, "NODES") for node in self.nodes for name in names), "the nodes")
        for replica, name in zip(self.replicas, names, strict=False):
            ask(replica, "REPLICATE", name)
        wait_until(lambda: all(one.client().info()["master_link_status"] == "up" for one in self.replicas), "replicas")
        wait_until(lambda: all(ask(node, "NODES").count(b"slave") == PRIMARIES for node in self.nodes), "the gossip")
        wait_until(lambda: all(b"cluster_state:ok" in ask(node, "INFO") for node in self.nodes), "the cluster")


def ask(node, *words):
    """A CLUSTER command, with its reply as it came."""
    with node.client(protocol=2) as client:
        client.response_callbacks.clear()
        return client.execute_command("CLUSTER", *words)
