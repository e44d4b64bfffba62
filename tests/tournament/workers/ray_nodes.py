"""A Ray cluster of two nodes on this machine: `python ray_nodes.py FOLDER`.

It writes its address to FOLDER/address. A line on standard input kills the second node, and the
end of input stops the rest.
"""

import sys
from pathlib import Path

from ray.cluster_utils import Cluster


def main(folder):
    node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "object_store_memory": 80 * 2**20}
    cluster = Cluster()
    try:
        head = {"include_dashboard": False, "no_monitor": True, "temp_dir": str(folder / "ray")}
        cluster.add_node(**head, **node)
        second = cluster.add_node(**node)
        raylet = second.all_processes["raylet"][0].process.pid
        (folder / "partial").write_text(f"{cluster.address} {raylet}")
        (folder / "partial").rename(folder / "address")
        if sys.stdin.readline():
            cluster.remove_node(second, allow_graceful=False)
            (folder / "killed").touch()
            sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
