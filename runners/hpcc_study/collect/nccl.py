"""Read from NCCL's own log how it moved a launch's data."""

import re

_CHANNEL = re.compile(r"NCCL INFO .* via ((?:P2P|SHM|NET|COLLNET|direct shared memory)\S*)")
_NETWORK = re.compile(r"NCCL INFO Using network (.+)")


def nccl_transport(log: str, nodes: int) -> str:
    """Return a word for each transport, such as NET/IB/GDRDMA. The numbers of the network devices are left out."""
    words = {re.sub(r"/\d+(\(\d+\))?(?=/|$)", "", name) for name in _CHANNEL.findall(log)}
    # Channels are logged only once they are used, and the first node's may all lie within it.
    if nodes > 1 and not any(word.startswith("NET/") for word in words):
        words = words | {"NET/" + "_".join(name.split()) for name in _NETWORK.findall(log)}
    return " ".join(sorted(word.replace("direct shared memory", "SHM").replace(" ", "_") for word in words))
