"""Read from NCCL's own log how it moved a launch's data."""

import re

_CHANNEL = re.compile(r"NCCL INFO (?:Channel|Ring) .* via (.+?)(?: comm 0x.*)?$", re.MULTILINE)
_NETWORK = re.compile(r"NCCL INFO Using network (.+)")
_DEVICE_NUMBER = re.compile(r"/\d+(\(\d+\))?(?=/|$)")


def nccl_transport(log: str, nodes: int) -> str:
    """Return a word for each transport, such as NET/IB/GDRDMA. The numbers of the network devices are left out."""
    names = {_DEVICE_NUMBER.sub("", name) for name in _CHANNEL.findall(log)}
    # Channels are logged only once they are used, and the first node's may all lie within it.
    if nodes > 1 and not any(name.startswith("NET/") for name in names):
        names |= {f"NET/{name}" for name in _NETWORK.findall(log)}
    return " ".join(sorted({"_".join(name.split()) for name in names}))
