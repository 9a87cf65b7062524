"""`make stack`: the tests' Kafka and Redis, for a person to use until Ctrl-C."""

import signal
import sys
from contextlib import suppress

from tests.support.cluster import Cluster
from tests.support.servers import Kafka, Redis


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Kafka() as kafka, Cluster() if "cluster" in sys.argv else Redis() as redis:
        print("# Kafka and Redis are up. Ctrl-C stops them and deletes their data.")
        print(f"export WHENWHERE_KAFKA={kafka.address}")
        print(f"export WHENWHERE_REDIS={redis.url}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
