"""Reads each file named on the command line under caps on memory and processor time.

Prints a JSON line for each: the number of nodes, or the refusal. Anything else ends the process.
A name that starts with ``nodes`` is read as a node table.
"""

import json
import resource
import sys
from pathlib import Path

import psutil

from nodewise import InputError, read_graph

SPARE_BYTES, SECONDS_EACH = 1 << 30, 5


def read_capped(path):
    used = resource.getrusage(resource.RUSAGE_SELF)
    seconds = int(used.ru_utime + used.ru_stime) + SECONDS_EACH
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    try:
        return read_graph(**{"nodes" if path.name.startswith("nodes") else "graph": path}).num_nodes
    except InputError as error:
        if isinstance(error.__cause__, MemoryError):
            raise
        return str(error)


if __name__ == "__main__":
    for weights in ([1, 1], [2, 3]):  # compiling the kernels is not what is capped
        read_graph(edges={"src": ["a", "b"], "dst": ["b", "c"], "weight": weights})
    most = psutil.Process().memory_info().data + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    for name in sys.argv[1:]:
        print(json.dumps(read_capped(Path(name))), flush=True)
