"""The user's key for the HMACs that stand in for the values of variables."""

import os
import secrets
from contextlib import suppress
from pathlib import Path


def hmac_key_file(cache: Path) -> str:
    """It is in the cache, which the nodes see. Where it cannot be made, the jobs record no such value."""
    file = cache / f".hmac-key-{os.getuid()}"
    with suppress(OSError), os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as new:
        new.write(secrets.token_hex(32))
    return str(file)
