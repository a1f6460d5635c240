"""One of many modules. Each loads the library of its own name."""

import ctypes
from pathlib import Path

CALLS = ctypes.CDLL(str(Path(__file__).with_name(f"lib{__name__}.so"))).visit()
